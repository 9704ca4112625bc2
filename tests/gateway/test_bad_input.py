"""What the native protocol does with clients that break its rules."""

import asyncio
import json
from socket import create_connection

import msgspec
import pytest
from websockets.asyncio.client import connect
from websockets.client import ClientProtocol
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.frames import Frame, Opcode
from websockets.uri import parse_uri

from tests.support.stack import PATIENCE, http_get

PING = '{"type":"ping","id":99}'


@pytest.mark.parametrize(
    ("message", "request_id", "code"),
    [
        ("{", None, "bad_message"),
        (b"binary", None, "bad_message"),
        (b'{"type":"sign_in_guest","name":"\xff"}', None, "bad_message"),
        ('{"type":"sit","id":2.0,"seat":1.5}', 2, "bad_message"),
        ("[1]", None, "bad_message"),
        ('{"type":"fly","id":1}', 1, "bad_message"),
        ('{"type":"sit","id":2,"seat":-1}', 2, "bad_message"),
        ('{"type":"sign_in_guest","id":3,"name":"two\\nlines"}', 3, "bad_message"),
        ('{"type":"sign_in_guest","id":3,"name":"line\\n"}', 3, "bad_message"),
        ('{"type":"sign_in_guest","id":3,"name":"  "}', 3, "bad_message"),
        ('{"type":"sign_in_guest","name":"\\ud800"}', None, "bad_message"),
        ('{"type":"sign_in_guest","id":4,"name":"a","version":2}', 4, "bad_version"),
        ('{"type":"start_match","id":5}', 5, "not_signed_in"),
        ('{"type":"list_rooms","id":5}', 5, "not_signed_in"),
        pytest.param(
            '{"type":"play","n":1,"command":' + "[" * 8000, None, "bad_message", id="deep"
        ),
    ],
)
async def test_a_bad_message_is_refused_and_the_socket_lives(stack, message, request_id, code):
    async with connect(stack.gateway.ws_url, proxy=None) as socket:
        await socket.send(message)
        await socket.send(PING)
        refusal = json.loads(await socket.recv())
        assert (refusal["type"], refusal["id"], refusal["code"]) == ("refusal", request_id, code)
        assert refusal["reason"]
        assert json.loads(await socket.recv()) == {"type": "reply", "id": 99, "result": None}


@pytest.mark.parametrize(
    "message",
    [
        '{"type":"play","n":1,"command":' + "[" * 3000 + "]" * 3000 + ',"local":0}',
        '{"type":"play","n":1,"local":0,"command":{"type":"add","amount":NaN}}',
        '{"n": 1.0, "type": "play"}',
        '{"command":{"type":"add","n":7},"local":-1,"n":1,"type":"play"}',
    ],
    ids=["deep", "nan", "no_command", "bad_local"],
)
async def test_an_unreadable_command_is_rejected_and_holds_up_no_later_one(stack, message):
    async with connect(stack.gateway.ws_url, proxy=None) as socket:

        async def next_of(*kinds):
            while (push := json.loads(await socket.recv()))["type"] not in kinds:
                pass
            return push

        await socket.send('{"type":"sign_in_guest","name":"Ada"}')
        await socket.send('{"type":"create_room","game":"tally","start":true}')
        await next_of("snapshot")
        await socket.send(message)
        await socket.send('{"type":"play","n":2,"command":{"type":"add","amount":1}}')
        answer = await next_of("rejected", "snapshot")
        assert (answer["type"], answer.get("n"), answer.get("code")) == (
            "rejected",
            1,
            "bad_command",
        )
        while (await next_of("ack"))["n"] < 2:
            pass


async def test_a_message_may_come_in_fragments(stack):
    async with connect(stack.gateway.ws_url, proxy=None) as socket:
        await socket.send([PING[:5], PING[5:9], PING[9:]])
        assert json.loads(await socket.recv())["id"] == 99


@pytest.mark.parametrize("message", ["x" * 20_000, ["x" * 9000] * 2], ids=["whole", "fragments"])
async def test_an_oversized_message_closes_the_socket(stack, message):
    async with connect(stack.gateway.ws_url, proxy=None) as socket:
        with pytest.raises(ConnectionClosed) as closed:
            await socket.send(message)
            await socket.recv()
        assert closed.value.rcvd.code == 1009


async def tcp_answers(stack, data):
    reader, writer = await asyncio.open_connection("127.0.0.1", stack.gateway.ports["native"])
    writer.write(data)
    answers = []
    try:
        while True:
            length = int.from_bytes(await reader.readexactly(4))
            answers.append(msgspec.msgpack.decode(await reader.readexactly(length)))
    except asyncio.IncompleteReadError:
        return answers
    finally:
        writer.close()


async def test_an_impossible_length_closes_a_tcp_socket(stack):
    assert [answer["code"] for answer in await tcp_answers(stack, b"GET / HTTP/1.1\r\n")] == [
        "too_long"
    ]


async def test_a_flood_costs_only_its_own_socket(stack, guest):
    bystander = await guest(stack.gateway.ws_url)
    ping = msgspec.msgpack.encode({"type": "ping"})
    answers = await tcp_answers(stack, (len(ping).to_bytes(4) + ping) * 2500)
    assert (answers[-1]["type"], answers[-1]["code"]) == ("goodbye", "too_fast")
    assert (await bystander.create_room("tally")).master == bystander.player.id


@pytest.mark.parametrize("port", ["native", "http"])
async def test_a_client_that_sends_on_after_its_dismissal_still_reads_the_goodbye(stack, port):
    if port == "native":
        ping = msgspec.msgpack.encode({"type": "ping"})
        greeting, message = b"", len(ping).to_bytes(4) + ping
    else:
        greeting = ClientProtocol(parse_uri(stack.gateway.ws_url)).connect().serialize()
        message = Frame(Opcode.TEXT, PING.encode()).serialize(mask=True)

    def flood():
        with create_connection(("127.0.0.1", stack.gateway.ports[port]), PATIENCE) as sock:
            sock.sendall(greeting)
            received = sock.recv(4096) if greeting else b""
            sock.sendall(message * 2500)
            while data := sock.recv(65536):
                received += data
            # More than the buffers hold. Had the gateway let go, this would fail with a reset.
            sock.sendall(bytes(8 << 20))
            return received

    assert b"too_fast" in await asyncio.to_thread(flood)


async def test_only_our_own_pages_may_connect(stack):
    url = stack.gateway.ws_url
    for origin in ("http://elsewhere.example", "null", "http://127.0.0.1:1"):
        with pytest.raises(InvalidStatus, match="403"):
            await connect(url, origin=origin, proxy=None)
    async with connect(
        url, origin=f"http://127.0.0.1:{stack.gateway.ports['http']}", proxy=None
    ) as socket:
        await socket.send(PING)
        assert json.loads(await socket.recv())["id"] == 99


def test_players_get_the_client_and_no_metrics(stack):
    port = stack.gateway.ports["http"]
    paths = ("/", "/healthz", "/readyz", "/metrics", "/../client.py")
    assert [http_get(port, path)[0] for path in paths] == [200, 200, 200, 404, 404]
    for process in stack.processes:
        assert "matchbus_ready 1.0" in http_get(process.ports["metrics"], "/metrics")[1]
