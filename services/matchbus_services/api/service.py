"""The api role."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources.abc import Traversable

import uvicorn

from matchbus.listening import listen
from matchbus.node import Node
from matchbus.periodic import sleep_until_next
from matchbus_services.admin.live import FetchCheckpoint
from matchbus_services.api.app import make_app
from matchbus_services.profiles.processes import warm_up
from matchbus_services.same_database import require_same_database


class _Server(uvicorn.Server):
    """Signals are the node's, and it is told when to stop instead of looking ten times a second."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self._stopping = asyncio.Event()

    def stop(self) -> None:
        self.should_exit = True
        self._stopping.set()

    async def main_loop(self) -> None:
        while not await self.on_tick(0):  # That renews the Date header.
            await sleep_until_next(1, unless=self._stopping)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


async def serve(node: Node, web: Traversable, fetch: FetchCheckpoint) -> None:
    await require_same_database(node)
    settings = node.settings
    if settings.inherited_sockets:
        listener = socket.socket(fileno=int(settings.inherited_sockets))
    else:
        listener = listen(settings.api_host, "api_port", settings.api_port)
    node.process.ports["api"] = listener.getsockname()[1]
    config = uvicorn.Config(
        make_app(node, web, fetch),
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=75,
    )
    server = _Server(config)
    await warm_up()
    await node.join()
    node.spawn(node.registry.keep_beating())
    serving = node.spawn(server.serve([listener]))

    async def finish_requests() -> None:
        server.stop()
        await asyncio.wait([serving])

    node.before_exit = finish_requests
    await node.draining.wait()
    await finish_requests()
