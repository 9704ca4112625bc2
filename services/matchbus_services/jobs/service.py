"""Results, replays and posts."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

import dramatiq

from matchbus import metrics
from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.node import Node
from matchbus.periodic import sleep_until_next
from matchbus.runtime.catalog import installed_games
from matchbus_services.jobs import posting, recording
from matchbus_services.jobs.actors import make_actors
from matchbus_services.jobs.batching import SharedBatches
from matchbus_services.jobs.peers import storing_settings
from matchbus_services.jobs.results_reader import OpenMatch, ResultsReader
from matchbus_services.profiles import rewards
from matchbus_services.storage import posts, replays
from matchbus_services.storage.database import DAY_MS, Database, DatabaseUnavailable, now_ms
from matchbus_services.storage.expiry import delete_expired
from matchbus_services.storage.threads import DatabaseHealth, DatabaseThreads

POSTING_THREADS = 8
POSTS_AT_ONCE = 100
"""Each second and each batch of results, so that a backlog does not move into Redis."""
POLL_MS = 1000
"""The longest that an idle dramatiq worker waits before it looks for a job."""


class Jobs:
    def __init__(
        self, node: Node, database: Database, formats: posting.ResultFormats, open_match: OpenMatch
    ) -> None:
        self._node = node
        self._formats = formats
        self._targets = posting.targets(node.settings)
        self._database = database
        self._open_match = open_match
        self._actors = make_actors(node.settings, self._database)
        self._health = DatabaseHealth()
        self._write_error: DatabaseUnavailable | None = None
        self._posts_added = asyncio.Event()

    async def serve(self) -> None:
        node = self._node
        # Each game may hang in one thread, and a further one turns its other replays away.
        workers = [self._start_worker(self._actors.render_replay, len(installed_games()) + 1)]
        if self._targets:
            workers.append(self._start_worker(self._actors.post, POSTING_THREADS))
            node.spawn(self._keep_sending_posts())
        for work in (
            node.registry.keep_beating(),
            self._watch(),
            _repeat(self._delete_expired, 60),
        ):
            node.spawn(work)
        if any(rules.profiles for rules in installed_games().values()):
            node.spawn(_repeat(self._apply_owed_rewards, 10))
        record = SharedBatches(self._record).record
        readers = [
            node.spawn(ResultsReader(node, tag, record, self._open_match).run())
            for tag in node.bus.tags
        ]
        await node.draining.wait()
        grace_ms = int(min(node.settings.grace_seconds * 1000, DAY_MS))  # It may be infinite.
        await asyncio.gather(*readers, *(asyncio.to_thread(w.stop, grace_ms) for w in workers))

    def _start_worker(self, actor: dramatiq.Actor[..., None], threads: int) -> dramatiq.Worker:
        """Each queue has its own threads, so a slow webhook holds up no replay."""
        # An outage of Redis is logged once by the bus, and not by each of dramatiq's consumers.
        logging.getLogger(f"dramatiq.worker.ConsumerThread({actor.queue_name})").disabled = True
        actor.broker.emit_after("process_boot")
        worker = dramatiq.Worker(actor.broker, worker_threads=threads, worker_timeout=POLL_MS)
        worker.start()
        return worker

    async def _record(self, matches: Sequence[recording.EndedMatch]) -> None:
        try:
            with metrics.JOB_TIME.labels("record_result").time():
                context = self._database, storing_settings(self._node), self._formats
                await asyncio.to_thread(recording.record, *context, matches)
            self._write_error = None
        except DatabaseUnavailable as error:
            self._write_error = error
            raise
        self._posts_added.set()

    def _send_due_posts(self) -> None:
        # What is taken and not sent falls due again.
        with suppress(DatabaseUnavailable, *REDIS_ERRORS):
            with self._database.autocommit() as connection:
                due = posts.take_due(connection, self._targets, POSTS_AT_ONCE)
            for attempt in due:
                self._actors.post.send(*attempt)

    async def _keep_sending_posts(self) -> None:
        """Each takes a round trip to Redis, for which no result should wait."""
        while True:
            self._posts_added.clear()
            await asyncio.to_thread(self._send_due_posts)
            await sleep_until_next(1, unless=self._posts_added)

    def _apply_owed_rewards(self) -> bool:
        with self._database.write() as connection:
            return rewards.apply_owed(connection, installed_games(), now_ms())

    async def _watch(self) -> None:
        bus, database = self._node.bus, DatabaseThreads(self._database, 1)
        while True:
            try:
                waiting = [await bus.shared(t).call("XLEN", keys.finished(t)) for t in bus.tags]
                metrics.RESULTS_WAITING.set(sum(waiting))
                metrics.JOBS_WAITING.labels("outbound").set(await database.read(posts.count_posts))
                metrics.JOBS_WAITING.labels("rewards").set(await database.read(rewards.count_owed))
                metrics.JOBS_WAITING.labels("replays").set(
                    await database.read(replays.count_ordered)
                )
                # A database that is full still answers reads.
                self._health.note(self._write_error)
            except DatabaseUnavailable as error:
                self._health.note(error)
            except REDIS_ERRORS as error:
                await bus.back_off(error)
            await sleep_until_next(5 if self._health.up else 1)

    def _delete_expired(self) -> bool:
        return delete_expired(self._database, storing_settings(self._node))


async def _repeat(batch: Callable[[], bool], seconds: float) -> None:
    """`batch` runs in a thread, and returns whether there may be more to do."""
    while True:
        more = False
        with suppress(DatabaseUnavailable):
            more = await asyncio.to_thread(batch)
        await asyncio.sleep(0.1 if more else seconds)
