"""A matchmaker replica: it makes passes over its share of the queues."""

import asyncio
import hashlib
import time
from contextlib import suppress
from typing import Final

from matchbus import metrics
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.node import Node
from matchbus_services.games import Games
from matchbus_services.matchmaker.passes import QueueKeeper
from matchbus_services.matchmaker.queues import ARRIVALS, Queue
from matchbus_services.memory import MemoryGauge

IDLE_SECONDS: Final = 0.5
"""Between passes with no new ticket: gaps widen, tickets expire, and replicas come and go."""
REST_SECONDS: Final = 0.02
"""The least between passes, so that a busy queue is served in batches."""


def _is_ours(node: Node, queue: Queue) -> bool:
    """Sharing out the queues only saves work. Two replicas on one queue seat no one twice."""
    able = [
        replica.id
        for replica in node.registry.alive("matchmaker")
        if queue.game in replica.games and not replica.draining
    ]
    return node.id == max(
        able, key=lambda id: hashlib.sha256(f"{id}:{queue.name}".encode()).digest(), default=node.id
    )


async def _keep(node: Node, keeper: QueueKeeper, arrival: asyncio.Event) -> None:
    queue = keeper.queue
    gauge = metrics.TICKETS.labels(queue.game, queue.mode)
    while True:
        arrival.clear()
        started = time.monotonic()
        try:
            gauge.set(await keeper.make_pass() if _is_ours(node, queue) else 0)
        except REDIS_ERRORS as error:
            await node.bus.back_off(error)
        await asyncio.sleep(REST_SECONDS - (time.monotonic() - started))
        with suppress(TimeoutError):
            async with asyncio.timeout(IDLE_SECONDS):
                await arrival.wait()


async def serve(node: Node) -> None:
    games, memory = Games(node.settings.maps_dir), MemoryGauge(node.bus)
    queues = [Queue(name, mode) for name, rules in games.rules.items() for mode in rules.game.modes]
    arrivals = {queue.name: asyncio.Event() for queue in queues}

    def on_arrival(queue: bytes) -> None:
        if arrival := arrivals.get(queue.decode()):
            arrival.set()

    node.process.games = {name: rules.version for name, rules in games.rules.items()}
    node.registry.on_message = on_arrival
    await node.join(ARRIVALS)
    node.spawn(memory.watch())
    for queue in queues:
        node.spawn(_keep(node, QueueKeeper(node, games, memory, queue), arrivals[queue.name]))
    while not node.draining.is_set():
        await asyncio.sleep(IDLE_SECONDS)
        await node.registry.beat()
        games.refresh()
