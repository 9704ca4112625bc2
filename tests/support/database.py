"""A database for a test: SQLite, or with TEST_DATABASE=postgresql one on a real server."""

import atexit
import os
import tempfile
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

from sqlalchemy import event

from matchbus.settings import Settings
from matchbus_services.storage import replays
from matchbus_services.storage.database import Database, now_ms
from matchbus_services.storage.locks import lock_results

ON_POSTGRES = os.environ.get("TEST_DATABASE") == "postgresql"
FILE = "matchbus.db"


@cache
def _server():
    from tests.support.postgres import Postgres  # It imports the stack, which imports this.

    exits = ExitStack()
    atexit.register(exits.close)
    return exits.enter_context(Postgres())


def blank_database(folder):
    """The URL of one with no tables."""
    return _server().new_database() if ON_POSTGRES else f"sqlite:///{folder}/{FILE}"


def open_database(url):
    return closing(Database(Settings(database_url=url), patient=True))


def _migrated(url):
    with open_database(url) as database, database.read():
        return url


@cache
def _empty_sqlite_file():
    with tempfile.TemporaryDirectory() as folder:
        _migrated(blank_database(folder))
        return Path(folder, FILE).read_bytes()


def new_database(folder):
    """The URL of an empty one. Making its tables here spares each role the work."""
    url, file = blank_database(folder), Path(folder, FILE)
    if ON_POSTGRES:
        return _migrated(url)
    if not file.exists():
        file.touch(0o600)
        file.write_bytes(_empty_sqlite_file())
    return url


def stored_replay(database, match):
    """Packed, or None."""
    with database.read() as connection:
        return replays.find_replay(connection, match)


def store_replay(database, match, packed):
    with database.write() as connection:
        lock_results(connection)
        replays.add_replays(connection, Settings(), {match: (now_ms(), packed)})


def rows_of(database, table):
    with database.read() as connection:
        return connection.execute(table.select().order_by(*table.primary_key)).all()


@contextmanager
def statements(database):
    """A list of those that the block runs. Each is one round trip, however many rows it has."""
    seen = []

    def note(connection, cursor, statement, *_):
        seen.append(statement)

    with database.read():  # The first use checks the schema.
        pass
    event.listen(database._engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        event.remove(database._engine, "before_cursor_execute", note)
