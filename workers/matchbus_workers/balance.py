"""Which worker gets a shard. Every worker reasons alike from the registry, so none need agree."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from matchbus.bus import keys
from matchbus.bus.messages import ShardEntry
from matchbus.bus.registry import Process

SAME_TAG_WEIGHT = 0.75
"""A worker's shards of one tag share their commits, so they may be uneven to stay together."""
MIN_RELIEF = 0.04
"""A move pauses its matches, so it must take at least this load off the busier worker."""
FEW_MATCHES = 20
"""So few count only by their CPU, however low the worker's limit."""


class Dealer:
    """Deals out the shards that have no owner. They must come in the same order everywhere."""

    def __init__(self, workers: Sequence[Process]) -> None:
        self._shards = {worker.id: list(worker.shards) for worker in workers}

    def deal(self, entry: ShardEntry, able: Sequence[Process]) -> Process:
        tag = keys.shard_tag(entry.id)

        def rank(worker: Process) -> tuple[object, ...]:
            held = self._shards[worker.id]
            weight = SAME_TAG_WEIGHT if tag in map(keys.shard_tag, held) else 1
            return worker.full, worker.id != entry.made_for, len(held) * weight, worker.id

        chosen = min(able, key=rank)
        self._shards[chosen.id].append(entry.id)
        return chosen


class ShardWeight(NamedTuple):
    matches: int
    work: float
    """Its part of the time that the worker has lately spent on shards."""


def _load(busy: float, matches: int, capacity: int) -> float:
    return max(busy, matches / capacity if matches > FEW_MATCHES else 0)


def choose_move(
    own: Process, workers: Sequence[Process], shards: Mapping[str, ShardWeight]
) -> tuple[str, Process] | None:
    """One of `own`'s shards, and the worker to which it should go. `workers` are not draining.

    The busiest worker looks to the idlest, the second to the second, and so on, so that many can
    shed load at once and no one is handed all of it.
    """
    alike = [worker for worker in workers if worker.games == own.games]
    alike.sort(key=lambda each: (_load(each.busy, each.load, each.capacity), each.id))
    taker = next((b for a, b in zip(alike, reversed(alike), strict=True) if a.id == own.id), None)
    if taker is None or taker.full:
        return None
    now = _load(own.busy, own.load, own.capacity)

    def relief(shard: ShardWeight) -> float:
        busy, matches = own.busy * shard.work, shard.matches
        if not matches or taker.load + matches > taker.capacity:
            return 0
        left = _load(own.busy - busy, own.load - matches, own.capacity)
        return now - max(left, _load(taker.busy + busy, taker.load + matches, taker.capacity))

    theirs, ours = set(map(keys.shard_tag, taker.shards)), Counter(map(keys.shard_tag, shards))

    def rank(id: str) -> tuple[object, ...]:
        tag = keys.shard_tag(id)
        return tag in theirs, -ours[tag], relief(shards[id])

    wanted = (id for id in shards if id not in taker.declined)
    worthwhile = [id for id in wanted if relief(shards[id]) >= MIN_RELIEF]
    return (max(worthwhile, key=rank), taker) if worthwhile else None
