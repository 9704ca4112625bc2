"""One socket that carries native messages, as JSON on this side whatever is on the wire."""

import asyncio
from collections.abc import Callable
from typing import Protocol, cast
from urllib.parse import urlsplit

import msgspec
from picows import WSCloseCode, WSError, WSFrame, WSListener, WSMsgType, WSTransport, ws_connect

from matchbus.native import pushes, tcp

MAX_PUSH_BYTES = 64 * 1024 * 1024
CONNECT_SECONDS = 5
SILENCE_SECONDS = 10
"""A silent gateway is pinged after this long, and given up if it stays silent as long again."""


class Disconnected(ConnectionError):
    """The connection is gone. A request that was under way may or may not have been done."""


class Transport(Protocol):
    def send(self, message: bytes) -> None: ...

    def close(self) -> None: ...


class _WebSocket(WSListener):
    _socket: WSTransport

    def __init__(self, on_message: Callable[[bytes], None], on_close: Callable[[], None]) -> None:
        self._on_message = on_message
        self._on_close = on_close
        self._fragments = b""
        self._binary = False

    def on_ws_connected(self, transport: WSTransport) -> None:
        self._socket = transport

    def on_ws_frame(self, transport: WSTransport, frame: WSFrame) -> None:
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
        self._silent_halves = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.Transport, transport)
        self._watch()

    def _watch(self) -> None:
        """The kernel of a frozen gateway keeps its sockets open, so only a request finds it out."""
        self._watching = asyncio.get_running_loop().call_later(SILENCE_SECONDS / 2, self._watch)
        self._silent_halves += 1
        if self._silent_halves == 3:
            self.send(b'{"type":"ping"}')
        elif self._silent_halves > 5:
            self._socket.abort()

    def data_received(self, data: bytes) -> None:
        self._silent_halves = 0
        for body in self._deframer.feed(data):
            self._on_message(tcp.to_json(body))

    def connection_lost(self, exc: Exception | None) -> None:
        self._watching.cancel()
        self._on_close()

    def send(self, message: bytes) -> None:
        if not self._socket.is_closing():
            self._socket.write(tcp.to_frame(message))

    def close(self) -> None:
        self._socket.close()


async def open_transport(
    url: str, on_message: Callable[[bytes], None], on_close: Callable[[], None]
) -> Transport:
    """`url` is `ws://HOST:PORT/v1/ws`, `wss://...` or `tcp://HOST:PORT`. Raises Disconnected."""
    parts = urlsplit(url)
    if parts.scheme not in ("ws", "wss", "tcp") or not parts.hostname:
        raise ValueError(f"{url!r} is not a ws://, wss:// or tcp:// URL")
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            if parts.scheme == "tcp":
                plain = _Tcp(on_message, on_close)
                loop = asyncio.get_running_loop()
                await loop.create_connection(lambda: plain, parts.hostname, parts.port or 7778)
                return plain
            websocket = _WebSocket(on_message, on_close)
            _, listener = await ws_connect(
                lambda: websocket,
                url,
                max_frame_size=MAX_PUSH_BYTES,
                enable_auto_ping=True,
                auto_ping_idle_timeout=SILENCE_SECONDS,
                auto_ping_reply_timeout=SILENCE_SECONDS,
            )
            if listener is None:  # picows's way of saying so.
                raise ConnectionResetError("closed during the handshake")
            return websocket
    except (OSError, WSError) as error:
        raise Disconnected(f"cannot connect to {url}: {str(error) or 'timed out'}") from error
