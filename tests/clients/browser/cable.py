import asyncio
from contextlib import closing


class Cable:
    """A TCP relay to the gateway, which can lose what its WebSockets carry.

    It spares plain HTTP, since a page may be fetching a script or an image at any moment.
    """

    def __init__(self, port):
        self._port = port
        self._writers = []
        self.carries = {"up": True, "down": True}
        self.last_words = None
        self.plugged = asyncio.Event()
        self.plugged.set()
        self.flowing = asyncio.Event()
        self.flowing.set()

    async def relay(self, reader, writer):
        with closing(writer):
            await self._relay(reader, writer)

    async def _relay(self, reader, writer):
        request = await reader.readline()
        is_websocket = b"/v1/ws" in request
        if is_websocket:
            await self.plugged.wait()
            self._writers.append(writer)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        far_writer.write(request)
        if is_websocket:
            self._writers.append(far_writer)
            ways = self._carry("up", reader, far_writer), self._carry("down", far_reader, writer)
        else:
            ways = copy(reader, far_writer), copy(far_reader, writer)
        with closing(far_writer):
            await asyncio.gather(*ways, return_exceptions=True)

    async def _carry(self, way, reader, writer):
        while data := await reader.read(65536):
            if self.last_words and self.last_words in data:
                self.carries[way], self.last_words = False, None
            if way == "up":
                await self.flowing.wait()
            if self.carries[way]:
                writer.write(data)
        writer.close()

    def cut(self):
        self.plugged.clear()
        self.carries = {"up": True, "down": True}
        for writer in self._writers:
            writer.close()


async def copy(reader, writer):
    with closing(writer):
        while data := await reader.read(65536):
            writer.write(data)


def forgive_cuts(visitor):
    """The browser itself logs each attempt to connect that a cut interrupts."""
    visitor.errors[:] = [e for e in visitor.errors if not e.startswith("WebSocket connection")]
