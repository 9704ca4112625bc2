"""PostgreSQL as a provider gives it: behind a pooler, and with a primary that steps down."""

import select
import socket
import socketserver
import threading
from contextlib import closing, contextmanager, suppress

import psycopg
import pytest

from matchbus.settings import Settings
from matchbus_services.storage import accounts, watchdog
from matchbus_services.storage.database import Database, DatabaseUnavailable
from tests.support.database import open_database
from tests.support.postgres import Postgres

pytestmark = pytest.mark.tools

KEY_DATA = b"K\0\0\0\x0c"
"""Begins the message that ends a login, and is followed by the id of the server's process."""


@pytest.fixture(scope="module")
def server():
    with Postgres() as running:
        yield running


@contextmanager
def pooled(server, *, holds_queries=False):
    """A new database's URL. Like PgBouncer, what listens there makes up each login's process id."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            client, logged_in = self.request, False
            with socket.create_connection(("127.0.0.1", server.port)) as real, suppress(OSError):
                while data := (source := select.select([client, real], [], [])[0][0]).recv(2**16):
                    if source is real:
                        if not logged_in and (at := data.find(KEY_DATA)) >= 0:
                            logged_in, data = True, data[: at + 5] + bytes(4) + data[at + 9 :]
                        client.sendall(data)
                    elif not (logged_in and holds_queries):
                        real.sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.new_database().replace(f":{server.port}/", f":{relay.server_address[1]}/")
        finally:
            relay.shutdown()


def prepares_statements(url):
    with open_database(url) as database, database.read() as connection:
        for _ in range(10):
            accounts.find_account(connection, "Ada")
        return bool(connection.exec_driver_sql("SELECT name FROM pg_prepared_statements").all())


def test_statements_are_prepared_only_on_a_session_of_our_own(server):
    assert prepares_statements(server.new_database())
    with pooled(server) as url:
        assert not prepares_statements(url)


def test_a_pooler_that_has_no_server_holds_no_thread_for_ever(server, monkeypatch):
    monkeypatch.setattr(watchdog, "LIMIT_SECONDS", 0)
    with (
        pooled(server, holds_queries=True) as url,
        closing(Database(Settings(database_url=url))) as database,
        pytest.raises(DatabaseUnavailable),
        database.read(),
    ):
        pass


def test_connections_to_a_server_that_only_reads_are_given_up(server):
    url = server.new_database()
    alter = f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_read_only ="
    with open_database(url) as database, database.read():
        pass
    with psycopg.connect(url, autocommit=True) as operator, open_database(url) as database:
        operator.execute(f"{alter} on")
        with database.read(), database.read():
            pass
        operator.execute(f"{alter} off")  # Like a moved address, it reaches only new sessions.
        with pytest.raises(DatabaseUnavailable, match="read-only"), database.write() as connection:
            accounts.add_account(connection, "Ada", "hash")
        with database.write() as connection:
            accounts.add_account(connection, "Ada", "hash")
