"""The Python client, under the suite's orders."""

import asyncio
import json
import sys
import time
from contextlib import suppress
from typing import Any

import msgspec

from matchbus import Refused
from matchbus.native import ClientMessage, pushes
from matchbus.sync.format import BadPatch, apply_patch, read_message
from matchbus_client import Client, Disconnected, Reset
from tests.clients.conformance.zoo import Keep, View


class Driver:
    def __init__(self, writer):
        self.writer, self.tasks, self.sync_rate = writer, set(), 0

    def report(self, kind, value):
        self.writer.write(msgspec.json.encode([kind, value]) + b"\n")

    def spawn(self, work):
        self.tasks.add(asyncio.ensure_future(work))

    async def answer(self, ref, work):
        try:
            self.report("answer", {"ref": ref, "result": await work})
        except Refused as refusal:
            self.report("answer", {"ref": ref, "code": refusal.code})
        except Disconnected:
            self.report("answer", {"ref": ref, "code": "disconnected"})

    async def connect(self, urls, token):
        self.client = Client(urls)
        self.client.on_push = self.pushed
        await self.client.open()
        self.spawn(self.follow_matches())
        if token:
            try:
                await self.client.resume(token)
            except Refused as refusal:
                self.report("goodbye", refusal.code)

    def pushed(self, push):
        match push:
            case pushes.Snapshot():
                self.sync_rate = push.sync_rate
            case pushes.Goodbye():
                self.report("goodbye", push.code)
            case pushes.Chat():
                self.report("chat", push.text)

    async def follow_matches(self):
        with suppress(Disconnected):
            while True:
                self.spawn(self.follow(await self.client.next_match()))
        self.report("closed", True)

    async def follow(self, match):
        def show():
            self.report("views", [match.view(Any, local) for local in range(len(match.seats))])

        async def follow_views():
            async for _ in match.views(Any):
                show()

        async def follow_events():
            show()
            async for event in match.events():
                show() if isinstance(event, Reset) else self.report("event", event)

        with suppress(Refused, Disconnected):
            await asyncio.gather(follow_events(), *([follow_views()] if self.sync_rate else []))
            self.report("ended", match.outcome.ranks)

    async def request(self, type, fields):
        message = msgspec.convert({"type": type, **fields}, ClientMessage)
        return await self.client.request(message, Any)

    async def play(self, command, local):
        await self.client.match.play(command, local)

    async def echo(self):
        await self.client.match.play(Keep(self.client.match.view(View).things))

    async def state(self):
        return {"token": self.client.token, "room": self.client.room and self.client.room.id}

    async def stall(self, seconds):
        time.sleep(seconds)

    async def patch(self, old, message):
        try:
            acked, at, patch = read_message(bytes.fromhex(message))
            return {"new": apply_patch(old.encode(), patch).decode(), "acked": acked, "time": at}
        except BadPatch:
            return None

    async def time_patches(self, messages):
        text, binary, began = b"", [*map(bytes.fromhex, messages)], time.perf_counter()
        for message in binary:
            text = apply_patch(text, read_message(message)[2])
            view = msgspec.json.decode(text)
        return {"seconds": time.perf_counter() - began, "view": view}


async def main(port):
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=2**24)
    driver = Driver(writer)
    async for line in reader:
        order = json.loads(line)
        ref, name = order.pop("ref"), order.pop("order")
        answering = driver.answer(ref, getattr(driver, name)(**order))
        await answering if name == "connect" else driver.spawn(answering)


asyncio.run(main(int(sys.argv[1])))
