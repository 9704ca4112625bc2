"""A client's socket, with the limits that every protocol shares."""

import asyncio
import socket
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from picows import WSCloseCode, WSFrame, WSListener, WSMsgType, WSTransport

from matchbus import metrics
from matchbus.logs import log
from matchbus.native.base import MAX_MESSAGE_BYTES

if TYPE_CHECKING:
    from matchbus_gateway.gateway import Gateway
    from matchbus_gateway.session import Session

MAX_UNREAD_BYTES = 4 * 1024 * 1024
INPUT_PER_SECOND = 1000
"""Messages, with every 256 bytes counting as one more."""
CLOSING_SECONDS = 5

Opener = Callable[["Gateway", "Wire"], "Session"]

# The kernel finds a silent peer within 9 s, at no cost to us, whatever the protocol.
_KEEPALIVE = {"TCP_KEEPIDLE": 5, "TCP_KEEPINTVL": 1, "TCP_KEEPCNT": 4, "TCP_USER_TIMEOUT": 9000}
_TEXT = WSMsgType.TEXT


def websocket_frame(text: bytes) -> bytes:
    """Frame once what goes to many sockets, or join frames that go to one."""
    size = len(text)
    if size < 126:
        return b"\x81%c%b" % (size, text)
    if size < 65536:
        return b"\x81\x7e%b%b" % (size.to_bytes(2), text)
    return b"\x81\x7f%b%b" % (size.to_bytes(8), text)


def _discard(data: bytes) -> None:
    pass


class Wire:
    session: "Session"
    write: Callable[[bytes], None]
    """Sends bytes as they are. Once the socket is closing, it drops them."""

    def __init__(self, gateway: "Gateway", opener: Opener, address: str) -> None:
        self.gateway = gateway
        self.address = address
        """What per-address limits count by. Empty for loopback, which is exempt."""
        self.open = False
        self.spent = 0
        """Input since the last sweep."""
        self.write = _discard
        self._opener = opener
        self._transport: asyncio.Transport | None = None

    def _connect(self, transport: asyncio.Transport) -> None:
        self._transport, self.write, self.open = transport, transport.write, True
        transport.set_write_buffer_limits(MAX_UNREAD_BYTES)
        sock = transport.get_extra_info("socket")
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEPALIVE.items():
            if hasattr(socket, name):
                sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        self.session = self._opener(self.gateway, self)
        self.gateway.admit(self.session)

    def _disconnect(self) -> None:
        self.write, self.open = _discard, False
        if self._transport is not None:
            self._transport = None
            self.session.close_down()

    def _receive(self, data: bytes, messages: int = 1) -> None:
        self.spent += messages + (len(data) >> 8)
        if self.spent > INPUT_PER_SECOND:
            self._refuse_flood()
        elif self.open:
            try:
                self.session.received(data)
            except Exception:
                log.exception("session failed", **self.session.log_fields())
                self.session.dismiss("server_error", "The server failed.", retry=True)

    def charge(self, messages: int) -> bool:
        """Count a segment's messages, or work asked for. False if the socket is closing."""
        self.spent += messages
        if self.spent > INPUT_PER_SECOND:
            self._refuse_flood()
        return self.open

    def _refuse_flood(self) -> None:
        self.session.dismiss("too_fast", "You are sending too much.")

    def unread(self) -> int:
        """Bytes that wait here because the client's side has no room for them."""
        return self._transport.get_write_buffer_size() if self._transport else 0

    def pause_writing(self) -> None:
        """The client has fallen too far behind."""
        metrics.DISCONNECTS.labels("slow_reader").inc()
        self.abort()

    def resume_writing(self) -> None:
        pass

    def close(self, *, retry: bool = False) -> None:
        """Close once what was written has gone out."""
        if self.open and self._transport is not None:
            self.write, self.open = _discard, False
            self._transport.close()
            asyncio.get_running_loop().call_later(CLOSING_SECONDS, self.abort)

    def abort(self) -> None:
        self.write, self.open = _discard, False
        if self._transport is not None:
            self._transport.abort()

    def sweep(self) -> None:
        """Called once a second."""
        self.spent = 0


class TcpWire(Wire, asyncio.Protocol):
    """Gives the session bytes as they come. The session charges for the messages in them."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._connect(cast(asyncio.Transport, transport))

    def data_received(self, data: bytes) -> None:
        self._receive(data, messages=0)

    def connection_lost(self, exc: Exception | None) -> None:
        self._disconnect()


class WebSocketWire(Wire, WSListener):
    """Gives the session whole text messages."""

    websocket: WSTransport

    def __init__(
        self, gateway: "Gateway", opener: Opener, address: str, on_open: Callable[[], None]
    ) -> None:
        Wire.__init__(self, gateway, opener, address)
        self._on_open = on_open
        self.round_trip = 0.0
        """Seconds from the latest answered ping to its pong."""
        self._pinged_at = 0.0
        self._answers_pings = False
        self._quiet_seconds = 0
        self._fragments: bytes | None = None

    def on_ws_connected(self, transport: WSTransport) -> None:
        self.websocket = transport
        del transport.request.headers, transport.response.headers  # A kilobyte each, for life.
        self._on_open()
        del self._on_open  # It refers to the protocol, whose buffer would wait for the collector.
        self._connect(transport.underlying_transport)

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        self._disconnect()

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        if frame.msg_type == _TEXT and frame.fin:
            self._receive(frame.get_payload_as_bytes())
        else:
            self._receive_other(frame)

    def _receive_other(self, frame: WSFrame) -> None:
        self.spent += 1 + (frame.payload_size >> 8)
        kind = frame.msg_type
        if self.spent > INPUT_PER_SECOND:
            self._refuse_flood()
        elif kind == WSMsgType.PING:
            self.websocket.send_pong(frame.get_payload_as_bytes())
        elif kind == WSMsgType.PONG and self._pinged_at:
            self.round_trip = asyncio.get_running_loop().time() - self._pinged_at
            self._pinged_at, self._answers_pings = 0.0, True
        elif kind == WSMsgType.CLOSE:
            self.close()
        elif kind == WSMsgType.BINARY:
            self._fragments = None
            self.session.received_binary()
        elif kind == _TEXT:
            self._fragments = frame.get_payload_as_bytes()
        elif kind == WSMsgType.CONTINUATION and self._fragments is not None:
            self._fragments += frame.get_payload_as_bytes()
            if len(self._fragments) > MAX_MESSAGE_BYTES:
                self.websocket.send_close(WSCloseCode.MESSAGE_TOO_BIG)
                self.close()
            elif frame.fin:
                message, self._fragments = self._fragments, None
                self._receive(message)

    def ping(self, payload: bytes = b"") -> None:
        self._pinged_at = self._pinged_at or asyncio.get_running_loop().time()
        if self.open:
            self.websocket.send_ping(payload)

    def close(self, *, retry: bool = False) -> None:
        if self.open:
            self.websocket.send_close(WSCloseCode.SERVICE_RESTART if retry else WSCloseCode.OK)
        super().close()

    def sweep(self) -> None:
        """Pings find a dead peer behind a proxy, which the kernel's keep-alive cannot see."""
        self._quiet_seconds = 0 if self.spent else self._quiet_seconds + 1
        self.spent = 0
        ping_after, drop_after = self.session.patience()
        if self._quiet_seconds < ping_after:
            return
        if not self._pinged_at:
            self._quiet_seconds = ping_after
            self.ping()
        elif self._quiet_seconds >= drop_after and (self._answers_pings or self.session.must_pong):
            metrics.DISCONNECTS.labels("silent").inc()
            self.abort()
