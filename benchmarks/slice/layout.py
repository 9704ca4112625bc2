"""A deployment's size, and the heartbeats of its processes that are only simulated."""

import asyncio
from dataclasses import dataclass
from random import Random

from benchmarks.players import GAME, SEATS
from matchbus.node import Node
from matchbus.runtime.catalog import installed_games
from matchbus.settings import Role, Settings
from matchbus_services.lobby.placement import MATCHES_PER_SHARD

MATCH_SECONDS = 600
TICK_RATE = installed_games()[GAME].game.tick_rate
POST_RATE = installed_games()[GAME].post_rate
BEAT_SECONDS: dict[Role, float] = {"gateway": 0.5, "worker": 0.2, "jobs": 0.5}
JOBS_PROCESSES = 4


@dataclass(frozen=True)
class Layout:
    players: int
    gateways: int
    workers: int
    primaries: int
    lobbies: int

    @property
    def matches(self) -> int:
        return self.players // SEATS

    @property
    def shards_per_worker(self) -> int:
        return -(-self.matches // self.workers // MATCHES_PER_SHARD)


async def simulate(role: Role, count: int, redis_url: str, load: int = 0) -> list[Node]:
    """Nodes that keep a lease as that role does, and do nothing else."""

    async def keep_beating(node: Node) -> None:
        random = Random(node.id)
        await asyncio.sleep(random.random() * BEAT_SECONDS[role])
        while True:
            # Real figures change too, so no record stays as it was.
            node.process.busy = round(random.uniform(0.4, 0.5), 2)
            await node.registry.beat()
            await asyncio.sleep(BEAT_SECONDS[role])

    nodes = [Node(role, Settings(redis_url=redis_url)) for _ in range(count)]
    for node in nodes:
        node.process.games = {name: rules.version for name, rules in installed_games().items()}
        node.process.load, node.process.capacity = load, 100_000
        node.spawn(node.registry.listen())
        await node.registry.beat()
        node.spawn(keep_beating(node))
    return nodes
