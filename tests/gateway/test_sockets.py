"""RFC 6455, quiet sockets, and listeners that are switched off."""

import json
import socket
from functools import partial
from unittest.mock import Mock

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from matchbus.native import tcp
from matchbus.node import CannotStart
from matchbus.settings import Settings
from matchbus_gateway.net.listeners import open_listeners
from matchbus_gateway.net.websocket import WebSocketConnection
from matchbus_gateway.protocols.native.protocol import NativeWebSocket
from matchbus_gateway.protocols.worms import wire
from tests.gateway.frames import BINARY, CONTINUATION, FIN, TEXT, frame
from tests.gateway.rig import room
from tests.support.stack import Stack, http_get

PING = b'{"type":"ping","id":1}'
REPLY = b'{"type":"reply","id":1,"result":null}'


@pytest.fixture(scope="module")
def bare():
    """Only Redis, for gateways with settings of their own."""
    with Stack(gateway=0, worker=0, lobby=0, matchmaker=0, jobs=0) as running:
        yield running


async def upgrade(dial, gateway, frames=b"", connection="Upgrade"):
    request = (
        f"GET /v1/ws HTTP/1.1\r\nHost: x\r\nUpgrade: WebSocket\r\nConnection: {connection}\r\n"
        "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    )
    reader = await dial(gateway.ports["http"], request.encode() + frames)
    return int((await reader.readuntil(b"\r\n\r\n")).split()[1]), reader


async def next_frame(reader):
    first_byte, size = await reader.readexactly(2)
    return first_byte & 0x0F, await reader.readexactly(size)


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ("keep-alive, Upgrade", 101),
        ("upgrade,keep-alive", 101),
        ("keep-alive\r\nConnection: Upgrade", 101),
        ("keep-alive, no-upgrade", 400),
    ],
)
async def test_the_connection_header_is_a_list(stack, dial, header, status):
    assert (await upgrade(dial, stack.gateway, connection=header))[0] == status


@pytest.mark.parametrize(
    ("frames", "code"),
    [
        *((frame(FIN | bit | TEXT, PING), 1002) for bit in (0x40, 0x20, 0x10)),
        (frame(FIN | 0x40 | 0x09, b""), 1002),
        (frame(FIN | CONTINUATION, PING), 1002),
        (frame(TEXT, PING[:4]) + frame(FIN | TEXT, PING), 1002),
        (frame(TEXT, PING[:4]) + frame(FIN | BINARY, PING), 1002),
        (frame(FIN | TEXT, b'{"type":"play","n":1,"command":"\xff"}'), 1007),
        (frame(FIN | TEXT, b'"\xed\xa0\x80"'), 1007),
        (frame(TEXT, b'"') + frame(FIN | CONTINUATION, b"\xc3"), 1007),
    ],
)
async def test_a_frame_that_breaks_the_rfc_closes_the_socket(stack, dial, frames, code):
    _, reader = await upgrade(dial, stack.gateway, frames + frame(FIN | TEXT, PING))
    kind, payload = await next_frame(reader)
    assert (kind, payload[:2]) == (0x08, code.to_bytes(2))
    assert await reader.read() == b""


@pytest.mark.parametrize(
    "frames",
    [
        frame(FIN | BINARY, PING),
        frame(BINARY, PING[:4]) + frame(FIN | 0x0A, b"") + frame(FIN | CONTINUATION, PING[4:]),
        frame(FIN | TEXT, b'{"type":"ping","id":1.0}'),
    ],
    ids=["binary", "binary fragments round a pong", "a whole float"],
)
async def test_what_godot_sends_is_understood(stack, dial, frames):
    _, reader = await upgrade(dial, stack.gateway, frames)
    assert await next_frame(reader) == (TEXT, REPLY)


async def test_a_character_may_be_split_between_fragments(stack, dial):
    frames = frame(TEXT, b'{"type":"caf\xc3') + frame(FIN | CONTINUATION, b'\xa9"}')
    _, reader = await upgrade(dial, stack.gateway, frames)
    assert "café" in json.loads((await next_frame(reader))[1])["reason"]


async def test_quiet_sockets_hear_from_the_gateway_on_every_port(bare, dial):
    gateway = await bare.add("gateway", module="tests.gateway.fast_clock")
    _, reader = await upgrade(dial, gateway)
    assert await next_frame(reader) == (0x09, b"")
    assert await reader.read() == b"", "one that never answers is dropped"
    heartbeat = tcp.to_frame(b'{"type":"heartbeat"}')
    for port, beat in (("native", heartbeat), ("tcp", wire.player_id(0))):
        reader = await dial(gateway.ports[port])
        assert await reader.readexactly(2 * len(beat)) == 2 * beat


@pytest.mark.parametrize("in_room", [True, False])
async def test_a_websocket_is_pinged_within_30_s_and_may_stall_for_ten(rig, in_room):
    opener = partial(rig.pool.admit, partial(NativeWebSocket, rig.services))
    connection = WebSocketConnection(opener, "")
    connection.connection_made(transport := Mock())
    if in_room:
        connection.handler.lobby.room = room()
    while not transport.write.called:
        connection.on_second()
    pinged_at = connection.age
    while connection.open:
        connection.on_second()
    assert pinged_at < 25 and 12 < connection.age - pinged_at <= 30


@pytest.mark.parametrize("port", ["http", "native"])
async def test_three_seconds_of_a_clients_paced_input_may_arrive_at_once(stack, dial, port):
    caught_up = b'{"type":"caught_up"}'
    if port == "http":
        frames = frame(FIN | TEXT, caught_up) * 1800 + frame(FIN | TEXT, PING)
        _, reader = await upgrade(dial, stack.gateway)
        reader._transport.write(frames)
        assert await next_frame(reader) == (TEXT, REPLY)
    else:
        frames = tcp.to_frame(caught_up) * 1800 + tcp.to_frame(PING)
        reader = await dial(stack.gateway.ports[port], frames)
        assert await reader.readexactly(len(tcp.to_frame(REPLY))) == tcp.to_frame(REPLY)


@pytest.mark.parametrize(("rate", "seconds"), [(1000, 60), (1250, 4), (2500, 0)])
async def test_input_is_held_to_its_rate_in_the_long_run(rig, rate, seconds):
    connection = (await rig.native()).connection
    while connection.age < 60 and connection.charge(rate):
        connection.on_second()
    assert connection.age == seconds


async def test_a_flood_of_frames_that_need_no_answer_is_refused(stack, dial):
    _, reader = await upgrade(dial, stack.gateway)
    reader._transport.write(frame(FIN | 0x0A, b"") * 2500)
    assert b"too_fast" in (await next_frame(reader))[1]


@pytest.mark.parametrize("idle", ["TCP_KEEPIDLE", "TCP_KEEPALIVE"], ids=["Linux", "macOS"])
async def test_keep_alives_start_soon_under_either_name(rig, monkeypatch, idle):
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE"):
        monkeypatch.delattr(socket, name, raising=False)
    monkeypatch.setattr(socket, idle, -1, raising=False)
    sock = (await rig.native()).transport.get_extra_info("socket")
    sock.setsockopt.assert_any_call(socket.IPPROTO_TCP, -1, 5)


async def test_what_is_switched_off_is_not_served(bare):
    gateway = await bare.add("gateway", disable="pages, blokus,worms,native_tcp")
    assert gateway.ports.keys() == {"metrics", "http", "published"}
    assert http_get(gateway.ports["http"], "/")[0] == 404
    for query in ("", "?dialect=published"):
        with pytest.raises(InvalidStatus, match="404"):
            await connect(f"ws://127.0.0.1:{gateway.ports['http']}/{query}", proxy=None)
    async with connect(gateway.ws_url, proxy=None) as websocket:
        await websocket.send(PING.decode())
        assert await websocket.recv() == REPLY.decode()


@pytest.mark.parametrize(
    "disable", ["wroms", "pages,native_ws,native_tcp,blokus,worms,worms_published"]
)
def test_a_wrong_name_or_nothing_left_does_not_start(disable):
    with pytest.raises(CannotStart, match="--disable"):
        open_listeners(Settings(disable=disable))
