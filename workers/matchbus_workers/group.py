"""The loop of a worker's shards of one tag and game: read the inboxes, run the matches, commit.

The shards share each read and each commit. So the traffic between gateways and workers grows with
the number of workers, and not with that of shards.
"""

import asyncio
import math
import time
from itertools import count
from typing import Protocol

from matchbus import metrics
from matchbus.bus.fencing import Fenced
from matchbus.load import LoadMeter
from matchbus.node import Node
from matchbus_workers.commits import Commit, commit_together
from matchbus_workers.inbox import ARRIVAL_SECONDS, SAMPLE_EVERY, GroupInbox

GATHERING_SECONDS = 1
"""After a commit for several gateways. Some commits between such are for one gateway or none."""
TIMER_SECONDS = 0.001
"""The precision of the event loop's timers."""


class GroupedShard(Protocol):
    """A shard, as its group runs it. Times are those of `time.monotonic()`."""

    due_at: float
    ended: asyncio.Future[None]
    """It leaves the group once this is done."""

    def has_news(self) -> bool:
        """Whether it must run before it is due."""

    def step(self, now: float, expected: float) -> Commit | None: ...

    def after_commit(self, now: float) -> None: ...


class ShardGroup:
    def __init__(self, node: Node, meter: LoadMeter, tag: str, game: str, post_rate: int) -> None:
        period = 1 / post_rate / node.settings.clock_speed if post_rate else 0
        self.inbox = GroupInbox(node, tag, game, self.wake, period)
        self._meter = meter
        self._redis = node.bus.connection(tag)
        self._lateness = metrics.TICK_LATENESS.labels(game)
        self._post_gap = period + ARRIVAL_SECONDS if period else 0
        """A busy gateway's next post comes within this."""
        self._members: list[GroupedShard] = []
        self._heard = False
        self._wakeup: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def run_until_ended(self, member: GroupedShard) -> None:
        """Raises Fenced."""
        self._members.append(member)
        self.wake()
        await member.ended

    def wake(self) -> None:
        self._heard = True
        self._end_sleep()

    def _end_sleep(self) -> None:
        if not self._wakeup.done():
            self._wakeup.set_result(None)

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        earliest = expected = time.monotonic()
        for runs in count():
            now = time.monotonic()
            heard, self._heard = self._heard, False
            self.inbox.note_taken()
            sampled = runs % SAMPLE_EVERY == 1
            if sampled:
                self._lateness.observe(max(0, now - expected))
            await self._step(now, earliest, sampled)
            # A tick that waits for the next post shares its commit.
            earliest = now + self._post_gap if heard else now
            due_at = min([member.due_at for member in self._members], default=math.inf)
            expected = now if self._heard else max(due_at, earliest)
            if not self._heard:
                self._wakeup = loop.create_future()
                delay = max(TIMER_SECONDS, expected - time.monotonic())
                alarm = loop.call_later(min(delay, 3600), self._end_sleep)
                await self._wakeup
                alarm.cancel()

    async def _step(self, now: float, earliest: float, sampled: bool) -> None:
        due = [
            each for each in self._members if each.has_news() or each.due_at < now + TIMER_SECONDS
        ]
        commits = {
            commit: member
            for member in due
            if (commit := member.step(now, max(member.due_at, earliest)))
        }
        if commits:
            # One gateway's posts come as one entry. Those of several must be waited for.
            if len({gateway for commit in commits for gateway in commit.updates}) > 1:
                self.inbox.gather_until = now + GATHERING_SECONDS
            sent = time.monotonic()
            for commit in await commit_together(self._redis, self.inbox.key, list(commits)):
                commits[commit].ended.set_exception(Fenced())
            # A slow Redis delays matches as much as a slow worker does.
            self._meter.note_trip(self._redis.tag, took := time.monotonic() - sent)
            if sampled:
                metrics.COMMIT_TIME.observe(took)
        for member in due:
            if not member.ended.done():
                member.after_commit(now)
        self._members = [member for member in self._members if not member.ended.done()]
