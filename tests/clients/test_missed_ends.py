"""Matches that end while the Python client is away or leaving, with the test as its server."""

import asyncio
from unittest.mock import Mock

import msgspec
import pytest

from matchbus import Refused
from matchbus.model import LastMatch
from matchbus.native import pushes
from matchbus.runtime.records import GAME_ERROR, Outcome
from matchbus_client import Client, Disconnected
from matchbus_client.connection import Connection
from tests.gateway.rig import ADA, MATCH, room, settle

OUTCOME = Outcome(ranks=[1, 2])


def snapshot(id):
    return pushes.Snapshot(id, "tally", [0], 0, 0, 0, [], msgspec.Raw(b"{}"))


def reply(client, result=None):
    return pushes.Reply(client._last_id, msgspec.Raw(msgspec.json.encode(result)))


async def push(client, *messages):
    for message in messages:
        client._receive(msgspec.json.encode(message))
    await settle()


async def begin(work):
    task = asyncio.create_task(work)
    await settle()
    return task


@pytest.fixture
def client():
    client = Client("ws://unused")
    client._transport = Mock()
    return client


async def test_a_second_drop_before_the_final_view_leaves_no_match_running():
    client, matches = Connection("ws://unused"), []
    for id in ("m1", "m2"):
        await push(client, snapshot(id))
        matches.append(client.match)
        client._set_room(room(last_match=LastMatch(id, OUTCOME, [])).view)
    await client.close()
    assert [match.outcome for match in matches] == [OUTCOME, OUTCOME]


@pytest.mark.parametrize("away", [False, True])
@pytest.mark.parametrize(("outcome", "code"), [(GAME_ERROR, "game_error"), (OUTCOME, "match_over")])
async def test_next_match_raises_once_for_a_match_that_ended_unseen(client, outcome, code, away):
    after = room(last_match=LastMatch("m1", outcome, [])).view
    await push(client, pushes.Room(room(match=MATCH).view))
    if away:
        await begin(client.resume("token"))
        await push(client, reply(client, pushes.Welcome(ADA, "token", after)))
    else:
        await push(client, pushes.Ended("m1", outcome), pushes.Room(after))
    await client.close()
    with pytest.raises(Refused, match=code):
        await client.next_match()
    with pytest.raises(Disconnected):
        await client.next_match()


@pytest.mark.parametrize("seen", [[], [snapshot("m0")]])
async def test_start_match_gives_the_match_that_it_started(client, seen):
    before = room(last_match=LastMatch("m0", GAME_ERROR, [])).view
    await push(client, pushes.Room(room().view), *seen)
    await push(client, pushes.Ended("m0", GAME_ERROR), pushes.Room(before))
    starting = await begin(client.start_match())
    loading = msgspec.structs.replace(before, phase="starting")
    await push(client, pushes.Room(loading), reply(client))
    await push(client, pushes.Room(room(match=MATCH).view), snapshot("m1"))
    assert starting.result().id == "m1"


async def test_entering_a_room_that_is_lost_at_once_does_not_hang(client):
    joining = await begin(client.join_room("r1"))
    await push(client, pushes.Room(room().view), reply(client), pushes.RoomLeft("kicked"))
    assert joining.exception().code == "not_in_room"


@pytest.mark.parametrize("for_another", [False, True])
async def test_no_command_of_one_stay_follows_the_request_for_the_next(client, for_another):
    await push(client, pushes.Room(room(match=MATCH).view), snapshot("m1"))
    await begin(client.join_room("r2", leave=True) if for_another else client.leave_room())
    leaving = reply(client)
    await begin(client.join_room("r1", leave=for_another))
    await begin(client.say("I am back"))
    client.match.play({"type": "pick"})
    await push(client, pushes.RoomLeft("left"), leaving)
    await push(client, pushes.Room(room(match=MATCH).view), reply(client))
    sent = [msgspec.json.decode(call.args[0]) for call in client._transport.send.call_args_list]
    assert [message["type"] for message in sent[1:]] == ["play", "join_room", "say"]
    await client.close()
