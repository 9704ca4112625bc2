"""`matchbus up`, as its user runs it."""

import asyncio
import http.client
import json
import re
import shutil
import signal
import socket
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from matchbus.bus import keys
from matchbus.native import tcp
from matchbus_cli.finding import find_redis
from matchbus_cli.up.private_redis import find_server, private_redis
from matchbus_client import Client
from matchbus_games.blokus.messages import PlaceRandom, View
from tests.support.backend import Backend
from tests.support.stack import Stack, eventually, http_get

MATCHBUS = [sys.executable, "-m", "matchbus_cli"]
FREE_PORTS = [f"--{name}-port=0" for name in ("http", "native", "tcp", "published")]


@contextmanager
def up(data_dir, *flags):
    command = [*MATCHBUS, "up", f"--data-dir={data_dir}", *FREE_PORTS, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            addresses = {}
            while "Metrics" not in addresses:
                line = process.stdout.readline()
                assert line, "it exited"
                addresses.update(re.findall(r"^  (.*?)  +(\S+)$", line))
            yield psutil.Process(process.pid), addresses
        finally:
            process.kill()


def gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


async def test_it_restarts_what_dies_keeps_matches_and_leaves_nothing(tmp_path):
    with up(tmp_path) as (supervisor, addresses):
        second = operate(tmp_path, "up", *FREE_PORTS)
        assert "Another `matchbus up` is running" in second.stderr
        added = operate(tmp_path, "accounts", "add", "Ada")
        redis_socket = find_redis("", tmp_path).removeprefix("unix://")
        assert stat.S_IMODE(tmp_path.joinpath(redis_socket).stat().st_mode) == 0o600
        metrics = http_get(int(addresses["Metrics"].split(":")[2].split("/")[0]), "/metrics")[1]
        assert {"gateway", "worker", "lobby"} <= set(re.findall(r'role="(\w+)"', metrics))

        async with Client(addresses["Native WebSocket"]) as client:
            await client.sign_in("Ada", json.loads(added.stdout)["password"])
            await client.create_room("blokus", bots=["easy"] * 3, start=True)
            match = await client.next_match()
            first_children = [each for each in supervisor.children() if "-c" not in each.cmdline()]
            assert len(first_children) == 6
            for child in first_children:
                child.kill()
            await match.play(PlaceRandom())
            token, children = client.token, supervisor.children(recursive=True)

        supervisor.send_signal(signal.SIGINT)
        assert await asyncio.to_thread(supervisor.wait, 60) == 0
        assert gone(children)

    (log,) = tmp_path.glob("redis/appendonlydir/*.incr.aof")
    with log.open("ab") as file:
        file.write(b"*3\r\n$3\r\nSET\r\n$1\r\na\r\n$5\r\nha" + bytes(100_000))  # A power cut.

    with up(tmp_path, "--metrics-host=::1") as (supervisor, addresses):
        probes = http.client.HTTPConnection(urlsplit(addresses["Metrics"]).netloc)
        probes.request("GET", "/readyz")
        assert probes.getresponse().status == 200
        async with Client(addresses["Native TCP"]) as client:
            await client.resume(token)
            resumed = await client.next_match()
            assert (resumed.id, resumed.view(View).moves[0].by) == (match.id, "random")
        children = supervisor.children(recursive=True)
        supervisor.kill()
        await eventually(lambda: gone(children), "the children to die with it")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
async def test_it_can_be_stopped_while_it_upgrades(tmp_path, how):
    with Stack(gateway=0, worker=0, lobby=0, matchmaker=0, jobs=0) as stack:
        stack.redis.set(keys.FORMAT, 1)
        stack.redis.client_pause(60_000, all=False)  # The upgrade waits at its first write.
        flags = [f"--data-dir={tmp_path}", f"--redis-url={stack.redis_url}", *FREE_PORTS]
        with subprocess.Popen([*MATCHBUS, "up", *flags], stderr=subprocess.PIPE) as process:
            try:
                await eventually(lambda: stack.redis.info("clients")["blocked_clients"])
                process.send_signal(how)
                said = process.communicate(timeout=10)[1]
            finally:
                process.kill()
                stack.redis.client_unpause()
        assert (process.returncode, len(said.splitlines())) == (0, 1), said
        assert stack.redis.get(keys.FORMAT) == b"1"


@pytest.fixture
def other_servers(tmp_path):
    """The flags for a Redis and a database that are not in the data folder."""
    with Stack(gateway=0, worker=0, lobby=0, matchmaker=0, jobs=0) as stack:
        yield [f"--redis-url={stack.redis_url}", f"--database-url=sqlite:///{tmp_path}/other.db"]


def operate(data_dir, *words):
    command = [*MATCHBUS, *words, f"--data-dir={data_dir}"]
    return subprocess.run(command, capture_output=True, text=True)


def test_commands_find_the_servers_that_it_was_given(tmp_path, other_servers):
    data_dir = tmp_path / "data"
    with up(data_dir, *other_servers) as (supervisor, _):
        assert "gateway" in operate(data_dir, "status").stdout
        assert [stat.S_IMODE(note.stat().st_mode) for note in data_dir.glob("running/*")] == [0o600]
        shutil.copytree(data_dir, tmp_path / "copy")
        assert "No `matchbus up` is running" in operate(tmp_path / "copy", "status").stderr
        supervisor.terminate()
        supervisor.wait(60)
    assert "No `matchbus up` is running" in operate(data_dir, "status").stderr
    assert "had a --database-url" in operate(data_dir, "admin", "bans").stderr
    assert list(data_dir.glob("running/*")) == []


async def test_commands_never_guess_between_two_that_share_a_folder(tmp_path, other_servers):
    with up(tmp_path, *other_servers) as (first, _), up(tmp_path) as (_, second):
        for command in ("status", "accounts add Ada"):
            assert "Several `matchbus up`" in operate(tmp_path, *command.split()).stderr
        first.kill()
        first.wait(60)
        added = operate(tmp_path, "accounts", "add", "Ada")
        async with Client(second["Native WebSocket"]) as client:
            await client.sign_in("Ada", json.loads(added.stdout)["password"])
            assert "Ada" in operate(tmp_path, "admin", "players").stdout


def test_a_start_that_fails_does_not_hide_the_folder_s_database(tmp_path):
    with up(tmp_path) as (supervisor, _):
        supervisor.terminate()
        supervisor.wait(60)
    failed_start(tmp_path, "--database-url=typo")
    assert operate(tmp_path, "admin", "bans").stdout == "No bans.\n"


def test_it_needs_no_folder_if_it_has_nothing_to_keep_there(tmp_path, other_servers):
    (tmp_path / "file").touch()
    unwritable = tmp_path / "file/data"  # Even for root.
    assert "Give another --data-dir, or --api-key." in failed_start(unwritable, *other_servers)
    assert f"--data-dir {unwritable}: Not a directory" in failed_start(unwritable, other_servers[0])
    with up(unwritable, *other_servers, f"--api-key={'k' * 32}") as (_, addresses):
        assert http_get(urlsplit(addresses["Play"]).port, "/")[0] == 200


def failed_start(data_dir, *flags, **options):
    command = [*MATCHBUS, "up", f"--data-dir={data_dir}", *FREE_PORTS, *flags]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def test_it_finds_the_redis_that_make_setup_put_in_its_environment(tmp_path, monkeypatch):
    server = tmp_path / "redis/bin/redis-server"
    server.parent.mkdir(parents=True)
    server.symlink_to(find_server())
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_server() == str(server)


def test_no_second_redis_opens_the_files_of_one_that_was_left_running(tmp_path):
    with private_redis(tmp_path) as redis:
        left = subprocess.Popen(redis.command, pass_fds=[redis.lock])
    try:
        assert "is still running" in failed_start(tmp_path)
    finally:
        left.kill()
        left.wait()


def test_other_damage_to_the_append_only_file_is_shown_and_left_alone(tmp_path):
    folder = tmp_path / "redis/appendonlydir"
    folder.mkdir(parents=True)
    damaged = bytes(100) + b"*3\r\n$3\r\nSET\r\n$1\r\na\r\n$1\r\nb\r\n"
    (folder / "appendonly.aof.manifest").write_text("file a.1.incr.aof seq 1 type i\n")
    (folder / "a.1.incr.aof").write_bytes(damaged)
    assert "check-aof" in failed_start(tmp_path)
    assert (folder / "a.1.incr.aof").read_bytes() == damaged


def test_it_does_not_start_with_a_game_that_does_not_load(tmp_path):
    (tmp_path / "typo.py").write_text("def start(:\n")
    with Stack(gateway=0, worker=0, lobby=0, matchmaker=0, jobs=0) as stack:
        environment = stack.environment({"typo": "typo:Typo"})
        environment["PYTHONPATH"] += f":{tmp_path}"
        said = failed_start(tmp_path, env=environment)
    assert "SyntaxError" in said
    assert "typo did not load; the error is above. Correct it or uninstall it.\n" in said


def test_a_rollout_of_a_game_that_does_not_load_stalls():
    games = {"typo": "no_such_module:Typo"}
    with Stack(games=games, gateway=0, worker=0, lobby=0, matchmaker=0, jobs=0) as stack:
        done = stack.run("worker", timeout=60)
    assert done.returncode == 1
    assert "no_such_module" in done.stderr and "typo did not load" in done.stderr


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = [*MATCHBUS, "up", f"--data-dir={tmp_path}", *FREE_PORTS, f"--tcp-port={port}"]
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"--tcp-port {port}: Address already in use" in done.stderr


@pytest.mark.parametrize("url", ["localhost", "redis://:pass[word@localhost"])
def test_a_role_names_a_bad_redis_url_plainly(url):
    done = subprocess.run([*MATCHBUS, "worker", "--redis-url", url], capture_output=True, text=True)
    assert done.returncode
    assert "--redis-url:" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.fixture(scope="module")
def without_http(tmp_path_factory):
    """The addresses of an `up` whose gateway has nothing to serve on its HTTP port."""
    data_dir = tmp_path_factory.mktemp("data")
    with up(data_dir, "--disable=pages,native_ws,blokus,worms") as (_, addresses):
        yield addresses


async def test_its_api_takes_the_key_that_it_keeps(without_http):
    file = Path(without_http["API key in"])
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    url = without_http["Backend API"].removesuffix("/v1")
    assert urlsplit(url).hostname == "127.0.0.1"
    async with Backend(url, file.read_text().strip()) as api:
        assert "api" in [row["role"] for row in (await api.read("/status"))["processes"]]
    assert "console.js" in http_get(urlsplit(url).port, urlsplit(without_http["Console"]).path)[1]


def test_it_runs_with_its_http_port_switched_off(without_http):
    assert list(without_http)[:3] == ["Native TCP", "Worms, published", "Backend API"]
    with socket.create_connection(("127.0.0.1", urlsplit(without_http["Native TCP"]).port)) as sock:
        sock.sendall(tcp.to_frame(b'{"type":"ping"}'))
        assert b"reply" in sock.recv(100)
