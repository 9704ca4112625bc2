"""Takes over the socket of a redis-py connection, for loops that call Redis many times a second.

redis-py finds the server, signs in and sets up TLS. Its streams, tasks and timers then cost more
for each call than the call does, so from there on replies go straight from hiredis to a future.

This is the one file that uses redis-py's private names, which is why its version is pinned.
"""

import asyncio
from collections import deque
from typing import Any, cast

import hiredis
from redis.asyncio.connection import AbstractConnection, DefaultParser
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import RedisError

from matchbus.bus.clients import PROBE_SECONDS, TIMEOUT
from matchbus.periodic import HEARTBEAT_SECONDS, until_next

_PING = hiredis.pack_command(("PING",))


class _Batch:
    """Stands in the queue of waiters once for each command of a pipeline."""

    def __init__(self, future: asyncio.Future[Any], size: int) -> None:
        self._future = future
        self._size = size
        self._replies: list[Any] = []
        self.done, self.exception = future.done, future.exception

    def set_result(self, reply: object) -> None:
        self._replies.append(reply)
        if len(self._replies) < self._size:
            return
        if errors := [each for each in self._replies if isinstance(each, Exception)]:
            self._future.set_exception(errors[0])
        else:
            self._future.set_result(self._replies)

    set_exception = set_result


class Replies(asyncio.Protocol):
    """Matches replies to their callers, first in, first out."""

    def __init__(self, connection: AbstractConnection) -> None:
        assert connection._writer is not None
        self.address = connection._host_error()
        self.fresh = True
        """False once it is closed, or so long idle that the network may have forgotten it."""
        self._connection = connection
        self._transport = cast(asyncio.Transport, connection._writer.transport)
        self._transport.set_protocol(self)
        self._loop = asyncio.get_running_loop()
        self._reader = hiredis.Reader(RedisConnectionError, DefaultParser.parse_error)
        self._waiters: deque[asyncio.Future[Any] | _Batch] = deque()
        self._unsent: list[bytes] = []
        self._retired = False
        self._deadline = self._loop.time() + TIMEOUT
        self._set_alarm()

    @property
    def wanted(self) -> bool:
        return not all(waiter.done() for waiter in self._waiters)

    def ask(self, packed_command: bytes) -> asyncio.Future[Any]:
        """The reply. It raises Redis's error, or TimeoutError if Redis is silent for `TIMEOUT`."""
        future = self._loop.create_future()
        if not self._waiters:
            self._deadline = self._loop.time() + TIMEOUT
        self._waiters.append(future)
        if self._transport.is_closing():
            self.close()
        elif len(self._waiters) == 1 and not self._unsent:
            self._transport.write(packed_command)
        else:
            # Callers that come together share one system call.
            if not self._unsent:
                self._loop.call_soon(self._flush)
            self._unsent.append(packed_command)
        return future

    def _flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        if not self._transport.is_closing():
            self._transport.write(b"".join(unsent))

    def ask_all(self, packed_commands: list[bytes]) -> asyncio.Future[Any]:
        future = self.ask(b"".join(packed_commands))
        if not future.done():
            self._waiters.pop()
            self._waiters += [_Batch(future, len(packed_commands))] * len(packed_commands)
        return future

    async def revive(self) -> bool:
        """Whether an idle connection still works. If not, it is closed."""
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                await self.ask(_PING)
            self.fresh = not self._transport.is_closing()
            self._set_alarm()
        except (RedisError, OSError):
            pass
        finally:
            if not self.fresh:
                self.close()
        return self.fresh

    def retire(self) -> None:
        """Close as soon as no one waits for a reply."""
        self.fresh, self._retired = False, True
        if not self.wanted:
            self.close()

    def close(self, kind: type[Exception] = RedisConnectionError, why: str = "closed") -> None:
        self.fresh = False
        self._alarm.cancel()
        self._transport.abort()
        self._connection._close()  # type: ignore[no-untyped-call]
        while self._waiters:
            if not (waiter := self._waiters.popleft()).done():
                waiter.set_exception(kind(f"The connection {why}."))
                if waiter.done():  # A batch is done only after its last command.
                    waiter.exception()  # Or asyncio logs the error if a signal ended the caller.

    def _set_alarm(self) -> None:
        """The deadline has usually moved on by then, so it is first checked with a heartbeat."""
        delay = self._deadline - self._loop.time()
        if (beat := until_next(HEARTBEAT_SECONDS)) < delay:
            delay -= (delay - beat) % HEARTBEAT_SECONDS
        self._alarm = self._loop.call_later(delay, self._check_deadline)

    def _check_deadline(self) -> None:
        slack = 0.01 if self._waiters else HEARTBEAT_SECONDS
        if self._loop.time() + slack < self._deadline:
            self._set_alarm()
        elif self._waiters:
            self.close(TimeoutError, f"was silent for {TIMEOUT:g} s")
        else:
            self.fresh = False

    def data_received(self, data: bytes) -> None:
        self._reader.feed(data)
        while (reply := self._reader.gets()) is not False:
            self._deliver(reply)
        if self._waiters:
            self._deadline = self._loop.time() + TIMEOUT
        if self._retired:
            self.retire()

    def eof_received(self) -> None:
        self.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()

    def _deliver(self, reply: Any) -> None:
        if not self._waiters:
            self.close()
        elif (waiter := self._waiters.popleft()).done():
            pass
        elif isinstance(reply, Exception):
            waiter.set_exception(reply)
        else:
            waiter.set_result(reply)


class Subscription(Replies):
    def __init__(self, connection: AbstractConnection) -> None:
        super().__init__(connection)
        self.published: asyncio.Queue[bytes | None] = asyncio.Queue()
        """None means that the connection has closed."""

    def close(self, kind: type[Exception] = RedisConnectionError, why: str = "closed") -> None:
        super().close(kind, why)
        self.published.put_nowait(None)

    def _check_deadline(self) -> None:
        super()._check_deadline()
        if not self.fresh and not self._transport.is_closing():
            self.fresh = True
            self.ask(_PING).cancel()
            self._set_alarm()

    def _deliver(self, reply: Any) -> None:
        if isinstance(reply, list) and reply[0] == b"message":
            self.published.put_nowait(reply[2])
        else:
            super()._deliver(reply)
