"""A lobby replica: it holds its share of the partitions, and notices processes that have died."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Final

from matchbus import metrics
from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.bus.directory import read_shards
from matchbus.bus.messages import to_partition
from matchbus.bus.registry import SETTLING_SECONDS, Process, chosen_for
from matchbus.node import Node
from matchbus.periodic import HEARTBEAT_SECONDS, sleep_until_next
from matchbus.settings import Role
from matchbus_services.games import Games
from matchbus_services.lobby.documents import PendingLoadouts
from matchbus_services.lobby.memory import MemoryGauge
from matchbus_services.lobby.messages import GatewayGone
from matchbus_services.lobby.outages import Outages
from matchbus_services.lobby.placement import Placer
from matchbus_services.lobby.runner import PartitionRunner
from matchbus_services.lobby.transaction import Facts, Partition

MIN_BEAT_SECONDS: Final = 0.02
SURGE_BEAT_SECONDS: Final = 0.1
SURGE_MATCHES: Final = 5
"""While there are this many more at each beat, their effect on the load is watched closely."""
DEAD_AFTER_SECONDS: Final = 3
"""Past the end of its lease."""
DROPS_AT_ONCE: Final = 1000
"""Of dead gateways' players. While it runs a commit, Redis needs over 1 kB more for each."""
TIDY_SECONDS: Final = 10


class Lobby:
    def __init__(self, node: Node, games: Games, memory: MemoryGauge) -> None:
        self._node = node
        self._games = games
        self._memory = memory
        turn = asyncio.Lock()
        self._runners = [
            PartitionRunner(node, tag, self._facts, self._steady, turn) for tag in node.bus.tags
        ]
        self._placer = Placer([], node.bus.tags)
        self._gateways: list[Process] = []
        self._outages = Outages()
        self._elsewhere: Counter[str] = Counter()
        """What the other replicas hold."""
        self._queues_elsewhere: set[str] = set()
        self._replicas: list[str] = []
        self._share: set[int] = set()
        self._fenced = asyncio.Event()
        self._started = self._tidied = time.monotonic()

    async def serve(self, on_pending: Callable[[PendingLoadouts], None]) -> None:
        """Returns once it has drained: when others have its partitions, or there are no others."""
        node = self._node
        node.registry.on_return = self._reload
        for runner in self._runners:
            runner.on_pending, runner.on_fenced = on_pending, self._fenced.set
            node.spawn(runner.run())
        while True:
            matches = node.process.load
            self._report()
            # A gateway has a lease before it has players, so one that the next look lacks is dead.
            gateways = {gateway for each in self._partitions() for gateway in _gateways(each)}
            await self._beat()
            self._games.refresh()
            self._assign()
            if node.draining.is_set() and not (self._replicas and any(self._partitions())):
                break
            steady = self._steady()
            is_open = steady and bool(self._gateways and self._placer.workers)
            self._outages.note(node.registry.now(), is_open=is_open)
            dropping = False
            try:
                if self._placer.draining:
                    self._placer.note_listed(await read_shards(node.bus.shared()))
                dropping = steady and await self._remove_dead_processes(gateways)
            except REDIS_ERRORS as error:
                await node.bus.back_off(error)
            surging = node.process.load >= matches + SURGE_MATCHES
            await self._rest(SURGE_BEAT_SECONDS if surging or dropping else HEARTBEAT_SECONDS)
        while any(runner.busy for runner in self._runners):
            await asyncio.sleep(0.01)

    def _steady(self) -> bool:
        """Whether players have had a moment to return after a start or an outage.

        It is not kept from the last heartbeat, since a runner may be back in Redis before the next.
        """
        settled = time.monotonic() - self._started > SETTLING_SECONDS
        return settled and not self._node.registry.after_outage

    async def _rest(self, seconds: float) -> None:
        """A runner that has been fenced needs a heartbeat to know what to claim again."""
        earliest = time.monotonic() + MIN_BEAT_SECONDS
        await sleep_until_next(seconds, unless=self._fenced)
        await asyncio.sleep(earliest - time.monotonic())
        self._fenced.clear()

    def _reload(self) -> None:
        for runner in self._runners:
            runner.reload()

    def _partitions(self) -> Iterator[Partition]:
        return (each for runner in self._runners for each in runner.store.partitions.values())

    def _count(self, what: Hashable) -> int:
        return sum([partition.counts.get(what, 0) for partition in self._partitions()])

    def _others(self) -> list[Process]:
        return [each for each in self._node.registry.alive("lobby") if each.id != self._node.id]

    def _serving(self, role: Role) -> list[Process]:
        return [each for each in self._node.registry.alive(role) if not each.draining]

    async def _beat(self) -> None:
        """What the rules know of other processes changes only here, not with each batch."""
        node = self._node
        await node.registry.beat()
        self._placer.update(list(node.registry.alive("worker")), node.bus.tag_for_each_primary())
        self._gateways, others = self._serving("gateway"), self._others()
        self._elsewhere = Counter(
            matches=sum(each.load for each in others), rooms=sum(each.rooms for each in others)
        )
        self._queues_elsewhere = {queue for each in others for queue in each.queues}

    async def _facts(self) -> Facts:
        if not self._placer.workers:
            await self._beat()  # A gateway that says it is ready may have seen a worker.
        now = self._node.registry.now()
        if after_outage := not self._steady():
            self._outages.note(now, is_open=False)
        return Facts(
            settings=self._node.settings,
            games=self._games,
            now=now,
            placer=self._placer,
            outages=self._outages,
            running_matches=lambda: self._elsewhere["matches"] + self._count("matches"),
            open_rooms=lambda: self._elsewhere["rooms"] + self._count("rooms"),
            gateways=self._gateways,
            queues_elsewhere=self._queues_elsewhere,
            after_outage=after_outage,
            memory_short=self._memory.short,
        )

    def _report(self) -> None:
        own, others = self._node.process, self._others()
        own.partitions = [partition.number for partition in self._partitions()]
        own.load, own.rooms, own.players = map(self._count, ("matches", "rooms", "players"))
        metrics.ROOMS.set(own.rooms + sum(other.rooms for other in others))
        metrics.PLAYERS.set(own.players + sum(other.players for other in others))
        if time.monotonic() > self._tidied + TIDY_SECONDS:
            self._tidied = time.monotonic()
            for partition in self._partitions():
                partition.forget_limits(self._node.registry.now())

    def _assign(self) -> None:
        """Every replica deals the partitions out the same way. One is kept until it is taken."""
        node = self._node
        replicas = _eligible_replicas(list(node.registry.alive("lobby")), self._placer.workers)
        if replicas != self._replicas:
            self._replicas = replicas
            numbers = range(keys.PARTITIONS) if node.id in replicas else ()
            self._share = {n for n in numbers if chosen_for(str(n), replicas) == node.id}
        taken = {
            number
            for other in self._others()
            for number in set(other.partitions) - self._share
            if replicas and chosen_for(str(number), replicas) == other.id
        }
        for runner in self._runners:
            tags = node.bus.tags
            runner.assign(
                {n for n in self._share if keys.partition_tag(tags, n) == runner.tag}, taken
            )

    async def _remove_dead_processes(self, gateways: set[str]) -> bool:
        """Returns whether players of dead gateways are being dropped."""
        bus, peers = self._node.bus, self._node.registry.peers
        dead = {peer.process.id for peer in peers if peer.lease_left < -DEAD_AFTER_SECONDS}
        gone = gateways - ({peer.process.id for peer in peers} - dead)
        for runner in self._runners if gone else ():
            drops = next_drops(runner.store.partitions.values(), gone)
            if news := [to_partition(runner.tag, number, [each]) for number, each in drops]:
                await bus.shared(runner.tag).write(news)
        if dead:
            await bus.shared().write(
                [("HDEL", key, *dead) for key in (keys.PROCESSES, keys.LEASES)]
            )
        return bool(gone)


def next_drops(partitions: Iterable[Partition], gone: set[str]) -> list[tuple[int, GatewayGone]]:
    """The first partitions that hold players of those gateways, each with what to tell it."""
    drops, players = [], 0
    for partition in partitions:
        for gateway in sorted(gone.intersection(_gateways(partition))):
            if players < DROPS_AT_ONCE:
                drops.append((partition.number, GatewayGone(gateway)))
                players += partition.counts["gateway", gateway]
    return drops


def _gateways(partition: Partition) -> list[str]:
    return [key[1] for key in partition.counts if isinstance(key, tuple) and key[0] == "gateway"]


def _eligible_replicas(lobbies: list[Process], workers: list[Process]) -> list[str]:
    """In a rollout, the partitions go to the replicas whose game versions the workers have."""
    hosted = {game for worker in workers for game in worker.games.items()}
    playable = {each.id: hosted & each.games.items() for each in lobbies if not each.draining}
    return sorted(id for id, own in playable.items() if not any(own < v for v in playable.values()))
