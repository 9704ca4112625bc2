"""Correspondence moves through drops and closes."""

import asyncio
import itertools
import json

import pytest

from matchbus.native import pushes
from matchbus_client import Client
from matchbus_client.correspondence import TRIES
from tests.clients.conformance.middleman import start_middleman
from tests.clients.conformance.steps import refusal
from tests.support import postal

pytestmark = pytest.mark.tools

NUMBERS = itertools.count()


async def test_a_correspondence_move_applies_once_and_the_view_follows(for_each_client):
    async def scenario(client, link):
        if client.name in ("python", "typescript"):  # Theirs have tests of their own.
            return

        def latest():
            return [(view["counts"], turn) for view, turn in client.seen["followed"][-1:]]

        def move():
            return client.order("move", command={"type": "count"})

        await client.connect(link.url)
        name = f"{client.name} by post"  # An account keeps its name from guests.
        await client.request("sign_in", name=name, password="long enough", register=True)
        await client.order("follow", id="nothing")
        assert await client.until(lambda: client.seen["failed"]) == ["no_such_match"]
        assert await refusal(move()) == "disconnected"
        await client.request("create_room", game="postal")
        async with Client(link.target) as friend:
            await friend.sign_in(f"{client.name} friend", "long enough", register=True)
            await friend.join_room((await client.order("state"))["room"])
            await client.request("start_match")
            theirs = await friend.next_correspondence()
            await client.order("follow", id=theirs.id)
            await client.until(lambda: latest() == [([0, 0], True)], "the first view")

            link.lose_pushes()
            unanswered = move()
            await theirs.next_turn()
            await theirs.play(postal.Count())  # So a second copy of the move would be legal.
            link.cut()
            await unanswered
            assert latest() == [([1, 1], True)]

            first, second = move(), move()
            assert await refusal(second) == "not_your_turn"
            await first
            await theirs.play(postal.Count())
            await client.until(lambda: latest() == [([2, 2], True)], "the friend's move")
            await client.order("leave")
            assert not await theirs.next_turn()

    await for_each_client(scenario)


@pytest.mark.parametrize("move", ["play", "leave"])
async def test_a_python_move_keeps_its_reply_though_the_client_closes(server, move):
    closing = []

    def close_at_the_reply(push):
        if isinstance(push, pushes.Reply):
            closing.append(asyncio.create_task(client.close()))

    async with Client(server.gateway.ws_url) as client:
        await client.sign_in(f"python to {move}", "long enough", register=True)
        await client.create_room("postal", bots=["easy"])
        match = await client.start_correspondence()
        await match.next_turn()
        client.on_push = close_at_the_reply
        await (match.play(postal.Count()) if move == "play" else match.leave())
        await closing[0]


@pytest.fixture
async def by_post(server, monkeypatch):
    """The link of a Python player whose turn it is, their match, and their friend's."""
    monkeypatch.setattr("matchbus_client.correspondence.RETRY_SECONDS", 0)
    url, number = server.gateway.ws_url, next(NUMBERS)
    async with start_middleman(url) as link, Client(link.url) as client, Client(url) as friend:
        await client.sign_in(f"python by post {number}", "long enough", register=True)
        await friend.sign_in(f"python friend {number}", "long enough", register=True)
        await client.create_room("postal")
        await friend.join_room(client.room.id)
        yield link, await client.start_correspondence(), await friend.next_correspondence()


@pytest.mark.parametrize("fault", [None, "unavailable"])
async def test_a_python_move_whose_view_is_lost_uses_up_its_number(by_post, fault):
    link, match, _ = by_post
    link.faults["get_correspondence"] = [fault] * TRIES
    await match.play(postal.Count())
    assert await refusal(match.play(postal.Count())) == "not_your_turn"


async def test_a_python_move_that_timed_out_but_was_made_applies_once_if_played_again(by_post):
    def time_out(message):
        if (push := json.loads(message))["type"] != "reply":
            return message
        return json.dumps({"type": "refusal", "id": push["id"], "code": "timeout", "reason": ""})

    link, match, theirs = by_post
    link.tamper = time_out
    assert await refusal(match.play(postal.Count())) == "timeout"
    link.tamper = lambda message: message
    await theirs.play(postal.Count())
    await match.play(postal.Count())
    assert match.view(postal.View).counts == [1, 1]
