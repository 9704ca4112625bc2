"""What the loopback proxies of these tests share."""

import asyncio


class Relay:
    """Listens on `port` while it is entered, and gives each connection to `relay`."""

    def __init__(self, target):
        self.target = target
        self._connections = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *error):
        self._server.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader, writer):
        self._connections.add(asyncio.create_task(self.relay(reader, writer)))

    async def relay(self, reader, writer):
        raise NotImplementedError
