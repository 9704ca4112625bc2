"""Finds the edits that give an old JSON text the shape of a new one.

A text's shape is the text with every digit as 0. It is searched with `bytes` methods, so the work
in Python grows with the number of edits and not with the size of the view. A field is whatever
ends in a comma, and an item whatever follows `},` or `],`. Both only guide the search, so a comma
inside a string does no harm.
"""

import re
from collections.abc import Callable
from typing import Final, cast

from rapidfuzz.distance import Prefix

LITERAL: Final = -1
MAX_STEPS: Final = 4000
"""It bounds the time that one patch takes. What is left after that is sent whole."""
MAX_RUN: Final = 4096
NEAR_BYTES: Final = 4096
NEXT_BYTES: Final = 128
FAR_SEARCHES: Final = 8
MIN_COPY: Final = 5
NAMELESS_AFTER: Final = 3
"""So many unknown names in a row mean that the items' first field is no name."""
MISALIGNED_BYTES: Final = 96
"""So much may be copied from the wrong items, whose extra digits cost less than a closer search."""

common_length = Prefix.similarity
# An item's name is its key in a dict, or else its first field after any tag.
_name_at = cast(
    Callable[[bytes, int], re.Match[bytes]],
    re.compile(rb'[{\[]?+(?:"type":"\w*+",)?+[^,{\[]{0,64}+.?').match,
)

Span = tuple[int, int]
"""A start in the new text, and one in the old or `LITERAL`. It ends where the next starts."""


def find_spans(old: bytes, old_shape: bytes, new: bytes, shape: bytes, first: Span) -> list[Span]:
    """Spans that cover the rest of `new`, from a guess at the first. A copy keeps its shape."""
    spans: list[Span] = []
    (at, origin), unknown = first, 0
    size, far_searches = len(new), FAR_SEARCHES
    for _ in range(MAX_STEPS):
        # Copy for as long as the shapes agree and the items have the same names.
        begin, shift, cut, misnamed = at, origin - at, b"},", b""
        at += common_length(old_shape[origin : origin + MAX_RUN], shape[at : at + MAX_RUN])
        if at - begin > (MISALIGNED_BYTES if at == size else 0) and (
            (last := new.rfind(cut, begin, at - 1) + 2) > 1
            or (last := new.rfind(cut := b"],", begin, at - 1) + 2) > 1
        ):
            name = _name_at(new, last)[0]
            if old.startswith(name, last + shift):
                unknown = 0
            elif unknown < NAMELESS_AFTER or _find_near(old, name, last + shift) >= 0:
                at, misnamed = last, name
                if last - begin > MISALIGNED_BYTES:
                    at = _early_misnamed(old, new, cut, shift, begin, last, len(name))
                    misnamed = _name_at(new, at)[0]
        if at - begin >= MIN_COPY:
            if not spans or spans[-1][1] - spans[-1][0] != shift or spans[-1][1] < 0:
                spans.append((begin, origin))
        elif at > begin and not (spans and spans[-1][1] < 0):
            spans.append((begin, LITERAL))
        if at == size:
            return spans

        # Look in the old text for the field at which that stopped.
        field = at if misnamed else new.rfind(b",", begin, at) + 1 or begin
        origin, near, found, added = at + shift, field + shift, -1, 0
        if field > 1 and new[field - 2] in b"}]":
            if (name := misnamed) or not old.startswith(name := _name_at(new, field)[0], near):
                if (found := old.find(name, near, near + NEXT_BYTES)) < 0:
                    if added := _end_of_added_item(old, new, field, near):
                        found = _find_near(old_shape, shape[field:added], near)
                    else:
                        reach = len(old) if far_searches > 0 else NEAR_BYTES
                        found = _find_near(old, name, near, reach)
                        far_searches -= found < 0 or abs(found - near) > NEAR_BYTES
                unknown = 0 if found >= 0 else unknown + 1
        elif _in_number(old_shape, origin, shape, at):
            # Its last digits are copied twice, or left out.
            stop = new.find(b",", at) + 1
            aligned = old.find(b",", origin) + 1 - (stop - at)
            if stop and aligned >= 0 and old_shape.startswith(shape[at:stop], aligned):
                origin = aligned
                continue
        else:
            stop = new.find(b",", at) + 1 or size
            if stop - field > MIN_COPY:
                # A short field that is far off is there by chance, and leads the search astray.
                unmatched = stop - (spans[-1][0] if spans and spans[-1][1] < 0 else field)
                found = _find_near(old, new[field:stop], near, min(unmatched**2, NEAR_BYTES))
        if found >= 0:
            if spans and spans[-1][0] == field:
                spans.pop()
            at, origin = field, found
            if added:  # It is a copy of an item that has its shape.
                spans.append((at, origin))
                at, origin = added, near
        elif shape[at : at + 1] != old_shape[origin : origin + 1]:
            if not (spans and spans[-1][1] < 0):
                spans.append((at, LITERAL))
            at, origin = new.find(b",", at) + 1 or size, old.find(b",", origin) + 1 or len(old)
            if at == size:
                return spans
    return [*spans, (at, LITERAL)]


def _end_of_added_item(old: bytes, new: bytes, start: int, near: int) -> int:
    """0 unless the item after the one at `start` is what the old text has at `near`."""
    end = new.find(new[start - 2 : start], start, start + NEAR_BYTES) + 2
    return end if end > 1 and old.startswith(_name_at(new, end)[0], near) else 0


def _early_misnamed(
    old: bytes, new: bytes, cut: bytes, shift: int, good: int, bad: int, width: int
) -> int:
    """Bisects for one of the first items after `good` whose name differs, as that at `bad` does."""
    while bad - good > MISALIGNED_BYTES:
        middle = new.find(cut, good + bad >> 1, bad - 1) + 2
        if middle == 1 and (middle := new.find(cut, good, bad - 1) + 2) == 1:
            break
        if old.startswith(new[middle : middle + width], middle + shift):
            good = middle
        else:
            bad = middle
    return bad


def _find_near(text: bytes, part: bytes, near: int, reach: int = NEAR_BYTES) -> int:
    found = text.find(part, near, near + reach)
    return found if found >= 0 else text.rfind(part, max(0, near - reach), near + len(part))


def _in_number(old_shape: bytes, origin: int, shape: bytes, at: int) -> bool:
    """A number that has grown or shrunk is no sign that anything has moved."""
    return shape[at] in b"0-." or old_shape.startswith((b"0", b"-", b"."), origin)
