"""A balancer that passes WebSocket messages, and can lose or change them."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress

from websockets import ConnectionClosed
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.frames import Frame, Opcode

START_OF_A_LARGE_MESSAGE = b"".join(
    Frame(Opcode.TEXT, text).serialize(mask=False)
    for text in (b'{"type":"large","bytes":2000000}', b" " * 2_000_000)
)[:40_000]


class Middleman:
    def __init__(self, target):
        self.target = target
        self.url = ""
        self.connections = 0
        self.sent = []
        """The client's messages, as they were framed."""
        self.pushed = []
        self.tamper = lambda message: message
        """Gives what the client gets for each message of the server's, or None, on this socket."""
        self.faults = {}
        """By a request's type, what the next ones meet: a refusal's code, or None for a cut."""
        self.accepting = asyncio.Event()
        self.accepting.set()
        self.handshakes = self.handshake_seconds = 0
        self._sockets = []
        self._held = []

    def sent_of_type(self, type):
        return [message for message in map(json.loads, self.sent) if message["type"] == type]

    def pushed_of_type(self, type):
        texts = (json.loads(message) for message in self.pushed if isinstance(message, str))
        return [message for message in texts if message["type"] == type]

    def lose_pushes(self):
        self.tamper = lambda message: None

    def hold_pushes(self):
        self.tamper = self._held.append

    async def push(self, *messages):
        for message in messages:
            await self._sockets[-2].send(message)

    async def release_pushes(self):
        while self._held:
            await self.push(self._held.pop(0))
        self.tamper = lambda message: message

    async def is_all_answered(self):
        """Whether the server has answered each request that the client has sent."""
        await (await self._sockets[-2].ping())
        asked = {message.get("id") for message in map(json.loads, self.sent)} - {None}
        answers = self.pushed_of_type("reply") + self.pushed_of_type("refusal")
        return asked <= {answer.get("id") for answer in answers}

    def cut(self):
        """Both ends lose their socket with no close frame."""
        while self._sockets:
            self._sockets.pop().transport.abort()

    def die_within_a_message(self):
        self.lose_pushes()
        near = self._sockets[-2]
        near.keepalive_task.cancel()
        near.transport.pause_reading()  # So it sends no pongs.
        near.transport.write(START_OF_A_LARGE_MESSAGE)

    async def _delay_handshake(self, client, request):
        self.handshakes += 1
        await asyncio.sleep(self.handshake_seconds)

    async def _pass(self, client):
        await self.accepting.wait()
        self.connections += 1
        self.tamper = lambda message: message
        with suppress(ConnectionClosed):
            async with connect(self.target, proxy=None, max_size=None) as server:
                self._sockets += client, server
                await asyncio.gather(self._up(client, server), self._down(client, server))

    async def _up(self, client, server):
        async for message in client:
            self.sent.append(message)
            request = json.loads(message)
            with suppress(ConnectionClosed):
                if not (faults := self.faults.get(request["type"])):
                    await server.send(message)
                elif code := faults.pop(0):
                    refusal = {"type": "refusal", "id": request["id"], "code": code, "reason": ""}
                    await client.send(json.dumps(refusal))
                else:
                    self.cut()
        await server.close()

    async def _down(self, client, server):
        with suppress(ConnectionClosed):
            async for message in server:
                self.pushed.append(message)
                if (message := self.tamper(message)) is not None:
                    await client.send(message)
        if server.close_code != 1006:
            await client.close(server.close_code, server.close_reason)


@asynccontextmanager
async def start_middleman(target):
    middleman = Middleman(target)
    async with serve(
        middleman._pass, "127.0.0.1", 0, close_timeout=1, process_request=middleman._delay_handshake
    ) as server:
        middleman.url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1/ws"
        try:
            yield middleman
        finally:
            middleman.accepting.set()
            middleman.cut()
