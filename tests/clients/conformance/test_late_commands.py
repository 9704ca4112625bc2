"""A command applies only to the match, and the stay in a world, that it was made for."""

import asyncio
from contextlib import suppress

import pytest

from matchbus import Refused
from matchbus_client import Client
from tests.clients.conformance.middleman import start_middleman
from tests.clients.conformance.steps import assert_total, begin, refusal, sign_in
from tests.support import tally
from tests.support.stack import eventually

pytestmark = pytest.mark.tools


async def until_seated(client, link, times):
    """Counts snapshots with seats, since one who leaves a world may first get an observer's."""

    def seated():
        return [each for each in link.pushed_of_type("snapshot") if each["seats"]]

    await client.until(lambda: len(seated()) >= times, f"snapshot {times}")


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
        await until_seated(client, link, 2)
        await client.request("ping")
        shown = len(client.seen["views"])
        link.lose_pushes()
        lost = client.request("join_room", room=world, leave=True)
        await until_seated(client, link, 3)
        late = [client.play("pick") for _ in range(3)]
        await until_seated(client, link, 4)  # For the gap in the commands' numbers.
        link.cut()
        await asyncio.gather(*map(refusal, [lost, *late]))
        await client.until(lambda: len(client.seen["views"]) > shown)
        assert client.view["picked"] == {"0": 0}

    await for_each_client(scenario)


@pytest.mark.parametrize("way", ["leave_room", "create_room", "sign_out"])
async def test_a_late_command_does_not_enter_the_next_stay_in_a_world(for_each_client, way):
    async def scenario(client, link):
        await begin(client, link.url, "meadow")
        world = (await client.order("state"))["room"]
        link.hold_pushes()
        fields = {"game": "tally", "leave": True} if way == "create_room" else {}
        asked = [client.request(way, **fields)]
        if way == "sign_out":
            asked.append(client.request("sign_in_guest", name=client.name))
        asked.append(client.request("join_room", room=world, leave=way == "create_room"))
        await client.order("state")
        await client.until(link.is_all_answered)
        late = client.play("close")  # The client has yet to hear that it has left.
        await client.until(lambda: link.sent_of_type("play"))
        await link.release_pushes()
        await asyncio.gather(refusal(late), *asked)
        await until_seated(client, link, 2)
        await client.request("ping")
        await client.play("pick")
        await client.until(lambda: "picked" in [each["what"] for each in client.seen["event"]])

    await for_each_client(scenario)


async def test_a_request_that_waits_for_a_leave_outlasts_its_refusal_or_loss(for_each_client):
    async def scenario(client, link):
        await begin(client, link.url, "meadow")
        link.faults["leave_room"] = ["unavailable", None]
        refused, behind = client.request("leave_room"), client.request("list_games")
        assert await refusal(refused) == "unavailable"
        await behind
        lost, behind = client.request("leave_room"), client.request("list_games")
        assert await refusal(lost) == "disconnected"
        with suppress(Refused):  # Only Python waits for the next connection.
            await behind
        await client.play("pick")
        await client.request("leave_room")

    await for_each_client(scenario)


async def test_python_waits_for_a_leave_that_its_caller_has_cancelled(server):
    async with start_middleman(server.gateway.ws_url) as link, Client(link.url) as client:
        await client.sign_in_guest("Ada")
        world = await client.create_room("meadow", start=True)
        link.hold_pushes()
        leaving = asyncio.create_task(client.leave_room())
        await eventually(lambda: link.sent_of_type("leave_room"))
        leaving.cancel()
        joining = asyncio.create_task(client.join_room(world.id))
        await eventually(link.is_all_answered)
        assert not link.sent_of_type("join_room")
        await link.release_pushes()
        await joining
