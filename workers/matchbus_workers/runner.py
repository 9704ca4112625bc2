"""One shard on its worker: taking it over, keeping its clock, and making its commits."""

import asyncio
import random
import time
from contextlib import AbstractContextManager, nullcontext

from redis import Redis

from matchbus import metrics
from matchbus.bus import keys
from matchbus.bus.connection import Command
from matchbus.bus.fencing import Fenced
from matchbus.bus.messages import ShardEntry, ShardReport, to_lobby
from matchbus.bus.registry import Process
from matchbus.logs import log
from matchbus.node import Node
from matchbus.periodic import EARLY_MS, beat_after
from matchbus.runtime.rules import Rules
from matchbus_workers.bots.requester import BotRequester
from matchbus_workers.bots.stream import BotStream
from matchbus_workers.commits import Commit, commit_together
from matchbus_workers.group import ShardGroup
from matchbus_workers.inbox import Backlog
from matchbus_workers.orders import ReleaseShard, to_owner
from matchbus_workers.rehearsal import rehearse
from matchbus_workers.shard import Shard
from matchbus_workers.store import ShardStore, rebuild
from matchbus_workers.stored import REVISION, JournalEntry
from matchbus_workers.tracing import ADOPTIONS_BEFORE_TRACING, BLOCKED_MS, traced
from matchbus_workers.world import World

UPKEEP_SECONDS = 1.0
"""A shard commits this often, or half so at rest, to store its clock and check its epoch."""
COMPACTION_SECONDS = 3.0
REPORT_SECONDS = 15.0
RELEASE_SECONDS = 2.0
"""How long a successor waits for a draining worker to seal a shard."""
MAX_JOURNAL_BYTES = 1024 * 1024
STALL_SECONDS = 0.25
"""Lateness beyond this is an outage, during which match time stands still."""
PROVEN_SECONDS = 2.0
"""A shard that has run this long did not kill its last worker."""
MAX_MATCH_MS = 48 * 3600 * 1000


class ShardRunner:
    _backlog: Backlog

    def __init__(
        self,
        node: Node,
        blocking_redis: Redis,
        group: ShardGroup,
        entry: ShardEntry,
        rules: Rules | None,
    ) -> None:
        self.entry = entry
        self.shard = Shard(entry.id, rules)
        self._version = rules.version if rules else entry.version
        self.committing = False
        self.retiring = False
        """Set to have the shard erased once it is empty."""
        self.offered = False
        """Set if the owner is willing to give the shard up, though it stays."""
        self.work = 0.0
        """Seconds spent on its matches, since whoever counts them last did."""
        self.due_at = 0.0
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._after_outage = False
        """Redis may have lost writes, so the shard and the lobby are to compare notes."""
        self._was_away = False
        """Gateways may have told their clients of a stall, which an announcement ends."""
        self._releasing = False
        self._started = self._next_upkeep = self._next_compaction = self._next_report = 0.0
        self._zero = 0.0
        """When the shard's clock would have read 0."""
        self._ms_per_second = 1000 * node.settings.clock_speed
        self._proven = False
        self._group = group
        self._node = node
        self._blocking_redis = blocking_redis
        self._tag = keys.shard_tag(entry.id)
        self._store = ShardStore(node.bus.shared(self._tag), entry.id, node.id, group.inbox.key)
        self._bots = BotRequester(self.shard)
        self._tracing = False

    async def adopt_and_run(self, one_handover: asyncio.Lock) -> bool:
        """True once the shard is erased, False if it is left to another worker.

        Raises Fenced or Declined.
        """
        node = self._node
        stream = BotStream(node.bus, self.entry.game, self._version)
        asker = node.spawn(self._bots.keep_sending(node.bus, stream))
        try:
            if not await self._adopt(one_handover):
                return False
            self._start_clock()
            await self._group.run_until_ended(self)
        finally:
            asker.cancel()
            self._group.inbox.remove(self.shard.id)
        if self.shard.sealed:
            return False
        await self._store.erase()
        return True

    def wake(self) -> None:
        self.due_at = min(self.due_at, time.monotonic())
        self._group.wake()

    def note_outage(self) -> None:
        self._after_outage = self._was_away = True
        self._group.wake()

    def release(self) -> None:
        """Seal the shard in one last commit, and leave it with no owner."""
        self._releasing = True
        self._group.wake()

    async def _adopt(self, one_handover: asyncio.Lock) -> bool:
        node = self._node
        owner = await self._store.current_owner()
        # Look again, since the owner may be newer than our view.
        await node.registry.beat()
        holder = self._live_worker(owner)
        # A worker lists a shard before it claims it. So one that does not list it does not run it,
        # as after a claim whose reply was lost, or a handover that Redis has lost.
        if holder is None or holder.id == node.id or self.entry.id not in holder.shards:
            return await self._take(owner, after_death=bool(owner) and holder is None)
        if node.process.draining or not (holder.draining or self.offered):
            return False
        # The other shards play on meanwhile, so each waits only for its own loading.
        async with one_handover:
            if self.shard.rules:
                await rehearse(node, self.shard.rules, self.entry.id, holder.id)
            if await self._ask_for_release(owner):
                return await self._take("", after_death=False)
            # Unsealed, its journal would be run again, which is safe only under the same rules.
            safe = self._version == self.entry.version
            return safe and holder.draining and await self._take(owner, after_death=False)

    def _live_worker(self, owner: str) -> Process | None:
        return self._node.registry.find_alive("worker", owner.partition(":")[0])

    async def _ask_for_release(self, owner: str) -> bool:
        await self._node.bus.shared().call(*to_owner(owner, ReleaseShard(self.entry.id)))
        deadline = time.monotonic() + RELEASE_SECONDS
        while await self._store.current_owner() == owner:
            if time.monotonic() > deadline or not self._live_worker(owner):
                return False
            await asyncio.sleep(0.002)
        return True

    async def _take(self, owner: str, *, after_death: bool) -> bool:
        store, shard, registry = self._store, self.shard, self._node.registry
        if await store.version() > self._version:
            return False  # It has been migrated, and the lobby's list is about to say so.
        stored, cursors = await store.claim(owner, after_death=after_death)
        worker = owner.partition(":")[0]
        self._tracing = stored.adoptions >= ADOPTIONS_BEFORE_TRACING
        # A worker that lost its lease only by being slow has named whichever match came next.
        slow = any(seen.connected for seen in registry.peers if seen.process.id == worker)
        if not slow or registry.now() - stored.suspect_since > BLOCKED_MS:
            shard.culprit = stored.suspect
        with self._trace():
            await rebuild(shard, stored)
        shard.announce()
        self._after_outage = registry.after_outage
        migrated = sum(actor.match.migrated_from is not None for actor in shard.actors.values())
        inbox, self._backlog = self._group.inbox, Backlog(shard.id, cursors)
        # The new version is stored with its news, or the shard could be dealt to those too old.
        news = self._report(time.monotonic()) if self._version > self.entry.version else ()
        also = (inbox.add(self._backlog), *news)
        commit = store.prepare(shard, None, cursors, compact=migrated > 0, also=also)
        if await commit_together(store.redis, inbox.key, [commit]):
            raise Fenced
        if migrated:
            log.info("matches migrated", shard=shard.id, matches=migrated, version=self._version)
        if stored.head.written_at:
            pause = max(0, time.time() - stored.head.written_at / 1000)
            cause = "death" if owner else "drain"
            metrics.FAILOVER_PAUSE.labels(cause).observe(pause)
            log.info("shard adopted", shard=shard.id, matches=len(shard.actors), cause=cause)
        return True

    def _trace(self) -> AbstractContextManager[None]:
        if not self._tracing:
            return nullcontext()
        return traced(
            self.shard, self._blocking_redis, self._store.fence.owner, self._node.registry.now
        )

    def _start_clock(self) -> None:
        self._started = self._next_upkeep = self.due_at = now = time.monotonic()
        # Shards that came together must not all compact in one step.
        self._next_compaction = now + COMPACTION_SECONDS * random.uniform(0.5, 1.5)
        self._set_zero(now - self.shard.clock / self._ms_per_second)

    def _set_zero(self, earliest: float) -> None:
        """All shards of a game tick at once, and are due to by the time the gateways post."""
        period = 1000 / self.shard.send_rate / self._ms_per_second
        self._zero = beat_after(earliest, period, -EARLY_MS / 1000)

    def has_news(self) -> bool:
        return self._releasing or self._was_away or bool(self._backlog.posts)

    def step(self, now: float, expected: float) -> Commit | None:
        """Run the posts that have come, and whatever is due."""
        shard = self.shard
        if now - expected > STALL_SECONDS:
            self._set_zero(self._zero + now - expected)
        clock = max(shard.clock, int((now - self._zero) * self._ms_per_second))
        # Commands count from just before the latest tick, so that this run shows their effect.
        at = max(shard.clock, clock - 1000 // shard.tick_rate - 1) if shard.tick_rate else clock
        posts, self._backlog.posts = self._backlog.posts, []

        upkeep = now >= self._next_upkeep
        also = self._upkeep(now) if upkeep else ()
        began = time.monotonic()
        with self._trace():
            shard.run(at, clock, posts)
            if self._was_away:
                self._was_away = False
                shard.announce()
            if self._releasing:
                shard.seal()
                also += (("UNLINK", self._store.keys.owner),)
        self.work += time.monotonic() - began
        if not (posts or shard.updates or shard.ended or upkeep or shard.sealed):
            return None

        compact = shard.sealed or self._should_compact(now >= self._next_compaction)
        if compact:
            self._next_compaction = now + COMPACTION_SECONDS
        entry = JournalEntry(at, clock, posts, REVISION, shard.reseated) if posts else None
        self.committing = True
        return self._store.prepare(shard, entry, self._backlog.cursors, compact=compact, also=also)

    def after_commit(self, now: float) -> None:
        """Follows each step, whether or not it made a commit."""
        shard, self.committing = self.shard, False
        if shard.sealed or (self.retiring and not shard.actors and not self._backlog.posts):
            self.ended.set_result(None)
            return
        if shard.wanting_bots:
            with self._trace():
                self._bots.ask(now)
        due = self._zero + (shard.send_time(shard.due) + 0.5) / self._ms_per_second
        self.due_at = now if self.has_news() else max(now, min(due, self._next_upkeep))

    def _should_compact(self, it_is_time: bool) -> bool:
        if self._store.journal_bytes > MAX_JOURNAL_BYTES:
            return True
        return it_is_time and bool(self.shard.changed or self._store.journal_bytes)

    def _upkeep(self, now: float) -> tuple[Command, ...]:
        """Returns what the next commit is to write besides."""
        shard = self.shard
        busy = shard.changed or shard.wanting_bots or self._after_outage or not self._proven
        self._next_upkeep = now + UPKEEP_SECONDS * (1 if busy else 2)
        self._store.forget_old()
        metrics.COMMANDS.labels(self.entry.game).inc(shard.commands)
        shard.commands = 0
        born_before = shard.clock - MAX_MATCH_MS
        if born_before > 0:
            mortal = (actor for actor in shard.actors.values() if not isinstance(actor, World))
            old = [actor for actor in mortal if actor.record.offset < born_before]
            shard.abort(old, "too_long", "The match reached the server's limit of 48 hours.")
        if self._proven or now - self._started < PROVEN_SECONDS:
            return self._report_if_due(now)
        self._proven, self._tracing = True, False
        return (*self._report_if_due(now), ("UNLINK", self._store.keys.trouble))

    def _report_if_due(self, now: float) -> tuple[Command, ...]:
        due = now >= self._next_report or self._after_outage
        return self._report(now) if due and self._node.registry.connected else ()

    def _report(self, now: float) -> tuple[Command, ...]:
        """Tells the lobby the shard's version and matches."""
        shard, registry = self.shard, self._node.registry
        report = ShardReport(
            shard=shard.id,
            matches=list(shard.actors),
            taken_at=registry.now(),
            after_outage=self._after_outage,
            version=self._version,
        )
        results = self._store.recent_results() if self._after_outage else []
        self._next_report, self._after_outage = now + REPORT_SECONDS, False
        return (*results, to_lobby(self._tag, [report]))
