"""Makes patches. Whole texts go through `bytes` and `int` methods, so no field costs a Python step.

Most of a moving world's JSON keeps its shape from one view to the next, and only digits change.
So a patch first edits the old text into the new one's shape, and then lists the digits that differ.
"""

from binascii import unhexlify
from bisect import bisect
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Final
from zlib import crc32

from matchbus.sync.edits import LITERAL, Search, Span, common_length
from matchbus.sync.format import DIGITS, varint

WORTH_SHARING: Final = 8
"""Fewer edits than this are found sooner than two views are compared."""

_DIGITS_AS_ZERO: Final = bytes.maketrans(DIGITS, b"0" * 10)
_ALL_BUT_DIGITS: Final = bytes(set(range(256)) - set(DIGITS))
_BYTE_AS_BIT: Final = b"0" + b"1" * 255
_as_int = int.from_bytes


class Text:
    """A view's JSON, with what is needed of it both as the new text and, next time, as the old."""

    __slots__ = ("digits", "json", "pair_count", "shape")

    def __init__(self, json: bytes) -> None:
        self.json = json
        self.shape = json.translate(_DIGITS_AS_ZERO)
        pairs = _pairs_in(json)
        self.pair_count, self.digits = len(pairs), _as_int(pairs)
        """Each digit is four bits of one long number."""


@dataclass
class _Edits:
    """The last three have an entry for each edit."""

    old: bytes
    new: bytes
    spans: list[Span]
    encoded: list[bytes]
    pieces: list[bytes]
    """Of the text that the edits make."""

    @cached_property
    def _furthest_copied(self) -> list[int]:
        pairs = zip(self.spans, self.pieces, strict=True)
        ends = [0 if origin == LITERAL else origin + len(piece) for (_, origin), piece in pairs]
        return list(accumulate(ends, max))

    def reusable(self, old: bytes, new: bytes) -> int:
        """How many of the edits touch only what both pairs of texts begin with."""
        known = self.spans[WORTH_SHARING - 1][0]
        if not new.startswith(self.new[:known]):
            return 0
        new_alike, old_alike = common_length(self.new, new), common_length(self.old, old)
        kept = min(bisect(self.spans, (new_alike,)) - 1, bisect(self._furthest_copied, old_alike))
        while kept and self.spans[kept][1] == LITERAL:
            kept -= 1  # A search can go on only from a copy.
        return kept


class Patcher:
    """Views that begin alike, as with a part that all players see, share the search for edits."""

    def __init__(self) -> None:
        self._shared: _Edits | None = None

    def make(self, old: Text | None, new: Text) -> bytes:
        """With no `old`, the patch holds all of `new`, and applies to any text."""
        if old is None:
            edits, digits = b"\1%b%b" % (varint(len(new.json) * 2), new.json), new.digits
        elif old.shape == new.shape:
            edits, digits = b"\0", old.digits
        else:
            edits, digits = self._reshape(old, new)
        changes = _masked((digits ^ new.digits).to_bytes(new.pair_count))
        return crc32(new.json).to_bytes(4) + edits + changes

    def _reshape(self, old: Text, new: Text) -> tuple[bytes, int]:
        """The edits, and the digits of the text that they make."""
        shared = self._shared
        if shared and (kept := shared.reusable(old.json, new.json)):
            known, first = shared.spans[:kept], shared.spans[kept]
            encoded, pieces = shared.encoded[:kept], shared.pieces[:kept]
        else:
            known, first, encoded, pieces = [], (0, 0), [], []
        spans = Search(old.json, old.shape, new.json, new.shape).spans_from(*first)
        for (start, origin), (end, _) in pairwise([*spans, (len(new.json), 0)]):
            if origin == LITERAL:
                pieces.append(piece := new.json[start:end])
                encoded.append(varint((end - start) * 2) + piece)
            else:
                pieces.append(old.json[origin : origin + end - start])
                encoded.append(varint((end - start) * 2 + 1) + varint(origin))
        if len(spans) >= WORTH_SHARING:
            self._shared = _Edits(old.json, new.json, known + spans, encoded, pieces)
        return varint(len(encoded)) + b"".join(encoded), _as_int(_pairs_in(b"".join(pieces)))


def make_patch(old: Text | None, new: Text) -> bytes:
    return Patcher().make(old, new)


def _pairs_in(json: bytes) -> bytes:
    digits = json.translate(None, _ALL_BUT_DIGITS)
    return unhexlify(digits + b"0" if len(digits) & 1 else digits)


def _masked(data: bytes) -> bytes:
    """Each mask costs a bit for each byte, and saves the bytes that are 0."""
    depth, kept, size = 0, b"", len(data)
    while len(filled := data.translate(None, b"\0")) + (shorter := size + 7 >> 3) < size:
        data = (int(data.translate(_BYTE_AS_BIT), 2) << (-size & 7)).to_bytes(shorter)
        depth, kept, size = depth + 1, filled + kept, shorter
    return depth.to_bytes() + data + kept
