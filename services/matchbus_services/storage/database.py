"""Connections and transactions. Only this and `locks` tell SQLite from PostgreSQL."""

import re
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    ExceptionContext,
    Insert,
    Table,
    bindparam,
    create_engine,
    event,
    exc,
    inspect,
    make_url,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite

from matchbus import metrics
from matchbus.node import CannotStart
from matchbus.settings import Settings
from matchbus_services.storage import tables
from matchbus_services.storage.watchdog import Watchdog, refuse_if_closed

WAIT_SECONDS = 5
"""For a connection or a lock."""
FROZEN_SECONDS = 5
"""Between two statements of a transaction."""
DAY_MS = 86_400_000
MIGRATION_LOCK = int.from_bytes(b"matchbus")

_BEGIN_WRITE = {"sqlite": "BEGIN IMMEDIATE", "postgresql": "BEGIN ISOLATION LEVEL READ COMMITTED"}
_BEGIN_SNAPSHOT = {"sqlite": "BEGIN", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ"}
_READ_ONLY = "25006"


class DatabaseUnavailable(Exception):
    """It is down, full, locked or refusing us. A write may or may not have been committed."""


def now_ms() -> int:
    return int(time.time() * 1000)


class Database:
    """Connects, and migrates the schema, on first use. Any number of threads may share it.

    Raises CannotStart for a bad URL. Every block raises DatabaseUnavailable.
    """

    def __init__(self, settings: Settings, *, patient: bool = False) -> None:
        """A `patient` one, for an operator's command, lets a block take as long as it needs."""
        self._engine = _make_engine(settings.database_url)
        self._watchdog = None if patient or self._engine.name == "sqlite" else Watchdog()
        if self._engine.name == "postgresql":
            event.listen(self._engine, "connect", self._notice_pooler, insert=True)
        self._migrated = False
        self._migrating = threading.Lock()
        self._writing = threading.Lock() if self._engine.name == "sqlite" else None

    def read(self) -> AbstractContextManager[Connection]:
        """Each statement stands alone."""
        return self._connect(None)

    def snapshot(self) -> AbstractContextManager[Connection]:
        """Every statement reads the same moment."""
        return self._connect(_BEGIN_SNAPSHOT[self._engine.name])

    def write(self, *, may_pause: bool = False) -> AbstractContextManager[Connection]:
        """One transaction, committed unless the block raises.

        Others wait for its locks and rows, so PostgreSQL gives it up if its process freezes.
        """
        begin = _BEGIN_WRITE[self._engine.name]
        if self._engine.name == "postgresql" and not may_pause:
            begin += f"; SET LOCAL idle_in_transaction_session_timeout = '{FROZEN_SECONDS}s'"
        return self._connect(begin, self._writing)

    def autocommit(self) -> AbstractContextManager[Connection]:
        """For a write of one statement, which needs no round trips to begin and commit."""
        return self._connect(None, self._writing)

    def close(self) -> None:
        self._engine.dispose()

    def _watching(self, driver: object) -> AbstractContextManager[None]:
        return self._watchdog.watching(driver) if self._watchdog else nullcontext()

    def _notice_pooler(self, driver: Any, _: object) -> None:
        """A pooler names a process of its own at login, and may give each transaction another
        session, which lacks our prepared statements. If it has no server, it holds this query.
        """
        driver.autocommit = True
        with self._watching(driver):
            if driver.execute("SELECT pg_backend_pid()").fetchone() != (driver.info.backend_pid,):
                driver.prepare_threshold = None

    @contextmanager
    def _connect(
        self, begin: str | None, lock: "threading.Lock | None" = None
    ) -> Iterator[Connection]:
        try:
            with metrics.DATABASE_TIME.time(), _holding(lock), self._engine.connect() as connection:
                if not self._migrated:
                    with self._migrating:
                        _migrate(connection)
                    self._migrated = True
                with self._watching(connection.connection.driver_connection):
                    if begin:
                        connection.exec_driver_sql(begin)
                    yield connection
                    connection.commit()
        except (exc.IntegrityError, exc.DataError):
            raise
        except exc.DBAPIError as error:
            raise DatabaseUnavailable(" ".join(str(error.orig).split())[:300]) from None
        except exc.TimeoutError:
            raise DatabaseUnavailable("every connection is busy") from None


@contextmanager
def _holding(lock: "threading.Lock | None") -> Iterator[None]:
    """SQLite's own writers sleep and poll, so that one can miss its turn again and again."""
    if lock and not lock.acquire(timeout=WAIT_SECONDS):
        raise DatabaseUnavailable("database is locked")
    try:
        yield
    finally:
        if lock:
            lock.release()


def _make_engine(text: str) -> Engine:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unreadable")
    # `Database` begins its transactions itself, so that a lone read is one round trip.
    options: dict[str, Any] = {
        "isolation_level": "AUTOCOMMIT",
        "hide_parameters": True,
        "pool_timeout": WAIT_SECONDS,
        "pool_use_lifo": True,
    }
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        engine = create_engine(url, connect_args={"timeout": WAIT_SECONDS}, **options)
        event.listen(engine, "do_connect", lambda *_: _create_privately(Path(url.database or "")))
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        # The password's end would pass for the host, which errors quote.
        if re.search(r"://[^:/]*:[^@]*@[^?]*(\?[^=]*)?@", text):
            raise CannotStart("--database-url: Percent-encode any punctuation in its password.")
        defaults = {
            "connect_timeout": str(WAIT_SECONDS),
            "keepalives_idle": "5",
            "keepalives_interval": "2",
            "tcp_user_timeout": "10000",
            "client_encoding": "utf8",
            "application_name": "matchbus",
        }
        url = url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
        try:
            engine = create_engine(url, **options)
        except exc.ArgumentError as error:
            raise CannotStart(f"--database-url: {error}") from None
        event.listen(engine, "checkout", refuse_if_closed)
        event.listen(engine, "handle_error", _leave_standby)
        return engine
    raise CannotStart(
        "--database-url must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE."
    )


def _leave_standby(context: ExceptionContext) -> None:
    """After a failover, only new connections follow the address to the new primary."""
    if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
        context.is_disconnect = True


def _create_privately(file: Path) -> None:
    try:
        # Closing a file drops this process's locks on it, so one that exists is left alone.
        file.touch(0o600, exist_ok=False)
    except FileExistsError:
        pass
    except OSError as error:
        raise DatabaseUnavailable(f"{file}: {error.strerror}") from None


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # Of processes that make a new file's log together, SQLite fails some at once, without waiting.
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(0.01)
    for pragma in ("synchronous = FULL", f"journal_size_limit = {2**26}"):
        connection.execute(f"PRAGMA {pragma}")


def _is_current(connection: Connection) -> bool:
    """A newer release's schema counts, since two releases run side by side in a deploy."""
    has_table = inspect(connection).has_table
    if not has_table("alembic_version"):
        return False
    if not has_table(tables.rating_counts.name):
        raise DatabaseUnavailable(
            "it has another program's tables; give matchbus a database or a schema of its own"
        )
    found = connection.exec_driver_sql("SELECT max(version_num) FROM alembic_version").scalar()
    return bool(found and found >= tables.REVISION)


def _migrate(connection: Connection) -> None:
    if _is_current(connection):
        return
    from alembic import command, config  # Slow to import, and seldom needed.

    connection.exec_driver_sql(_BEGIN_WRITE[connection.dialect.name])
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
    if not _is_current(connection):
        alembic = config.Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", f"{__package__}:migrations")
        command.upgrade(alembic, "head")
    connection.commit()


def padded(values: Iterable[str]) -> list[str]:
    """For an `IN` list of any length, with a value repeated up to a power of two.

    Each length is a statement of its own, which every connection prepares and keeps.
    """
    distinct = list(set(values))
    return distinct + distinct[:1] * ((1 << (len(distinct) - 1).bit_length()) - len(distinct))


@cache
def _upsert(dialect: str, table: Table, existing: str) -> Insert:
    statement: Any = (sqlite if dialect == "sqlite" else postgresql).insert(table)
    if existing == "keep":
        return statement.on_conflict_do_nothing()  # type: ignore[no-any-return]
    changes = {
        column.name: statement.excluded[column.name] + column
        if existing == "add"
        else statement.excluded[column.name]
        for column in table.c
        if not column.primary_key
    }
    return statement.on_conflict_do_update(table.primary_key, set_=changes)  # type: ignore[no-any-return]


def upsert(
    connection: Connection,
    table: Table,
    rows: list[dict[str, Any]],
    existing: Literal["keep", "replace", "add"],
) -> None:
    """Insert rows. `existing` says what becomes of a row that is there already."""
    if rows:
        connection.execute(_upsert(connection.dialect.name, table, existing), rows)


_COUNT = (
    update(tables.counters)
    .where(tables.counters.c.name == bindparam("counter"))
    .values(value=tables.counters.c.value + bindparam("change"))
    .returning(tables.counters.c.value)
)


def count(connection: Connection, counter: Literal["accounts", "replay_bytes"], change: int) -> int:
    """The counter's new value. Others who change it wait until this transaction ends."""
    value: int = connection.execute(_COUNT, {"counter": counter, "change": change}).scalar_one()
    return value
