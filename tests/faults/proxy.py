"""A TCP proxy in front of Redis: `python -m tests.faults.proxy SOCKET` prints its port.

After SIGUSR1, each connection that is open loses its next reply and is closed. Redis has run the
command by then. SIGSTOP makes Redis unreachable, with no error to say so.
"""

import asyncio
import signal
import sys

import uvloop


class Side(asyncio.Protocol):
    def __init__(self, peer=None):
        self.peer, self.transport, self.doomed = peer, None, False

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        if self.doomed:
            self.transport.abort()
        elif not self.peer.transport.is_closing():
            self.peer.transport.write(data)

    def connection_lost(self, error):
        if self.peer:
            self.peer.transport.close()


class ClientSide(Side):
    def __init__(self, path, servers):
        super().__init__()
        self._path, self._servers, self._early = path, servers, b""

    def connection_made(self, transport):
        super().connection_made(transport)
        self._dialling = asyncio.create_task(self._dial())

    def data_received(self, data):
        if self.peer:
            super().data_received(data)
        else:
            self._early += data

    async def _dial(self):
        loop = asyncio.get_running_loop()
        try:
            _, self.peer = await loop.create_unix_connection(lambda: Side(self), self._path)
        except OSError:
            self.transport.abort()
            return
        self._servers.append(self.peer)
        self.data_received(self._early)
        if self.transport.is_closing():
            self.peer.transport.close()


async def main(path):
    servers = []

    def drop_replies():
        while servers:
            servers.pop().doomed = True

    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGUSR1, drop_replies)
    server = await loop.create_server(lambda: ClientSide(path, servers), "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1]))
