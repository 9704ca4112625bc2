"""Every client goes through the same scenarios, all at once, against one real server."""

import asyncio
import json
import signal
import socket
import time
from contextlib import AsyncExitStack

import msgspec
import pytest

from matchbus import Refused
from matchbus.sync.vectors import vectors
from matchbus_client import Client
from tests.clients.conformance.driver import start_driver
from tests.clients.conformance.middleman import start_middleman
from tests.clients.conformance.projects import PROJECTS
from tests.clients.conformance.zoo import THINGS, Keep
from tests.support import drift, meadow, postal, tally
from tests.support.stack import Stack

pytestmark = pytest.mark.tools

GAMES = tally.GAMES | drift.GAMES | postal.GAMES | {"zoo": "tests.clients.conformance.zoo:Zoo"}
GAMES |= meadow.GAMES
TEXT = '2027-01-01T00:00:00Z żółw 🙂 "\\ \x0b\x01'


@pytest.fixture(scope="module")
def server():
    with Stack(games=GAMES) as running:
        yield running


@pytest.fixture
async def for_each_client(server, projects):
    """Runs `scenario(client, link)` for each. `link` stands between it and the gateway."""

    async def run_one(scenario, project):
        try:
            async with AsyncExitStack() as exits:
                link = await exits.enter_async_context(start_middleman(server.gateway.ws_url))
                await scenario(await exits.enter_async_context(start_driver(project)), link)
        except Exception as error:
            error.add_note(f"in the {project.name} client")
            raise

    async def run_all(scenario):
        async with asyncio.TaskGroup() as group:
            for project in projects.values():
                group.create_task(run_one(scenario, project))

    return run_all


async def sign_in(client, url):
    await client.connect(url)
    return await client.request("sign_in_guest", name=client.name)


async def begin(client, url, game, **options):
    welcome = await sign_in(client, url)
    await client.request("create_room", game=game, options=options, start=True)
    await client.until(lambda: client.seen["views"], "the first view")
    return welcome


async def refusal(answer):
    with pytest.raises(Refused) as refused:
        await answer
    return refused.value.code


def add(client, count):
    return asyncio.gather(*(client.play("add") for _ in range(count)))


def totals(client):
    return [event["total"] for event in client.seen["event"] if "total" in event]


async def assert_total(client, total):
    """One more command shows how many came before it."""
    await client.play("add")
    await client.until(lambda: totals(client) and totals(client)[-1] > total, "the last event")
    assert totals(client)[-1] == total + 1
    assert totals(client) == sorted(set(totals(client)))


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
        assert {type(each) for each in link.sent} == {bytes if client.name == "godot" else str}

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


async def test_patches_keep_each_seats_view_current_and_a_damaged_one_is_never_shown(
    for_each_client,
):
    async def scenario(client, link):
        def places():
            return [view["places"] for view in client.seen["views"][-1]]

        await sign_in(client, link.url)
        await client.request("create_room", game="current")
        await client.request("sit", extra=True)
        await client.request("start_match")
        await client.until(lambda: client.seen["views"])
        await client.play("move", local=1, by=1000)
        await client.until(lambda: places() == [{"0": 0}, {"1": 1000}], "two views")
        await client.until(lambda: len(link.sent_of_type("caught_up")) >= 2, "two probes")
        assert link.connections == 1

        link.tamper = lambda m: m if isinstance(m, str) else m[:-1] + bytes([m[-1] ^ 0x10])
        await client.until(lambda: link.connections > 1, "a new socket")
        await client.play("move", by=990)
        await client.until(lambda: places() == [{"0": 990, "1": 1000}] * 2, "the same view")
        ticks = [views[0]["ticks"] for views in client.seen["views"]]
        assert ticks == sorted(ticks)
        assert len({views[0]["secret"] for views in client.seen["views"]}) == 1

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


async def test_the_patch_vectors(for_each_client):
    cases = vectors(chains=10)

    async def scenario(client, link):
        every = [*cases["sound"], *cases["damaged"]]
        orders = (client.order("patch", old=case["old"], message=case["message"]) for case in every)
        for case, result in zip(every, await asyncio.gather(*orders), strict=True):
            wanted = {key: case[key] for key in ("new", "acked", "time")} if "new" in case else None
            assert result == wanted

    await for_each_client(scenario)


async def test_generated_types_read_and_write_every_kind_of_field(for_each_client):
    async def scenario(client, link):
        await begin(client, link.url, "zoo")
        await client.play("keep", things=json.loads(msgspec.json.encode(THINGS)))
        link.cut()
        await client.until(lambda: client.view["things"], "a snapshot")
        await client.order("echo")
        echoed = link.sent_of_type("play")[-1]
        assert echoed["n"] == 2
        assert msgspec.json.decode(json.dumps(echoed["command"]), type=Keep).things == THINGS

    await for_each_client(scenario)
