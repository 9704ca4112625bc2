"""The Python client's own part in recovery."""

import asyncio

import msgspec
import pytest

from matchbus.native import pushes, tcp
from matchbus_client import Client, Disconnected, Match, transport
from matchbus_client.match import COST_PER_WINDOW
from tests.support.stack import eventually
from tests.support.tally import Add


async def test_a_gateway_that_stops_answering_pings_is_given_up(monkeypatch):
    monkeypatch.setattr(transport, "SILENCE_SECONDS", 0.1)
    ping, heard = tcp.to_frame(b'{"type":"ping"}'), asyncio.Future()

    async def answer_once(reader, writer):
        first = await reader.readexactly(len(ping))
        writer.write(tcp.to_frame(b'{"type":"reply","id":0,"result":null}'))
        heard.set_result(first + await reader.read())
        writer.close()

    async with await asyncio.start_server(answer_once, "127.0.0.1", 0) as server:
        async with Client(f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}") as client:
            with pytest.raises(Disconnected):
                await client.until(lambda: False)
        assert await heard == ping * 2


async def test_a_socket_closed_during_the_handshake_is_a_failure_to_connect():
    async def hang_up(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(hang_up, "127.0.0.1", 0) as server:
        with pytest.raises(Disconnected, match="cannot connect"):
            await Client(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1/ws").open()


async def test_a_burst_of_commands_is_sent_and_sent_again_in_order_and_not_as_a_flood():
    snapshot = pushes.Snapshot("match", "tally", [0], 0, 0, 0, [], msgspec.Raw(b"null"))
    sent, count = [], COST_PER_WINDOW + 5
    match = Match(snapshot, lambda play: sent.append(play.n))
    for _ in range(count):
        match.play(Add())
    assert len(sent) == COST_PER_WINDOW
    sent.clear()
    match.receive(msgspec.structs.replace(snapshot, acked=10))
    match.play(Add())
    assert not sent
    await eventually(lambda: count + 1 in sent)
    assert sent == list(range(11, count + 2))
