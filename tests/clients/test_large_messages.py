"""The Python client's wait for a message that comes slowly."""

import asyncio

import pytest
from websockets.asyncio.server import serve

from matchbus_client import Client, Disconnected, transport
from tests.clients.conformance.middleman import START_OF_A_LARGE_MESSAGE
from tests.support.stack import PATIENCE


async def test_a_large_message_is_waited_for_with_pings_until_its_bytes_stop(monkeypatch):
    monkeypatch.setattr(transport, "SILENCE_SECONDS", 0.1)
    parts = [b" "] * 8

    async def trickle(websocket):
        def answer_ping(data):
            if parts:
                websocket.transport.write(parts.pop())

        await websocket.recv()
        websocket.protocol.receive_data = answer_ping
        websocket.transport.write(START_OF_A_LARGE_MESSAGE)
        await websocket.wait_closed()

    async with (
        serve(trickle, "127.0.0.1", 0, ping_interval=None) as server,
        Client(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1/ws") as client,
    ):
        with pytest.raises(Disconnected):
            await asyncio.wait_for(client.games(), PATIENCE)
    assert not parts
