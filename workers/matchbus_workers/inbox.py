"""Reads the posts for a group of shards.

Gateways add one entry to the group's inbox for all of its shards. A shard's own inbox has the rest:
posts from the lobby and the bots, and those that gateways sent before this worker took the shard.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from matchbus import metrics
from matchbus.bus import keys
from matchbus.bus.connection import BLOCK_MS, REDIS_ERRORS, Command
from matchbus.node import Node
from matchbus.periodic import EARLY_MS, beat_after, block_ms

ENTRIES_PER_READ = 1024
TRIM_MS = 2000
SAMPLE_EVERY = 16
ARRIVAL_SECONDS = 0.005
"""The gateways' posts of one beat arrive within this."""

_Posts = list[tuple[bytes, bytes]]
"""Each with the id of its entry."""


class Cursors(NamedTuple):
    """The last entry that a shard has had from each of its inboxes."""

    own: bytes
    group: bytes


class Backlog:
    """The posts that have been read for one shard, and that it has yet to run."""

    def __init__(self, shard: str, cursors: Cursors) -> None:
        self.shard = shard
        self.field, self.key = shard.encode(), keys.shard(shard).inbox.encode()
        self.cursors = cursors
        self.posts: list[bytes] = []

    def add(self, own: _Posts, shared: _Posts, after: bytes, last: bytes) -> None:
        """`shared` are its posts in the group's entries from past `after` up to `last`."""
        own_cursor, seen = self.cursors
        if seen != after:  # It joined the group further on.
            shared = [post for post in shared if _place(post[0]) > _place(seen)]
            last = max(last, seen, key=_place)
        self.cursors = Cursors(own[-1][0] if own else own_cursor, last)
        # Within a millisecond its own come first, so that no attach overtakes its match's start.
        posts = sorted(own + shared, key=lambda post: _place(post[0])[0]) if own else shared
        self.posts += [post for _, post in posts]


class GroupInbox:
    def __init__(
        self, node: Node, tag: str, game: str, on_posts: Callable[[], None], period: float = 0
    ) -> None:
        """`period` is that of the beat on which gateways post, if they keep one for this game."""
        self.key = keys.group_inbox(tag, node.id, game)
        self.gather_until = 0.0
        """Until then, each read waits for all the posts of the next beat."""
        self._period = period
        self._node = node
        self._redis = node.bus.connection(tag)
        self._on_posts = on_posts
        self.backlogs: list[Backlog] = []
        self._untaken = 0
        self._changed = asyncio.Event()

    def add(self, backlog: Backlog) -> Command:
        """Returns a command that ends the read under way, which leaves out the shard's inbox."""
        self.backlogs.append(backlog)
        self._changed.set()
        return ("XADD", self.key, "NOMKSTREAM", "*", "", "")

    def remove(self, shard: str) -> None:
        self.backlogs = [each for each in self.backlogs if each.shard != shard]

    def note_taken(self) -> None:
        """Reading stops when the shards fall behind, and goes on when this is called."""
        self._untaken = 0
        self._changed.set()

    async def run(self) -> None:
        registry, trim_at = self._node.registry, 0
        for reads in count():
            while not self.backlogs or self._untaken > ENTRIES_PER_READ:
                self._changed.clear()
                await self._changed.wait()
            try:
                entries = await self._read(sample=reads % SAMPLE_EVERY == 0)
                if 0 < entries < ENTRIES_PER_READ:
                    gathering = self._period and time.monotonic() < self.gather_until
                    # Even 0 lets the commit go first, so that Redis wakes once for both.
                    await asyncio.sleep(until_posted(self._period) if gathering else 0)
                if entries and registry.now() > trim_at:
                    trim_at = registry.now() + TRIM_MS
                    await self._trim()
            except REDIS_ERRORS as error:
                await self._node.bus.back_off(error)

    async def _read(self, *, sample: bool) -> int:
        """Returns the number of entries."""
        backlogs, group = list(self.backlogs), self.key.encode()
        cursors = {each.cursors.group for each in backlogs}
        after = min(cursors, key=_place) if len(cursors) > 1 else cursors.pop()
        streams = {group: after} | {each.key: each.cursors.own for each in backlogs}
        limits = ("COUNT", ENTRIES_PER_READ, "BLOCK", block_ms(BLOCK_MS))
        reply = await self._redis.call("XREAD", *limits, "STREAMS", *streams, *streams.values())
        if not reply:
            return 0
        if sample:
            metrics.STREAM_LAG.labels("inbox").observe(self._node.registry.age(reply[0][1][0][0]))
        found = dict(reply)
        entries = found.pop(group, ())
        if ENTRIES_PER_READ in map(len, found.values()):
            entries = ()  # They are read again, once no older post is left behind.
        shared: dict[bytes, _Posts] = defaultdict(list)
        for id, fields in entries:
            for at in range(0, len(fields), 2):
                shared[fields[at]].append((id, fields[at + 1]))
        for each in backlogs:
            own = [(id, fields[1]) for id, fields in found[each.key]] if each.key in found else []
            each.add(own, shared[each.field], after, entries[-1][0] if entries else after)
        read = len(entries) + sum(map(len, found.values()))
        self._untaken += read
        self._on_posts()
        return read

    async def _trim(self) -> None:
        """Redis's cursors include those of shards that have left, until a successor claims them."""
        if cursors := await self._redis.call("HVALS", keys.group_cursors(self.key)):
            await self._redis.call("XTRIM", self.key, "MINID", min(cursors, key=_place))


def until_posted(period: float) -> float:
    """Seconds until the posts of the gateways' next beat are there."""
    now = time.monotonic()
    return beat_after(now + EARLY_MS / 1000, period, ARRIVAL_SECONDS) - now


def _place(entry_id: bytes) -> tuple[int, int]:
    ms, _, number = entry_id.partition(b"-")
    return int(ms), int(number)
