"""`matchbus migrate`."""

import traceback
from collections import Counter
from pathlib import Path

import click
import msgspec

from matchbus.bus.connection import Bus
from matchbus.bus.directory import read_shards
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.correspondence import suits_correspondence, waiting_for
from matchbus.runtime.lost_fields import LostField, require_every_field
from matchbus.runtime.match import Match
from matchbus.runtime.records import Checkpoint, Setup
from matchbus.runtime.sample import try_out
from matchbus_cli.flags import find_database, server_flags
from matchbus_cli.operate import open_database, operate, print_table
from matchbus_services.storage.correspondence import running_matches
from matchbus_workers.exports import fetch

FAILS = "would fail"
LOSES = "would lose data"


class Row(msgspec.Struct):
    game: str
    running: int
    installed: int | None
    matches: int
    result: str


class DryRun:
    def __init__(self) -> None:
        self.counts: Counter[tuple[str, int, str]] = Counter()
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


def _try_sleeping(report: DryRun, database_url: str, data_dir: Path) -> None:
    try:
        database_url = find_database(database_url, data_dir)
    except click.ClickException:
        click.echo("Correspondence matches were not tried. Give --database-url.", err=True)
        return
    with open_database(database_url, data_dir) as database, database.snapshot() as connection:
        for match in running_matches(connection):
            if match.checkpoint:
                report.add(match.id, match.setup, match.checkpoint, strict=True)


@click.command()
@click.option("--dry-run", is_flag=True, help="Change nothing. This is the only way that it runs.")
@server_flags
def migrate(dry_run: bool, redis_url: str, database_url: str, data_dir: Path) -> None:
    """Try the games that are installed here on a copy of every live or sleeping match.

    It exits with 1 if a deploy of them would end a match on an error, drop a field of its state,
    or leave it unable to wake.
    """
    if not dry_run:
        raise click.UsageError("Give --dry-run. Workers migrate matches as they take them over.")
    report = DryRun()

    async def work(bus: Bus) -> None:
        for shard in await read_shards(bus.shared()):
            for live in await fetch(bus, shard.id):
                report.add(live.id, live.setup, live.checkpoint, strict=live.revision > 0)

    operate(redis_url, data_dir, work)
    _try_sleeping(report, database_url, data_dir)
    installed = {name: rules.version for name, rules in installed_games().items()}
    rows = [
        Row(game, version, installed.get(game), count, result)
        for (game, version, result), count in sorted(report.counts.items())
    ]
    print_table(rows, if_empty="No match is running.")
    if any(row.result.startswith((FAILS, LOSES)) for row in rows):
        raise SystemExit(1)
