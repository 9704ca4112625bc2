"""A loopback HTTP proxy that serves a gateway under a path prefix, and notes what is asked."""

import asyncio
from contextlib import closing

from tests.clients.browser.cable import copy
from tests.clients.browser.relay import Relay
from tests.clients.browser.visitor import HOST


class Proxy(Relay):
    """Requests for paths that start with `held` wait until `released` is set."""

    def __init__(self, target, prefix="", held=()):
        super().__init__(target)
        self.asked = []
        self.released = asyncio.Event()
        self._prefix, self._held = prefix, held

    @property
    def url(self):
        return f"http://{HOST}:{self.port}{self._prefix}/"

    async def relay(self, reader, writer):
        """The gateway answers one request on each connection, so only the first line matters."""
        with closing(writer):
            method, address, version = (await reader.readline()).decode().split(" ")
            if not address.startswith(f"{self._prefix}/"):
                writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
                return
            address = address.removeprefix(self._prefix)
            self.asked.append(address.partition("?")[0])
            if address.startswith(self._held):
                await self.released.wait()
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target)
            far_writer.write(f"{method} {address} {version}".encode())
            await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))
