"""Keeps a process with the wrong `--database-url` out of a running deployment.

It would record results where no one looks, and give new accounts the ids of existing ones.
"""

import asyncio
import secrets
from contextlib import closing, suppress

from sqlalchemy import select

from matchbus.node import CannotStart, Node
from matchbus.rollout import other_processes
from matchbus_services.storage.database import Database, DatabaseUnavailable, upsert
from matchbus_services.storage.tables import counters

WAIT_SECONDS = 15
"""For a database that neither answers nor fails. The process then starts without it."""
RETRY_SECONDS = 1
REREAD_SECONDS = 30

_ID = select(counters.c.value).where(counters.c.name == "database_id")


async def require_same_database(node: Node) -> None:
    """Call it before the process joins. If the database is down, the check follows its return."""
    tried = asyncio.Event()
    node.spawn(_watch(node, Database(node.settings), tried))
    with suppress(TimeoutError):
        async with asyncio.timeout(WAIT_SECONDS):
            await tried.wait()


async def _watch(node: Node, database: Database, tried: asyncio.Event) -> None:
    """The id is read again, since a lost database may be made anew at the same URL."""
    own = node.process
    while True:
        with suppress(DatabaseUnavailable):
            id = await asyncio.to_thread(_read_id, database)
            for other in () if own.database else await other_processes(node.bus, own):
                if other.database not in (0, id):
                    raise CannotStart(
                        f"--database-url names another database than the one that {other.id} on "
                        f"{other.hostname} uses. Correct it, or to change databases, first stop "
                        "every lobby, matchmaker, jobs and api process."
                    )
            own.database = id
        tried.set()
        await asyncio.sleep(REREAD_SECONDS if own.database else RETRY_SECONDS)


def _read_id(database: Database) -> int:
    """Unlike a URL, it is the same behind a pooler, and differs for two machines' SQLite files."""
    with closing(database), database.autocommit() as connection:
        if connection.scalar(_ID) is None:
            row = {"name": "database_id", "value": 1 + secrets.randbits(62)}
            upsert(connection, counters, [row], "keep")
        id: int = connection.execute(_ID).scalar_one()
        return id
