"""Finds the edits that give an old JSON text the shape of a new one.

A text's shape is the text with every digit as 0. It is searched with `bytes` methods, so the work
in Python grows with the number of edits and not with the size of the view. A field is whatever
ends in a comma, and an item whatever follows `},` or `],`. Both only guide the search, so a comma
inside a string does no harm.
"""

import re
from collections.abc import Callable
from typing import Final, cast

from rapidfuzz.distance import Postfix, Prefix

LITERAL: Final = -1
MAX_STEPS: Final = 4000
"""It bounds the time that one patch takes. What is left after that is sent whole."""
MAX_RUN: Final = 4096
NEAR_BYTES: Final = 4096
NEXT_BYTES: Final = 128
"""An item is most often just past those that have gone, so it is first looked for there."""
FAR_SEARCHES: Final = 8
MIN_COPY: Final = 5
LONG_FIELD: Final = 64
NAMELESS_AFTER: Final = 3
"""So many unknown names in a row mean that the items' first field is no name."""
MISALIGNED_BYTES: Final = 96
"""So much may be copied from the wrong items, whose extra digits cost less than a closer search."""

_NUMERIC: Final = (b"0", b"-", b".")

common_length = Prefix.similarity
# An item's name is its key in a dict, or else its first field after any tag.
_name_at = cast(
    Callable[[bytes, int], re.Match[bytes]],
    re.compile(rb'[{\[]?+(?:"type":"\w*+",)?+[^,{\[]{0,64}+.?').match,
)

Span = tuple[int, int]
"""A start in the new text, and one in the old or `LITERAL`. It ends where the next starts."""


class Search:
    """`at` is a place in the new text. `origin`, `near` and `at + shift` are in the old."""

    __slots__ = ("_far_searches", "_new", "_old", "_old_shape", "_shape", "_spans", "_unknown")

    def __init__(self, old: bytes, old_shape: bytes, new: bytes, shape: bytes) -> None:
        self._old, self._old_shape, self._new, self._shape = old, old_shape, new, shape
        self._spans: list[Span] = []
        self._far_searches = FAR_SEARCHES
        self._unknown = 0
        """How many items in a row had names that the old text lacks."""

    def spans_from(self, at: int, origin: int) -> list[Span]:
        """Spans that cover the new text from `at` on, given a guess at the first's origin."""
        new, shape, old_shape = self._new, self._shape, self._old_shape
        spans, size = self._spans, len(new)
        for _ in range(MAX_STEPS):
            shift = origin - at
            end, misnamed = self._end_of_copy(at, shift)
            if end - at >= MIN_COPY:
                if not spans or spans[-1][1] - spans[-1][0] != shift or spans[-1][1] == LITERAL:
                    spans.append((at, origin))
            elif end > at:
                self._add_literal(at)
            if end == size:
                return spans
            if end - at == MAX_RUN and not misnamed:
                at, origin = end, end + shift
                continue
            field = end if misnamed else new.rfind(b",", at, end) + 1 or at
            if field > 1 and new[field - 2] in b"}]":
                onward = self._find_item(field, field + shift, misnamed)
            elif shape.startswith(_NUMERIC, end) or old_shape.startswith(_NUMERIC, end + shift):
                onward = self._align_number(end, end + shift)
            else:
                onward = self._find_field(field, end, field + shift)
            at, origin = onward or self._give_up_field(end, end + shift)
            if at == size:
                return spans
        return [*spans, (at, LITERAL)]

    def _end_of_copy(self, at: int, shift: int) -> tuple[int, bytes]:
        """Where the shapes part, or else where an item with another name begins, and that name."""
        new, old, origin, cut = self._new, self._old, at + shift, b"},"
        ahead = self._shape[at : at + MAX_RUN]
        end = at + common_length(self._old_shape[origin : origin + MAX_RUN], ahead)
        if end - at > (MISALIGNED_BYTES if end == len(new) else 0) and (
            (last := new.rfind(cut, at, end - 1) + 2) > 1
            or (last := new.rfind(cut := b"],", at, end - 1) + 2) > 1
        ):
            name = _name_at(new, last)[0]
            if old.startswith(name, last + shift):
                self._unknown = 0
            elif self._unknown < NAMELESS_AFTER or _find_near(old, name, last + shift) >= 0:
                if last - at <= MISALIGNED_BYTES:
                    return last, name
                end = self._early_misnamed(cut, shift, at, last, len(name))
                return end, _name_at(new, end)[0]
        return end, b""

    def _early_misnamed(self, cut: bytes, shift: int, good: int, bad: int, width: int) -> int:
        """Bisects for one of the first items after `good` that is misnamed, as `bad` is."""
        new, old = self._new, self._old
        while bad - good > MISALIGNED_BYTES:
            middle = new.find(cut, good + bad >> 1, bad - 1) + 2
            if middle == 1 and (middle := new.find(cut, good, bad - 1) + 2) == 1:
                break
            if old.startswith(new[middle : middle + width], middle + shift):
                good = middle
            else:
                bad = middle
        return bad

    def _find_item(self, at: int, near: int, name: bytes) -> Span | None:
        """Where to go on, if the item at `at` is another than that at `near`."""
        new, old = self._new, self._old
        if not name and old.startswith(name := _name_at(new, at)[0], near):
            return None
        if (found := old.find(name, near, near + NEXT_BYTES)) < 0:
            after = new.find(new[at - 2 : at], at, at + NEAR_BYTES) + 2
            if after > 1 and old.startswith(_name_at(new, after)[0], near):
                return self._add_item(at, after, near)
            found = _find_near(old, name, near, len(old) if self._far_searches > 0 else NEAR_BYTES)
            self._far_searches -= found < 0 or abs(found - near) > NEAR_BYTES
        self._unknown = 0 if found >= 0 else self._unknown + 1
        return self._go_back(at, found)

    def _add_item(self, at: int, end: int, near: int) -> Span | None:
        """It is a copy of any item that has its shape."""
        model = self._go_back(at, _find_near(self._old_shape, self._shape[at:end], near))
        self._unknown = 0 if model else self._unknown + 1
        if model is None:
            return None
        self._spans.append(model)
        return end, near

    def _align_number(self, at: int, origin: int) -> Span | None:
        """A number that grows has its last digits copied twice. One that shrinks loses them."""
        stop = self._new.find(b",", at) + 1
        aligned = self._old.find(b",", origin) + 1 - (stop - at)
        fits = stop and aligned >= 0 and self._old_shape.startswith(self._shape[at:stop], aligned)
        return (at, aligned) if fits else None

    def _find_field(self, field: int, at: int, near: int) -> Span | None:
        stop, spans = self._new.find(b",", at) + 1 or len(self._new), self._spans
        if stop - field <= MIN_COPY:
            return None
        # A short field that is far off is there by chance, and leads the search astray.
        unmatched = stop - (spans[-1][0] if spans and spans[-1][1] == LITERAL else field)
        reach = min(unmatched**2, NEAR_BYTES)
        return self._go_back(field, _find_near(self._old, self._new[field:stop], near, reach))

    def _go_back(self, at: int, found: int) -> Span | None:
        if found < 0:
            return None
        if self._spans and self._spans[-1][0] == at:
            self._spans.pop()
        return at, found

    def _give_up_field(self, at: int, origin: int) -> Span:
        """Sends the rest of the field, except for the end of a long one, if that is as it was."""
        shape, old_shape = self._shape, self._old_shape
        stop = shape.find(b",", at) + 1 or len(shape)
        old_stop = old_shape.find(b",", origin) + 1 or len(old_shape)
        if stop - at > LONG_FIELD:
            alike = Postfix.similarity(shape[at:stop], old_shape[origin:old_stop])
            stop, old_stop = stop - alike, old_stop - alike
        if stop > at:
            self._add_literal(at)
        return stop, old_stop

    def _add_literal(self, at: int) -> None:
        if not (self._spans and self._spans[-1][1] == LITERAL):
            self._spans.append((at, LITERAL))


def _find_near(text: bytes, part: bytes, near: int, reach: int = NEAR_BYTES) -> int:
    found = text.find(part, near, near + reach)
    return found if found >= 0 else text.rfind(part, max(0, near - reach), near + len(part))
