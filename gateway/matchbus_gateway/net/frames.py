"""WebSocket frames, by way of the `websockets` package's parser, which does no I/O."""

from collections.abc import Iterator

from websockets.frames import CloseCode, Frame, Opcode
from websockets.protocol import Protocol, Side, State

from matchbus.native.base import MAX_MESSAGE_BYTES

_SLICE_BYTES = 4096
"""A flood of tiny frames is found before much of it has been parsed."""
_MASK_BYTES = 4
_MAX_PING_BYTES = 125

SHORT_TEXT_HEADERS = {
    len(header) + _MASK_BYTES + size: header
    for size in range(512)
    for header in [b"\x81%c" % (0x80 | size) if size < 126 else b"\x81\xfe" + size.to_bytes(2)]
}
"""By its length, how a client's frame starts, up to the mask, if it is a whole text message."""

_sender = Protocol(Side.SERVER)


def ping_frame(payload: bytes) -> bytes:
    _sender.send_ping(payload)
    return b"".join(_sender.data_to_send())


def close_frame(code: int, reason: str) -> bytes:
    sender = Protocol(Side.SERVER)
    sender.send_close(code, reason)
    return b"".join(sender.data_to_send())


class FrameParser:
    """Reads a client's frames. While it is idle, it may go on to another client's."""

    def __init__(self) -> None:
        # The package counts a ping or a pong towards the message that it interrupts.
        self._protocol = Protocol(Side.SERVER, max_size=MAX_MESSAGE_BYTES + _MAX_PING_BYTES)
        self._unparsed = 0
        self._fragments: tuple[Opcode, bytes] | None = None

    def feed(self, data: bytes) -> Iterator[tuple[Opcode, bytes]]:
        """One item for each frame. A message's last has all of it, and its others are `CONT`."""
        for frame in self._frames(data):
            kind, payload = frame.opcode, bytes(frame.data)
            if self._fragments and kind is Opcode.CONT:
                kind, payload = self._fragments[0], self._fragments[1] + payload
                self._fragments = None
            if len(payload) > MAX_MESSAGE_BYTES:
                self._protocol.fail(CloseCode.MESSAGE_TOO_BIG)
                return
            if not frame.fin:
                self._fragments = kind, payload
                yield Opcode.CONT, b""
            elif kind is Opcode.TEXT and payload.decode(errors="replace").encode() != payload:
                self._protocol.fail(CloseCode.INVALID_DATA, "invalid UTF-8")
                return
            else:
                yield kind, payload

    def _frames(self, data: bytes) -> Iterator[Frame]:
        self._unparsed += len(data)
        for start in range(0, len(data), _SLICE_BYTES):
            self._protocol.receive_data(data[start : start + _SLICE_BYTES])
            for frame in self._protocol.events_received():
                assert isinstance(frame, Frame)
                # A longer header than need be leaves this above zero, and so never idle.
                size = len(frame.data)
                self._unparsed -= (2 if size < 126 else 4) + _MASK_BYTES + size
                yield frame

    def replies(self) -> bytes:
        """The pongs that are due, and a close frame if it has closed."""
        return b"".join(self._protocol.data_to_send())

    def has_closed(self) -> bool:
        """The client has asked for that, or has broken RFC 6455 or the limit on size."""
        return self._protocol.state is not State.OPEN

    def is_idle(self) -> bool:
        return not (self._unparsed or self._fragments or self.has_closed())
