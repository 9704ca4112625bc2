"""What reaches a gateway through Redis: lost, unreadable, or not for everyone."""

import asyncio
import json
import signal
import time
from unittest.mock import Mock

import msgspec
import pytest
from websockets.asyncio.client import connect

from matchbus.bus import keys
from matchbus.bus.lobby import Pushed
from matchbus.bus.messages import GATEWAY_STREAM_ENTRIES, NOTICES, UPDATES, encode, to_gateway
from matchbus.native.pushes import Chat
from matchbus.node import Node
from matchbus.settings import Settings
from matchbus_gateway.session.streams import StreamReader
from tests.support.stack import Stack, eventually, http_get
from tests.support.tally import GAMES


@pytest.fixture(scope="module")
def stack():
    with Stack(gateway=2, matchmaker=0, jobs=0, games=GAMES) as running:
        yield running


def count(gateway, metric, stream):
    prefix = f'matchbus_{metric}_total{{stream="{stream}"}} '
    lines = http_get(gateway.ports["metrics"], "/metrics")[1].splitlines()
    return sum(float(line.removeprefix(prefix)) for line in lines if line.startswith(prefix))


async def until(socket, kind):
    """The messages up to the next of that kind."""
    seen = []
    while not seen or seen[-1]["type"] != kind:
        seen.append(json.loads(await socket.recv()))
    return seen


async def ask(socket, **request):
    await socket.send(json.dumps(request))
    return await until(socket, "reply")


@pytest.fixture
async def member(stack, guest):
    """A raw socket on the second gateway, in the room of `member.master` on the first."""
    master = await guest(stack.gateway.ws_url)
    room = await master.create_room("tally")
    async with connect(stack.all("gateway")[1].ws_url, proxy=None) as socket:
        await ask(socket, type="sign_in_guest", name="Member")
        await ask(socket, type="join_room", room=room.id)
        socket.master, socket.room, socket.gateway = master, room, stack.all("gateway")[1]
        yield socket


async def test_hall_chat_reaches_only_the_hall(stack, member, guest):
    speaker = await guest(stack.gateway.ws_url)
    async with connect(member.gateway.ws_url, proxy=None) as outside:
        await ask(outside, type="sign_in_guest", name="Outside")
        await speaker.say("to the hall")
        assert (await until(outside, "chat"))[-1]["text"] == "to the hall"
    await member.master.say("to the room")
    assert (await until(member, "chat"))[-1]["text"] == "to the room"


@pytest.mark.parametrize("flood", [NOTICES, UPDATES, None], ids=["notices", "updates", "trimmed"])
async def test_a_start_that_comes_during_a_stall_is_not_lost(stack, member, flood):
    gateway, notices = member.gateway, keys.gateway_stream(keys.HOME, member.gateway.id, "notices")
    gaps = count(gateway, "stream_gaps", "notices")
    gateway.signal(signal.SIGSTOP)
    try:
        # This ends the read that was waiting, so that the start stays in the stream.
        stack.redis.execute_command(*to_gateway(keys.HOME, gateway.id, NOTICES, []))
        starting = asyncio.create_task(member.master.start_match())
        await eventually(lambda: member.master.room.phase == "playing")
        pipeline = stack.redis.pipeline()
        for _ in range(GATEWAY_STREAM_ENTRIES + 300 if flood else 0):
            pipeline.execute_command(*to_gateway(keys.HOME, gateway.id, flood, []))
        pipeline.execute() if flood else stack.redis.xtrim(notices, 0, approximate=False)
    finally:
        gateway.signal(signal.SIGCONT)
    assert (await until(member, "snapshot"))[-1]["match"] == (await starting).id
    if flood == UPDATES:
        assert count(gateway, "stream_gaps", "notices") == gaps
    else:  # A repair for an earlier gap may bring the snapshot before this one is noticed.
        await eventually(lambda: count(gateway, "stream_gaps", "notices") > gaps)


async def test_what_cannot_be_read_is_skipped_alone_and_counted(stack, member, guest):
    gateway, redis = member.gateway, stack.redis
    streams = ("notices", "updates", "announcements", "answers")
    before = [count(gateway, "messages_skipped", stream) for stream in streams]
    unknown, damaged = {"type": "Novelty"}, {"type": "Answer", "connection": "x"}
    chat = msgspec.json.encode(Chat(member.master.player, "room", "between"))
    notices = [unknown, Pushed(member.room.id, chat, b""), damaged]
    for field, items in ((NOTICES, notices), (UPDATES, [unknown, 7])):
        redis.execute_command(*to_gateway(keys.HOME, gateway.id, field, items))
        redis.xadd(keys.gateway_stream(keys.HOME, gateway.id, field.decode()), {field: b"\xc1"})
    for payload in (encode(unknown), b"nonsense"):
        redis.publish(keys.HALL_CHAT, payload)
    redis.publish(keys.process_channel(gateway.id), encode(unknown))

    assert (await until(member, "chat"))[-1]["text"] == "between"
    expected = [was + more for was, more in zip(before, (3, 3, 2, 1), strict=True)]
    await eventually(lambda: [count(gateway, "messages_skipped", s) for s in streams] == expected)
    room = await (await guest(stack.gateway.ws_url)).create_room("tally")
    assert room.id in [each["id"] for each in (await ask(member, type="list_rooms"))[-1]["result"]]


async def test_a_clock_that_is_set_back_is_not_taken_for_lag(stack):
    node, meter, heard = Node("gateway", Settings(redis_url=stack.redis_url)), Mock(), Mock()
    reader = StreamReader(node, keys.HOME, meter, heard, Mock(), Mock())
    await reader.keep_streams()
    reading = asyncio.create_task(reader.run())
    try:
        await eventually(lambda: meter.note_trip.called)
        stream = keys.gateway_stream(keys.HOME, node.id, "updates")
        stack.redis.execute_command("XSETID", stream, f"{int(time.time() + 3600) * 1000}-0")
        heard.reset_mock()
        await eventually(
            lambda: stack.redis.xadd(stream, {UPDATES: encode([])}) and heard.call_count > 3
        )
        assert all(call.args[1] > -1 for call in meter.note_trip.call_args_list)
    finally:
        reading.cancel()
        await node.bus.close()
