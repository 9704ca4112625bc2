"""The worker role: adopts shards that have no owner, and hands its own over when told to go."""

import asyncio
import gc
import time
from collections import Counter
from contextlib import suppress

import msgspec

from matchbus import metrics
from matchbus.bus import keys
from matchbus.bus.clients import sync_client
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.bus.directory import read_shards
from matchbus.bus.fencing import Fenced
from matchbus.bus.messages import ShardEntry
from matchbus.bus.registry import Process
from matchbus.load import LoadMeter
from matchbus.logs import log, warn_once
from matchbus.node import Node
from matchbus.periodic import HEARTBEAT_SECONDS, sleep_until_next
from matchbus.runtime.catalog import installed_games
from matchbus_workers.balance import Dealer, ShardWeight, choose_move
from matchbus_workers.exports import export
from matchbus_workers.group import ShardGroup
from matchbus_workers.leavers import detach_leavers
from matchbus_workers.orders import OfferShard, ReleaseShard, decode_order, to_owner
from matchbus_workers.rehearsal import Declined
from matchbus_workers.runner import ShardRunner
from matchbus_workers.watchdog import exit_if_frozen, interrupt_stuck_games

WATCH_SECONDS = 0.2
LINGER_SECONDS = 1.0
"""The lobby may place matches here for this long after a drain begins."""
REPLACED_SECONDS = 3.0
"""How long matches wait for their own version, when workers have only another of the game."""
LISTING_SECONDS = 5.0
"""The list of shards is read when it changes, and this often in case that news is lost."""
BALANCE_SECONDS = 3.0
"""Long enough for the last move to show in both workers' loads."""
DECLINED_SECONDS = 10.0
"""Then the shard is tried again, since the match that stood in the way may have ended."""
LEAVERS_SECONDS = 3.0
ENDINGS_PER_COLLECTION = 200
YOUNG_OBJECTS = 5000
"""Each command leaves an object, so at Python's 700 the collector took a tenth of the CPU."""

_decode_entry = msgspec.msgpack.Decoder(ShardEntry).decode


class Worker:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._games = installed_games()
        self._blocking_redis = sync_client(node.settings.redis_url)
        self._redis = node.bus.connection()
        self._runners: dict[str, ShardRunner] = {}
        self._groups: dict[tuple[str, str], ShardGroup] = {}
        self._unhosted_since: dict[str, float] = {}
        self._listed: dict[str, ShardEntry] = {}
        self._listed_at = 0.0
        self._nudged = asyncio.Event()
        self._one_handover = asyncio.Lock()
        self._meter = LoadMeter(node.process, node.settings.max_lag_ms)
        self._exiting = False
        self._uncollected_endings = 0

    async def serve(self) -> None:
        node = self._node
        node.process.games = {name: rules.version for name, rules in self._games.items()}
        node.process.migrates = [name for name, rules in self._games.items() if rules.migrates]
        node.process.capacity = node.settings.max_matches
        node.registry.on_message = self._receive
        node.before_exit = self._release_all
        node.registry.on_return = self._note_outage
        interrupt_stuck_games()
        gc.set_threshold(YOUNG_OBJECTS)
        await node.join(keys.WORKERS_CHANNEL)
        node.spawn(self._meter.run(node.registry))
        node.spawn(self._measure())
        node.spawn(self._balance())
        node.spawn(self._detach_leavers())
        node.spawn(self._watch())
        await node.draining.wait()
        await self._drain()

    def _receive(self, payload: bytes) -> None:
        if payload == b"look":
            self._listed_at = 0
            self._nudged.set()
        elif isinstance(order := decode_order(payload), OfferShard):
            entry, own = self._listed.get(order.shard), self._node.process
            if entry and _hosts(own, entry) and not (own.draining or self._exiting):
                self._adopt(entry, offered=True)
        elif order and (runner := self._runners.get(order.shard)):
            if isinstance(order, ReleaseShard):
                runner.release()
            elif not (runner.shard.recovering or runner.shard.sealed):
                self._node.spawn(export(self._node.bus, runner.shard, order))

    async def _release_all(self) -> None:
        self._exiting = True
        for runner in self._runners.values():
            runner.release()
        while self._runners and self._node.registry.connected:
            await asyncio.sleep(0.005)

    def _note_outage(self) -> None:
        for runner in self._runners.values():
            runner.note_outage()

    async def _measure(self) -> None:
        while True:
            exit_if_frozen()
            await sleep_until_next(1)
            metrics.WORKER_BUSY.set(self._node.process.busy)
            matches: Counter[str] = Counter()
            for runner in self._runners.values():
                matches[runner.entry.game] += len(runner.shard.actors)
            for game in self._games:
                metrics.MATCHES.labels(game).set(matches[game])
            self._collect_ended_matches(matches.total())

    def _collect_ended_matches(self, running: int) -> None:
        """Python counts objects, so it leaves a few that hold a whole physics space for long.

        A collection's pause grows with the matches that run, so it waits for as many to end.
        """
        for runner in self._runners.values():
            self._uncollected_endings += runner.shard.endings
            runner.shard.endings = 0
        if self._uncollected_endings >= max(ENDINGS_PER_COLLECTION, running):
            self._uncollected_endings = 0
            gc.collect()

    async def _balance(self) -> None:
        """Offer a shard to an idler worker, whenever that would even out the load."""
        node = self._node
        while True:
            await asyncio.sleep(BALANCE_SECONDS)
            total = sum(runner.work for runner in self._runners.values()) or 1
            shards = {}
            for id, runner in self._runners.items():
                shards[id] = ShardWeight(len(runner.shard.actors), runner.work / total)
                runner.work = 0
            workers = [worker for worker in node.registry.alive("worker") if not worker.draining]
            if not node.registry.after_outage and (
                move := choose_move(node.process, workers, shards)
            ):
                shard, taker = move
                with suppress(*REDIS_ERRORS):
                    await node.bus.shared().call(*to_owner(taker.id, OfferShard(shard)))

    async def _detach_leavers(self) -> None:
        while True:
            await sleep_until_next(LEAVERS_SECONDS)
            with suppress(*REDIS_ERRORS):
                await detach_leavers(self._node.bus, [r.shard for r in self._runners.values()])

    async def _watch(self) -> None:
        node = self._node
        while True:
            self._nudged.clear()
            node.process.shards = list(self._runners)
            node.process.load = sum(len(runner.shard.actors) for runner in self._runners.values())
            await node.registry.beat()
            try:
                await self._read_listing()
            except REDIS_ERRORS as error:
                await node.bus.back_off(error)
                continue
            if not self._exiting:
                self._adopt_share()
            for id, runner in self._runners.items():
                runner.entry = self._listed.get(id, runner.entry)
                runner.retiring = id not in self._listed or runner.entry.retired
                # Its version is back, so the lobby may place matches in it again.
                if runner.shard.rules is None and self._successors(runner.entry):
                    runner.release()
            # With no other worker there is no death to notice.
            alone = not any(worker.id != node.id for worker in node.registry.alive("worker"))
            period = HEARTBEAT_SECONDS if alone else WATCH_SECONDS
            await sleep_until_next(period, unless=self._nudged)

    async def _read_listing(self) -> None:
        """No shard is adopted or erased on the word of an old copy."""
        registry, now = self._node.registry, time.monotonic()
        held = {shard for worker in registry.alive("worker") for shard in worker.shards}
        settled = held == self._listed.keys() and not registry.after_outage
        if not settled or now > self._listed_at + LISTING_SECONDS:
            self._listed_at = now
            entries = await read_shards(self._redis)
            self._listed = dict(sorted((entry.id, entry) for entry in entries))

    def _adopt_share(self) -> None:
        """Every worker deals the ownerless shards out the same way, and takes its own."""
        registry = self._node.registry
        workers = list(registry.alive("worker"))
        takers = [worker for worker in workers if not worker.draining]
        held = {shard for worker in takers for shard in worker.shards}
        if registry.after_outage:
            held.update(
                shard for seen in registry.peers for shard in seen.process.shards if not seen.alive
            )
        draining = {shard for worker in workers if worker.draining for shard in worker.shards}
        dealer = Dealer(workers)
        unhosted, self._unhosted_since = self._unhosted_since, {}
        for entry in self._listed.values():
            if entry.id in held:
                continue
            able = self._successors(entry)
            if not able and entry.id not in draining:
                since = self._unhosted_since[entry.id] = unhosted.get(entry.id, time.monotonic())
                able = [worker for worker in workers if _hosts(worker, entry)]
                patience = self._node.settings.grace_seconds
                if any(entry.game in each.games for each in takers) and not registry.after_outage:
                    patience = min(patience, REPLACED_SECONDS)
                if not able and (entry.retired or time.monotonic() - since > patience):
                    able = takers
            willing = [worker for worker in able if entry.id not in worker.declined]
            able = willing if willing or entry.id in draining else able
            if able and dealer.deal(entry, able).id == self._node.id:
                self._adopt(entry)

    def _adopt(self, entry: ShardEntry, *, offered: bool = False) -> None:
        if entry.id in self._runners:
            return
        node, group = self._node, self._group_for(entry)
        rules = self._games[entry.game] if node.process.can_run(entry.game, entry.version) else None
        runner = ShardRunner(node, self._blocking_redis, group, entry, rules)
        runner.offered, self._runners[entry.id] = offered, runner
        # The others must never see it as no one's, and the runner's first act is a heartbeat.
        node.process.shards = list(self._runners)
        node.spawn(self._run(runner))

    def _group_for(self, entry: ShardEntry) -> ShardGroup:
        tag, game = kind = keys.shard_tag(entry.id), entry.game
        if kind not in self._groups:
            rate = self._games[game].post_rate if game in self._games else 0
            group = self._groups[kind] = ShardGroup(self._node, self._meter, tag, game, rate)
            self._node.spawn(group.run())
            self._node.spawn(group.inbox.run())
        return self._groups[kind]

    def _successors(self, entry: ShardEntry) -> list[Process]:
        """The workers that stay and have the shard's version, or else can migrate from it."""
        able = [
            worker
            for worker in self._node.registry.alive("worker")
            if not worker.draining and worker.can_run(entry.game, entry.version)
        ]
        return [worker for worker in able if _hosts(worker, entry)] or able

    async def _run(self, runner: ShardRunner) -> None:
        try:
            if await runner.adopt_and_run(self._one_handover):
                await self._unlist(runner.entry)
        except Fenced:
            log.info("shard taken by another worker", shard=runner.entry.id)
        except Declined:
            declined, id = self._node.process.declined, runner.entry.id
            declined.append(id)
            asyncio.get_running_loop().call_later(DECLINED_SECONDS, declined.remove, id)
        except REDIS_ERRORS as error:
            await self._node.bus.back_off(error)
        finally:
            del self._runners[runner.entry.id]

    async def _unlist(self, entry: ShardEntry) -> None:
        redis = self._node.bus.shared()
        listed = await redis.call("HGET", keys.SHARDS, entry.id)
        if listed and _decode_entry(listed).retired:
            unchanged = (listed, "HGET", keys.SHARDS, entry.id)
            await redis.write([("HDEL", keys.SHARDS, entry.id)], [unchanged])

    async def _drain(self) -> None:
        node = self._node
        began = time.monotonic()
        deadline = began + node.settings.grace_seconds
        await node.registry.beat()
        with suppress(*REDIS_ERRORS):
            await node.bus.shared().call("PUBLISH", keys.WORKERS_CHANNEL, "look")
        while (now := time.monotonic()) < deadline and (
            self._has_matches() or (self._runners and now < began + LINGER_SECONDS)
        ):
            await asyncio.sleep(0.05)
            self._warn_of_stranded_matches()
        for runner in self._runners.values():
            if not self._successors(runner.entry):
                actors = runner.shard.actors.values()
                runner.shard.abort(actors, "server_stopped", "The server stopped before the end.")
                runner.wake()
        # Let the last commits land, or a successor finish taking over.
        with suppress(TimeoutError):
            async with asyncio.timeout(5):
                while self._has_matches():
                    await asyncio.sleep(0.05)

    def _warn_of_stranded_matches(self) -> None:
        for runner in self._runners.values():
            if runner.shard.actors and not self._successors(entry := runner.entry):
                warn_once(
                    f"no worker can take over version {entry.version} of the game {entry.game}, "
                    "so its matches must finish within --grace-seconds"
                )

    def _has_matches(self) -> bool:
        return any(runner.shard.actors or runner.committing for runner in self._runners.values())


def _hosts(worker: Process, entry: ShardEntry) -> bool:
    return worker.games.get(entry.game) == entry.version


async def serve(node: Node) -> None:
    await Worker(node).serve()
