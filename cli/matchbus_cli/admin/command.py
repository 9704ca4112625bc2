"""`matchbus admin`."""

import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import Bus
from matchbus.bus.registry import DRAIN, survey
from matchbus_cli.admin import backups, live, moderation
from matchbus_cli.auditing import record
from matchbus_cli.flags import database_flags, server_flags
from matchbus_cli.operate import open_database, operate


@click.group(commands=[live.end_match, live.players, *moderation.COMMANDS])
def admin() -> None:
    """Act on a running server's matches, processes, players and data."""


@admin.command()
@click.argument("process")
@server_flags
def drain(process: str, redis_url: str, database_url: str, data_dir: Path) -> None:
    """Have a process hand over its work and exit, as on SIGTERM."""

    async def work(bus: Bus) -> None:
        if not await bus.shared().call("PUBLISH", keys.process_channel(process), DRAIN):
            alive = sorted(seen.process.id for seen in await survey(bus.shared()) if seen.alive)
            raise Refused("no_such_process", f"No such process. Running: {', '.join(alive)}")

    operate(redis_url, data_dir, work)
    record(database_url, data_dir, "drain", process)
    click.echo(f"{process} is draining.")


@admin.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@database_flags
def backup(file: Path, **server: Any) -> None:
    """Save accounts, results and the other lasting data to FILE, or with - to standard output."""
    with open_database(**server) as database:
        try:
            if str(file) == "-":
                count = backups.back_up(database, sys.stdout.buffer)
            else:
                with backups.private_file(file) as output:
                    count = backups.back_up(database, output)
        except OSError as error:
            raise click.ClickException(f"Cannot write {file}: {error.strerror}") from None
    click.echo(f"Saved {count} records.", err=True)


@admin.command()
@click.argument("file", type=click.File("rb"))
@click.option("--replace", is_flag=True, help="First delete what the server has of such data.")
@database_flags
def restore(file: BinaryIO, replace: bool, **server: Any) -> None:
    """Load a backup from FILE, or with - from standard input."""
    with open_database(**server, create=True) as database:
        count = backups.restore(database, file, replace)
    record(**server, action="restore", subject="", records=count, replace=replace)
    click.echo(f"Restored {count} records.", err=True)
