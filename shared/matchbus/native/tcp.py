"""The TCP form of a message: a 4-byte big-endian length, then MessagePack."""

from collections.abc import Iterator

import msgspec


def to_frame(json: bytes) -> bytes:
    body = msgspec.msgpack.encode(msgspec.json.decode(json))
    return len(body).to_bytes(4) + body


def to_json(body: bytes) -> bytes:
    return msgspec.json.encode(msgspec.msgpack.decode(body))


class TooLong(Exception):
    pass


class Deframer:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Yield each body that is now whole. Raises TooLong on a length past the limit."""
        buffer = self._buffer
        buffer += data
        while len(buffer) >= 4:
            length = int.from_bytes(buffer[:4])
            if length > self._limit:
                raise TooLong
            if len(buffer) < 4 + length:
                return
            body = bytes(buffer[4 : 4 + length])
            del buffer[: 4 + length]
            yield body
