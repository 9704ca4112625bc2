"""Finds what is near a point, for `Table.near`."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence, ValuesView
from contextlib import contextmanager
from math import inf
from operator import itemgetter
from typing import Any, Final

from matchbus.api.table import PlacedT

BLOCK: Final = 256
"""An index among so many items is a byte, so `bytes.translate` can strike out the distant."""
_INDEXES: Final = bytes(range(BLOCK))
_SORTED_KINDS: Final = (list, tuple, ValuesView)

_Block = tuple[list[Any], bytes, bytes, Sequence[float], bytes, Sequence[float]]
"""Items and their indexes. Then, for `x` and for `y`, the indexes and the values, sorted."""
_Key = tuple[int, int]
"""The id of the first item, and the count. A dict's `values()` is a new object at each call."""


def _sort(values: list[float], order: bytes) -> tuple[bytes, Sequence[float]]:
    if (total := sum(values)) != total:  # One NaN would leave the others out of order.
        values = [value if value == value else inf for value in values]
    indexes = sorted(order, key=values.__getitem__)
    return bytes(indexes), itemgetter(*indexes)(values) if len(values) > 1 else values


class Nearby:
    def __init__(self) -> None:
        self._sorted: dict[_Key, tuple[list[Any], list[_Block]]] | None = None
        """A copy of each collection, and its blocks."""
        self._orders: dict[_Key, tuple[bytes, bytes]] = {}
        """Each block's indexes by `x` and by `y`."""
        self._last_orders = self._orders
        """Things move little between rounds, so sorting is quicker from the last order."""

    @contextmanager
    def while_nothing_moves(self) -> Iterator[None]:
        """Within this, each collection is sorted once for all who search it."""
        self._sorted, self._orders, self._last_orders = {}, {}, self._orders
        try:
            yield
        finally:
            self._sorted = None

    def find(self, items: Iterable[PlacedT], x: float, y: float, reach: float) -> list[PlacedT]:
        left, right, low, high = x - reach, x + reach, y - reach, y + reach
        if self._sorted is None or not (isinstance(items, _SORTED_KINDS) and items):
            return [item for item in items if left < item.x < right and low < item.y < high]
        listed = items if type(items) is list else list(items)
        key = id(listed[0]), len(listed)
        if (entry := self._sorted.get(key)) is None or entry[0] != listed:
            entry = self._sorted[key] = listed[:], list(self._blocks_of(listed))
        return [
            part[index]
            for part, indexes, by_x, xs, by_y, ys in entry[1]
            for index in indexes.translate(
                None,
                by_x[: bisect_right(xs, left)]
                + by_x[bisect_left(xs, right) :]
                + by_y[: bisect_right(ys, low)]
                + by_y[bisect_left(ys, high) :],
            )
        ]

    def _blocks_of(self, listed: list[PlacedT]) -> Iterator[_Block]:
        for start in range(0, len(listed), BLOCK):
            part = listed[start : start + BLOCK]
            key, indexes = (id(part[0]), len(part)), _INDEXES[: len(part)]
            by_x, by_y = self._last_orders.get(key, (indexes, indexes))
            by_x, xs = _sort([item.x for item in part], by_x)
            by_y, ys = _sort([item.y for item in part], by_y)
            self._orders[key] = by_x, by_y
            yield part, indexes, by_x, xs, by_y, ys
