"""Correspondence play in the clients that have no tests of their own for it."""

import pytest

from matchbus_client import Client
from tests.clients.conformance.steps import refusal
from tests.support import postal

pytestmark = pytest.mark.tools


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
