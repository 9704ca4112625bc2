"""A command applies only to the match, and the stay in a world, that it was made for."""

import asyncio

import pytest

from matchbus_client import Client
from tests.clients.conformance.steps import assert_total, begin, refusal, sign_in
from tests.support import tally

pytestmark = pytest.mark.tools


async def test_a_late_command_does_not_enter_the_next_match(for_each_client):
    async def scenario(client, link):
        await sign_in(client, link.url)
        async with Client(link.target) as master:
            await master.sign_in_guest("Bo")
            room = await master.create_room("tally", {"goal": 5})
            await client.request("join_room", room=room.id)
            first = await master.start_match()
            await client.until(lambda: client.seen["views"])
            link.lose_pushes()
            await first.play(tally.Add(5))
            await master.until(lambda: master.room.last_match)
            await master.start_match()
            await client.until(lambda: len(link.pushed_of_type("snapshot")) == 2)
            late, lost = client.play("add", amount=3), client.request("unwatch_rooms")
            await client.until(lambda: link.sent_of_type("unwatch_rooms"))
            id = link.sent_of_type("unwatch_rooms")[0]["id"]
            await client.until(lambda: any(r["id"] == id for r in link.pushed_of_type("reply")))
            link.cut()
            assert (await refusal(late), await refusal(lost)) == ("match_over", "disconnected")
            await client.until(lambda: len(link.pushed_of_type("snapshot")) == 3)
            await client.request("ping")
            await assert_total(client, 0)

    await for_each_client(scenario)


async def test_a_late_command_does_not_enter_a_world_that_was_visited_before(for_each_client):
    async def scenario(client, link):
        await begin(client, link.url, "meadow")
        world = link.pushed_of_type("room")[-1]["room"]["id"]
        await client.play("pick")
        await client.request("leave_room")
        await client.request("create_room", game="meadow", start=True)
        await client.until(lambda: len(client.seen["views"]) == 2)
        link.lose_pushes()
        lost = [client.request("leave_room"), client.request("join_room", room=world)]
        await client.until(lambda: len(link.pushed_of_type("snapshot")) == 3)
        late = [client.play("pick") for _ in range(3)]
        await client.until(lambda: len(link.pushed_of_type("snapshot")) == 4, "the gap's snapshot")
        link.cut()
        await asyncio.gather(*map(refusal, lost + late))
        await client.until(lambda: len(client.seen["views"]) == 3)
        assert client.view["picked"] == {"0": 0}

    await for_each_client(scenario)
