"""What a client sends, from bytes split in any way."""

from collections.abc import Iterator
from enum import IntEnum
from struct import Struct
from typing import NamedTuple

MAX_STRING_BYTES = 1024


class ProtocolError(Exception):
    """The bytes are no message, so the stream's framing is lost."""


class Op(IntEnum):
    HELLO = -1
    """The first message, which has no opcode and no player id."""
    WALK = 2
    JUMP = 3
    BACK_JUMP = 4
    SELECT_WEAPON = 5
    AIM = 6
    FUSE = 7
    CHARGE = 8
    FIRE = 9
    LEAVE_ROOM = 11
    JOIN_ROOM = 12
    CREATE_ROOM = 13
    TARGET = 14


class Request(NamedTuple):
    op: Op
    player: int
    numbers: tuple[int, ...]
    strings: tuple[bytes, ...]


# How many integers follow the player id, and how many strings follow those.
_LAYOUTS: dict[int, tuple[Op, int, int]] = {
    op: (op, numbers, strings)
    for op, numbers, strings in (
        (Op.WALK, 1, 0),
        (Op.JUMP, 0, 0),
        (Op.BACK_JUMP, 0, 0),
        (Op.SELECT_WEAPON, 1, 0),
        (Op.AIM, 1, 0),
        (Op.FUSE, 1, 0),
        (Op.CHARGE, 0, 0),
        (Op.FIRE, 0, 0),
        (Op.LEAVE_ROOM, 0, 0),
        (Op.JOIN_ROOM, 1, 0),
        (Op.CREATE_ROOM, 1, 2),
        (Op.TARGET, 2, 0),
    )
}
_INTEGERS = [Struct(f">{count}i") for count in range(4)]


class Parser:
    def __init__(self) -> None:
        self._rest = b""
        self._greeted = False

    def feed(self, data: bytes) -> Iterator[Request]:
        """Yield the messages that `data` completes.

        Raises:
            ProtocolError: after the last good message, at an unknown opcode or impossible length.
        """
        data = self._rest + data
        at = 0
        while at < len(data) and (parsed := self._parse(data, at)):
            request, at = parsed
            self._greeted = True
            yield request
        self._rest = data[at:]

    def _parse(self, data: bytes, at: int) -> tuple[Request, int] | None:
        if not self._greeted:
            name = _strings(data, at, 1)
            return (Request(Op.HELLO, 0, (), name[0]), name[1]) if name else None
        if data[at] not in _LAYOUTS:
            raise ProtocolError(f"unknown opcode {data[at]}")
        op, numbers, strings = _LAYOUTS[data[at]]
        integers = _INTEGERS[1 + numbers]
        end = at + 1 + integers.size
        texts = _strings(data, end, strings) if end <= len(data) else None
        if texts is None:
            return None
        values = integers.unpack_from(data, at + 1)
        return Request(op, values[0], values[1:], texts[0]), texts[1]


def _strings(data: bytes, at: int, count: int) -> tuple[tuple[bytes, ...], int] | None:
    strings: tuple[bytes, ...] = ()
    for _ in range(count):
        if at + 4 > len(data):
            return None
        (length,) = _INTEGERS[1].unpack_from(data, at)
        if not 0 <= length <= MAX_STRING_BYTES:
            raise ProtocolError(f"a string of {length} bytes")
        at += 4 + length
        if at > len(data):
            return None
        strings += (data[at - length : at],)
    return strings, at
