"""Writes a second on a distant PostgreSQL, of each kind alone and beside a backlog of results.

Each writer has a connection of its own, and calls the storage code as a role's thread does.
"""

import json
import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import sample
from timeit import timeit

import click
from sqlalchemy import Connection

from benchmarks.storage import SAMPLES, distant_database, made_up_player
from matchbus.bus.lobby import Identity
from matchbus.model import Player
from matchbus.settings import Settings
from matchbus_services.jobs import recording
from matchbus_services.jobs.results_reader import BATCH
from matchbus_services.storage import (
    accounts,
    contacts,
    correspondence,
    personal_data,
    profiles,
    replays,
    reports,
)
from matchbus_services.storage.database import Database, now_ms
from tests.services.storage.made_up import ended
from tests.support.database import open_database

PLAYERS = 100_000
SETTINGS = Settings()


def anyone(count: int) -> list[Player]:
    return [made_up_player(number + 1) for number in sample(range(PLAYERS), count)]


def pair() -> tuple[contacts.Named, contacts.Named]:
    one, other = (contacts.Named(each.id, each.name) for each in anyone(2))
    return one, other


def link(connection: Connection) -> None:
    name = secrets.token_hex(8)

    def add(connection: Connection) -> Identity:
        return accounts.add_account(connection, name, "hash", f"guest:{name}").identity

    personal_data.link_guest(connection, f"guest:{name}", name, add)


KINDS: dict[str, Callable[[Connection], object]] = {
    "friend request": lambda c: contacts.add_friend(c, *pair()),
    "block": lambda c: contacts.block(c, *pair()),
    "report": lambda c: reports.add_report(c, *pair(), "rude", None, []),
    "first loadout": lambda c: profiles.save_request(c, anyone(1)[0].id, "made-up", "1"),
    "correspondence start": lambda c: correspondence.open_match(
        c, ended(anyone(2)).start, now_ms()
    ),
    "guest to account": link,
    "rendered replay": lambda c: replays.save_rendered(
        c, SETTINGS, secrets.token_hex(8), b"{}", [bytes(10_000)]
    ),
}


def write(database: Database, kind: str) -> None:
    with database.write() as connection:
        KINDS[kind](connection)


def record_batch(database: Database) -> None:
    recording.record(database, SETTINGS, {}, [ended(anyone(4)) for _ in range(BATCH)])


def rates(writers: Sequence[Callable[[], None]], seconds: float) -> list[float]:
    """Of each, while all run."""
    began = time.monotonic()

    def repeat(writer: Callable[[], None]) -> float:
        done = 0
        while time.monotonic() < began + seconds:
            writer()
            done += 1
        return done / (time.monotonic() - began)

    with ThreadPoolExecutor(len(writers)) as threads:
        return list(threads.map(repeat, writers))


@click.command(help=__doc__)
@click.option("--writers", default=8, show_default=True, type=click.IntRange(1, 14))
@click.option("--seconds", default=5.0, show_default=True)
def main(writers: int, seconds: float) -> None:
    with distant_database(PLAYERS) as url, open_database(url) as database:
        with database.read() as connection:
            trip = timeit(lambda: connection.exec_driver_sql("SELECT 1"), number=SAMPLES) / SAMPLES
        record = partial(record_batch, database)
        alone = round(BATCH * rates([record], seconds)[0])
        click.echo(json.dumps({"round trip, ms": round(1000 * trip, 1), "results alone": alone}))
        for kind in KINDS:
            crowd = [partial(write, database, kind)] * writers
            batches, *beside = rates([record, *crowd], seconds)
            figures = {
                "alone": round(sum(rates(crowd, seconds))),
                "beside results": round(sum(beside)),
                "results meanwhile": round(BATCH * batches),
            }
            click.echo(json.dumps({kind: figures}))


if __name__ == "__main__":
    main()
