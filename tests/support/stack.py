"""A real Redis and real role processes for tests and benchmarks."""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import psutil
import redis

from matchbus.bus import keys
from matchbus.bus.clients import is_cluster, sync_client
from matchbus.bus.lobby import RoomState
from matchbus.bus.registry import Process
from matchbus_cli.up.private_redis import find_server
from tests.support.database import new_database, open_database
from tests.support.logs import ServerLogs, errors_in
from tests.support.proxy import redis_proxy

ROOT = Path(__file__).parents[2]
PATIENCE = 60
REDIS_DELAY_MS = float(os.environ.get("TEST_REDIS_DELAY_MS", 0))


def wait_for(condition, what="a condition", seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


async def eventually(condition, what="a condition", seconds=PATIENCE):
    """`wait_for` that lets clients run meanwhile. The condition may be a coroutine function.

    That kind is tried ever less often, or a long wait would use up a player's rate limit.
    """
    began = time.monotonic()
    while True:
        is_request = asyncio.iscoroutine(value := condition())
        if value := await value if is_request else value:
            return value
        waited = time.monotonic() - began
        assert waited < seconds, f"timed out waiting for {what}"
        await asyncio.sleep(0.02 + (min(waited / 5, 0.2) if is_request else 0))


def free_ports(count):
    """On Linux, they stay out of other programs' way until this process exits.

    A socket that is bound and does not listen keeps the kernel from giving its port to anyone who
    asks for any, and still lets a server that names the port listen there.
    """
    sockets = [socket.socket() for _ in range(count)]
    for each in sockets:
        each.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        each.bind(("127.0.0.1", 0))
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.detach() if sys.platform == "linux" else each.close()
    return ports


def http_get(port, path):
    """The status and body; status 0 if nothing answers."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://127.0.0.1:{port}{path}", timeout=10) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return 0, ""


@dataclass
class RoleProcess:
    role: str
    popen: subprocess.Popen
    log: Path
    id: str = ""
    ports: dict = field(default_factory=dict)
    """`metrics`, and for a gateway `http`, `native`, `tcp` and `published`."""

    @property
    def ws_url(self):
        return f"ws://127.0.0.1:{self.ports['http']}/v1/ws"

    @property
    def tcp_url(self):
        return f"tcp://127.0.0.1:{self.ports['native']}"

    @property
    def running(self):
        return self.popen.poll() is None

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def signal(self, number):
        self.popen.send_signal(number)


class Stack:
    """`with Stack(gateway=2, worker=2) as stack:` starts one of each role unless told otherwise.

    `settings` go to every process, by setting name. `games` adds entry points, as name to
    "module:Class". With `redis_url`, it starts no Redis of its own. `redis_delay_ms` is added to
    each round trip between the roles and its own Redis.

    An error in a process's log fails the test, unless it holds a text from `expected_errors` or
    one that the test gave to `expect_errors`.
    """

    def __init__(
        self,
        settings=None,
        games=None,
        redis_url=None,
        redis_options=(),
        *,
        redis_delay_ms=REDIS_DELAY_MS,
        expected_errors=(),
        **counts,
    ):
        self._temporary = tempfile.TemporaryDirectory(
            prefix="matchbus-test-", ignore_cleanup_errors=True
        )
        self.folder = Path(self._temporary.name)
        self.redis_url = redis_url or f"unix://{self.folder}/socket"
        self.settings = dict(settings or {})
        self.database_url = self.settings.pop("database_url", "") or new_database(self.folder)
        self.redis_process = None
        self.processes = []
        self.logs = ServerLogs(expected_errors)
        self._exits = ExitStack()
        self._redis_delay_ms = redis_delay_ms
        self._own_redis = redis_url is None
        self._redis_options = redis_options
        self._counts = {"gateway": 1, "worker": 1, "lobby": 1, "matchmaker": 1, "jobs": 1} | counts
        self._games = games or {}

    def __enter__(self):
        try:
            if self._own_redis:
                self.start_redis()
            self.redis = sync_client(self.redis_url)
            self.database = self._exits.enter_context(open_database(self.database_url))
            if self._own_redis and self._redis_delay_ms:
                proxy = redis_proxy(self.folder / "socket", self._redis_delay_ms)
                self.settings["redis_url"] = self._exits.enter_context(proxy)[1]
            started = [self.launch(role) for role, n in self._counts.items() for _ in range(n)]
            for process in started:
                self.wait_until_registered(process)
            for gateway in self.all("gateway") if self.all("lobby") and self.all("worker") else ():
                self.wait_until_ready(gateway)
        except BaseException as error:
            self.__exit__(type(error))
            raise
        return self

    def __exit__(self, failure=None, *details):
        for process in self.processes:
            process.kill()
        if self.redis_process:
            self._kill_redis()
        self._exits.close()
        with self._temporary:
            self.logs.close(failed=failure is not None)

    def expect_errors(self, *texts):
        """Until this test ends, an error that holds one of `texts` may be logged."""
        self.logs.expected_in_test += texts

    def _kill_redis(self):
        """With any child that is rewriting its file, which would write into the folder."""
        with suppress(psutil.NoSuchProcess):
            server = psutil.Process(self.redis_process.pid)
            server.suspend()
            for child in server.children():
                child.kill()
        self.redis_process.kill()
        self.redis_process.wait()

    def start_redis(self):
        options = ["--port", "0", "--unixsocket", f"{self.folder}/socket", "--dir", self.folder]
        options += ["--appendonly", "yes", "--save", "", *self._redis_options]
        self.redis_process = subprocess.Popen([find_server(), *options], stdout=subprocess.DEVNULL)

        def answers():
            try:
                return redis.Redis.from_url(self.redis_url).ping()
            except redis.RedisError:
                return False

        wait_for(answers, "Redis")

    def environment(self, games=None, **settings):
        """For a `matchbus` command that belongs to this stack."""
        plugins = Path(tempfile.mkdtemp(dir=self.folder)) / "test_games-0.dist-info"
        plugins.mkdir()
        (plugins / "METADATA").write_text("Name: test-games\nVersion: 0\n")
        entries = "".join(f"{name} = {path}\n" for name, path in (games or self._games).items())
        (plugins / "entry_points.txt").write_text(f"[matchbus.games]\n{entries}")
        ports = dict.fromkeys(("http_port", "native_port", "tcp_port", "published_port"), 0)
        ports["api_port"] = 0
        values = {"redis_url": self.redis_url, "database_url": self.database_url, **ports}
        values["max_lag_ms"] = 60_000  # Or a crowded machine would have matches refused.
        values |= {**self.settings, **settings}
        variables = {f"MATCHBUS_{name.upper()}": str(value) for name, value in values.items()}
        paths = [plugins.parent, ROOT, *filter(None, [os.environ.get("PYTHONPATH")])]
        # Compiling every module anew would be a third of the cost of a start.
        python = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHONDONTWRITEBYTECODE": ""}
        return os.environ | variables | python

    def launch(self, role, module="matchbus_cli", **settings):
        """Start a process without waiting for it. `module` may be one that patches the product."""
        log = self.folder / f"{role}-{len(self.processes)}.log"
        with log.open("w") as output:
            popen = subprocess.Popen(
                [sys.executable, "-m", module, role],
                env=self.environment(**settings),
                stdout=output,
                stderr=output,
            )
        self.logs.follow(log)
        self.processes.append(RoleProcess(role, popen, log))
        return self.processes[-1]

    async def add(self, role, **settings):
        """Start one more process, and wait until it has registered."""
        process = self.launch(role, **settings)
        await asyncio.to_thread(self.wait_until_registered, process)
        return process

    def run(self, *arguments, **options):
        """Run a `matchbus` command against this stack."""
        command = [sys.executable, "-m", "matchbus_cli", *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment(), capture_output=True, text=True, **options
        )

    def registered(self):
        return [
            msgspec.msgpack.decode(raw, type=Process) for raw in self.redis.hvals(keys.PROCESSES)
        ]

    def wait_until_registered(self, process):
        def record():
            assert process.running, process.log.read_text()
            return next((p for p in self.registered() if p.pid == process.popen.pid), None)

        found = wait_for(record, f"the {process.role} to register")
        process.id, process.ports = found.id, found.ports

    def wait_until_ready(self, gateway):
        wait_for(lambda: http_get(gateway.ports["http"], "/readyz")[0] == 200, "readiness")

    def all(self, role):
        return [process for process in self.processes if process.role == role and process.running]

    @property
    def gateway(self):
        return self.all("gateway")[0]

    @property
    def tags(self):
        return keys.CLUSTER_TAGS if is_cluster(self.redis_url) else (keys.HOME,)

    def room(self, room_id):
        """As the lobby has it for others to read, or None."""
        raw = self.redis.hget(keys.rooms(keys.tag_of(self.tags, room_id)), room_id)
        return raw and msgspec.msgpack.decode(raw, type=RoomState)

    def is_online(self, player):
        return self.redis.hexists(keys.online(keys.tag_of(self.tags, player.id)), player.number)

    def partitions(self):
        """The keys of each of the lobby's partitions."""
        return [keys.partition(keys.partition_tag(self.tags, n), n) for n in range(keys.PARTITIONS)]

    def lobby_holds(self):
        """The kind and id of each of the lobby's documents."""
        held = (self.redis.hkeys(each.documents) for each in self.partitions())
        return {name.decode() for names in held for name in names}

    def running_matches(self):
        """Those that the lobby has placed, and whose end it has not dealt with."""
        scans = (self.redis.hscan_iter(p.documents, "ShardMatches:*") for p in self.partitions())
        stored = (msgspec.msgpack.decode(raw) for scan in scans for _, raw in scan)
        return {match for shard in stored for match in shard.get("matches", ())}

    def worker_of(self, room_id):
        """The worker that owns the shard of a room's running match."""
        shard = wait_for(lambda: self.room(room_id).match, "the match's shard").shard
        owner = wait_for(lambda: self.redis.get(keys.shard(shard).owner), "its owner").decode()
        return next(worker for worker in self.processes if owner.startswith(f"{worker.id}:"))

    def pids(self):
        """The role and id of each running process, with their children and Redis."""
        pids = [(process.role, process.popen.pid) for process in self.processes if process.running]
        pids += [("games", each.pid) for _, pid in pids for each in psutil.Process(pid).children()]
        return [*pids, ("redis", self.redis_process.pid)] if self._own_redis else pids

    def logged_errors(self):
        """Every error so far, expected or not."""
        return [error for each in self.processes for error in errors_in(each.log.read_text())]
