"""A process's connections to Redis."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import suppress
from importlib.resources import files
from typing import Any
from weakref import WeakSet

import hiredis
from redis import Redis
from redis.asyncio import RedisCluster
from redis.asyncio.connection import AbstractConnection
from redis.exceptions import NoScriptError, RedisClusterException, RedisError

from matchbus.bus import keys
from matchbus.bus.clients import (
    TIMEOUT,
    address_of,
    async_client,
    close_async_client,
    is_cluster,
    is_demotion,
    reconnect_sync_clients,
)
from matchbus.bus.failures import Failures
from matchbus.bus.replies import Replies, Subscription

Argument = str | bytes | int | float
Command = tuple[Argument, ...]

REDIS_ERRORS = (RedisError, RedisClusterException, OSError)
BLOCK_MS = 2000
"""How long a blocking read waits; less than the time-out."""
RETRY_SECONDS = 0.1
SLOT_MAP_SECONDS = 0.5
"""Reading a cluster's map takes milliseconds of CPU, and an outage has every connection do it."""
SLOT_MAP_TIMEOUTS = (0.5, 0.5, 0.5, None)
"""Each try asks a node at random, and a silent one must not use up the time to reach the others."""


class Script:
    def __init__(self, package: str, name: str) -> None:
        self.source = files(package).joinpath("lua", f"{name}.lua").read_bytes()
        self.digest = hashlib.sha1(self.source).hexdigest()


_pack: Callable[[Command], bytes] = hiredis.pack_command  # type: ignore[assignment]
_WRITE = Script("matchbus.bus", "write")


def _flatten(commands: Iterable[Command], guards: Sequence[Command]) -> list[Argument]:
    arguments: list[Argument] = [len(guards)]
    for command in (*guards, *commands):
        arguments.append(len(command))
        arguments += command
    return arguments


def write_blocking(redis: Redis, tag: str, command: Command, *guards: Command) -> None:
    """`RedisConnection.write` for a thread. Unlike a plain command, it works when Redis is full."""
    redis.register_script(_WRITE.source)((keys.absent(tag),), _flatten([command], guards))


async def _read_slot_map(client: RedisCluster) -> None:
    for seconds in SLOT_MAP_TIMEOUTS:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await client.nodes_manager.initialize()
            return


class Bus:
    """Quick commands go over `shared()`. What blocks or subscribes takes its own `connection()`."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.address = address_of(url)
        self.redis = async_client(url)
        self.tags = keys.CLUSTER_TAGS if is_cluster(url) else (keys.HOME,)
        self.failed_at = 0.0
        """`time.monotonic()` of the last error."""
        self.failures = Failures(self.address)
        self.saw_demotion = False
        """Whether a server has said that it is no longer the primary, since `reconnect`."""
        self._mapped_at = 0.0
        self._mapping = asyncio.Lock()
        self._connections: WeakSet[RedisConnection] = WeakSet()
        self._shared = {tag: self.connection(tag) for tag in self.tags}

    def connection(self, tag: str = keys.HOME) -> "RedisConnection":
        connection = RedisConnection(self, tag)
        self._connections.add(connection)
        return connection

    def shared(self, tag: str = keys.HOME) -> "RedisConnection":
        """The process's one connection to a tag's server, for commands that do not block."""
        return self._shared[tag]

    def tag_for_each_primary(self) -> Sequence[str]:
        """By the cluster's map as it was when a connection was last made."""
        client: Any = self.redis
        if not isinstance(client, RedisCluster):
            return self.tags
        chosen: dict[str, str] = {}
        for tag in self.tags:
            with suppress(RedisClusterException):
                if primary := client.get_node_from_key(tag):
                    chosen.setdefault(primary.name, tag)
        # The home tag comes last, since its primary has the heartbeats to bear.
        return sorted(chosen.values(), key=lambda tag: tag == keys.HOME) or self.tags

    async def back_off(self, error: BaseException) -> None:
        """Note a failed call and wait before it is tried again."""
        self.failed_at = time.monotonic()
        self.failures.add(error)
        await asyncio.sleep(RETRY_SECONDS)

    def reconnect(self) -> None:
        """After a failover. An old primary goes on serving reads, PUBLISH and subscriptions."""
        self.saw_demotion = False
        reconnect_sync_clients()
        for connection in self._connections:
            connection.retire()

    async def close(self) -> None:
        for connection in list(self._connections):
            await connection.close()
        await close_async_client(self.redis)

    async def dial(self, tag: str) -> AbstractConnection:
        task, connection = asyncio.current_task(), None
        assert task
        cancellations = task.cancelling()
        try:
            connection = await self._connect(tag)
            return connection
        finally:
            # On Python 3.11, redis-py's `wait_for` can swallow a cancellation or a time-out.
            if task.cancelling() > cancellations:
                if connection:
                    await connection.disconnect(nowait=True)
                raise asyncio.CancelledError

    async def _connect(self, tag: str) -> AbstractConnection:
        client: Any = self.redis
        connection: AbstractConnection
        if isinstance(client, RedisCluster):
            await client.initialize()
            await self._refresh_map(client)
            node = client.get_node_from_key(tag)
            assert node is not None
            connection = node.connection_class(**node.connection_kwargs)
        else:
            connection = client.connection_pool.make_connection()
        await connection.connect()
        return connection

    async def _refresh_map(self, client: RedisCluster) -> None:
        """Callers wait for a reading that is under way, as the old map may name a silent node."""
        async with self._mapping:
            if time.monotonic() - self._mapped_at > SLOT_MAP_SECONDS:
                try:
                    await _read_slot_map(client)
                finally:
                    self._mapped_at = time.monotonic()


class RedisConnection:
    """One connection to the server that holds a hash tag. Any number of tasks may call at once.

    No command is ever sent twice. After an error the next call finds the server anew, which
    follows a failover, and so does a call that finds the connection closed while it was idle.
    """

    def __init__(self, bus: Bus, tag: str) -> None:
        self.bus = bus
        self.tag = tag
        self.subscribed = False
        self._replies: Replies | None = None
        self._opening = asyncio.Lock()

    async def call(self, *command: Argument) -> Any:
        replies = self._replies
        if replies is None or not replies.fresh:
            replies = await self._open()
        try:
            return await replies.ask(_pack(command))
        except BaseException as error:
            self._failed(replies, error)
            raise

    async def pipeline(self, commands: Sequence[Command]) -> list[Any]:
        """The replies, in one round trip. All the commands run; the first error is then raised."""
        if not commands:
            return []
        replies = self._replies
        if replies is None or not replies.fresh:
            replies = await self._open()
        try:
            answers: list[Any] = await replies.ask_all([_pack(each) for each in commands])
        except BaseException as error:
            self._failed(replies, error)
            raise
        return answers

    async def _open(self) -> Replies:
        async with asyncio.timeout(TIMEOUT), self._opening:
            replies = self._replies
            if replies is None or not (replies.fresh or await replies.revive()):
                replies = self._replies = Replies(await self.bus.dial(self.tag))
            return replies

    def _failed(self, replies: Replies, error: BaseException) -> None:
        if isinstance(error, NoScriptError):
            return
        if isinstance(error, REDIS_ERRORS):
            error.add_note(replies.address)
            self.bus.saw_demotion |= is_demotion(error)
        # A cancelled command may be one that blocks, which the next caller should not wait for.
        if isinstance(error, REDIS_ERRORS) or not replies.wanted:
            replies.retire()
            if self._replies is replies:
                self._replies = None

    async def run(self, script: Script, script_keys: Sequence[str], *arguments: Argument) -> Any:
        """A script gets one more key than these, and may touch any other of this tag."""
        named: Command = (len(script_keys) + 1, *script_keys, keys.absent(self.tag))
        try:
            return await self.call("EVALSHA", script.digest, *named, *arguments)
        except NoScriptError:
            return await self.call("EVAL", script.source, *named, *arguments)

    async def write(
        self, commands: Iterable[Command], guards: Sequence[Command] = ()
    ) -> tuple[int, bytes] | None:
        """Run `commands` as one step if every guard holds; see lua/write.lua.

        Returns None if they ran, else the index of the guard that failed and what it found.
        """
        failed = await self.run(_WRITE, (), *_flatten(commands, guards))
        return (failed[0], failed[1]) if failed else None

    async def write_with_retry(
        self, commands: Sequence[Command], guards: Sequence[Command] = ()
    ) -> tuple[int, bytes] | None:
        """`write`, again and again until Redis answers. It may run twice, unless guarded."""
        while True:
            try:
                return await self.write(commands, guards)
            except REDIS_ERRORS as error:
                await self.bus.back_off(error)

    async def read_stream(self, key: str, after: bytes) -> list[tuple[bytes, list[bytes]]]:
        """Wait a while for the entries after an id, each as its id and its field and value."""
        reply = await self.call("XREAD", "COUNT", 256, "BLOCK", BLOCK_MS, "STREAMS", key, after)
        return reply[0][1] if reply else []

    async def listen(self, *channels: str) -> AsyncIterator[bytes | None]:
        """Yield what is published for ever, and None each time the subscription is made anew."""
        while True:
            try:
                async with asyncio.timeout(TIMEOUT):
                    subscription = self._replies = Subscription(await self.bus.dial(self.tag))
                await subscription.ask_all([_pack(("SUBSCRIBE", each)) for each in channels])
                self.subscribed = True
                yield None
                while (payload := await subscription.published.get()) is not None:
                    yield payload
                raise ConnectionError("The connection closed.")
            except REDIS_ERRORS as error:
                self.subscribed = False
                await self.bus.back_off(error)
            finally:
                await self.close()

    def retire(self) -> None:
        """Let the calls under way finish, and make the next one over a new connection."""
        replies, self._replies = self._replies, None
        if replies is not None:
            replies.retire()

    async def close(self) -> None:
        replies, self._replies = self._replies, None
        if replies is not None:
            replies.close()
