"""The lobby role: the lobby's partitions, with the query service beside them."""

import asyncio

from matchbus.node import Node
from matchbus_services.games import Games
from matchbus_services.lobby.memory import MemoryGauge
from matchbus_services.lobby.service import Lobby
from matchbus_services.profiles.loadouts import LoadoutMaker
from matchbus_services.profiles.processes import warm_up
from matchbus_services.queries.service import QueryService
from matchbus_services.same_database import require_same_database


async def serve(node: Node) -> None:
    await require_same_database(node)
    await warm_up()
    games, memory = Games(node.settings.maps_dir), MemoryGauge(node.bus)
    queries = QueryService(node, games, memory)
    node.process.games = {name: rules.version for name, rules in games.rules.items()}
    node.process.queues = games.queues
    node.registry.on_message = queries.receive
    await node.join()
    node.spawn(memory.watch())
    await Lobby(node, games, memory).serve(LoadoutMaker(node, games).take)
    while queries.runner.busy:
        await asyncio.sleep(0.01)
