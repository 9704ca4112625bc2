"""Whether the workers and gateways can take another match, and in which shard it goes."""

import math
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median_low
from typing import Final

from matchbus.bus import keys
from matchbus.bus.messages import ShardEntry
from matchbus.bus.registry import Process
from matchbus.load import BUSY_LIMIT
from matchbus_services.lobby.documents import ShardMatches

MATCHES_PER_SHARD: Final = 100
MIN_REAL_TIME_TAGS: Final = 2
MIN_TURN_BASED_TAGS: Final = 4
"""Fewer workers spread a game over so many. Turn-based matches gain little by sharing commits."""
EASY_PRESSURE: Final = 0.2
"""Below it, the pressure says little about how much more would fit."""
TRUSTED_SHARE: Final = 0.25
"""Of the room that a report shows. Reports come late, and lag grows faster than load."""
MIN_BASIS: Final = 100
"""The pressure on a process with fewer matches may well have another cause."""
TURN_BASED_PRESSURE: Final = 4
"""Such matches add little load and bear more lag, and a burst of their starts causes some."""


def most_matches(
    able: Sequence[Process],
    gateways: Sequence[Process],
    reported: int,
    *,
    real_time: bool,
    arriving: int = 0,
) -> int:
    """How many may run, going by the pressure that the `reported` number of them has caused."""
    # Those that stay on other workers take no room on the able ones.
    elsewhere = reported - arriving - sum(worker.load for worker in able)
    # A balancer spreads players evenly, so one slow gateway says little about the next match.
    pressure = median_low([gateway.pressure for gateway in gateways] or [0])
    if not real_time:
        swamped = (w.busy >= BUSY_LIMIT or w.pressure >= TURN_BASED_PRESSURE for w in able)
        refusing = pressure >= TURN_BASED_PRESSURE or all(swamped)
        return 0 if refusing else elsewhere + sum(worker.capacity for worker in able)
    if pressure >= 1 or all(worker.overloaded for worker in able):
        return 0
    by_workers = sum(min(each.capacity, _bearable(each.load, each.pressure)) for each in able)
    return math.ceil(min(elsewhere + by_workers, _bearable(reported, pressure)))


def _bearable(matches: int, pressure: float) -> float:
    if pressure < EASY_PRESSURE:
        return math.inf
    return matches + max(matches, MIN_BASIS) * max(0, 1 / pressure - 1) * TRUSTED_SHARE


class Placer:
    """Chooses a new match's tag in its room's partition, and its shard in that tag's partition.

    So no one partition has a part in every match, or knows every shard's load.
    """

    def __init__(self, workers: Sequence[Process], tags: Sequence[str]) -> None:
        self._turns: Counter[str] = Counter()
        self._listed: dict[str, ShardEntry] = {}
        self.update(workers, tags)

    def update(self, workers: Sequence[Process], tags: Sequence[str]) -> None:
        """Takes the live workers, and one tag on each primary."""
        self.reported_matches = sum(worker.load for worker in workers)
        self.draining = [worker for worker in workers if worker.draining]
        workers = [worker for worker in workers if not worker.draining]
        self.workers = sorted(workers, key=lambda worker: worker.id)
        self._tags = tags
        self._holders = {shard: worker.id for worker in workers for shard in worker.shards}
        self._tag_of = _deal_tags(self.workers, tags)

    def hosts(self, game: str, version: int) -> list[Process]:
        return [worker for worker in self.workers if worker.games.get(game) == version]

    def note_listed(self, shards: Iterable[ShardEntry]) -> None:
        """Needed while workers drain, since a heartbeat does not say which game a shard runs."""
        self._listed = {entry.id: entry for entry in shards}

    def arriving(self, able: Sequence[Process]) -> int:
        """The most matches that these may still take over from draining workers."""

        def may_move(shard: str) -> bool:
            entry = self._listed.get(shard)
            return entry is None or any(each.can_run(entry.game, entry.version) for each in able)

        return sum(
            min(worker.load, MATCHES_PER_SHARD * sum(map(may_move, worker.shards)))
            for worker in self.draining
        )

    def choose_tag(self, game: str, version: int, *, real_time: bool) -> tuple[str, list[str]]:
        """With the workers that use it. Each worker in turn has its tag chosen."""
        able, turn = self.hosts(game, version), self._turns[game]
        self._turns[game] += 1
        ids = [each.id for each in able if not each.full] or [each.id for each in able] or [""]
        ids = ids[turn % len(ids) :] + ids[: turn % len(ids)]
        fewest = MIN_REAL_TIME_TAGS if real_time else MIN_TURN_BASED_TAGS
        if len(able) < fewest:
            return self._tags[turn % min(fewest, len(self._tags))], ids
        tag = self._tag_of[ids[0]]
        return tag, [id for id in ids if self._tag_of[id] == tag]

    def choose_shard(
        self, game: str, version: int, tag: str, workers: list[str], shards: Iterable[ShardMatches]
    ) -> ShardEntry:
        """On the worker with the fewest of the game's matches, the fullest shard with room."""
        of_game: Counter[str] = Counter()
        in_all: Counter[str] = Counter()
        free = defaultdict(list)
        for shard in shards:
            entry, count = shard.entry, len(shard.matches)
            holder = self._holders.get(shard.id, entry.made_for)
            of_game[holder] += count * (entry.game == game)
            in_all[holder] += count
            if (entry.game, entry.version) == (game, version) and count < MATCHES_PER_SHARD:
                free[holder].append(shard)
        worker = min(workers, key=lambda id: (of_game[id], in_all[id]))
        if free[worker]:
            return max(free[worker], key=lambda shard: len(shard.matches)).entry
        id = f"{tag}.{secrets.token_hex(6)}"
        return ShardEntry(id=id, game=game, version=version, made_for=worker)


def _deal_tags(workers: Sequence[Process], tags: Sequence[str]) -> dict[str, str]:
    """One tag for each worker lets its shards share commits, and spreads them over the primaries.

    A worker keeps the tag of most of its shards, unless that tag has its share of workers.
    Its shards of other tags get no more matches, and so go away.
    """
    share = math.ceil(len(workers) / len(tags))
    dealt: dict[str, str] = {}
    users = dict.fromkeys(tags, 0)
    held = Counter((each.id, keys.shard_tag(shard)) for each in workers for shard in each.shards)
    for id, tag in sorted(held, key=lambda pair: (-held[pair], pair)):
        if id not in dealt and users.get(tag, share) < share:
            dealt[id] = tag
            users[tag] += 1
    for id in (worker.id for worker in workers if worker.id not in dealt):
        dealt[id] = min(users, key=users.__getitem__)
        users[dealt[id]] += 1
    return dealt
