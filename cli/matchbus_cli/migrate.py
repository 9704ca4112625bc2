"""`matchbus migrate`."""

import traceback
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click
import msgspec

from matchbus.bus.connection import Bus
from matchbus.bus.directory import read_shards
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.correspondence import suits_correspondence, waiting_for
from matchbus.runtime.lost_fields import LostField, require_every_field
from matchbus.runtime.match import Match
from matchbus.runtime.profiles import ProfileRules
from matchbus.runtime.records import Checkpoint, Setup
from matchbus.runtime.sample import try_out
from matchbus_cli.finding import NoDatabase, find_database
from matchbus_cli.flags import server_flags
from matchbus_cli.operate import open_database, operate, print_table
from matchbus_services.storage.correspondence import running_matches
from matchbus_services.storage.profiles import all_profiles
from matchbus_workers.exports import fetch

FAILS = "would fail"
LOSES = "would lose data"
RESETS = "would reset a field"
PLAYERS_NAMED = 5
"""For each game and result, since every profile may have the same fault."""


class Row(msgspec.Struct):
    game: str
    running: int
    installed: int | None
    matches: int
    result: str


class ProfileRow(msgspec.Struct):
    game: str
    profiles: int
    result: str


class DryRun:
    def __init__(self) -> None:
        self.counts: Counter[tuple[str, int, str]] = Counter()
        self.profiles: list[ProfileRow] = []
        self._causes: set[str] = set()

    def add(self, id: str, setup: Setup, checkpoint: Checkpoint, *, strict: bool) -> None:
        version = checkpoint.version_in(setup)
        rules = installed_games().get(setup.game)
        if rules is None:
            result = f"{FAILS}: the game does not load here"
        elif setup.correspondence and not suits_correspondence(rules):
            result = f"{FAILS}: the game has no correspondence play"
        elif setup.correspondence and not rules.can_run(version):
            result = f"{FAILS}: there is no `migrate` for them"
        elif not rules.can_run(version):
            result = "need the old workers: there is no `migrate` for them"
        else:
            result = "would go on" if version == rules.version else "would migrate"
            try:
                match = Match(rules, setup, checkpoint, strict=strict)
                migrated = match.latest
                try_out(match)
                if setup.correspondence:
                    waiting_for(match)
                require_every_field(rules, setup, migrated)
            except LostField as error:
                result = LOSES
                click.echo(f"{id} {LOSES}: {error}.", err=True)
            except Exception as error:
                result = FAILS
                if repr(error) not in self._causes:
                    self._causes.add(repr(error))
                    traceback.print_exc()
                click.echo(f"{id} {FAILS}: {error!r}", err=True)
        self.counts[setup.game, version, result + " (asleep)" * setup.correspondence] += 1

    def add_profiles(
        self, game: str, rules: ProfileRules, stored: Iterable[tuple[str, str]]
    ) -> None:
        counts: Counter[str] = Counter()
        for player, profile in stored:
            result, cause = _try_profile(rules, profile)
            counts[result] += 1
            if cause and counts[result] <= PLAYERS_NAMED:
                click.echo(f"The {game} profile of {player} {result}: {cause}", err=True)
        self.profiles += [ProfileRow(game, counts[result], result) for result in sorted(counts)]


def _try_profile(rules: ProfileRules, stored: str) -> tuple[str, str | None]:
    """The result, and its cause if it is a fault. That is quoted, as it may hold players' text."""
    try:
        if path := rules.renamed_field(stored):
            return RESETS, f"{path!r} is gone and another field is new, so keep the stored name."
    except Exception as error:
        return FAILS, repr(error)
    return "would load", None


def _try_database(report: DryRun, database_url: str, data_dir: Path) -> None:
    try:
        database_url = find_database(database_url, data_dir)
    except NoDatabase:
        click.echo("Sleeping matches and profiles were not tried. Give --database-url.", err=True)
        return
    with open_database(database_url, data_dir) as database, database.snapshot() as connection:
        for match in running_matches(connection):
            if match.checkpoint:
                report.add(match.id, match.setup, match.checkpoint, strict=True)
        for game, rules in sorted(installed_games().items()):
            if rules.profiles:
                report.add_profiles(game, rules.profiles, all_profiles(connection, game))


@click.command()
@click.option("--dry-run", is_flag=True, help="Change nothing. This is the only way that it runs.")
@server_flags
def migrate(dry_run: bool, redis_url: str, database_url: str, data_dir: Path) -> None:
    """Try the games that are installed here on every live or sleeping match, and every profile.

    It exits with 1 if a deploy of them would end a match on an error, drop a field of its state,
    leave it unable to wake, or misread a profile.
    """
    if not dry_run:
        raise click.UsageError("Give --dry-run. Workers migrate matches as they take them over.")
    report = DryRun()

    async def work(bus: Bus) -> None:
        for shard in await read_shards(bus.shared()):
            for live in await fetch(bus, shard.id):
                report.add(live.id, live.setup, live.checkpoint, strict=live.revision > 0)

    operate(redis_url, data_dir, work)
    _try_database(report, database_url, data_dir)
    installed = {name: rules.version for name, rules in installed_games().items()}
    rows = [
        Row(game, version, installed.get(game), count, result)
        for (game, version, result), count in sorted(report.counts.items())
    ]
    print_table(rows, if_empty="No match is running.")
    if report.profiles:
        click.echo()
        print_table(report.profiles)
    results = [row.result for row in rows] + [row.result for row in report.profiles]
    if any(result.startswith((FAILS, LOSES, RESETS)) for result in results):
        raise SystemExit(1)
