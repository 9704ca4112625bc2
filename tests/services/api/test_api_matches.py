"""Matches that a backend makes, reads and ends."""

import asyncio

import pytest
from sqlalchemy import update

from matchbus.bus import keys
from matchbus.native.pushes import Invitation
from matchbus.runtime.match import Match
from matchbus.runtime.replay import unpack
from matchbus.testing import Playtest
from matchbus_client import Refused
from matchbus_services.api.app import THREADS
from matchbus_services.storage import tables
from tests.support.backend import Derby, Tailwind
from tests.support.database import stored_replay
from tests.support.gate import closed
from tests.support.stack import eventually
from tests.support.tally import Add, Added

pytestmark = pytest.mark.database


async def result_of(api, key):
    async def recorded():
        return (await api.read(f"/matches/{key}"))["result"]

    return await eventually(recorded)


async def test_a_rated_match_is_made_once_played_and_read(stack, api, account, key):
    ann, bo = await account(), await account()
    wanted = {"players": [ann.player, bo.player], "mode": "duel", "rated": True}
    answers = await asyncio.gather(*(api.create(key, **wanted) for _ in range(5)))
    made = answers[0]
    assert answers == [made] * 5
    match = await bo.next_match()
    assert (match.id, match.seats) == (made["match"], [1])
    running = await api.read(f"/matches/{key}")
    assert (running["state"], running["room"]["mode"]) == ("running", "duel")
    assert running["room"]["id"] in [room["id"] for room in (await api.read("/matches"))["rooms"]]
    await match.play(Add())

    result = await result_of(api, made["match"])
    assert (result["outcome"]["ranks"], result["rated"]) == ([2, 1], True)
    assert await api.read(f"/players/{ann.player.id}/results") == [result]
    best = [row["player"]["id"] for row in await api.read("/leaderboards/race/duel")]
    assert best.index(bo.player.id) < best.index(ann.player.id)
    with stack.database.write() as connection:  # As if the API had died before its answer.
        connection.execute(update(tables.match_keys).values(started=False))
    assert await api.create(key, **wanted) == made
    assert made["match"] not in [room["match"] for room in (await api.read("/matches"))["rooms"]]
    assert (await api.create(key, [ann.player], status=(409,)))["code"] == "key_reused"


async def test_the_next_round_takes_players_from_the_last(api, account, guest, stack, key):
    ann, bo = await account(), await guest(stack.gateway.ws_url)
    for round in range(2):
        made = await api.create(f"{key}-{round}", [ann.player, bo.player], options={"goal": 1})
        match, theirs = await ann.next_match(), await bo.next_match()
        assert match.id == theirs.id == made["match"]
        await match.play(Add())
        assert not (await result_of(api, made["match"]))["rated"]


async def test_a_round_that_is_made_early_takes_its_players_after_they_see_the_last_end(
    api, account, key
):
    ann = await account()
    await api.create(f"{key}-first", [ann.player], options={"goal": 1})
    first, made = await ann.next_match(), await api.create(key, [ann.player])
    await ann.receive(Invitation)
    await first.play(Add())
    assert (await first.result()).ranks == [1]
    assert (await ann.next_match()).id == made["match"]


async def test_a_seat_waits_for_its_player_and_no_one_else(api, account, key):
    offline, busy, leaver, stranger = [await account() for _ in range(4)]
    players = [offline.player, busy.player, leaver.player]
    await offline.close()
    own = await busy.create_room("race")
    await leaver.create_room("race")
    made = await api.create(key, players)
    with pytest.raises(Refused, match="already started"):
        await stranger.join_room(made["room"])
    await stranger.observe(made["room"])
    assert (await stranger.next_match()).seats == []

    assert (await busy.receive(Invitation)).room == made["room"] and busy.room.id == own.id
    await busy.join_room(made["room"], leave=True)
    await leaver.leave_room()
    for seat, client in enumerate([await account(offline), busy, leaver]):
        match = await client.next_match()
        assert (match.id, match.seats) == (made["match"], [seat])
        await match.play(Add())


async def test_who_does_not_come_forfeits_unless_no_one_does(api, account, key):
    here, gone, other = [await account() for _ in range(3)]
    players = [gone.player, other.player]
    await gone.close(), await other.close()
    await api.create(key, players, mode="duel", rated=True, seat_hold_seconds=1)
    await api.create(
        f"{key}-2",
        [here.player, players[0]],
        game="blokus",
        seat_hold_seconds=1,
        seats=[{"player": here.player.id}, {"player": players[0].id}, *[{"bot": "easy"}] * 2],
    )
    await here.next_match()
    await here.until(lambda: here.room.seats[1].left)
    result = await result_of(api, key)
    assert (result["outcome"]["aborted"], result["rated"]) == ("abandoned", False)


async def test_a_match_is_ended_with_a_reason(stack, api, account, key):
    ann = await account()
    made = await api.create(key, [ann.player])
    match = await ann.next_match()
    await api.call("POST", f"/matches/{key}/end", {"reason": "Rain."})
    outcome = await match.result()
    assert (outcome.aborted, outcome.reason) == ("ended_by_operator", "Rain.")
    assert (await api.call("POST", f"/matches/{key}/end", status=(409,)))["code"] == "match_over"
    log = [(entry["action"], entry["subject"]) for entry in await api.read("/audit?limit=2")]
    assert log == [("end_match", made["match"]), ("create_match", made["match"])]

    await result_of(api, key)
    assert await (await account()).history(ann.player.id) == []
    for tag in stack.tags:  # As happens two minutes after the end.
        stack.redis.delete(keys.match_address(tag, made["match"]))
    for method, path in (("POST", "end"), ("PUT", "signals/late"), ("GET", "state")):
        refusal = await api.call(method, f"/matches/{key}/{path}", {}, (409,))
        assert refusal["code"] == "match_over"


async def test_a_loadout_that_hangs_leaves_the_database_to_other_requests(
    stack, api, account, key, tmp_path
):
    stack.expect_errors("loadout failed")  # On a slow machine, one may reach its limit.
    ann, gate = await account(), tmp_path / "gate"
    await ann.set_loadout("derby", {"gate": str(gate)})

    async def order():
        answer = {"code": "unavailable"}
        while answer.get("code") == "unavailable":  # A process may be slow to start.
            answer = await api.create(key, [ann.player], (200, 422, 503), game="derby")

    with closed(gate) as stopped:
        orders = [asyncio.create_task(order()) for _ in range(2 * THREADS)]
        await eventually(lambda: stopped() >= 2, "the hangs")
        await api.read(f"/players/{ann.player.id}")
        assert not any(each.done() for each in orders)
    await asyncio.gather(*orders)


async def test_a_bad_match_names_its_field_and_spends_no_key(api, account, key):
    ann, bo = (await account()).player, (await account()).player
    seat, other = {"player": ann.id}, {"player": bo.id}
    lame = {"version": 0, "profile": {"lame": True}}
    await api.call("PUT", f"/players/{bo.id}/profiles/derby", lame)
    for status, field, change in [
        (400, "seats", {"seats": []}),
        (400, "colour", {"colour": "red"}),
        (400, "seat_hold_seconds", {"seat_hold_seconds": 0}),
        (422, "`game`", {"game": "chess"}),
        (422, "`mode`", {"mode": "blitz"}),
        (422, "goal", {"options": {"goal": 0}}),
        (422, "`options`", {"options": {"teams": 10**30}}),
        (422, "`seats[1]`", {"seats": [seat, {"player": "account:0"}]}),
        (422, "`seats[1]`", {"seats": [seat, {"bot": "clever"}]}),
        (422, "`seats[0]`", {"seats": [{**seat, "team": 3}]}),
        (422, "`seats[0]`", {"seats": [{}]}),
        (422, "`seats[1]`: Your horse", {"game": "derby", "seats": [seat, other]}),
        (422, "`seats`", {"seats": [{"bot": "plain"}]}),
        (422, "`rated`", {"rated": True, "mode": "duel"}),
        (422, "`rated`", {"rated": True, "seats": [seat, other], "options": {"goal": 7}}),
    ]:
        assert field in (await api.create(key, [ann], (status,), **change))["reason"]
    await api.call("GET", f"/matches/{key}", status=(404,))
    await api.create(key, [ann], game="derby")


async def test_a_signal_counts_once_through_a_crash_and_is_in_the_replay(stack, api, account, key):
    ann = await account()
    await api.create(key, [ann.player], game="derby", options={"goal": 100})
    match, path = await ann.next_match(), f"/matches/{key}/signals"
    wind = {"type": "tailwind", "amount": 40}
    await asyncio.gather(*(api.call("PUT", f"{path}/gust", wind) for _ in range(3)))
    for name, body, status, text in [
        ("gust", {**wind, "amount": 41}, 409, "different"),
        ("lull", {**wind, "amount": 0}, 422, "no help"),
        ("lull", {**wind, "amount": "much"}, 422, "amount"),
        ("lull", {"type": "add"}, 422, "type"),
        ("lull", {**wind, "padding": "x" * 20_000}, 413, "bytes"),
    ]:
        assert text in (await api.call("PUT", f"{path}/{name}", body, (status,)))["reason"]
    with pytest.raises(Refused, match="bad_command"):
        await match.play(Tailwind(1))

    stack.all("worker")[0].kill()
    await stack.add("worker")
    await api.call("PUT", f"{path}/gust", wind)
    await api.call("PUT", f"{path}/lull", {**wind, "amount": 59.0})
    assert (await api.read(f"/matches/{key}/state"))["state"] == {"total": 99}
    await match.play(Add())
    assert (await result_of(api, key))["outcome"]["ranks"] == [1]
    await api.call("PUT", f"{path}/late", wind, (409,))
    play = Playtest(Derby, options={"goal": 100})
    assert play.signal(Tailwind(40)) == [Added(-1, 40)]
    replay = unpack(stored_replay(stack.database, match.id))
    again = Match(play.match.rules, replay.setup)
    again.replay(replay.inputs)
    assert (again.state.total, again.digest) == (100, replay.digest)


async def test_a_correspondence_match_is_made_and_read(api, account, key):
    ann, bo = await account(), await account()
    made = await api.create(key, [ann.player, bo.player], game="postal", options={"goal": 1})
    assert (await api.read(f"/matches/{key}"))["state"] == "running"
    await eventually(ann.list_correspondence)
    match = await ann.correspondence(made["match"])
    assert (await api.read(f"/matches/{match.id}"))["correspondence"]["turn"] == [0]
    assert (await api.read(f"/matches/{key}/state"))["state"]["counts"] == [0, 0]
    await api.call("PUT", f"/matches/{key}/signals/any", {}, (409,))
    await api.call("POST", f"/matches/{key}/end", {"reason": "Rain."})
    assert (await api.call("POST", f"/matches/{key}/end", status=(409,)))["code"] == "match_over"
    outcome = (await result_of(api, key))["outcome"]
    assert (outcome["aborted"], outcome["reason"]) == ("ended_by_operator", "Rain.")
