"""The `matchbus admin` commands that work on the lobby's players and matches."""

from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec

from matchbus.names import search_key
from matchbus_cli.auditing import administer, record
from matchbus_cli.finding import NoDatabase, find_database
from matchbus_cli.flags import redis_flags, server_flags
from matchbus_cli.operate import operate, print_table
from matchbus_services.admin import live
from matchbus_services.lobby.client import read_sessions


class PlayerRow(msgspec.Struct):
    player: str
    address: str
    room: str | None
    state: str
    name: str


@click.command("end-match")
@click.argument("match")
@click.option("--reason", default=live.END_REASON, help="Shown to its players.")
@server_flags
def end_match(match: str, reason: str, redis_url: str, database_url: str, data_dir: Path) -> None:
    """End a running match, unrated. `matchbus status` lists the ids."""

    async def audit(action: str, subject: str, **details: object) -> None:
        record(database_url, data_dir, action, subject, **details)

    if not operate(redis_url, data_dir, lambda bus: live.end(bus, match, reason, audit)):
        try:
            database_url = find_database(database_url, data_dir)
        except NoDatabase as error:
            raise error.after(live.NOT_RUNNING) from None
        end = partial(live.end_correspondence, id=match, reason=reason)
        administer(end, redis_url, database_url, data_dir)
    click.echo(f"Ended {match}.")


@click.command()
@click.argument("name", default="")
@redis_flags
def players(name: str, **server: Any) -> None:
    """List the players who are online or hold a seat, or those with NAME in their name."""
    rows = [
        PlayerRow(
            session.id,
            session.address or "loopback",
            session.room,
            "online" if session.route else "away",
            session.player.name,
        )
        for session in operate(work=read_sessions, **server)
        if search_key(name) in search_key(session.player.name)
    ]
    print_table(sorted(rows, key=lambda row: row.name), if_empty="No players.")
