"""The jobs role's side: takes requests from the streams, and posts the bots' moves."""

import asyncio
import time
from contextlib import suppress

from matchbus import metrics
from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.bus.directory import read_shards
from matchbus.bus.messages import BotFailed, BotMove, Control, Post, to_shard
from matchbus.logs import log
from matchbus.node import Node, Serve
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.rules import Rules
from matchbus_workers.bots.child import BotAnswer
from matchbus_workers.bots.pool import BotPool
from matchbus_workers.bots.stream import BotRequest, BotStream

UPKEEP_SECONDS = 5
DRAIN_POLL_SECONDS = 0.25
WORKER_RESTART_SECONDS = 5
"""A drain waits this long for matches that no worker runs."""
LAST_MOVES_SECONDS = 2
"""How long a drain waits for bots that are still thinking. Their workers will ask again."""


class BotService:
    """Serves the bots of one game."""

    def __init__(self, node: Node, rules: Rules) -> None:
        self._node = node
        self._game, self._version = rules.name, rules.version
        self._levels = rules.game.bots
        self._stream = BotStream(node.bus, rules.name, rules.version)
        self._pool = BotPool(rules.name, rules.version, node.spawn, self._deliver)
        self._taking = True
        self._hosted_at = 0.0
        self.waiting = 0
        """The requests in the stream, as last counted."""

    async def serve(self) -> None:
        """Returns once the process is draining and these bots are no longer needed from it."""
        node = self._node
        reader = node.spawn(self._take_requests())
        await node.draining.wait()
        self._hosted_at = time.monotonic()
        deadline = time.monotonic() + node.settings.grace_seconds
        while time.monotonic() < deadline and await self._is_needed():
            await asyncio.sleep(DRAIN_POLL_SECONDS)
        self._taking = False
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_MOVES_SECONDS):
                while self._pool.busy or not reader.done():
                    await asyncio.sleep(0.02)

    async def _take_requests(self) -> None:
        own = self._node.bus.connection()
        next_upkeep = 0.0
        while self._taking:
            try:
                if time.monotonic() >= next_upkeep:
                    next_upkeep = time.monotonic() + UPKEEP_SECONDS
                    await self._stream.add(())
                    self.waiting = await self._stream.length()
                for request in await self._stream.take(own):
                    self._pool.submit(request)
            except REDIS_ERRORS as error:
                next_upkeep = 0  # Redis may have lost the stream.
                await self._node.bus.back_off(error)
            await asyncio.sleep(0)  # Let those just submitted line up first.
            await self._pool.wait_for_room()

    async def _deliver(self, request: BotRequest, answer: BotAnswer, seconds: float) -> None:
        control: Control = BotMove(request.match, request.seat, request.number, answer.command)
        if answer.error:
            missing = None if request.level in self._levels else request.level
            where = {"game": self._game, "match": request.match, "missing_level": missing}
            log.error("bot failed", **where, exception=answer.error)
            control = BotFailed(request.match, request.seat, missing)
        metrics.JOBS.labels("think", "failed" if answer.error else "done").inc()
        metrics.JOB_TIME.labels("think").observe(seconds)
        bus = self._node.bus
        try:
            post = to_shard(request.shard, Post(controls=[control]))
            await bus.shared(keys.shard_tag(request.shard)).write([post])
        except REDIS_ERRORS as error:
            await bus.back_off(error)

    async def _is_needed(self) -> bool:
        """Whether matches of this version are running, and no replica that stays can serve them."""
        bus, registry = self._node.bus, self._node.registry
        game = self._game, self._version
        staying = (jobs for jobs in registry.alive("jobs") if not jobs.draining)
        if any(game in jobs.games.items() and jobs.id != self._node.id for jobs in staying):
            return False
        if any(game in worker.games.items() for worker in registry.alive("worker")):
            self._hosted_at = time.monotonic()
        elif time.monotonic() - self._hosted_at > WORKER_RESTART_SECONDS:
            return False
        try:
            for entry in await read_shards(bus.shared()):
                if (entry.game, entry.version) == game:
                    # A match is in the journal until its record is written.
                    names, redis = keys.shard(entry.id), bus.shared(keys.shard_tag(entry.id))
                    if await redis.call("EXISTS", names.records, names.journal):
                        return True
        except REDIS_ERRORS as error:
            await bus.back_off(error)
            return True
        return False


def with_bots(serve_jobs: Serve) -> Serve:
    """The jobs role: `serve_jobs`, which joins the registry, and every installed game's bots."""

    async def serve(node: Node) -> None:
        games = [rules for rules in installed_games().values() if rules.has_bot]
        node.process.games = {rules.name: rules.version for rules in games}
        services = [BotService(node, rules) for rules in games]
        metrics.JOBS_WAITING.labels("bots").set_function(lambda: sum(s.waiting for s in services))
        await asyncio.gather(serve_jobs(node), *(service.serve() for service in services))

    return serve
