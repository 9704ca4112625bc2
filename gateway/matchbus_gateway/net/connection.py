"""A client's socket, with the limits that every protocol shares."""

import asyncio
import secrets
import socket
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, cast

from matchbus import metrics
from matchbus.logs import log
from matchbus_gateway.net.lingering import linger

MAX_UNREAD_BYTES = 4 * 1024 * 1024
MAX_QUEUED = 256
INPUT_PER_SECOND = 1000
"""Messages, with every 256 bytes counting as one more."""
MAX_BURST = 2 * INPUT_PER_SECOND
"""What was sent during a stall, of the network or of this process, arrives all at once."""
CLOSING_SECONDS = 5

# The kernel finds a dead peer within 15 s, which spares one that only stalls for ten.
_KEEPALIVE = {
    "TCP_KEEPIDLE": 5,
    "TCP_KEEPALIVE": 5,  # macOS's name for the same.
    "TCP_KEEPINTVL": 2,
    "TCP_KEEPCNT": 5,
    "TCP_USER_TIMEOUT": 15_000,
}


class SocketHandler(ABC):
    """What a connection needs of its protocol."""

    __slots__ = ()
    name: str
    takes_binary = False
    """Otherwise binary WebSocket messages are ignored."""
    must_pong = True
    """Otherwise only a client that has answered a ping can be dropped for not answering."""

    @abstractmethod
    def received(self, data: bytes) -> None:
        """A WebSocket's message, or whatever bytes a TCP socket had."""

    @abstractmethod
    def patience(self) -> tuple[int, int]:
        """Seconds of silence before a WebSocket is pinged, and before it is dropped."""

    @abstractmethod
    def can_move(self) -> bool:
        """Whether a draining gateway may close the socket now without costing a match."""

    def on_second(self) -> None:
        """Called once a second."""

    def on_dismiss(self, code: str, reason: str, retry: bool) -> None:
        """The last chance to write before the gateway closes the socket."""

    def on_close(self) -> None:
        """The socket is gone, and the requests that it had sent are done."""


Opener = Callable[["ClientConnection"], None]
"""Gives a new connection its `handler` and `finish`."""


def _discard(data: bytes) -> None:
    pass


class ClientConnection(asyncio.Protocol):
    __slots__ = (
        *("_opener", "_spent", "_transport", "_worker", "address", "age", "finish"),
        *("handler", "id", "open", "ping_ms", "queue", "quiet_seconds", "write"),
    )
    handler: SocketHandler
    finish: Callable[["ClientConnection"], Awaitable[None]]

    def __init__(self, opener: Opener, address: str) -> None:
        self.id = secrets.randbits(56) or 1  # A longer one would take a third digit in memory.
        self.address = address
        """What per-address limits and bans go by. Empty for loopback and for a trusted proxy."""
        self.open = False
        self.write: Callable[[bytes], None] = _discard
        """Sends bytes as they are. Once the socket is closing, it drops them."""
        self.queue: tuple[Callable[[], Awaitable[None]], ...] = ()
        """The request under way, and those that wait for it."""
        self.age = self.quiet_seconds = 0
        self.ping_ms = 0
        self._spent = 0
        self._opener = opener
        self._transport: asyncio.Transport | None = None
        self._worker: asyncio.Task[None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        transport = cast(asyncio.Transport, transport)
        self._transport, self.write, self.open = transport, transport.write, True
        transport.set_write_buffer_limits(MAX_UNREAD_BYTES)
        sock = transport.get_extra_info("socket")
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):
                sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        self._opener(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self.write, self.open = _discard, False
        if self._transport is not None:
            transport, self._transport = self._transport, None
            self.in_turn(partial(self.finish, self))
            linger(transport)

    def charge(self, messages: int) -> bool:
        """Count messages, or work asked for, towards the limit. False if the socket is closing."""
        self._spent += messages
        if self._spent > MAX_BURST:
            self.dismiss("too_fast", "You are sending too much.")
        return self.open

    def guard(self, work: Callable[..., None], *arguments: Any) -> None:
        """A fault in `work` costs only this connection."""
        try:
            work(*arguments)
        except Exception:
            self._fail()

    def _fail(self) -> None:
        log.exception("connection failed", protocol=self.handler.name, connection=self.id)
        self.dismiss("server_error", "The server failed.", retry=True)

    def in_turn(self, work: Callable[[], Awaitable[None]], *, urgent: bool = False) -> None:
        """Run `work` after all given before it or, if it is urgent, next. Only such work waits."""
        if len(self.queue) >= MAX_QUEUED and self.open:
            self.dismiss("too_fast", "You are sending too many requests.")
            return
        at = 1 if urgent else len(self.queue)
        self.queue = (*self.queue[:at], work, *self.queue[at:])
        self._worker = self._worker or asyncio.create_task(self._work_through_queue())

    async def _work_through_queue(self) -> None:
        while self.queue:
            try:
                await self.queue[0]()
            except Exception:
                self._fail()
            self.queue = self.queue[1:]
        self._worker = None

    def dismiss(self, code: str, reason: str, *, retry: bool = False) -> None:
        """Close the socket, saying why if the protocol can."""
        if self.open:
            metrics.DISCONNECTS.labels(metrics.code_label(code)).inc()
            self.queue = self.queue[:1]
            self.handler.on_dismiss(code, reason, retry)
            self._last_write(code, retry)
            self._close()

    def _last_write(self, code: str, retry: bool) -> None:
        """Only a WebSocket has a frame to close with."""

    def _close(self) -> None:
        """Close once what was written has gone out."""
        if self.open and self._transport is not None:
            self.write, self.open = _discard, False
            self._transport.close()
            asyncio.get_running_loop().call_later(CLOSING_SECONDS, self.abort)

    def abort(self) -> None:
        self.write, self.open = _discard, False
        if self._transport is not None:
            self._transport.abort()

    def unread(self) -> int:
        """Bytes that wait here because the client's side has no room for them."""
        return self._transport.get_write_buffer_size() if self._transport else 0

    def allow_unread(self, extra: int) -> None:
        """Set the limit so many bytes above the usual."""
        if self.open and self._transport is not None:
            self._transport.set_write_buffer_limits(MAX_UNREAD_BYTES + extra)

    def pause_writing(self) -> None:
        """The client has fallen too far behind."""
        metrics.DISCONNECTS.labels("slow_reader").inc()
        self.abort()

    def ping(self, payload: bytes = b"") -> None:
        """Only a WebSocket has pings."""

    def on_second(self) -> None:
        self.age += 1
        self.quiet_seconds = 0 if self._spent else self.quiet_seconds + 1
        self._spent = self._spent - INPUT_PER_SECOND if self._spent > INPUT_PER_SECOND else 0
        self.handler.on_second()


class TcpConnection(ClientConnection):
    """Gives its handler bytes as they come. The handler charges for the messages in them."""

    __slots__ = ()

    def data_received(self, data: bytes) -> None:
        if self.charge(len(data) >> 8):
            self.guard(self.handler.received, data)
