"""One socket that carries native messages, as JSON on this side whatever is on the wire."""

import asyncio
from collections.abc import Callable
from typing import Any, Protocol, cast
from urllib.parse import urlsplit

import msgspec
from picows import WSCloseCode, WSError, WSFrame, WSListener, WSMsgType, WSTransport, ws_connect

from matchbus.native import pushes, tcp

MAX_PUSH_BYTES = 64 * 1024 * 1024
CONNECT_SECONDS = 10
"""A `wss://` socket takes three round trips to open."""
SILENCE_SECONDS = 10
"""A silent gateway is pinged after this long, and given up if it stays silent as long again."""


class Disconnected(ConnectionError):
    """The connection is gone. A request that was under way may or may not have been done."""


class Transport(Protocol):
    def send(self, message: bytes) -> None: ...

    def close(self) -> None: ...


class _Watch:
    """The kernel of a frozen gateway keeps its sockets open, so only a ping finds it out."""

    def __init__(self, ping: Callable[[], None], abort: Callable[[], None]) -> None:
        self.silent_halves = 0
        self.within_frame = False
        self._ping, self._abort = ping, abort
        self._look()

    def _look(self) -> None:
        self.timer = asyncio.get_running_loop().call_later(SILENCE_SECONDS / 2, self._look)
        self.silent_halves += 1
        if self.silent_halves > 4:
            self._abort()
        # The gateway's own ping waits behind a large message, so it must hear from us meanwhile.
        elif self.silent_halves == 3 or self.within_frame:
            self._ping()


class _Tap(asyncio.BufferedProtocol):
    """Stands before picows, which tells only of whole frames, so that any byte ends a silence."""

    def __init__(self, picows: asyncio.BufferedProtocol, watch: _Watch) -> None:
        self._picows, self._watch = picows, watch

    def get_buffer(self, sizehint: int) -> Any:
        return self._picows.get_buffer(sizehint)

    def buffer_updated(self, nbytes: int) -> None:
        self._watch.silent_halves, self._watch.within_frame = 0, True
        self._picows.buffer_updated(nbytes)

    def connection_lost(self, exc: Exception | None) -> None:
        self._picows.connection_lost(exc)


class _WebSocket(WSListener):
    _socket: WSTransport

    def __init__(self, on_message: Callable[[bytes], None], on_close: Callable[[], None]) -> None:
        self._on_message = on_message
        self._on_close = on_close
        self._fragments = b""
        self._binary = False
        self._connected = self._abandoned = False

    async def connect(self, url: str) -> None:
        try:
            _, listener = await ws_connect(
                lambda: self,
                url,
                max_frame_size=MAX_PUSH_BYTES,
                websocket_handshake_timeout=CONNECT_SECONDS,
            )
        except asyncio.CancelledError:
            # picows goes on with the handshake, and gives us no socket to close until it is done.
            self._on_message = self._on_close = _ignore
            self._abandoned = True
            if self._connected:
                self.close()
            raise
        if listener is None:  # picows's way of saying so.
            raise ConnectionResetError("closed during the handshake")

    def on_ws_connected(self, transport: WSTransport) -> None:
        self._socket = transport
        tcp_socket = transport.underlying_transport
        self._watch = _Watch(transport.send_ping, tcp_socket.abort)
        picows = cast(asyncio.BufferedProtocol, tcp_socket.get_protocol())
        tcp_socket.set_protocol(_Tap(picows, self._watch))
        self._connected = True
        if self._abandoned:
            self.close()

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
        self._watch.within_frame = False
        if frame.msg_type in (WSMsgType.TEXT, WSMsgType.BINARY, WSMsgType.CONTINUATION):
            if frame.msg_type != WSMsgType.CONTINUATION:
                self._binary = frame.msg_type == WSMsgType.BINARY
            self._fragments += frame.get_payload_as_bytes()
            if frame.fin:
                message, self._fragments = self._fragments, b""
                if self._binary:
                    message = msgspec.json.encode(pushes.Patch(message))
                self._on_message(message)
        elif frame.msg_type == WSMsgType.CLOSE:
            self.close()

    def on_ws_disconnected(self, transport: WSTransport) -> None:
        self._watch.timer.cancel()
        self._on_close()

    def send(self, message: bytes) -> None:
        if not (self._socket.is_close_frame_sent or self._socket.is_disconnected):
            self._socket.send(WSMsgType.TEXT, message)

    def close(self) -> None:
        self._socket.send_close(WSCloseCode.OK)
        self._socket.disconnect()


class _Tcp(asyncio.Protocol):
    _socket: asyncio.Transport

    def __init__(self, on_message: Callable[[bytes], None], on_close: Callable[[], None]) -> None:
        self._on_message = on_message
        self._on_close = on_close
        self._deframer = tcp.Deframer(MAX_PUSH_BYTES)

    async def connect(self, url: str) -> None:
        loop, parts = asyncio.get_running_loop(), urlsplit(url)
        try:
            await loop.create_connection(lambda: self, str(parts.hostname), parts.port or 7778)
        except asyncio.CancelledError:
            self._on_close = _ignore  # The loop closes the socket, which was never the caller's.
            raise

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.Transport, transport)
        self._watch = _Watch(lambda: self.send(b'{"type":"ping"}'), self._socket.abort)

    def data_received(self, data: bytes) -> None:
        self._watch.silent_halves = 0
        for body in self._deframer.feed(data):
            self._on_message(tcp.to_json(body))

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.timer.cancel()
        self._on_close()

    def send(self, message: bytes) -> None:
        if not self._socket.is_closing():
            self._socket.write(tcp.to_frame(message))

    def close(self) -> None:
        self._socket.close()


def _ignore(*_: object) -> None:
    pass


def check_url(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("ws", "wss", "tcp") or not parts.hostname:
        raise ValueError(f"{url!r} is not a ws://, wss:// or tcp:// URL")


async def open_transport(
    url: str, on_message: Callable[[bytes], None], on_close: Callable[[], None]
) -> Transport:
    """`url` is `ws://HOST:PORT/v1/ws`, `wss://...` or `tcp://HOST:PORT`. Raises Disconnected.

    If it fails or is cancelled, neither function is called from then on.
    """
    check_url(url)
    transport = (_Tcp if urlsplit(url).scheme == "tcp" else _WebSocket)(on_message, on_close)
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            await transport.connect(url)
    except (OSError, WSError) as error:
        raise Disconnected(f"cannot connect to {url}: {str(error) or 'timed out'}") from error
    return transport
