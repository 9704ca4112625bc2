"""A backend that acts on news before every process has heard it."""

import asyncio
import signal
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import Bus
from matchbus.bus.messages import encode
from matchbus.native.pushes import Invitation
from matchbus_services.admin import live
from matchbus_services.storage import match_keys, tables
from tests.support.backend import Backend, api_stack, api_url
from tests.support.sleeping import load
from tests.support.stack import PATIENCE, eventually
from tests.support.tally import Add

pytestmark = pytest.mark.database


def taken(stack, key):
    with stack.database.read() as connection:
        return match_keys.find_key(connection, key)


async def until_read(stack, name, times=1):
    with stack.redis.monitor() as commands:
        seen = (each["command"] for each in commands.listen())
        for _ in range(times):
            await asyncio.to_thread(lambda: f"GET {name}" in seen)


async def test_the_next_round_takes_players_whose_room_has_not_heard_of_the_end(
    stack, api, account, key
):
    ann = await account()
    first = await api.create(f"{key}-first", [ann.player], options={"goal": 1})
    match, address = await ann.next_match(), stack.room(first["room"]).match
    stack.redis.set(keys.ending(address.shard, match.id), "")  # The shard sets it at the end.
    second = asyncio.create_task(api.create(key, [ann.player]))
    await eventually(lambda: taken(stack, key), "the order")
    await match.play(Add())
    starting = asyncio.create_task(ann.next_match())
    invited = asyncio.create_task(ann.receive(Invitation))
    await asyncio.wait([starting, invited], return_when=asyncio.FIRST_COMPLETED)
    assert invited.cancel()
    assert (await starting).id == (await second)["match"]


async def test_a_correspondence_match_can_be_found_once_it_is_made(stack, api, account, key):
    players = [(await account()).player for _ in range(2)]

    async def make():
        while "match" not in (made := await api.create(key, players, (200, 503), game="postal")):
            pass
        return load(stack, made["match"])

    stack.all("jobs")[0].kill()
    making = asyncio.create_task(make())
    order = await eventually(lambda: taken(stack, key), "the order")
    await eventually(lambda: stack.room(order.room), "its room")
    stack.redis.hdel(keys.rooms(keys.HOME), order.room)  # As the lobby does after 20 s.
    await until_read(stack, keys.match_address(keys.HOME, order.match), times=2)
    await stack.add("jobs")
    assert await making


async def test_a_new_match_that_times_out_is_audited(guest, key):
    with api_stack(matchmaker=0, jobs=0) as own:
        ann = await guest(own.gateway.ws_url)
        own.all("lobby")[0].kill()
        async with Backend(api_url(own)) as api:
            assert (await api.create(key, [ann.player], (503,)))["code"] == "timeout"
            (entry,) = await api.read("/audit")
    assert (entry["details"]["key"], entry["details"]["confirmed"]) == (key, False)


async def test_a_correspondence_match_with_loadouts_is_not_taken_for_ended(api, account, key):
    players = [(await account()).player for _ in range(2)]
    await api.create(key, players, game="wagered")
    await api.call("POST", f"/matches/{key}/end", status=(204,))


async def test_no_retry_waits_for_a_correspondence_match_that_a_loadout_stopped(
    stack, api, account, key
):
    players, (lobby,) = [(await account()).player for _ in range(2)], stack.all("lobby")
    lobby.signal(signal.SIGSTOP)
    try:
        making = asyncio.create_task(api.create(key, players, game="wagered"))
        order = await eventually(lambda: taken(stack, key), "the order")
        in_debt = {"version": 0, "profile": {"coins": -1}}
        await api.call("PUT", f"/players/{players[0].id}/profiles/wagered", in_debt)
    finally:
        lobby.signal(signal.SIGCONT)
    await making
    assert (await api.read(f"/matches/{key}"))["state"] == "ended"
    with stack.database.write() as connection:  # As if the API had died before it answered.
        keyed = tables.match_keys
        connection.execute(keyed.update().where(keyed.c.key == key).values(started=False))
    assert stack.redis.delete(keys.match_address(keys.HOME, order.match))  # Two minutes later.
    assert (await api.create(key, players, game="wagered"))["match"] == order.match


async def test_a_match_that_is_still_starting_is_read_by_its_key_at_once(stack, api, account, key):
    ann = await account()
    made = await api.create(key, [ann.player])
    await ann.next_match()
    address, name = stack.room(made["room"]).match, keys.match_address(keys.HOME, made["match"])
    stack.redis.set(name, encode(replace(address, shard="")))
    assert (await api.read(f"/matches/{key}"))["state"] == "running"


async def test_a_match_that_is_still_starting_is_read_by_its_id(stack, api, account, key):
    ann = await account()
    made = await api.create(key, [ann.player])
    await ann.next_match()
    address, name = stack.room(made["room"]).match, keys.match_address(keys.HOME, made["match"])
    stack.redis.set(name, encode(replace(address, shard="")))  # As while its loadouts are made.
    reading = asyncio.create_task(api.read(f"/matches/{made['match']}"))
    await until_read(stack, name)
    stack.redis.set(name, encode(address))
    assert (await reading)["room"]["id"] == made["room"]


async def test_a_match_that_only_the_lobby_has_is_not_called_unknown(stack, api, account, key):
    ann = await account()
    made = await api.create(key, [ann.player])
    await ann.next_match()
    early = replace(stack.room(made["room"]).match, id="early")
    stack.redis.set(keys.match_address(keys.HOME, early.id), encode(early), ex=PATIENCE)
    await api.call("GET", f"/matches/{early.id}/state", status=(503,))


async def test_an_end_that_comes_after_the_last_move_is_refused(stack, api, account, key):
    ann, (lobby,) = await account(), stack.all("lobby")
    made = await api.create(key, [ann.player], options={"goal": 1})
    match = await ann.next_match()
    lobby.signal(signal.SIGSTOP)
    try:
        await match.play(Add())
        ending = asyncio.create_task(api.call("POST", f"/matches/{key}/end", status=(409,)))
        await until_read(stack, keys.match_address(keys.HOME, made["match"]), times=3)
    finally:
        lobby.signal(signal.SIGCONT)
    assert (await ending)["code"] == "match_over"
    assert (await api.read("/audit?limit=1"))[0]["action"] == "create_match"


async def test_an_order_that_no_worker_answers_is_audited(stack, api, account, key, monkeypatch):
    ann, bus, entries = await account(), Bus(stack.redis_url), []
    await api.create(key, [ann.player], game="derby")
    match = await ann.next_match()

    async def record(action, subject, **details):
        entries.append((action, subject, details["confirmed"]))

    admin, address = SimpleNamespace(bus=bus, record=record), await live.find_running(bus, match.id)
    stack.all("worker")[0].kill()
    monkeypatch.setattr(live, "TIMEOUT_SECONDS", 1)
    try:
        with pytest.raises(Refused, match="timeout"):
            await live.signal(admin, address, "gust", {"type": "tailwind", "amount": 1})
        with pytest.raises(Refused, match="timeout"):
            await live.end(bus, match.id, "Rain.", record)
    finally:
        await stack.add("worker")
        await bus.close()
    assert entries == [("signal", match.id, False), ("end_match", match.id, False)]
    assert (await match.result()).reason == "Rain."


async def test_an_end_whose_reason_came_second_is_refused(stack, api, account, key):
    ann, (lobby,) = await account(), stack.all("lobby")
    made = await api.create(key, [ann.player])
    match, path = await ann.next_match(), f"/matches/{key}/end"
    lobby.signal(signal.SIGSTOP)
    try:
        first = asyncio.create_task(api.call("POST", path, {"reason": "Rain."}))
        assert (await match.result()).reason == "Rain."
        second = asyncio.create_task(api.call("POST", path, {"reason": "Snow."}, (409,)))
        await until_read(stack, keys.match_address(keys.HOME, made["match"]), times=6)
    finally:
        lobby.signal(signal.SIGCONT)
    assert (await first, (await second)["code"]) == (None, "match_over")
