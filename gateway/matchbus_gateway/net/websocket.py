"""A client's WebSocket, once the handshake is done."""

import asyncio
from collections import deque

from websockets.frames import CloseCode, Opcode

from matchbus import metrics
from matchbus_gateway.net.connection import MAX_BURST, ClientConnection, Opener
from matchbus_gateway.net.frames import SHORT_TEXT_HEADERS, FrameParser, close_frame, ping_frame

_spare_parsers: deque[FrameParser] = deque(maxlen=256)
"""A parser takes more memory than the rest of a connection, so one is held only in mid-message.

One that is dropped has a cycle, so its last frame would wait for the collector.
"""
_to_int = int.from_bytes


class WebSocketConnection(ClientConnection):
    """Gives its handler whole messages."""

    __slots__ = ("_answers_pings", "_parser", "_pinged_at")

    def __init__(self, opener: Opener, address: str) -> None:
        super().__init__(opener, address)
        self._pinged_at = 0.0
        self._answers_pings = False
        self._parser: FrameParser | None = None

    def data_received(self, data: bytes) -> None:
        """Nearly every read is one short command, which skips the parser and `guard`'s call."""
        header = SHORT_TEXT_HEADERS.get(len(data))
        if header and data.startswith(header) and self._parser is None:
            start = len(header) + 4
            size = len(data) - start
            mask = (data[start - 4 : start] * (size // 4 + 1))[:size]
            text = (_to_int(data[start:]) ^ _to_int(mask)).to_bytes(size)
            if text.isascii() and self._spent < MAX_BURST and self.open:
                self._spent += 1 + (size >> 8)
                try:
                    self.handler.received(text)
                except Exception:
                    self._fail()
                return
        self._parse(data)

    def _parse(self, data: bytes) -> None:
        parser = self._parser or (_spare_parsers.pop() if _spare_parsers else FrameParser())
        for kind, payload in parser.feed(data):
            if not self.charge(1 + (len(payload) >> 8)):
                return
            self._on_frame(kind, payload)
        if replies := parser.replies():
            self.write(replies)
        self._parser = None if parser.is_idle() else parser
        if self._parser is None:
            _spare_parsers.append(parser)
        elif parser.has_closed():
            self._close()

    def _on_frame(self, kind: Opcode, payload: bytes) -> None:
        if kind is Opcode.TEXT or (kind is Opcode.BINARY and self.handler.takes_binary):
            self.guard(self.handler.received, payload)
        elif kind is Opcode.PONG and self._pinged_at:
            self.ping_ms = int((asyncio.get_running_loop().time() - self._pinged_at) * 1000)
            self._pinged_at, self._answers_pings = 0.0, True

    def _last_write(self, code: str, retry: bool) -> None:
        """`code` is for clients such as Godot 4, which lose a message that comes with this."""
        status = CloseCode.SERVICE_RESTART if retry else CloseCode.NORMAL_CLOSURE
        self.write(close_frame(status, code))

    def ping(self, payload: bytes = b"") -> None:
        self._pinged_at = self._pinged_at or asyncio.get_running_loop().time()
        self.write(ping_frame(payload))

    def on_second(self) -> None:
        """Pings keep a balancer's connection open, and find a dead peer behind it."""
        ClientConnection.on_second(self)
        ping_after, drop_after = self.handler.patience()
        if self.quiet_seconds < ping_after:
            return
        if not self._pinged_at:
            self.quiet_seconds = ping_after
            self.ping()
        elif self.quiet_seconds >= drop_after and (self._answers_pings or self.handler.must_pong):
            metrics.DISCONNECTS.labels("silent").inc()
            self.abort()
