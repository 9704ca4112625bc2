"""`matchbus inspect`."""

import traceback
from pathlib import Path

import click
import msgspec

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import Bus
from matchbus.bus.directory import Directory
from matchbus.bus.lobby import MatchAddress
from matchbus.runtime.match import Match
from matchbus.runtime.moments import History, look_at
from matchbus.runtime.records import SEALED, Checkpoint, Input, Setup
from matchbus.runtime.replay import inputs_of, unpack
from matchbus.runtime.sample import write_sample
from matchbus_cli.finding import NoDatabase, find_database
from matchbus_cli.flags import NumberRange, server_flags
from matchbus_cli.operate import open_database, operate
from matchbus_cli.replay import max_seconds_flag, run_within
from matchbus_services.admin.live import NOT_RUNNING
from matchbus_services.jobs.recording import stitch
from matchbus_services.storage import correspondence, replays
from matchbus_workers.exports import fetch


@click.command()
@click.argument("match")
@click.option("--at", type=NumberRange(0, 1e9), metavar="SECONDS", help="[default: the latest]")
@click.option("--seat", type=click.IntRange(0), help="Print that seat's view.")
@click.option("--observer", is_flag=True, help="Print an observer's view.")
@click.option("--sample", is_flag=True, help="Print a sample for `check_migration`.")
@max_seconds_flag
@server_flags
def inspect(
    match: str,
    at: float | None,
    seat: int | None,
    observer: bool,
    sample: bool,
    max_seconds: float,
    redis_url: str,
    database_url: str,
    data_dir: Path,
) -> None:
    """Print the state of a running or finished MATCH as JSON. It holds the match's secrets."""
    if (seat is not None) + observer + sample > 1:
        raise click.UsageError("Give one of --seat, --observer and --sample.")
    history, known_from = _find(match, redis_url, database_url, data_dir)
    time = history.time if at is None else round(at * 1000)
    if time > history.time:
        raise click.ClickException(f"The match has lasted only {history.time / 1000:g} s.")
    if time < known_from:
        raise click.ClickException(
            "This match was too large to keep, or part was lost. Leave out --at to see it as it is."
        )

    def look(found: Match) -> bytes:
        if seat is not None and seat >= len(found.seats):
            raise Refused("no_seat", f"The seats are 0 to {len(found.seats) - 1}.")
        if observer or seat is not None:
            return found.view(seat)
        return write_sample(found.setup, found.saved()) if sample else found.saved().state

    try:
        seen = run_within(max_seconds, lambda: look_at(history, time, look))
        click.echo(msgspec.json.format(seen))
    except Refused as refusal:
        raise click.ClickException(refusal.reason) from None
    except Exception:
        traceback.print_exc()
        raise click.ClickException("The game hit an error. Try an earlier --at.") from None


def _find(match: str, redis_url: str, database_url: str, data_dir: Path) -> tuple[History, int]:
    """With the time from which it is whole."""
    missing = click.ClickException(
        "No match with that id is running or has a replay. "
        "`matchbus status` and `matchbus replay list` show the ids."
    )
    if not match.isalnum():
        raise missing
    # A finished or sleeping match needs only the database, and a live one only Redis.
    redis_problem = ""
    try:
        if running := operate(redis_url, data_dir, lambda bus: _running(bus, match)):
            return running
    except click.ClickException as error:
        missing, redis_problem = error, error.message
    try:
        database_url = find_database(database_url, data_dir)
    except NoDatabase as error:
        raise error.after(redis_problem or NOT_RUNNING) from None
    with open_database(database_url, data_dir) as database:
        with database.read() as connection:
            asleep = correspondence.find_match(connection, match)
            packed = replays.find_replay(connection, match)
        if asleep and asleep.checkpoint:
            return _up_to(asleep.checkpoint, asleep.setup, asleep.inputs), 0
        if packed:
            replay = unpack(packed)
            digest = None if replay.outcome.aborted == "game_error" else replay.digest
            whole = replay.digest is not None
            return History(replay.setup, inputs_of(replay), replay.time, digest, whole), 0
    raise missing


async def _running(bus: Bus, match: str) -> tuple[History, int] | None:
    address = await Directory(bus).match(match)
    if not (isinstance(address, MatchAddress) and address.shard):
        return None
    for live in await fetch(bus, address.shard, match):
        log = keys.match_log(address.shard, match)
        chunks = await bus.shared(keys.shard_tag(address.shard)).call("LRANGE", log, 0, -1)
        logged = stitch(chunks, live.inputs_logged)
        if logged is None:
            return _up_to(live.checkpoint, live.setup, []), live.checkpoint.time
        history = _up_to(live.checkpoint, live.setup, [*logged, *live.later_inputs])
        return history._replace(digest_is_whole=live.revision > 0), 0
    return None


def _up_to(latest: Checkpoint, setup: Setup, inputs: list[Input]) -> History:
    now = (latest.time, SEALED, msgspec.msgpack.encode(latest))
    return History(setup, [*inputs, now], latest.time, None)
