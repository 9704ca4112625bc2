"""The gateway role: it puts the three layers together."""

import asyncio
import gc
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.resources.abc import Traversable

from matchbus.bus.connection import REDIS_ERRORS
from matchbus.node import Node
from matchbus.periodic import HEARTBEAT_SECONDS, sleep_until_next
from matchbus.runtime.catalog import installed_games
from matchbus_gateway.net.acceptor import Acceptor
from matchbus_gateway.net.addresses import Proxies
from matchbus_gateway.net.connection import ClientConnection, SocketHandler
from matchbus_gateway.net.http import Router
from matchbus_gateway.net.listeners import PORT_SETTINGS, open_listeners, switched_on
from matchbus_gateway.net.pages import Pages
from matchbus_gateway.net.pool import ConnectionPool
from matchbus_gateway.protocols.blokus import lists
from matchbus_gateway.protocols.blokus.client import LocalClients
from matchbus_gateway.protocols.blokus.protocol import BlokusProtocol
from matchbus_gateway.protocols.native.protocol import NativeTcp, NativeWebSocket
from matchbus_gateway.protocols.worms.protocol import OriginalWorms, PublishedWorms
from matchbus_gateway.session.services import Services

OLDER_COLLECTIONS = (4, 80)
"""A crowd's objects all survive, so a rarer second generation would pause the matches for long."""


async def serve(node: Node, web_client: Traversable) -> None:
    settings, on = node.settings, switched_on(node.settings)
    services, pool, blokus = Services(node), ConnectionPool(settings), LocalClients()
    node.is_ready, node.process.capacity = services.is_ready, settings.max_connections
    protocols: dict[str, Callable[[ClientConnection], SocketHandler]] = {
        protocol.name: partial(protocol, services)
        for protocol in (NativeWebSocket, NativeTcp, OriginalWorms, PublishedWorms)
        if protocol.name in on
    }
    if "blokus" in on:
        protocols["blokus"] = partial(BlokusProtocol, services, blokus, False)
        protocols["blokus_published"] = partial(BlokusProtocol, services, blokus, True)
    openers = {name: partial(pool.admit, protocol) for name, protocol in protocols.items()}
    games = installed_games().items()
    folders = {f"/games/{name}/": rules.game.page for name, rules in games if rules.game.page}
    versions = {name: rules.version for name, rules in games}
    pages = Pages({"/": web_client, **folders} if "pages" in on else {}, versions)

    router = Router(settings, Proxies(settings), openers, pages, services.is_ready)
    acceptor = Acceptor(settings, router.proxies)
    for port, listener in open_listeners(settings).items():
        node.process.ports[port.removesuffix("_port")] = listener.getsockname()[1]
        if port == "http_port":
            acceptor.serve_http(listener, router.respond)
        else:
            acceptor.serve_tcp(listener, openers[PORT_SETTINGS[port][0]])
    gc.set_threshold(gc.get_threshold()[0], *OLDER_COLLECTIONS)
    await services.start()
    node.spawn(pool.keep_time())
    node.spawn(_keep_beating(node, pool))
    node.spawn(_keep_listing(services, blokus))
    await node.draining.wait()
    await pool.drain(services.lobby.all_sent)


async def _keep_beating(node: Node, pool: ConnectionPool) -> None:
    while True:
        node.process.load = len(pool.connections)
        await node.registry.beat()
        settled = node.is_ready() or node.process.draining
        await sleep_until_next(HEARTBEAT_SECONDS if settled else 0.05)


async def _keep_listing(services: Services, clients: LocalClients) -> None:
    while True:
        await asyncio.sleep(lists.SECONDS)
        with suppress(*REDIS_ERRORS):
            await lists.send_lists(services, clients)
