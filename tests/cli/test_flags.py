"""Settings and paths as operators really give them."""

import gzip
import os
from urllib.parse import urlencode

import pytest
from click.testing import CliRunner

from matchbus.bus.clients import async_client
from matchbus_cli.main import main
from matchbus_cli.roles import api
from tests.support.database import new_database


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return f"--database-url={new_database(tmp_path_factory.mktemp('database'))}"


@pytest.mark.parametrize("end", ["\n", "\r", " "])
def test_the_end_of_a_file_s_line_is_no_part_of_a_setting(monkeypatch, end):
    values = {"database_url": "sqlite:///db", "api_key": "key", "webhook_secret": "secret"}
    for name, value in values.items():
        monkeypatch.setenv(f"MATCHBUS_{name.upper()}", value + end)
    monkeypatch.setenv("MATCHBUS_API_HOST", end)
    read = api.make_context("api", []).params
    assert {name: read[name] for name in values} == values | {"webhook_secret": f"secret{end}"}
    assert read["api_host"] == "127.0.0.1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["worker"], "needs --redis-url"),
        (["lobby", "--redis-url", "unix:///nowhere"], "needs --database-url"),
        (["up", "--http-port", "70000"], "--http-port"),
        (["up", "--token-days", "nan"], "nan is not a number"),
        (["up", "--redis-url", "localhost"], "--redis-url:"),
        (["up", "--redis-url", "unix:///nowhere?pasword=x"], "'pasword'"),
        (["status", "--redis-url", "rediss://127.0.0.1:1?ssl_cert_reqs=CERT_NONE"], "CERT_NONE"),
        (["admin", "bans", "--database-url", "postgresql://127.0.0.1/db?port=x"], "port"),
        (["up", "--account-api", "example"], "must be an http"),
        (["up", "--webhook-url", "http://[example"], "must be an http"),
        (["accounts", "add", "Ada", "--data-dir", "nowhere"], "No `matchbus up` has run"),
    ],
)
def test_a_mistake_gets_a_plain_message(arguments, message):
    result = run(*arguments)
    assert result.exit_code
    assert message in result.stderr


@pytest.mark.parametrize("url", ["ws://[host", "ws://127.0.0.1:99999", "ws://127.0.0.1:port"])
def test_a_malformed_url_is_named(url):
    assert "--url must be" in run("loadtest", "blokus", f"--url={url}").stderr
    webhook = f"--webhook-url={url.replace('ws', 'http')}"
    assert "--webhook-url must be" in run("jobs", webhook).stderr


@pytest.mark.parametrize("password", ["hush/", "hush#", "hush?", "[hush]", "7007/", "hush\uff03"])
@pytest.mark.parametrize("scheme", ["rediss", "redis+sentinel", "redis+cluster"])
def test_a_password_that_breaks_the_redis_url_is_not_quoted(scheme, password, database):
    for command in (["status"], ["up"], ["upgrade", database]):
        result = run(*command, f"--redis-url={scheme}://:{password}x@127.0.0.1:1/0")
        assert "Percent-encode" in result.stderr
        assert "hush" not in result.output and "7007" not in result.output


@pytest.mark.parametrize("option", ["ssl_ca_certs", "ssl_certfile", "ssl_keyfile"])
@pytest.mark.parametrize("scheme", ["rediss", "rediss+sentinel", "rediss+cluster"])
def test_a_tls_file_that_cannot_be_used_is_named(scheme, option, tmp_path):
    (tmp_path / "junk.pem").write_text("junk")
    for file in (tmp_path / "missing.pem", tmp_path, tmp_path / "junk.pem"):
        url = f"{scheme}://:hush@127.0.0.1:1/0?{urlencode({option: file})}"
        result = run("status", f"--redis-url={url}")
        assert f"{option}={file}" in result.stderr and "hush" not in result.output


def test_the_name_of_a_sentinels_primary_may_have_an_at_sign():
    client = async_client("redis+sentinel://:hush@127.0.0.1:1/main@studio")
    assert client.connection_pool.service_name == "main@studio"


def test_a_user_with_no_home_can_name_a_database(database, monkeypatch):
    for name in ("HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    assert run("admin", "bans", database).stdout == "No bans.\n"


def test_a_mistyped_database_does_not_replace_a_backup_with_an_empty_one(tmp_path):
    (backup := tmp_path / "backup.gz").write_text("earlier")
    result = run("admin", "backup", backup, f"--database-url=sqlite:///{tmp_path}/typo")
    assert (result.exit_code, backup.read_text()) == (1, "earlier")
    assert "There is no database" in result.stderr
    assert list(tmp_path.iterdir()) == [backup]


@pytest.mark.parametrize(
    "command",
    [
        "admin bans",
        "admin audit",
        "accounts add Ann",
        "replay list",
        "replay export a",
        "inspect a",
    ],
)
def test_a_mistyped_database_is_named_and_not_made(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run(*command.split(), "--database-url=sqlite:///typo", f"--data-dir={tmp_path}")
    assert result.exit_code == 1
    assert f"There is no database at {tmp_path}/typo." in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_restore_says_that_it_makes_a_database(database, tmp_path):
    saved = run("admin", "backup", backup := tmp_path / "backup", database)
    restored = run("admin", "restore", backup, f"--database-url=sqlite:///{tmp_path}/new")
    assert (saved.exit_code, restored.exit_code) == (0, 0)
    assert f"Making a new database at {tmp_path}/new." in restored.stderr


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ("--url=ws://127.0.0.1:1", "ws://HOST:PORT/v1/ws"),
        ("--url=ws://127.0.0.1:1/v1/ws --protocol=blokus", "ws://HOST:PORT/."),
    ],
)
def test_a_load_test_names_the_path_of_its_protocol(flags, wanted):
    assert f"--url must be like {wanted}" in run("loadtest", "blokus", *flags.split()).stderr


def test_a_backup_goes_through_a_link(database, tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "target")
    run("admin", "backup", link, database)
    assert b"matchbus_backup" in gzip.decompress((tmp_path / "target").read_bytes())


def test_a_backup_goes_into_a_named_pipe(database, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        run("admin", "backup", pipe, database)
        assert b"matchbus_backup" in gzip.decompress(reader.read())
