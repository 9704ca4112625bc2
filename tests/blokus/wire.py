"""A client of the Blokus protocol that shares no code with the server."""

import asyncio
import base64
import json

from websockets.asyncio.client import connect

WAIT_SECONDS = 60
LISTS = {"ListLobby", "ListGame", "ListClient"}


def encode(value):
    return base64.b64encode(json.dumps(value, separators=(",", ":")).encode()).decode()


def envelope(type, payload=None, callback=""):
    data_type = "int" if isinstance(payload, int) else ""
    data = None if payload is None else encode(payload)
    return json.dumps({"type": type, "dataType": data_type, "data": data, "callbackId": callback})


def decoded(frame):
    return None if frame["data"] is None else json.loads(base64.b64decode(frame["data"]))


def piece(move):
    """An oracle move as a Piece."""
    x, y = move["origin"]
    origin = {"X": x, "Y": y, "playerId": None}
    return {key: move[key] for key in ("id", "rotation", "flipped")} | {"origin": origin}


def cells_of(board, seat):
    return {
        (square["X"], square["Y"])
        for column in board["squares"]
        for square in column
        if square["playerId"] == seat
    }


class Wire:
    """One connection. The periodic lists are kept apart from the other frames."""

    def __init__(self, socket):
        self.socket = socket
        self.lists = {}

    @classmethod
    async def open(cls, url, **options):
        return cls(await connect(url, compression=None, max_queue=None, proxy=None, **options))

    async def send(self, type, payload=None, callback=""):
        await self.socket.send(envelope(type, payload, callback))

    async def _read(self):
        async with asyncio.timeout(WAIT_SECONDS):
            frame = json.loads(await self.socket.recv())
        assert list(frame) == ["type", "dataType", "data", "callbackId"]
        if frame["dataType"] not in LISTS:
            return frame
        self.lists[frame["dataType"]] = decoded(frame)
        return None

    async def next(self):
        async with asyncio.timeout(WAIT_SECONDS):
            while (frame := await self._read()) is None:
                pass
        return frame

    async def expect(self, type):
        """The payload of the very next frame."""
        frame = await self.next()
        assert frame["type"] == type
        return decoded(frame)

    async def until(self, type):
        """The payload of the next frame of this type."""
        while (frame := await self.next())["type"] != type:
            pass
        return decoded(frame)

    async def ask(self, type, payload=None):
        await self.send(type, payload)
        return await self.until(type)

    async def drain(self):
        """The frames that come before the answer to a request sent now."""
        await self.send("FetchClient", callback="drain")
        frames = []
        while (frame := await self.next())["callbackId"] != "drain":
            frames.append(frame)
        return frames

    async def next_lists(self, *names):
        self.lists.clear()
        async with asyncio.timeout(WAIT_SECONDS):
            while not self.lists.keys() >= set(names):
                await self._read()
        return self.lists
