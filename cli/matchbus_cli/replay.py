"""`matchbus replay`."""

import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, TypeVar

import click
import msgspec

from matchbus import Refused
from matchbus.runtime.replay import MAX_BYTES, Replay, inputs_of, rerun, unpack
from matchbus_cli.flags import NumberRange, database_flags, flag
from matchbus_cli.operate import open_database
from matchbus_services.storage import replays
from matchbus_services.time_limit import TooSlow, call_with_limit

T = TypeVar("T")

max_seconds_flag = flag(
    "max_seconds", type=NumberRange(0), default=60, help="Give up after this long."
)


@click.group()
def replay() -> None:
    """List, export and verify the replays of finished matches."""


@replay.command("list")
@flag("limit", type=click.IntRange(1, 10_000), default=20, help="The most to list.")
@database_flags
def list_replays(limit: int, database_url: str, data_dir: Path) -> None:
    """List the newest replays."""

    with open_database(database_url, data_dir) as database, database.read() as connection:
        for match in replays.newest_matches(connection, limit):
            if packed := replays.find_replay(connection, match):
                try:
                    click.echo(_describe(unpack(packed)))
                except Refused as refusal:
                    click.echo(f"{match}  {refusal.reason}")


@replay.command()
@click.argument("match")
@click.argument(
    "file", required=False, type=click.Path(dir_okay=False, allow_dash=True, path_type=Path)
)
@database_flags
def export(match: str, file: Path | None, database_url: str, data_dir: Path) -> None:
    """Write the replay of MATCH to a new FILE, by default MATCH.replay.

    With - as FILE, it goes to standard output. It holds the seed and every seat's commands, and
    so all of the match's secrets.
    """
    with open_database(database_url, data_dir) as database, database.read() as connection:
        packed = replays.find_replay(connection, match) if match.isalnum() else None
        if packed is None:
            raise Refused(
                "no_such_replay",
                "There is no replay of that match: it is running, has expired or never was. "
                "`matchbus replay list` shows the newest.",
            )
        inputs_of(unpack(packed))
    if str(file) == "-":
        click.echo(packed, nl=False)
        return
    file = file or Path(f"{match}.replay")
    try:
        with file.open("xb") as output:
            output.write(packed)
    except OSError as error:
        raise click.ClickException(f"{file}: {error.strerror}.") from None
    click.echo(file)


@replay.command()
@click.argument("file", type=click.File("rb"))
@flag("events", is_flag=True, help="Print every event, private ones too, as a line of JSON.")
@max_seconds_flag
def verify(file: BinaryIO, events: bool, max_seconds: float) -> None:
    """Run the match in FILE again, and check that it ends as it did. Needs no server."""

    def run() -> None:
        for match in rerun(recorded, max_seconds):
            if events:
                for event in match.take_events()[0]:
                    click.echo(b'{"time":%d,"event":%b}' % (match.time, event))

    try:
        recorded = unpack(file.read(MAX_BYTES + 1))
        run_within(max_seconds, run)
    except Refused as refusal:
        if refusal.__cause__:
            traceback.print_exception(refusal.__cause__)
        raise click.ClickException(f"{file.name}: {refusal.reason}") from None
    click.echo(f"Verified {_describe(recorded)}", err=events)


def run_within(seconds: float, run: Callable[[], T]) -> T:
    """Raises Refused, even if the game never ends its step, and prints where the game was."""
    try:
        return call_with_limit(run, seconds=min(seconds, 1e9))  # No thread can wait for infinity.
    except TooSlow as error:
        traceback.print_exception(error, limit=0)
        raise Refused(
            "replay_too_long", f"This match takes over {seconds:g} s to run again."
        ) from None


def _describe(replay: Replay) -> str:
    outcome = replay.outcome
    try:
        ended = f"{datetime.fromtimestamp(replay.ended_at, UTC):%Y-%m-%d %H:%M}Z"
    except (ValueError, OverflowError, OSError):
        ended = "undated"
    names = msgspec.json.encode([seat.name for seat in replay.setup.seats]).decode()
    if replay.setup.seating:
        names = "drop-in"  # Its ranks are not those of the players it began with.
    result = f"cut short ({outcome.aborted})" if outcome.aborted else f"ranks {outcome.ranks}"
    line = (
        f"{replay.match}  {ended}  {replay.setup.game} v{replay.setup.version}  "
        f"{replay.time / 1000:.0f} s  {names}  {result}"
    )
    # A file may come from anyone, and its text must not drive the terminal.
    return "".join(letter if letter.isprintable() else "?" for letter in line)
