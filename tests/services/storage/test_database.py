"""Migrations, and what each role does with `--database-url`."""

import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from click.testing import CliRunner
from sqlalchemy import NullPool, create_engine, event, inspect

from matchbus import Refused
from matchbus.node import CannotStart
from matchbus.settings import Settings
from matchbus_cli.finding import DATABASE_FILE, sqlite_url
from matchbus_cli.main import main
from matchbus_services.storage import accounts, bans, tables
from matchbus_services.storage.database import Database, DatabaseUnavailable, count
from tests.support.database import blank_database, open_database, rows_of

pytestmark = pytest.mark.database


def test_the_migrations_give_the_tables_that_the_queries_use(database):
    with database.read() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.REVISION


def test_look_ups_of_any_number_of_names_and_bans_share_a_few_statements(database):
    statements = set()
    with database.write() as connection:
        accounts.add_account(connection, "n0", "")
        bans.add_ban(connection, bans.Ban("n0", "", None))
        event.listen(connection, "before_cursor_execute", lambda *call: statements.add(call[2]))
        for size in range(33):
            asked, known = [f"n{number}" for number in range(size)], {"n0"} if size else set()
            assert accounts.taken_names(connection, asked) == known
            assert bans.find_bans(connection, asked).keys() == known
    assert len(statements) == 2 * len([1, 2, 4, 8, 16, 32])


def test_processes_that_start_together_migrate_once(tmp_path):
    url = blank_database(tmp_path)
    code = """
import sys, alembic.command
from matchbus.settings import Settings
from matchbus_services.storage.database import Database, count
database = Database(Settings(database_url=sys.argv[1]))
print(flush=True); input()
with database.write() as connection:
    print(count(connection, "accounts", 1))
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", code, url], **pipes) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
        process.stdin.flush()
    assert sorted(process.communicate()[0] for process in processes) == [b"1\n", b"2\n", b"3\n"]


def test_a_newer_releases_schema_is_used_as_it_is(tmp_path):
    url = blank_database(tmp_path)
    with open_database(url) as database, database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with open_database(url) as database:
        assert rows_of(database, tables.accounts) == []


@pytest.mark.parametrize("revisions", [[], ["0001"], ["ae1027a6acf"]])
def test_another_programs_migrations_are_left_alone(tmp_path, revisions):
    url = blank_database(tmp_path)
    theirs = create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool)
    with theirs.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE alembic_version (version_num text)")
        for revision in revisions:
            connection.exec_driver_sql(f"INSERT INTO alembic_version VALUES ('{revision}')")
    with open_database(url) as database, pytest.raises(DatabaseUnavailable, match="of its own"):
        rows_of(database, tables.accounts)
    assert inspect(theirs).get_table_names() == ["alembic_version"]


def test_a_block_that_raises_writes_nothing(database):
    with pytest.raises(ZeroDivisionError), database.write() as connection:
        accounts.add_account(connection, "Ada", "hash")
        raise ZeroDivisionError
    assert rows_of(database, tables.accounts) == []


def test_a_snapshot_is_of_one_moment(database):
    with database.snapshot() as reader:
        assert accounts.find_account(reader, "Ada") is None
        with database.write() as writer:
            accounts.add_account(writer, "Ada", "hash")
        assert accounts.find_account(reader, "Ada") is None
    assert len(rows_of(database, tables.accounts)) == 1


def test_of_look_alikes_that_register_at_once_one_gets_in(database):
    def register(name):
        try:
            with database.write() as connection:
                return accounts.add_account(connection, name, "hash").player.number
        except Refused as refusal:
            return refusal.code

    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(register, ["Ada", "\u0410da", "Ad\u0430", "\u0410d\u0430"]))
    assert sorted(map(str, answers)) == ["1", *["name_taken"] * 3]


def test_the_threads_of_a_process_take_turns_without_polling_sqlite(tmp_path):
    def count_often(connect):
        for _ in range(50):
            with connect() as connection:
                count(connection, "accounts", 1)

    with open_database(sqlite_url(tmp_path)) as database:
        # A writer that met another would now fail at once.
        event.listen(database._engine, "checkout", lambda c, *_: c.execute("PRAGMA busy_timeout=0"))
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(count_often, [database.write, database.autocommit] * 2))
        with database.write() as connection:
            assert count(connection, "accounts", 0) == 200


def test_a_sqlite_write_gives_up_on_a_thread_that_keeps_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("matchbus_services.storage.database.WAIT_SECONDS", 0.01)
    with open_database(sqlite_url(tmp_path)) as database:
        with database.write(), pytest.raises(DatabaseUnavailable, match="locked"), database.write():
            pass
        with database.write() as connection:
            assert count(connection, "accounts", 1) == 1


def test_a_sqlite_file_is_private_in_a_folder_of_any_name(tmp_path):
    folder = tmp_path / "a b?c%20#é"
    folder.mkdir()
    with open_database(sqlite_url(folder)) as database, database.read():
        modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()}
    assert DATABASE_FILE in modes
    assert set(modes.values()) == {0o600}


@pytest.mark.parametrize(
    "url", ["", "file.db", "sqlite://", "mysql://a:hush@b/c", "postgresql://a:hush@b:c"]
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(CannotStart, match="must be sqlite") as caught:
        Database(Settings(database_url=url))
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize("password", ["a@hush", "a@hush/b", "a@hush?b"])
def test_the_end_of_a_password_is_not_taken_for_a_host(password):
    with pytest.raises(CannotStart, match="Percent-encode") as caught:
        Database(Settings(database_url=f"postgresql://ada:{password}@127.0.0.1/db"))
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize("url", ["ada@studio:a%40b@127.0.0.1/db", "ada:b@127.0.0.1?user=a@studio"])
def test_a_user_may_have_an_at_sign(url):
    Database(Settings(database_url=f"postgresql://{url}"), patient=True).close()


@pytest.mark.parametrize("role", ["lobby", "matchmaker", "jobs"])
def test_a_role_that_needs_a_database_does_not_start_without(role):
    refused = CliRunner().invoke(main, [role, "--redis-url", "unix:///nowhere"])
    assert refused.exit_code == 2
    assert "needs --database-url" in refused.stderr


def test_gateways_and_workers_do_not_load_sqlalchemy():
    code = """
import sys, matchbus_cli.roles, matchbus_gateway.server, matchbus_workers.worker
sys.exit("sqlalchemy" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
