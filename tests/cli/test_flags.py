"""Settings and paths as operators really give them."""

import gzip
import os

import pytest
from click.testing import CliRunner

from matchbus_cli.main import main
from matchbus_cli.roles import api


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    flag = f"--database-url=sqlite:///{tmp_path_factory.mktemp('database')}/db"
    assert run("admin", "bans", flag).exit_code == 0
    return flag


@pytest.mark.parametrize("end", ["\n", "\r", " "])
def test_the_end_of_a_file_s_line_is_no_part_of_a_setting(monkeypatch, end):
    values = {"database_url": "sqlite:///db", "api_key": "key", "webhook_secret": "secret"}
    for name, value in values.items():
        monkeypatch.setenv(f"MATCHBUS_{name.upper()}", value + end)
    monkeypatch.setenv("MATCHBUS_API_HOST", end)
    read = api.make_context("api", []).params
    assert {name: read[name] for name in values} == values | {"webhook_secret": f"secret{end}"}
    assert read["api_host"] == "127.0.0.1"


@pytest.mark.parametrize("url", ["ws://[host", "ws://127.0.0.1:99999", "ws://127.0.0.1:port"])
def test_a_malformed_url_is_named(url):
    assert "--url must be" in run("loadtest", "blokus", f"--url={url}").stderr
    webhook = f"--webhook-url={url.replace('ws', 'http')}"
    assert "--webhook-url must be" in run("jobs", webhook).stderr


def test_a_mistyped_database_does_not_replace_a_backup_with_an_empty_one(tmp_path):
    (backup := tmp_path / "backup.gz").write_text("earlier")
    result = run("admin", "backup", backup, f"--database-url=sqlite:///{tmp_path}/typo")
    assert (result.exit_code, backup.read_text()) == (1, "earlier")
    assert "There is no database" in result.stderr
    assert list(tmp_path.iterdir()) == [backup]


def test_a_backup_goes_through_a_link(database, tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "target")
    run("admin", "backup", link, database)
    assert b"matchbus_backup" in gzip.decompress((tmp_path / "target").read_bytes())


def test_a_backup_goes_into_a_named_pipe(database, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        run("admin", "backup", pipe, database)
        assert b"matchbus_backup" in gzip.decompress(reader.read())
