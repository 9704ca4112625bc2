"""Sign-ins, histories and leaderboards over the wire, with a great many accounts and results."""

import asyncio
import json
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager
from random import Random
from timeit import timeit
from typing import Any

import click
import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from benchmarks.measure import cpu_ms
from matchbus.bus import keys
from matchbus.bus.messages import encode
from matchbus.model import Player
from matchbus.native.matchmaking import PastMatch, PastSeat
from matchbus.runtime.records import Outcome
from matchbus_client import Client
from matchbus_services.auth.passwords import hash_password, password_fits
from matchbus_services.skill import Skill
from matchbus_services.storage import accounts, backups, ratings, tables
from matchbus_services.storage.database import now_ms, upsert
from tests.services.storage.made_up import ended
from tests.support.database import open_database
from tests.support.postgres import Postgres
from tests.support.proxy import redis_proxy
from tests.support.stack import Stack, wait_for
from tests.support.webhook import Webhook

PASSWORD = "correct horse"
QUEUE = ("bomberman", "duel")
SAMPLES = 200
BACKLOG = 2000
DELAY_MS = 3
"""The proxy's own time comes on top."""


def made_up_player(number: int) -> Player:
    return Player(f"account:{number:016x}", number, f"player {number}")


def fill(connection: Connection, players: int, results: int) -> None:
    add_players(connection, players)
    add_results(connection, players, results)


def add_players(connection: Connection, players: int) -> None:
    """Half of the ratings are equal, as after one match each, which is the worst for paging."""
    random, password_hash = Random(1), hash_password(PASSWORD)
    for first in range(1, players + 1, 10_000):
        batch = [
            made_up_player(number) for number in range(first, min(first + 10_000, players + 1))
        ]
        made = (accounts.Account(player=p, password_hash=password_hash, stamp="s") for p in batch)
        upsert(connection, tables.accounts, list(map(accounts.account_row, made)), "keep")
        skills = {p: Skill(2500 if p.number % 2 else random.gauss(2500, 400)) for p in batch}
        rows = [ratings.rating_row(":".join(QUEUE), *pair) for pair in skills.items()]
        upsert(connection, tables.ratings, rows, "keep")
    ratings.rebuild_counts(connection)
    backups.count_accounts(connection, players)


def add_results(connection: Connection, players: int, results: int) -> None:
    seats = [PastSeat(p.name, p.id, None, 12.3) for p in map(made_up_player, (1, 2))]
    past = PastMatch("0" * 16, *QUEUE, time.time(), 60, seats, Outcome(ranks=[1, 2]), True)
    record = msgspec.json.encode(past).decode()
    # Python would take an hour over so many rows. Player 1 is in a match of every thousand.
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {results})"
    sqlite = connection.dialect.name == "sqlite"
    hexed = "printf('%016x', {})" if sqlite else "lpad(to_hex({}), 16, '0')"
    match, modulo = hexed.format("i"), "%" if sqlite else "%%"
    other = f"2 + i * CAST(7919 AS BIGINT) {modulo} {players - 1}"
    one = f"CASE WHEN i {modulo} 1000 = 0 THEN 1 ELSE 2 + i {modulo} {players - 1} END"
    connection.exec_driver_sql(
        f"INSERT INTO results {numbers} SELECT {match}, '{record}', NULL FROM n"
    )
    for seat in (one, other):
        connection.exec_driver_sql(
            f"INSERT INTO histories {numbers} SELECT 'account:' || {hexed.format(seat)}, "
            f"{now_ms()} - i, {match}, true, NULL FROM n ORDER BY 1 ON CONFLICT DO NOTHING"
        )


async def _timed(stack: Stack, work: Callable[[], Awaitable[object]]) -> dict[str, float]:
    """In ms. CPU is that of the lobby, and includes the database's only for SQLite."""
    times, lobby = [], [pair for pair in stack.pids() if pair[0] == "lobby"]
    before = cpu_ms(lobby)
    for _ in range(SAMPLES):
        began = time.perf_counter()
        assert await work()
        times.append(1000 * (time.perf_counter() - began))
    return {
        "median": round(statistics.median(times), 1),
        "p99": round(statistics.quantiles(times, n=100)[-1], 1),
        "cpu": round((cpu_ms(lobby) - before).total() / SAMPLES, 1),
    }


async def _measure(stack: Stack, players: int, results: int) -> dict[str, Any]:
    random, url = Random(2), stack.gateway.ws_url
    names = [
        made_up_player(number + 1).name for number in random.sample(range(players), 2 * SAMPLES)
    ]
    with stack.database.write() as connection:
        found = [accounts.require_account(connection, names.pop()) for _ in range(SAMPLES)]
        issued = [accounts.issue_credentials(connection, account, 1) for account in found]
    async with AsyncExitStack() as exits:
        # Enough players that none reaches the limit on rows.
        clients = [await exits.enter_async_context(Client(url)) for _ in range(2 * SAMPLES)]
        fresh = iter(clients)

        def by_credentials() -> Awaitable[object]:
            credentials: list[Any] = [*issued.pop().values()]
            return next(fresh).sign_in_credentials(*credentials)

        def by_password() -> Awaitable[object]:
            return next(fresh).sign_in(names.pop(), PASSWORD)

        def page(offset: int) -> Awaitable[object]:
            return random.choice(clients).leaderboard(*QUEUE, offset=offset, limit=100)

        def history(number: int, offset: int) -> Awaitable[object]:
            return random.choice(clients).history(
                made_up_player(number).id, offset=offset, limit=100
            )

        began = time.process_time()
        password_fits(found[0].password_hash, PASSWORD)
        figures: dict[str, Any] = {"one hash": round(1000 * (time.process_time() - began), 1)}
        for name, work in {
            "sign-in, credentials": by_credentials,
            "sign-in, password": by_password,
            "history, any player": lambda: history(random.randint(2, players), 0),
            "history, last page of a long one": lambda: history(1, max(0, results // 1000 - 100)),
            "leaderboard, first page": lambda: page(0),
            "leaderboard, any page": lambda: page(random.randrange(players)),
            "leaderboard, last page": lambda: page(players - 100),
        }.items():
            figures[name] = await _timed(stack, work)
        figures["Redis kB"] = stack.redis.info("memory")["used_memory"] // 1024
    return figures


def finished_match(random: Random, players: int) -> bytes:
    """Rated, among four accounts, each of which is rewarded."""
    match = ended([made_up_player(n + 1) for n in random.sample(range(players), 4)])
    seats = match.start.setup.seats
    for number, (seat, player) in enumerate(zip(seats, match.start.players, strict=True)):
        seats[number] = replace(seat, player=player.id, loadout=b'"short"')
    return encode(replace(match.finished, earnings=dict.fromkeys(range(4), b"1")))


@contextmanager
def distant_database(players: int) -> Iterator[str]:
    """The URL of a PostgreSQL behind a delaying proxy."""
    with Postgres(unix_socket_directories=".") as server:
        with open_database(url := server.new_database()) as database, database.write() as near:
            add_players(near, players)
        with redis_proxy(server.folder / "data" / f".s.PGSQL.{server.port}", DELAY_MS) as (_, far):
            yield url.replace(f":{server.port}/", f":{far.rpartition(':')[2]}/")


def measure_distant(players: int) -> dict[str, float]:
    """How fast one jobs process clears a backlog of results, with both servers far away."""
    with ExitStack() as exits:
        url = exits.enter_context(distant_database(players))
        settings = {
            "database_url": url,
            "webhook_url": exits.enter_context(Webhook()).url,
            "webhook_secret": PASSWORD,
        }
        only_jobs = dict.fromkeys(("gateway", "worker", "lobby", "matchmaker"), 0)
        games = {"made-up": "tests.support.orchard:Orchard"}
        stack = exits.enter_context(Stack(settings, games, redis_delay_ms=DELAY_MS, **only_jobs))
        with stack.database.read() as connection:
            trip = timeit(lambda: connection.exec_driver_sql("SELECT 1"), number=SAMPLES) / SAMPLES
        random, stream, backlog = Random(3), keys.finished(keys.HOME), stack.redis.pipeline()
        for _ in range(BACKLOG):
            backlog.xadd(stream, {"finished": finished_match(random, players)})
        backlog.execute()
        seconds = timeit(lambda: wait_for(lambda: not stack.redis.xlen(stream), "", 600), number=1)
    return {"round trip, ms": round(1000 * trip, 1), "results a second": round(BACKLOG / seconds)}


@click.command(help=__doc__)
@click.option("--players", default=1_000_000, show_default=True)
@click.option("--results", default=5_000_000, show_default=True)
@click.argument("kind", type=click.Choice(["sqlite", "postgresql", "distant"]))
def main(players: int, results: int, kind: str) -> None:
    if kind == "distant":
        click.echo(json.dumps(measure_distant(players), indent=1))
        return
    with ExitStack() as exits:
        if kind == "sqlite":
            url = f"sqlite:///{exits.enter_context(tempfile.TemporaryDirectory())}/matchbus.db"
        else:
            # With no vacuum an index spares no visit to a row, as when ratings keep changing.
            server = Postgres(shared_buffers="128MB", autovacuum="off")
            url = exits.enter_context(server).new_database()
        with open_database(url) as database, database.write() as connection:
            fill(connection, players, results)
            if kind == "postgresql":
                connection.exec_driver_sql("ANALYZE")
        stack = exits.enter_context(Stack({"database_url": url}, matchmaker=0))
        click.echo(json.dumps(asyncio.run(_measure(stack, players, results)), indent=1))


if __name__ == "__main__":
    main()
