"""The patch format of docs/protocols/patches.md: its parts, and applying a patch."""

from binascii import hexlify
from itertools import compress
from typing import Final
from zlib import crc32

from matchbus.runtime.values import MAX_VALUE_BYTES

DIGITS: Final = b"0123456789"
MAX_DEPTH: Final = 7
"""So many masks make the digits of the longest text one byte."""
MAX_TEXT_BYTES: Final = MAX_VALUE_BYTES + 64
"""With the brackets and commas round the views of a connection's several seats."""

_IS_DIGIT: Final = bytes(byte in DIGITS for byte in range(256))
_HEX_VALUES: Final = bytes.maketrans(b"0123456789abcdef", bytes(range(16)))


class BadPatch(ValueError):
    """A patch is damaged, or was made for another text."""


def varint(number: int) -> bytes:
    if number < 0x80:
        return number.to_bytes()
    if number < 0x4000:
        return (0x8000 | (number & 0x7F) << 8 | number >> 7).to_bytes(2)
    return b"%c%b" % (number & 0x7F | 0x80, varint(number >> 7))


class Reader:
    """Raises BadPatch at the end of the data."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def take(self, count: int) -> bytes:
        self._at += count
        if self._at > len(self._data):
            raise BadPatch("the patch is cut short")
        return self._data[self._at - count : self._at]

    def rest(self) -> bytes:
        return self.take(len(self._data) - self._at)

    def varint(self) -> int:
        number = 0
        for shift in range(0, 56, 7):
            byte = self.take(1)[0]
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise BadPatch("a number in the patch is too long")


def read_message(message: bytes) -> tuple[int, int, bytes]:
    """The last command included, the match time and the patch. Raises BadPatch."""
    reader = Reader(message)
    return reader.varint(), reader.varint(), reader.rest()


def apply_patch(old: bytes, patch: bytes) -> bytes:
    """The text that `patch` makes of `old`. Raises BadPatch."""
    reader = Reader(patch)
    checksum = int.from_bytes(reader.take(4))
    text = _edited(old, reader)
    places = list(compress(range(len(text)), text.translate(_IS_DIGIT)))
    if (depth := reader.varint()) > MAX_DEPTH:
        raise BadPatch("the patch has too many masks")
    changes = hexlify(_unmasked((len(places) + 1) // 2, depth, reader)).translate(_HEX_VALUES)
    for place, change in compress(zip(places, changes, strict=False), changes):
        text[place] ^= change
    if reader.rest() or crc32(text) != checksum:
        raise BadPatch("the patch is damaged, or was made for another view")
    return bytes(text)


def _edited(old: bytes, reader: Reader) -> bytearray:
    count = reader.varint()
    text = bytearray(b"" if count else old)
    for _ in range(count):
        length, copies = divmod(reader.varint(), 2)
        start = reader.varint() if copies else 0
        piece = old[start : start + length] if copies else reader.take(length)
        if len(piece) < length or len(text) + length > MAX_TEXT_BYTES:
            raise BadPatch("an edit reaches past the old view, or makes too long a view")
        text += piece
    return text


def _unmasked(size: int, depth: int, reader: Reader) -> bytes:
    """Read `size` bytes that were sent under so many masks."""
    if not depth:
        return reader.take(size)
    mask = _unmasked((size + 7) // 8, depth - 1, reader)
    bits = f"{int.from_bytes(mask):0{len(mask) * 8}b}".encode().translate(_HEX_VALUES)
    filled, data = list(compress(range(size), bits)), bytearray(size)
    for index, byte in zip(filled, reader.take(len(filled)), strict=True):
        data[index] = byte
    return bytes(data)
