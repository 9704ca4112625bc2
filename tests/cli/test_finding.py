"""Which database an operator's command works on, if it is not told."""

from contextlib import ExitStack

import pytest

from matchbus_cli.running import Urls, noting, serving
from tests.cli.test_flags import run

REDIS = "unix:///no/such/socket"


@pytest.fixture
def data(tmp_path, monkeypatch):
    """The default folder, with a database of its own."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    (folder := tmp_path / "matchbus").mkdir()
    (folder / "matchbus.db").touch()
    return folder


def bans(*flags):
    return run("admin", "bans", *flags).output


def test_a_relative_database_is_found_from_another_folder(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with noting(Urls(REDIS, "sqlite:///game.db"), data):
        monkeypatch.chdir(data)
        assert f"There is no database at {tmp_path}/game.db." in bans()


def test_a_database_that_was_left_behind_is_not_taken_for_the_server_s(data):
    with serving(Urls(REDIS, "sqlite:///other.db"), data), serving(Urls(REDIS, ""), data):
        pass
    assert "had a --database-url" in bans()
    assert "had a --database-url" in run("inspect", "a").stderr
    with serving(Urls(REDIS, ""), data):
        pass
    assert bans() == "No bans.\n"


def test_a_server_that_stops_leaves_the_mark_of_one_that_may_be_killed(data):
    with ExitStack() as later:
        with serving(Urls(REDIS, ""), data):
            later.enter_context(serving(Urls(REDIS, "sqlite:///other.db"), data))
        assert "had a --database-url" in bans()


@pytest.mark.parametrize("command", ["admin bans", "admin unban --player=guest:1"])
def test_another_server_s_redis_does_not_go_with_the_default_folder(data, command):
    with noting(Urls(REDIS, ""), data):
        refused = run(*command.split(), f"--redis-url={REDIS}2")
        assert "give --database-url or --data-dir" in refused.stderr
        assert bans(f"--redis-url={REDIS}") == "No bans.\n"
    assert bans(f"--redis-url={REDIS}", f"--data-dir={data}") == "No bans.\n"


def test_servers_may_share_a_folder_if_they_agree(data):
    with noting(Urls(REDIS, ""), data), noting(Urls(REDIS, ""), data):
        assert bans() == "No bans.\n"
        with noting(Urls(REDIS, "sqlite:///other.db"), data):
            assert "Several `matchbus up`" in bans()
            assert "Several `matchbus up`" in run("inspect", "a").stderr


def test_a_start_clears_the_passwords_that_a_killed_server_left(data):
    with noting(Urls("redis://:secret@host", ""), data):
        (note,) = data.glob("running/*")
        left = note.read_bytes()
    note.write_bytes(left)
    with noting(Urls(REDIS, ""), data):
        assert not note.exists()
