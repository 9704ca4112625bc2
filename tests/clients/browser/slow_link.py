"""A loopback proxy that delays what passes through it."""

import asyncio
from contextlib import suppress

from tests.clients.browser.relay import Relay


class SlowLink(Relay):
    """Clear `flowing` to hold everything back until it is set again."""

    def __init__(self, target, round_trip):
        super().__init__(target)
        self.flowing = asyncio.Event()
        self.flowing.set()
        self._delay = round_trip / 2

    async def relay(self, near_reader, near_writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target)
        await asyncio.gather(
            self._pass(near_reader, far_writer), self._pass(far_reader, near_writer)
        )

    async def _pass(self, reader, writer):
        now, on_the_way = asyncio.get_running_loop().time, asyncio.Queue()

        async def take():
            with suppress(ConnectionError):
                while data := await reader.read(65536):
                    on_the_way.put_nowait((now() + self._delay, data))
            on_the_way.put_nowait(None)

        async def deliver():
            try:
                while parcel := await on_the_way.get():
                    await asyncio.sleep(parcel[0] - now())
                    await self.flowing.wait()
                    writer.write(parcel[1])
            finally:
                writer.close()

        await asyncio.gather(take(), deliver())
