"""Queues through two gateways, two lobbies and two matchmakers."""

import asyncio
from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from matchbus.bus import keys
from matchbus.native.matchmaking import QueueStatus
from matchbus_client import Client, Refused
from matchbus_services.skill import Skill
from matchbus_services.storage.ratings import save_skills
from tests.support.database import open_database
from tests.support.race import GAMES, ending, quick_match
from tests.support.stack import Stack, eventually, http_get
from tests.support.tally import Add


@pytest.fixture(scope="module")
def stack():
    with Stack(gateway=2, lobby=2, matchmaker=2, jobs=0, games=GAMES) as running:
        yield running


@pytest.fixture
async def players(stack, guest):
    async def connect(count):
        urls = [stack.all("gateway")[0].ws_url, stack.all("gateway")[1].tcp_url]
        return await asyncio.gather(*(guest(urls[number % 2]) for number in range(count)))

    await eventually(lambda: not tickets(stack), "earlier tests' tickets to go")
    return connect


def tickets(stack):
    return stack.redis.keys(keys.queue(keys.HOME, "*"))


def team_of(client):
    seats = client.room.seats
    return next(seat.team for seat in seats if seat.player == client.player)


async def party(members):
    room = await members[0].create_room("race")
    for member in members[1:]:
        await member.join_room(room.id)
    return room


async def test_two_players_are_told_and_meet(stack, players):
    clients = await players(2)
    matches = await quick_match(clients, "race", None)
    assert matches[0].id == matches[1].id
    assert sorted(match.seats for match in matches) == [[0], [1]]
    assert clients[0].room.mode == "duel"
    first = await clients[0].receive(QueueStatus)
    assert (first.state, first.game, first.mode, first.waiting) == ("waiting", "race", "duel", 1)
    assert [await ending(client) for client in clients] == ["matched"] * 2
    assert not tickets(stack)


async def test_status_is_pushed_while_waiting_and_a_ticket_times_out(stack, players):
    (client,) = await players(1)
    await client.join_queue("race", timeout_seconds=7)
    statuses = [await client.receive(QueueStatus) for _ in range(2)]
    assert [status.state for status in statuses] == ["waiting"] * 2
    # Two lobbies' readings of Redis's clock differ, so only the rules' test has exact times.
    assert statuses[0].waited_seconds < statuses[1].waited_seconds
    assert await ending(client) == "timed_out"
    assert not tickets(stack)
    await client.create_room("race")


async def test_the_server_s_ratings_decide_who_meets(stack):
    clients = [Client(stack.gateway.ws_url) for _ in range(4)]
    for number, (client, mu) in enumerate(zip(clients, [1000, 3000, 1050, 3050], strict=True)):
        await client.open()
        player = await client.sign_in(f"rated{number}", "long enough", register=True)
        with open_database(stack.database_url) as database, database.write() as connection:
            save_skills(connection, "race:ladder", {}, {player: Skill(mu)})
            save_skills(connection, "race:duel", {}, {player: Skill(number)})
    ids = [match.id for match in await quick_match(clients, "race", "ladder")]
    assert ids[0] == ids[2] != ids[1] == ids[3]
    for client in clients:
        await client.close()


async def test_a_room_queues_as_a_party_and_shares_a_team(players):
    master, friend, *strangers = clients = await players(4)
    room = await party([master, friend])
    with pytest.raises(Refused, match="not_master"):
        await friend.join_queue("race", "pairs")
    await strangers[0].join_queue("race", "pairs")
    await master.join_queue("race", "pairs")
    for request, code in [
        (strangers[1].join_room(room.id), "party_queued"),
        (master.start_match(), "already_queued"),
    ]:
        with pytest.raises(Refused, match=code):
            await request
    await strangers[1].join_queue("race", "pairs")
    assert len({(await client.next_match()).id for client in clients}) == 1
    assert team_of(master) == team_of(friend) != team_of(strangers[0]) == team_of(strangers[1])

    async def is_unlisted():
        return room.id not in [listed.id for listed in await master.rooms()]

    await eventually(is_unlisted, "the party's room to close")


async def test_local_players_are_a_party(players):
    couch, *others = await players(3)
    await couch.join_queue("race", "pairs", local_seats=2)
    await quick_match(others, "race", "pairs")
    seats = (await couch.next_match()).seats
    assert [couch.room.seats[seat].team for seat in seats] == [team_of(couch)] * 2


@pytest.mark.parametrize("how", ["leave_queue", "leave_room", "sign_out", "close"])
async def test_any_member_s_going_cancels_the_party_s_ticket(stack, players, how):
    master, friend = await players(2)
    await party([master, friend])
    await master.join_queue("race", "pairs")
    await getattr(friend, how)()
    assert await ending(master) == "cancelled"
    assert not tickets(stack)
    await master.leave_room()
    await master.join_queue("race")


async def test_a_player_is_in_one_queue_or_one_match(players):
    first, second = await players(2)
    await first.join_queue("race")
    for request in (first.join_queue("race", "pairs"), first.create_room("race")):
        with pytest.raises(Refused, match="already_queued"):
            await request
    await quick_match([second], "race", "duel")
    await first.next_match()
    with pytest.raises(Refused, match="match_running"):
        await first.join_queue("race")


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"game": "chess"}, "no_such_game"),
        ({"mode": "custom"}, "no_such_mode"),
        ({"local_seats": 4}, "too_many_seats"),
        ({"mode": "team_deathmatch", "local_seats": 3}, "party_too_large"),
        ({"choices": [{"ability": "fly"}]}, "bad_choices"),
        ({"choices": [{}, {}]}, "bad_choices"),
        ({"timeout_seconds": 0}, "bad_message"),
    ],
)
async def test_a_bad_ticket_is_refused(stack, players, fields, code):
    (client,) = await players(1)
    with pytest.raises(Refused, match=code):
        await client.join_queue(**{"game": "bomberman"} | fields)
    assert not tickets(stack)


async def test_bots_fill_the_empty_seats_after_a_wait(players):
    (client,) = await players(1)
    await quick_match([client], "race", "bots")
    assert [(seat.bot, seat.team) for seat in client.room.seats] == [
        (None, 0),
        ("plain", 1),
        ("plain", 0),
        ("plain", 1),
    ]


async def test_a_game_s_own_rule_is_used_and_a_broken_one_harms_no_other_queue(stack, players):
    stuck, alone = await players(2)
    stack.expect_errors("matching failed")
    await stuck.join_queue("race", "broken")
    await eventually(lambda: any("matching failed" in line for line in stack.logged_errors()))
    (match,) = await quick_match([alone], "race", "solo")
    assert match.seats == [0]
    assert len(stack.all("matchmaker")) == 2
    await stuck.leave_queue()


async def test_of_fifty_who_grab_four_seats_four_sit(players):
    clients = await players(50)
    room = await clients[0].create_room("bomberman", sit=False)
    await asyncio.gather(*(client.join_room(room.id, sit=False) for client in clients[1:]))
    results = await asyncio.gather(*(client.sit() for client in clients), return_exceptions=True)
    assert Counter(result and result.code for result in results) == {None: 4, "room_full": 46}
    seated = {c.player for c, result in zip(clients, results, strict=True) if result is None}
    await asyncio.gather(*(c.until(lambda c=c: all(c.room.seats)) for c in clients))
    (roster,) = {tuple(seat.player for seat in client.room.seats) for client in clients}
    assert set(roster) == seated


async def test_no_one_is_seated_twice_or_stranded_when_a_matchmaker_dies(stack, players):
    clients = await players(40)
    holder = await holder_of_duels(stack, clients[0])
    matched, seen = Counter(), []

    async def settle(client, random):
        """Queue twice, perhaps cancel, and play the match if one comes."""
        asked = [client.join_queue("race") for _ in range(2)]
        answers = await asyncio.gather(*asked, return_exceptions=True)
        assert answers[0] is None
        assert answers[1].code in ("already_queued", "match_running")
        if random:
            await asyncio.sleep(random.uniform(0, 0.04))
            await client.leave_queue()
        if await ending(client) == "cancelled":
            return
        match = await client.next_match()
        assert [seat.player for seat in client.room.seats].count(client.player) == 1
        matched[client] += 1
        seen.append(match.id)
        # Its opponent may still be asking for a second ticket, which a free table would grant.
        await eventually(lambda: seen.count(match.id) == 2)
        with suppress(Refused):
            await match.play(Add())
        await match.result()
        await client.leave_room()

    async def churn(client, random):
        while len(seen) < 120:
            await settle(client, random)
            if len(seen) >= 60 and holder.running:
                holder.kill()

    await asyncio.gather(*(churn(client, Random(seed)) for seed, client in enumerate(clients)))
    before = matched.copy()
    await asyncio.gather(*(settle(client, None) for client in clients))
    assert matched - before == dict.fromkeys(clients, 1)
    assert set(Counter(seen).values()) == {2}
    assert not holder.running
    assert not tickets(stack)
    await stack.add("matchmaker")


async def holder_of_duels(stack, client):
    def holder():
        line = 'matchbus_tickets{game="race",mode="duel"} 1.0'
        replicas = stack.all("matchmaker")
        return next((r for r in replicas if line in http_get(r.ports["metrics"], "/metrics")[1]), 0)

    await client.join_queue("race")
    found = await eventually(holder)
    assert stack.redis.hlen(keys.queue(keys.HOME, "race:duel")) == 1
    await client.leave_queue()
    await ending(client)
    return found


async def test_tickets_wait_for_a_worker(stack, players):
    clients = await players(2)
    (worker,) = stack.all("worker")
    worker.kill()
    await eventually(lambda: worker.id not in [process.id for process in stack.registered()])
    for client in clients:
        await client.join_queue("race")
    await stack.add("worker")
    assert len({(await client.next_match()).id for client in clients}) == 1
