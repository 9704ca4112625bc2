"""Matches that end while the Python client is away, with the test as its server."""

import msgspec
import pytest

from matchbus import Refused
from matchbus.model import LastMatch
from matchbus.native import pushes
from matchbus.runtime.records import GAME_ERROR, Outcome
from matchbus_client import Client, Disconnected
from matchbus_client.connection import Connection
from tests.gateway.rig import room

OUTCOME = Outcome(ranks=[1, 2])


async def test_a_second_drop_before_the_final_view_leaves_no_match_running():
    client, matches = Connection("ws://unused"), []
    for id in ("m1", "m2"):
        snapshot = pushes.Snapshot(id, "tally", [0], 0, 0, 0, [], msgspec.Raw(b"{}"))
        client._receive(msgspec.json.encode(snapshot))
        matches.append(client.match)
        client._set_room(room(last_match=LastMatch(id, OUTCOME, [])).view)
    await client.close()
    assert [match.outcome for match in matches] == [OUTCOME, OUTCOME]


async def test_next_match_raises_once_for_a_match_that_failed_before_its_first_view():
    client, after = Client("ws://unused"), room(last_match=LastMatch("m1", GAME_ERROR, [])).view
    for push in (pushes.Ended("m1", GAME_ERROR), pushes.Room(after)):
        client._receive(msgspec.json.encode(push))
    await client.close()
    with pytest.raises(Refused, match="game_error"):
        await client.next_match()
    with pytest.raises(Disconnected):
        await client.next_match()
