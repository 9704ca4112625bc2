"""Each client through drops, stalls and the loss of a server's processes."""

import asyncio
import json
import signal
import socket

import pytest

from matchbus_client import Client
from tests.clients.conformance.projects import PROJECTS
from tests.clients.conformance.steps import add, assert_total, begin, refusal, sign_in
from tests.support import tally

pytestmark = pytest.mark.tools


async def test_commands_in_flight_at_a_drop_apply_once(for_each_client):
    async def scenario(client, link):
        await begin(client, link.url, "tally")
        link.lose_pushes()
        unanswered, refused = add(client, 10), client.play("add", amount=0)
        lost_request = client.request("list_games")
        await client.until(lambda: any(ack["n"] == 11 for ack in link.pushed_of_type("ack")))
        await client.until(lambda: link.sent_of_type("list_games"))
        link.accepting.clear()
        link.cut()
        assert await refusal(lost_request) == "disconnected"
        # At once, these would be over the gateway's limit on input.
        backlog = [client.play("whisper", text="x" * 4000) for _ in range(70)]
        unsent = add(client, 10)
        await client.order("state")
        link.accepting.set()
        await asyncio.gather(unanswered, unsent, *backlog)
        assert await refusal(refused) == "too_small"
        assert client.view == {"total": 10}
        await assert_total(client, 20)
        assert link.connections == 2

    await for_each_client(scenario)


@pytest.mark.parametrize("faults", [[], ["unavailable", None, "unavailable"]])
async def test_a_match_that_ended_during_a_drop_shows_its_end(for_each_client, faults):
    async def scenario(client, link):
        link.faults["get_final_view"] = faults.copy()
        await begin(client, link.url, "tally", goal=5)
        link.lose_pushes()
        winning = client.play("add", amount=5)
        await client.until(lambda: link.pushed_of_type("room")[-1]["room"]["last_match"])
        link.cut()
        await winning
        assert await client.until(lambda: client.seen["ended"]) == [[1]]
        assert client.view == {"total": 5}
        assert len(link.sent_of_type("get_final_view")) == len(faults) + 1

    await for_each_client(scenario)


async def test_a_missed_end_has_its_outcome_though_its_view_is_gone(for_each_client):
    async def scenario(client, link):
        link.faults["get_final_view"] = ["unavailable", "no_final_view"]
        await begin(client, link.url, "tally", goal=5)
        link.lose_pushes()
        winning = client.play("add", amount=5)
        await client.until(lambda: link.pushed_of_type("room")[-1]["room"]["last_match"])
        link.cut()
        assert await refusal(winning) == "match_over"
        assert await client.until(lambda: client.seen["ended"]) == [[1]]

    await for_each_client(scenario)


async def test_an_end_that_comes_again_is_ignored_unless_the_match_runs_again(for_each_client):
    async def scenario(client, link):
        await begin(client, link.url, "tally", goal=5)
        await client.play("add", amount=5)
        await client.until(lambda: link.pushed_of_type("room")[-1]["room"]["last_match"])
        (first,), (ended,) = link.pushed_of_type("snapshot"), link.pushed_of_type("ended")
        await client.request("get_final_view", match=ended["match"])
        final = link.pushed_of_type("reply")[-1]["result"]
        await link.push(json.dumps(final), json.dumps(ended))  # As on a resume, if the room lags.
        await client.request("ping")
        other_end = ended | {"outcome": ended["outcome"] | {"ranks": [2]}}
        await link.push(json.dumps(first), json.dumps(other_end))  # As if Redis had lost writes.
        await client.until(lambda: [2] in client.seen["ended"], "the second run's end")
        assert client.seen["ended"] == [[1], [2]]
        assert client.seen["views"] == [[{"total": 0}]] * 2

    await for_each_client(scenario)


async def resumed(client):
    """A command that is sent sooner may be in the snapshot, and then has no event."""
    await client.until(lambda: len(client.seen["views"]) > 1, "a second snapshot")


async def test_a_killed_worker_costs_no_command_and_no_socket(server, for_each_client):
    together = asyncio.Barrier(len(PROJECTS))

    async def scenario(client, link):
        await begin(client, link.url, "tally")
        await add(client, 5)
        in_flight = add(client, 20)
        if await together.wait() == 0:
            server.all("worker")[0].kill()
        await together.wait()
        meanwhile = add(client, 5)
        if await together.wait() == 0:
            await server.add("worker")
        await asyncio.gather(in_flight, meanwhile)
        await assert_total(client, 30)
        assert link.connections == 1

    await for_each_client(scenario)


async def test_a_draining_gateway_hands_its_players_on(server, for_each_client):
    leaving, together = await server.add("gateway"), asyncio.Barrier(len(PROJECTS))
    await asyncio.to_thread(server.wait_until_ready, leaving)

    async def scenario(client, link):
        staying, link.target = link.target, leaving.ws_url
        await begin(client, link.url, "tally")
        link.target, played = staying, 0
        if await together.wait() == 0:
            leaving.signal(signal.SIGTERM)
        while link.connections == 1:
            await add(client, 3)
            await asyncio.sleep(0.02)  # Keeps under the limit on input.
            played += 3
        await resumed(client)
        await assert_total(client, played)
        assert link.connections == 2

    await for_each_client(scenario)


async def test_a_replaced_session_stays_away(for_each_client):
    async def scenario(client, link):
        welcome = await begin(client, link.url, "tally")
        if client.name == "godot":  # Godot 4 loses a message that comes with the close frame.
            link.tamper = lambda message: (
                None if '"ack"' in message or "goodbye" in message else message
            )
        else:
            link.tamper = lambda message: None if '"ack"' in message else message
        unanswered = client.play("add")
        await client.until(lambda: link.pushed_of_type("ack"))
        async with Client(link.target) as elsewhere:
            await elsewhere.resume(welcome["token"])
            await client.until(lambda: client.seen["closed"])
            assert client.seen["goodbye"] == ["replaced"]
            assert await refusal(unanswered) == "disconnected"
            assert await refusal(client.request("ping")) == "disconnected"
            await (await elsewhere.next_match()).play(tally.Add())
        assert link.connections == 1

    await for_each_client(scenario)


async def test_a_stored_token_resumes_a_seat_in_a_new_process(for_each_client):
    async def scenario(client, link):
        async with Client(link.target) as earlier:
            await earlier.sign_in_guest("Ada")
            await earlier.create_room("tally", start=True)
            await (await earlier.next_match()).play(tally.Add(7))
        with socket.socket() as deaf:  # The browser's client takes only the last URL.
            deaf.bind(("127.0.0.1", 0))
            down = f"ws://127.0.0.1:{deaf.getsockname()[1]}/v1/ws"
            await client.connect(down, link.url, token=earlier.token)
            await client.request("ping")
        await client.until(lambda: client.seen["views"])
        await assert_total(client, 7)

    await for_each_client(scenario)


async def test_a_client_that_stalls_for_ten_seconds_keeps_its_socket_and_seat(for_each_client):
    async def scenario(client, link):
        # Straight to the gateway, since the middleman would answer its pings.
        await sign_in(client, link.target)
        await client.request("create_room", game="current", start=True)
        await client.until(lambda: client.seen["views"])
        async with Client(link.target) as observer:
            await observer.sign_in_guest("Bo")
            await observer.observe((await client.order("state"))["room"])
            pushes = []
            observer.on_push = pushes.append
            await client.order("stall", seconds=10)
            await client.play("move", by=7)
            await client.until(lambda: client.view["places"] == {"0": 7})
            await observer.games()
        rooms = [push.room for push in pushes if hasattr(push, "room")]
        assert not any(member.away for room in rooms for member in room.members)
        assert client.view["ticks"] >= 100

    await for_each_client(scenario)


async def test_a_large_message_may_take_longer_than_silence_would(for_each_client):
    async def scenario(client, link):
        def hold_from_the_games_on(message):
            if len(message) < 32_768:
                return message
            link.hold_pushes()
            link.sent.clear()
            return link.tamper(message)

        if client.name == "python":  # It uses WebSocket pings, which the middleman answers.
            return
        await sign_in(client, link.url)
        link.tamper = hold_from_the_games_on
        games = client.request("list_games")
        await client.until(lambda: link.tamper is not hold_from_the_games_on, "a large message")
        await client.until(lambda: len(link.sent) >= 7 or link.connections > 1, "pings")
        assert link.connections == 1
        await link.release_pushes()
        await games

    await for_each_client(scenario)


async def test_a_large_message_that_has_come_excuses_no_silence(for_each_client):
    async def scenario(client, link):
        if client.name == "python":  # It uses WebSocket pings, which the middleman answers.
            return
        await sign_in(client, link.url)
        link.lose_pushes()
        stalled = client.order("stall", seconds=1)  # So that it reads both at once.
        await link.push('{"type":"large","bytes":2000000}', '{"type":"heartbeat"}')
        await stalled
        await client.until(lambda: link.connections > 1, "a new socket")

    await for_each_client(scenario)


async def test_a_link_that_dies_within_a_large_message_is_replaced(for_each_client):
    async def scenario(client, link):
        if client.name in ("typescript", "godot"):  # Their sockets give only whole messages.
            return
        await begin(client, link.url, "tally")
        link.die_within_a_message()
        await resumed(client)
        await assert_total(client, 0)
        assert link.connections > 1

    await for_each_client(scenario)


async def test_a_slow_handshake_leaves_time_for_the_first_answer(for_each_client):
    async def scenario(client, link):
        await begin(client, link.url, "tally")
        link.handshake_seconds = 7
        link.accepting.clear()
        link.cut()
        await asyncio.sleep(13)
        link.handshake_seconds = 0
        link.accepting.set()
        await assert_total(client, 0)
        assert link.handshakes == 2

    await for_each_client(scenario)


async def test_a_link_that_falls_silent_is_replaced(for_each_client):
    async def scenario(client, link):
        if client.name == "python":  # It uses WebSocket pings, which the middleman answers.
            return
        await begin(client, link.url, "tally")
        link.lose_pushes()
        unanswered = client.play("add")
        await client.until(lambda: link.connections == 2, "a new socket")
        await unanswered
        await assert_total(client, 1)
        assert False in client.seen["live"]
        await client.until(lambda: client.seen["live"][-1])

    await for_each_client(scenario)
