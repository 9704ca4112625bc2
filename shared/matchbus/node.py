"""What every role's process has: Redis, a lease, probes and a way to stop."""

import asyncio
import gc
import os
import secrets
import signal
import socket
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

import uvloop

from matchbus import metrics
from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS, Bus
from matchbus.bus.failures import describe, is_denial
from matchbus.bus.messages import FORMAT_VERSION, UPGRADING
from matchbus.bus.registry import Process, Registry
from matchbus.bus.server import check_acl, server_infos
from matchbus.logs import configure_logs, log
from matchbus.periodic import sleep_until_next
from matchbus.probes import serve_probes
from matchbus.rollout import optional_flags, other_processes, warn_of_omissions
from matchbus.runtime.catalog import broken_games
from matchbus.settings import Role, Settings

OVERTIME_SECONDS = 10
"""Past the grace period, for a drain that is waiting for Redis."""
EXIT_SECONDS = 5
CANCEL_SECONDS = 0.5
THREADS_SECONDS = 3
"""How long a process that has stopped waits for its threads."""
ACL_SECONDS = 2
"""How often the ACL is checked; often enough that a denial is never taken to be over."""

Serve = Callable[["Node"], Awaitable[None]]
"""A role's work. It returns once the process has drained."""


class CannotStart(Exception):
    """The message tells the operator what to change."""


class Node:
    def __init__(self, role: Role, settings: Settings) -> None:
        self.settings = settings
        self.id = f"{role}-{secrets.token_hex(6)}"
        try:
            self.bus = Bus(settings.redis_url)
        except ValueError as error:
            raise CannotStart(f"--redis-url: {error}") from None
        self.process = Process(
            id=self.id, role=role, hostname=socket.gethostname(), pid=os.getpid()
        )
        self.registry = Registry(self.bus, self.process)
        self.registry.on_drain = self.drain
        self.draining = asyncio.Event()
        """Set by SIGTERM. SIGINT stops the process at once, and leaves its matches in Redis."""
        self.is_ready: Callable[[], bool] = lambda: (
            self.registry.connected and not self.draining.is_set()
        )
        self.before_exit: Callable[[], Awaitable[object]] | None = None
        """Given a few seconds when the process stops, unless it has failed."""
        self._tasks: set[asyncio.Task[Any]] = set()
        self._stopped: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def spawn(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[Any]:
        """Run `work` in the background. If it fails the process exits, and is replaced."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    async def join(self, *channels: str) -> None:
        """Appear in the registry, and stay there."""
        self.spawn(self.registry.listen(*channels))
        self.process.flags = optional_flags(self.settings)
        warn_of_omissions(self.process, await other_processes(self.bus, self.process))
        await self.registry.beat()
        # What start-up made lives for ever; the collector need not look at it again.
        gc.freeze()
        log.info("started", process=self.id, **self.process.ports)

    def drain(self) -> None:
        log.info("draining")
        self.process.draining = True
        self.draining.set()
        limit = self.settings.grace_seconds + OVERTIME_SECONDS
        asyncio.get_running_loop().call_later(limit, self.stop)

    def stop(self) -> None:
        if not self._stopped.done():
            self._stopped.set_result(None)

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not self._stopped.done():
            self._stopped.set_exception(error)

    async def run(self, serve: Serve) -> None:
        async def live() -> None:
            await _check_redis(self.bus)
            self.spawn(_watch_acl(self.bus))
            await serve(self)
            self.stop()

        def on_sigterm() -> None:
            # Before it has joined, a process holds nothing, and may be waiting for Redis.
            self.drain() if self.registry.joined else self.stop()

        def why_unready() -> str:
            if not self.registry.healthy:
                return self.bus.failures.latest or "It has not reached Redis."
            if self.draining.is_set():
                return "It is draining."
            return "" if self.is_ready() else "It is waiting for another role."

        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, on_sigterm)
        loop.add_signal_handler(signal.SIGINT, self.stop)
        metrics.READY.set_function(lambda: not why_unready())
        metrics.TASKS.set_function(lambda: len(self._tasks))
        try:
            self.process.ports["metrics"] = serve_probes(self.settings, why_unready)
        except OSError as error:
            raise CannotStart(str(error)) from None
        self.spawn(live())
        await self._stopped
        if self.before_exit:
            with suppress(TimeoutError):
                async with asyncio.timeout(EXIT_SECONDS):
                    await self.before_exit()


def run_role(role: Role, settings: Settings, serve: Serve) -> None:
    """Run `serve` as the last work of this process, which ends soon after. Raises CannotStart."""

    async def main() -> None:
        node = Node(role, settings)
        try:
            await node.run(serve)
        finally:
            _limit_exit(sys.exception())
            await _cancel_other_tasks()

    configure_logs(settings, role)
    # Otherwise a rollout would go on, and replace every process that can still run its matches.
    require_games()
    with suppress(KeyboardInterrupt):
        uvloop.run(main())


def require_games() -> None:
    """Raises CannotStart if an installed game does not load."""
    if broken := broken_games():
        raise CannotStart(
            f"The game {', '.join(broken)} did not load; the error is above. "
            "Correct it or uninstall it."
        )


def _limit_exit(error: BaseException | None) -> None:
    """An exit waits for every thread, also one in a hook that hangs or a lookup in a silent DNS."""
    warn = partial(log.warning, "exiting without the threads that are still busy", exc_info=error)
    # Two timers, since logging may hang too.
    for timer in (
        threading.Timer(THREADS_SECONDS - 0.2, warn),
        threading.Timer(THREADS_SECONDS, os._exit, [1 if error else 0]),
    ):
        timer.daemon = True
        timer.start()


async def _cancel_other_tasks() -> None:
    """Repeatedly, since a library or a hook may swallow a cancellation."""
    while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=CANCEL_SECONDS)


async def _watch_acl(bus: Bus) -> None:
    while True:
        await sleep_until_next(ACL_SECONDS)
        try:
            await check_acl(bus)
        except REDIS_ERRORS as error:
            bus.failures.add(error)


async def _check_redis(bus: Bus) -> None:
    while True:
        try:
            servers = await server_infos(bus, "server")
            memories = await server_infos(bus, "memory")
            if any(info.major_version and info.major_version < 7 for info in servers):
                raise CannotStart("matchbus needs Redis 7 or later, or Valkey.")
            await check_acl(bus)
            stored = await bus.shared().write(
                [("SET", keys.FORMAT, FORMAT_VERSION)], guards=[("", "GET", keys.FORMAT)]
            )
            break
        except REDIS_ERRORS as error:
            if is_denial(error):
                raise CannotStart(
                    f"Redis at {bus.address} refuses the user or password in --redis-url: "
                    f"{describe(error)}"
                ) from None
            await bus.back_off(error)
    for info in memories:
        if info.evicts:
            raise CannotStart(
                f"This Redis evicts keys ({info.eviction_policy}), which would lose matches. "
                "Set its maxmemory-policy to noeviction."
            )
    if stored and int(stored[1]) in (1, UPGRADING):
        raise CannotStart(
            "This Redis holds matchbus data in format 1. Stop every process of the old release, "
            "and run `matchbus upgrade` with the same --redis-url and --database-url."
        )
    if stored and int(stored[1]) != FORMAT_VERSION:
        raise CannotStart(
            f"This Redis holds matchbus data in format {int(stored[1])}, and this release reads "
            f"format {FORMAT_VERSION}."
        )
