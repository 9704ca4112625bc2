"""The gateway role."""

import asyncio
import time
from importlib.resources.abc import Traversable

from matchbus.node import Node
from matchbus.runtime.catalog import installed_games
from matchbus_gateway import worms
from matchbus_gateway.door import Door
from matchbus_gateway.gateway import Gateway
from matchbus_gateway.listeners import open_listeners
from matchbus_gateway.native.session import TcpSession
from matchbus_gateway.pages import Pages
from matchbus_gateway.routes import Router
from matchbus_gateway.wire import Opener

TCP_PROTOCOLS: dict[str, Opener] = {
    "native_port": TcpSession,
    "tcp_port": worms.open_original,
    "published_port": worms.open_published,
}
DRAIN_ROUNDS = 100
"""Sessions are sent away 50 ms apart, so that they do not all queue at the lobby at once."""
LEAST_PER_ROUND = 10


async def serve(node: Node, web_client: Traversable) -> None:
    settings = node.settings
    listeners = open_listeners(settings)
    for name, listener in listeners.items():
        node.process.ports[name.removesuffix("_port")] = listener.getsockname()[1]
    games = installed_games().items()
    game_pages = {f"/games/{name}/": rules.game.page for name, rules in games if rules.game.page}
    gateway = Gateway(node)
    node.is_ready = gateway.is_ready

    router = Router(gateway, Pages({"/": web_client, **game_pages}))
    Door(gateway, router).open(listeners, TCP_PROTOCOLS)
    await gateway.start()
    await node.draining.wait()
    await _drain(gateway)


async def _drain(gateway: Gateway) -> None:
    """Move everyone who can come back. The others may finish their match."""
    deadline = time.monotonic() + gateway.node.settings.grace_seconds
    per_round = max(LEAST_PER_ROUND, len(gateway.sessions) // DRAIN_ROUNDS)
    while (gateway.sessions or not gateway.lobby.idle) and time.monotonic() < deadline + 2:
        overdue = time.monotonic() > deadline
        leaving = [
            session
            for session in gateway.sessions.values()
            if session.wire.open and (overdue or session.can_move())
        ]
        for session in leaving if overdue else leaving[:per_round]:
            session.dismiss("restarting", "This server is restarting.", retry=True)
        await asyncio.sleep(0.05)
