"""The loop of one tag's partitions: read the inboxes, apply the rules, commit."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from matchbus import metrics
from matchbus.bus import keys
from matchbus.bus.connection import BLOCK_MS, REDIS_ERRORS
from matchbus.logs import log
from matchbus.node import Node
from matchbus.periodic import block_ms
from matchbus_services.lobby import rules
from matchbus_services.lobby.documents import PendingLoadouts
from matchbus_services.lobby.store import ENTRIES_PER_READ, PartitionStore
from matchbus_services.lobby.transaction import Effects, Facts

UNSTEADY_MS = 250
BUSY_MESSAGES = 8
BUSY_BATCH_SECONDS = 0.02
"""After a batch of so many, the next gathers for this long, since each has a fixed cost."""


class PartitionRunner:
    def __init__(
        self,
        node: Node,
        tag: str,
        facts: Callable[[], Awaitable[Facts]],
        steady: Callable[[], bool],
        turn: asyncio.Lock,
    ) -> None:
        """Timers wait unless `steady()`. A process's runners share `turn`."""
        self.tag = tag
        self.store = PartitionStore(node.bus, tag, node.id)
        self.busy = False
        self.on_pending: Callable[[PendingLoadouts], None] = lambda _: None
        """Called after the commit, for each attempt."""
        self.on_fenced: Callable[[], None] = lambda: None
        self._node = node
        self._facts = facts
        self._steady = steady
        self._turn = turn
        self._wanted: set[int] = set()
        self._unwanted: set[int] = set()
        self._wait: asyncio.Timeout | None = None
        self._stale = self._careful = False

    def assign(self, wanted: set[int], unwanted: set[int]) -> None:
        """Partitions to claim, and to let go. One that is in neither is kept if it is held."""
        self._wanted, self._unwanted = wanted, unwanted
        if self._must_change() and self._wait and not self._wait.expired():
            self._wait.reschedule(0)

    def reload(self) -> None:
        """Another replica may have had the partitions, and set timers that only Redis knows."""
        self._stale = True

    def _must_change(self) -> bool:
        held = self.store.partitions.keys()
        return bool(self._stale or self._wanted - held or self._unwanted & held)

    async def run(self) -> None:
        while True:
            try:
                await self._serve()
            except REDIS_ERRORS as error:
                await self._node.bus.back_off(error)
            except Exception:
                # Exiting would hand the same batch to the next replica, and end that one too.
                if self._careful:
                    raise
                log.exception("lobby batch failed")
                self._careful = True
                self.store.release(self.store.partitions)

    async def _serve(self) -> None:
        store, registry = self.store, self._node.registry
        store.release(self._unwanted & store.partitions.keys())
        if self._stale:
            self._stale = False
            await store.release_changed()
        if missing := self._wanted - store.partitions.keys():
            await store.claim(missing)
            log.info("partitions claimed", partitions=sorted(missing))
        self.busy = False
        read = await self._read()
        if read is None:
            return
        self.busy = True
        if read:
            metrics.STREAM_LAG.labels("lobby").observe(registry.age(read[0][1][0][0]))
        # All tags' batches in one turn of the loop could hold the heartbeat up past its lease.
        async with self._turn:
            await asyncio.sleep(0)
        began = time.monotonic()
        facts = replace(await self._facts(), careful=self._careful)
        inbox = list(store.take(read))
        for number, partition in store.partitions.items() if self._steady() else ():
            inbox += ((number, due) for due in partition.take_due(facts.now))
        effects = rules.apply(store.partitions, inbox, facts)
        if (read or inbox) and not await store.commit(effects, facts.now):
            await self._let_go_of_taken()
            self.on_fenced()
        else:
            self._after_commit(effects)
        self._careful = False
        backlog = any(len(entries) >= ENTRIES_PER_READ for _, entries in read)
        if len(inbox) >= BUSY_MESSAGES and not backlog:
            await asyncio.sleep(began + BUSY_BATCH_SECONDS - time.monotonic())

    def _after_commit(self, effects: Effects) -> None:
        metrics.REQUESTS.inc(effects.requests)
        for game, how in effects.ended:
            metrics.MATCHES_ENDED.labels(game, how).inc()
        for status in effects.matched:
            metrics.QUEUE_WAIT.labels(status.game, status.mode).observe(status.waited_seconds)
        for _, after in effects.changes.values():
            if isinstance(after, PendingLoadouts):
                self.on_pending(after)

    async def _let_go_of_taken(self) -> None:
        """A replica claims many partitions at once, and each would fail a commit of its own.

        The next heartbeat says whether to take them back. The others are served meanwhile.
        """
        held, own = self.store.partitions.keys(), f"{self._node.id}:".encode()
        if numbers := list(self._wanted | held):
            names = (keys.partition(self.tag, number).owner for number in numbers)
            owners = await self._node.bus.shared(self.tag).call("MGET", *names)
            pairs = zip(numbers, owners, strict=True)
            taken = {number for number, owner in pairs if not (owner and owner.startswith(own))}
            self.store.release(taken & held)
            self._wanted = self._wanted - taken

    async def _read(self) -> list[tuple[int, list[Any]]] | None:
        """None if the assignment has changed meanwhile."""
        if self._must_change():
            return None
        partitions = self.store.partitions
        due = min((partition.next_due for partition in partitions.values()), default=0)
        ms = (
            min(block_ms(BLOCK_MS), due - self._node.registry.now())
            if self._steady()
            else UNSTEADY_MS
        )
        try:
            async with asyncio.timeout(None) as self._wait:
                if not partitions:
                    await asyncio.Event().wait()
                return await self.store.wait_for_entries(max(1, ms))
        except TimeoutError:
            if self._wait and self._wait.expired():
                return None
            raise
        finally:
            self._wait = None
