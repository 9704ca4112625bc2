"""A matchmaker replica: it makes passes over its share of the queues."""

import asyncio
import time
from typing import Final

from matchbus import metrics
from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.bus.registry import chosen_for
from matchbus.node import Node
from matchbus.periodic import HEARTBEAT_SECONDS, sleep_until_next
from matchbus_services.games import Games
from matchbus_services.matchmaker.passes import QueueMatcher
from matchbus_services.same_database import require_same_database
from matchbus_services.storage.database import Database

IDLE_SECONDS: Final = 0.5
"""Between passes with no new ticket: gaps widen."""
EMPTY_SECONDS: Final = 3
"""Between passes over an empty queue, in case the news of a ticket is lost."""
REST_SECONDS: Final = 0.02
"""The least between passes, so that a busy queue is served in batches."""


def _is_ours(node: Node, matcher: QueueMatcher) -> bool:
    """Sharing out the queues only saves work. Two replicas on one queue seat no one twice."""
    replicas = node.registry.alive("matchmaker")
    able = [each.id for each in replicas if matcher.name in each.queues and not each.draining]
    return node.id == chosen_for(matcher.name, able or [node.id])


async def _keep_matching(node: Node, matcher: QueueMatcher, arrival: asyncio.Event) -> None:
    gauge = metrics.TICKETS.labels(matcher.game, matcher.mode)
    while True:
        arrival.clear()
        started = time.monotonic()
        ours, pause = _is_ours(node, matcher), IDLE_SECONDS
        try:
            gauge.set(await matcher.make_pass() if ours else 0)
            if not (ours and matcher.ratings):
                pause = EMPTY_SECONDS
        except REDIS_ERRORS as error:
            await node.bus.back_off(error)
        await sleep_until_next(pause, unless=arrival)
        await asyncio.sleep(REST_SECONDS - (time.monotonic() - started))


async def serve(node: Node) -> None:
    await require_same_database(node)
    games, database = Games(node.settings.maps_dir), Database(node.settings)
    matchers = [
        QueueMatcher(node, games, database, name, mode)
        for name, rules in games.rules.items()
        for mode in rules.game.modes
    ]
    arrivals = {matcher.name: asyncio.Event() for matcher in matchers}

    def on_arrival(queue: bytes) -> None:
        if arrival := arrivals.get(queue.decode(errors="replace")):
            arrival.set()

    node.process.games = {name: rules.version for name, rules in games.rules.items()}
    node.process.queues = games.queues
    node.registry.on_message = on_arrival
    await node.join(keys.QUEUE_ARRIVALS)
    for matcher in matchers:
        node.spawn(_keep_matching(node, matcher, arrivals[matcher.name]))
    replicas = list(node.registry.alive("matchmaker"))
    while not node.draining.is_set():
        await sleep_until_next(HEARTBEAT_SECONDS)
        await node.registry.beat()
        games.refresh()
        before, replicas = replicas, list(node.registry.alive("matchmaker"))
        if replicas != before:  # Queues may have changed hands.
            for arrival in arrivals.values():
                arrival.set()
