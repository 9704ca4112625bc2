"""Ratings, leaderboards, history and the webhook."""

import asyncio
import hmac
import itertools
import json
import signal
from contextlib import AsyncExitStack

import pytest

from matchbus.bus import keys
from matchbus.bus.messages import encode
from matchbus.model import RoomSettings
from matchbus_client import Client
from matchbus_services.jobs.results_reader import GROUP
from tests.services.storage.made_up import ended, player
from tests.support.race import GAMES, duel, quick_match
from tests.support.stack import Stack, eventually
from tests.support.tally import Add
from tests.support.webhook import Webhook

pytestmark = pytest.mark.database

SECRET = "between us"
DUEL = {"goal": 1, "seats": 2}
numbers = itertools.count(1)


@pytest.fixture(scope="module")
def receiver():
    with Webhook(failures=1) as server:
        yield server


@pytest.fixture(scope="module")
def stack(receiver):
    with Stack(
        {"webhook_url": receiver.url, "webhook_secret": SECRET}, GAMES, expected_errors=["503"]
    ) as running:
        yield running


@pytest.fixture
async def accounts(stack):
    async with Client(stack.gateway.ws_url) as first, Client(stack.gateway.tcp_url) as second:
        for client in (first, second):
            await client.sign_in(f"player{next(numbers)}", "long enough", register=True)
        yield first, second


async def history_of(client, length):
    async def complete():
        return found if len(found := await client.history()) == length else None

    return await eventually(complete, "the results")


async def test_queued_matches_move_ratings_and_fill_the_leaderboard_and_history(accounts):
    winner, loser = accounts
    ids = []
    for length in (1, 2):
        ids.append(await duel(winner, loser))
        history = await history_of(winner, length)
    assert [past.match for past in history] == ids[::-1]
    assert await winner.history(loser.player.id, offset=1, limit=1) == history[1:]
    board = await loser.leaderboard("race", "duel")
    standings = {standing.player: standing for standing in board}
    for client, sign in ((winner, 1), (loser, -1)):
        seats = [seat for past in history for seat in past.seats if seat.player == client.player.id]
        assert all(seat.rating_change * sign > 0 for seat in seats)
        standing = standings[client.player]
        assert standing.rating == pytest.approx(1000 + sum(seat.rating_change for seat in seats))
        assert standing.matches == 2
    assert (board[0].player, board[0].rank) == (winner.player, 1)
    assert await loser.leaderboard("race", offset=1, limit=1) == board[1:2]
    assert await loser.leaderboard("race", "pairs") == []


async def room_match(winner, loser, options=DUEL, **settings):
    room = await winner.create_room("race", options, settings=RoomSettings(**settings))
    await loser.join_room(room.id)
    await rematch(winner, loser)


async def rematch(winner, loser):
    match = await winner.start_match()
    other = await loser.next_match()
    await match.play(Add())
    await asyncio.gather(match.result(), other.result())


async def leave(clients):
    await asyncio.gather(*(client.leave_room() for client in clients))


async def test_the_same_accounts_are_rated_in_rooms_three_times_a_day(accounts):
    for length in range(1, 5):
        await room_match(*accounts)
        await leave(accounts)
        history = await history_of(accounts[0], length)
    expected = [(None, False, "repeated"), *[("duel", True, None)] * 3]
    assert [(past.mode, past.rated, past.unrated) for past in history] == expected
    await duel(*accounts)
    assert (await history_of(accounts[0], 5))[0].rated


async def test_a_rematch_is_unrated_since_the_master_alone_asks_for_it(accounts):
    await room_match(*accounts)
    await history_of(accounts[0], 1)
    await rematch(*accounts)
    assert [past.rated for past in await history_of(accounts[0], 2)] == [False, True]


@pytest.mark.parametrize(
    "room", [{"options": {"goal": 1, "seats": 5}}, {"listed": False}, {"on_master_loss": "end"}]
)
async def test_a_room_with_house_rules_is_unrated(accounts, room):
    await room_match(*accounts, **room)
    assert not (await history_of(accounts[0], 1))[0].rated


async def test_a_master_cannot_queue_a_rival_along_to_be_rated_against_them(stack, accounts, guest):
    master, rival = accounts
    await rival.observe((await master.create_room("race")).id)
    match, _ = await quick_match([master, await guest(stack.gateway.ws_url)], "race", "trio")
    await match.play(Add())
    assert not (await history_of(rival, 1))[0].rated


async def test_matches_with_guests_or_bots_or_chosen_opponents_are_recorded_unrated(
    stack, accounts, guest
):
    account, friend = accounts
    visitor = await guest(stack.gateway.ws_url)
    await duel(account, visitor)
    (match,) = await quick_match([account], "race", "bots")
    await match.result()
    await account.leave_room()
    await friend.join_room((await account.create_room("race")).id)
    await account.join_queue("race", "duel")
    await (await account.next_match()).play(Add())
    assert [past.rated for past in await history_of(account, 3)] == [False] * 3
    assert len(await visitor.history()) == 1
    assert [past.unrated for past in await account.history()] == ["party", "bots", "guests"]
    rated = {standing.player for standing in await visitor.leaderboard("race", "duel")}
    assert not rated & {account.player, friend.player, visitor.player}


async def test_forfeits_in_a_queue_count_three_times_a_day_and_real_games_always(accounts):
    stayer, quitter = accounts
    for length in range(1, 5):
        match, other = await quick_match(accounts, "race", "long")
        await other.play(Add())
        await quitter.leave_room()
        await match.play(Add())
        await match.result()
        await stayer.leave_room()
        history = await history_of(stayer, length)
    assert [past.unrated for past in history] == ["repeated", None, None, None]
    for length in range(5, 10):
        matches = await quick_match(accounts, "race", "long")
        for match in matches:
            await match.play(Add())
        await asyncio.gather(*(match.result() for match in matches))
        await leave(accounts)
        assert (await history_of(stayer, length))[0].rated


async def test_no_one_gains_when_all_four_leave_blokus(stack):
    async with AsyncExitStack() as exits:
        clients = [await exits.enter_async_context(Client(stack.gateway.ws_url)) for _ in range(4)]
        for client in clients:
            await client.sign_in(f"player{next(numbers)}", "long enough", register=True)
        await quick_match(clients, "blokus", None)
        for client in clients:
            await client.leave_room()
        (past,) = await history_of(clients[0], 1)
    assert all((seat.rating_change or 0) <= 0 for seat in past.seats)


async def test_others_see_no_unlisted_match_in_a_history(stack, accounts, guest):
    first, second = accounts
    for length, listed in enumerate((True, False, True), 1):
        await room_match(first, second, {"goal": 1, "seats": 5}, listed=listed)
        await leave(accounts)
        own = await history_of(first, length)
    stranger = await guest(stack.gateway.ws_url)
    assert await stranger.history(first.player.id) == [own[0], own[2]]
    assert await stranger.history(first.player.id, offset=1) == [own[2]]
    assert await first.history(first.player.id) == own
    assert await stranger.history("\0") == []


async def test_what_a_dead_process_had_read_is_recorded_and_a_bad_entry_holds_up_nothing(
    stack, guest
):
    stack.expect_errors("job failed")
    client, stream = await guest(stack.gateway.ws_url), keys.finished(keys.HOME)
    await eventually(lambda: stack.redis.exists(stream), "the consumer group")
    finished = ended([client.player, player("guest")]).finished
    with stack.redis.pipeline() as step:
        for payload in (b"\xc1", encode(finished), encode(finished)):
            step.xadd(stream, {"finished": payload})
        bad, *_ = step.xreadgroup(GROUP, "dead", {stream: ">"}).execute()
    assert [past.match for past in await history_of(client, 1)] == [finished.match]
    await eventually(lambda: stack.redis.xlen(stream) == 1)

    def deliveries():
        return stack.redis.xpending_range(stream, GROUP, bad, bad, 1)[0]["times_delivered"]

    for _ in range(2):
        stack.redis.xclaim(stream, GROUP, "dead", 0, [bad], idle=10**6, retrycount=1)
        await eventually(lambda: deliveries() > 1, "the entry to be taken again")
    assert sum(bad.decode() in str(error) for error in stack.logged_errors()) == 1
    assert stack.redis.xdel(stream, bad) == 1


async def test_the_webhook_is_signed_and_retried_with_the_same_body(receiver, accounts):
    match = await duel(*accounts)
    await eventually(lambda: len(receiver.posts.get(match, ())) == 2)
    for headers, body in receiver.posts[match]:
        signed = f"{headers['Matchbus-Timestamp']}.".encode() + body
        assert headers["Matchbus-Signature"] == hmac.digest(SECRET.encode(), signed, "sha256").hex()
    (body,) = {body for _, body in receiver.posts[match]}
    posted, (past,) = json.loads(body), await accounts[0].history()
    assert (posted["game"], posted["options"]["goal"], posted["rated"]) == ("race", 1, True)
    assert posted["outcome"]["ranks"] == past.outcome.ranks
    assert [s["rating_change"] for s in posted["seats"]] == [s.rating_change for s in past.seats]


async def test_the_jobs_role_starts_its_dramatiq_workers_with_no_warning(stack):
    assert "middleware" not in stack.all("jobs")[0].log.read_text()


async def test_the_jobs_role_drains_with_an_endless_grace(stack):
    jobs = await stack.add("jobs", grace_seconds="inf")
    jobs.signal(signal.SIGTERM)
    assert await asyncio.to_thread(jobs.popen.wait) == 0
