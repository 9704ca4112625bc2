"""All of `matchbus up` killed, and started again on the same folder."""

import asyncio
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from matchbus.bus.clients import sync_client
from matchbus_cli.finding import find_redis, sqlite_url
from matchbus_client import Client
from tests.faults.checker import violations
from tests.faults.crowd import Crowd
from tests.faults.games import GAMES
from tests.faults.servers import HOST, free_ports
from tests.support.database import open_database
from tests.support.race import quick_match
from tests.support.stack import Stack, eventually, http_get
from tests.support.tally import Add


class Up:
    def __init__(self, stack, data_dir, **settings):
        self._data = data_dir
        self.database_url = sqlite_url(self._data)
        self.port, native_port = free_ports(2)
        self.urls = [f"ws://{HOST}:{self.port}/v1/ws", f"tcp://{HOST}:{native_port}"]
        self._environment = stack.environment(
            redis_url="",
            database_url="",
            http_port=self.port,
            native_port=native_port,
            data_dir=self._data,
            **settings,
        )
        self._processes = []

    async def start(self):
        command = [sys.executable, "-m", "matchbus_cli", "up"]
        self._processes = [psutil.Popen(command, env=self._environment, stdout=subprocess.DEVNULL)]

        async def is_ready():
            assert self._processes[0].poll() is None
            return (await asyncio.to_thread(http_get, self.port, "/readyz"))[0] == 200

        await eventually(is_ready, "matchbus up")
        self.ready_at = time.monotonic()
        self.redis = sync_client(find_redis("", self._data))

    async def kill(self):
        supervisor = self._processes[0]
        supervisor.suspend()
        children = supervisor.children()
        for child in children:
            if "matchbus_cli" in child.cmdline():
                child.kill()
        self.abandon()
        await eventually(lambda: not any(map(_is_alive, children)), "Redis to die with its parent")

    def abandon(self):
        for process in self._processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
                process.wait()


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


async def everything_killed(matches, seed):
    """Returns the seconds from readiness until every player is playing again."""
    stack = Stack(games=GAMES)
    up = Up(stack, stack.folder / "data")
    try:
        await up.start()
        async with Crowd(up.urls, matches, seed) as crowd, Client(up.urls) as ada:
            async with Client(up.urls) as bob:
                await ada.sign_in("Ada", "correct horse", register=True)
                await bob.sign_in("Bob", "battery staple", register=True)
                await (await quick_match([ada, bob], "race", "duel"))[0].play(Add())
                standings = await eventually(lambda: ada.leaderboard("race", "duel"), "ratings")
            await up.kill()
            await up.start()
            await crowd.plays_on()
            back = time.monotonic() - up.ready_at
            assert await ada.leaderboard("race", "duel") == standings
            async with Client(up.urls) as again:
                assert await again.sign_in("Bob", "battery staple") == bob.player
            await crowd.disband()
            with open_database(up.database_url) as database:
                assert await violations(crowd, database) == []
        return back
    finally:
        up.abandon()
        stack.__exit__()
