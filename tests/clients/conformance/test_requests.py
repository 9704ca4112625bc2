"""Each client's requests and commands, while nothing goes wrong with its link."""

import asyncio
import time

import pytest

from matchbus_client import Client
from tests.clients.conformance.steps import add, assert_total, begin, refusal, sign_in, totals
from tests.support import tally

pytestmark = pytest.mark.tools

TEXT = '2027-01-01T00:00:00Z żółw 🙂 "\\ \x0b\x01'


async def test_signing_in_rooms_chat_and_a_whole_match(for_each_client):
    async def scenario(client, link):
        welcome = await sign_in(client, link.url)
        assert welcome["player"]["name"] == client.name
        games = {game["name"]: game for game in await client.request("list_games")}
        assert "PlacePiece" in games["blokus"]["commands"]["$defs"]
        await client.request("create_room", game="tally", options={"goal": 3})
        state = await client.order("state")
        assert state["token"] == welcome["token"]
        async with Client(link.target) as friend:
            await friend.sign_in_guest("Bo")
            await friend.join_room(state["room"])
            await client.request("say", text=TEXT)
            assert await client.until(lambda: client.seen["chat"]) == [TEXT]
            await client.request("start_match")
            await client.until(lambda: client.seen["views"])
            assert client.view == {"total": 0}
            await (await friend.next_match()).play(tally.Add())
            await add(client, 2)
            assert await client.until(lambda: client.seen["ended"]) == [[1, 2]]
        assert totals(client) == [1, 2, 3]
        assert await refusal(client.play("add")) == "match_over"
        await client.request("sign_out")
        assert await client.order("state") == {"token": None, "room": None}
        assert {type(each) for each in link.sent} == {str}

    await for_each_client(scenario)


async def test_a_queue_makes_a_match(for_each_client):
    async def scenario(client, link):
        await sign_in(client, link.url)
        await client.request("join_queue", game="drift")
        await client.until(lambda: client.seen["views"], "the match")
        assert client.view["secret"] is not None

    await for_each_client(scenario)


async def test_refusals_have_their_codes_and_cost_nothing_else(for_each_client):
    async def scenario(client, link):
        await client.connect(link.url, token="no such token")
        assert await client.until(lambda: client.seen["goodbye"]) == ["bad_token"]
        await client.request("sign_in_guest", name="Ada")
        assert await refusal(client.request("join_room", room="nowhere")) == "no_such_room"
        await client.request("create_room", game="tally", start=True)
        await client.until(lambda: client.seen["views"])
        first, second, third = (client.play("add", amount=amount) for amount in (1, 0, 1))
        assert await refusal(second) == "too_small"
        await asyncio.gather(first, third)
        assert await refusal(client.play("subtract")) == "bad_command"
        assert await refusal(client.play("whisper", text="é" * 9000)) == "too_long"
        await assert_total(client, 2)
        assert link.connections == 1

    await for_each_client(scenario)


async def test_a_stored_token_too_long_to_send_is_given_up(for_each_client):
    async def scenario(client, link):
        await client.connect(link.url, token="x" * 20_000)
        assert await client.until(lambda: client.seen["goodbye"], "a goodbye") == ["too_long"]
        assert (await client.order("state"))["token"] is None
        await client.request("sign_in_guest", name="Ada")
        assert link.connections == 1

    await for_each_client(scenario)


async def test_a_command_for_an_impossible_seat_holds_up_no_other(for_each_client):
    async def scenario(client, link):
        if client.name == "csharp":  # It throws at once.
            return
        await begin(client, link.url, "tally")
        for local in (-1, 99):
            assert await refusal(client.play("add", local)) in ("no_seat", "bad_message")
        await assert_total(client, 0)

    await for_each_client(scenario)


async def test_a_burst_of_commands_is_spread_over_time(for_each_client):
    async def scenario(client, link):
        await begin(client, link.url, "tally")
        began = time.monotonic()
        await asyncio.gather(*(client.play("whisper", text="x" * 4000) for _ in range(50)))
        # They count as 800 messages, at 600 a second. A slow machine only takes longer.
        assert time.monotonic() - began > 0.9

    await for_each_client(scenario)


async def test_a_url_with_the_wrong_path_closes_the_client(server, for_each_client):
    async def scenario(client, link):
        link.target = server.gateway.ws_url.removesuffix("/v1/ws")
        assert await refusal(sign_in(client, link.url)) == "disconnected"
        await client.until(lambda: client.seen["closed"])
        assert (client.seen["goodbye"], link.connections) == (["wrong_path"], 1)

    await for_each_client(scenario)
