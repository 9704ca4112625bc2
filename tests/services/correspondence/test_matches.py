"""Correspondence matches, over the wire."""

import asyncio
import hmac
import io
import json
import zlib

import msgspec
import pytest
from click.testing import CliRunner

from matchbus.bus import keys
from matchbus.native.correspondence import CorrespondenceUpdate, PlayCorrespondence
from matchbus.native.pushes import Reply, RoomLeft
from matchbus.native.replays import GetReplay, ReplayInfo
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.replay import rerun, unpack
from matchbus.runtime.rules import Rules
from matchbus.settings import Settings
from matchbus_cli.admin import backups
from matchbus_cli.admin.live import end_match
from matchbus_cli.inspect import inspect
from matchbus_cli.migrate import migrate
from matchbus_services.storage import correspondence as storage
from matchbus_services.storage import replays
from matchbus_services.storage.database import DAY_MS, now_ms
from matchbus_services.storage.stored_match import IDLE_MS, LISTED_AFTER_END_MS, StoredMatch
from tests.clients.conformance.steps import refusal
from tests.support import postal
from tests.support.database import new_database, open_database
from tests.support.postal import Count, View
from tests.support.sleeping import age, begin, load
from tests.support.stack import PATIENCE, eventually

pytestmark = pytest.mark.database


@pytest.fixture
def cli(stack, monkeypatch):
    """Runs a command in this process, with that class installed as the game."""

    def run(command, *arguments, game=postal.Postal):
        monkeypatch.setitem(installed_games(), "postal", Rules("postal", game))
        places = ["--redis-url", stack.redis_url, "--database-url", stack.database_url]
        return asyncio.to_thread(CliRunner().invoke, command, [*arguments, *places])

    return run


async def test_a_match_is_played_from_the_database_to_a_rated_result_and_a_replay(
    stack, pair, webhook, guest, monkeypatch
):
    ada, bob = pair
    first, second = await begin(ada, bob)
    assert (ada.room, first.is_my_turn, second.is_my_turn) == (None, True, False)
    assert not stack.redis.keys(f"*{first.id}*")
    assert await refusal(second.play(Count())) == "not_your_turn"
    assert await refusal(first.play({"type": "nonsense"})) == "bad_command"

    waiting = asyncio.create_task(second.next_turn())
    await first.play(Count())
    assert await waiting
    while (update := await bob.receive(CorrespondenceUpdate)).summary.revision < 2:
        pass
    assert json.loads(bytes(update.events)) == [{"type": "counted", "seat": 0, "by_clock": False}]
    watched = await (await guest(stack.gateway.ws_url)).correspondence(first.id)
    assert watched.view(View) == View([1, 0], None, False)
    assert len({watched.view(View).card, first.view(View).card, second.view(View).card}) == 3
    assert await refusal(watched.play(Count())) == "no_seat"

    [(headers, body)] = await eventually(lambda: webhook.posts.get(f"{first.id}:2:1"))
    signed = f"{headers['Matchbus-Timestamp']}.".encode() + body
    assert headers["Matchbus-Signature"] == hmac.digest(b"sesame", signed, "sha256").hex()
    assert (json.loads(body)["type"], json.loads(body)["player"]["id"]) == (
        "your_turn",
        bob.player.id,
    )

    for match in (second, first, second, first):
        await match.play(Count())
    assert not await second.next_turn()
    assert (second.outcome.ranks, second.view(View).counts) == ([1, 2], [3, 2])
    assert await refusal(second.play(Count())) == "match_over"
    [past] = await bob.history()
    assert past.rated and past.seats[0].rating_change > 0 > past.seats[1].rating_change
    assert (await ada.replay(first.id)).outcome == second.outcome
    assert len((await ada.replay_page(first.id, 0)).updates) == 5
    with stack.database.read() as connection:
        replay = unpack(replays.find_replay(connection, first.id))
    monkeypatch.setitem(installed_games(), "postal", Rules("postal", postal.Postal))
    assert [*rerun(replay, 60)][-1].digest == replay.digest


async def test_a_command_applies_once_however_often_it_is_sent(stack, pair):
    ada, bob = pair
    first, second = await begin(ada, bob)

    def send(n, command=b'{"type":"count"}'):
        request = PlayCorrespondence(first.id, n, msgspec.Raw(command))
        return ada.request(request, CorrespondenceUpdate)

    await send(1)
    await second.play(Count())
    await send(1)
    assert await refusal(send(1, b'{"type":"count","trouble":"raise"}')) == "out_of_date"
    assert await refusal(send(3)) == "out_of_date"
    await first.refresh()
    assert first.view(View).counts == [1, 1]

    # Of two writers who read the same revision, the second changes nothing.
    stale = load(stack, first.id)
    await first.play(Count())
    with stack.database.write() as connection:
        assert not storage.replace_match(connection, stale, now_ms())


async def test_a_match_has_no_replay_until_it_is_over(pair):
    first, _ = await begin(*pair)
    assert await refusal(pair[0].request(GetReplay(first.id), ReplayInfo)) == "match_running"


async def cancel_at(client, kind, call):
    """Cancel a call as the first push of a kind arrives, which is before it can go on."""
    task = asyncio.create_task(call)
    client.on_push = lambda push: isinstance(push, kind) and task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()


async def test_a_move_that_was_cancelled_does_not_cost_the_next(pair):
    first, second = await begin(*pair)
    await cancel_at(pair[0], Reply, first.play(Count()))
    await second.play(Count())
    await first.play(Count())
    assert first.view(View).counts == [2, 1]


@pytest.mark.parametrize("kind", [Reply, RoomLeft])
async def test_a_wait_for_a_match_that_was_cancelled_leaves_it_for_the_next(pair, kind):
    ada, bob = pair
    await bob.join_room((await ada.create_room("postal")).id)
    first = await ada.start_correspondence()
    await cancel_at(bob, kind, bob.next_correspondence())
    async with asyncio.timeout(PATIENCE):
        assert (await bob.next_correspondence()).id == first.id
    assert bob.room is None


async def test_a_match_that_was_never_taken_does_not_pass_for_one_started_later(pair):
    ada = pair[0]
    await ada.create_room("postal", bots=["easy"])
    await cancel_at(ada, RoomLeft, ada.start_correspondence())
    [earlier] = await ada.list_correspondence()
    await ada.create_room("postal", bots=["easy"])
    assert (await ada.start_correspondence()).id != earlier.match


async def test_a_player_lists_many_matches_beside_their_room_and_may_leave_one(pair):
    ada, bob = pair
    theirs, _ = await begin(ada, bob)
    later, _ = await begin(ada, bob, turn_seconds=10**6)
    soon, other = await begin(ada, bob)
    room = await ada.create_room("blokus")
    await theirs.play(Count())
    assert [each.match for each in await ada.list_correspondence()] == [
        soon.id,
        later.id,
        theirs.id,
    ]
    assert ada.room.id == room.id

    await soon.leave()
    assert [each.match for each in await ada.list_correspondence()] == [later.id, theirs.id]
    assert not await other.next_turn()
    assert other.outcome.ranks == [2, 1]
    assert await refusal(ada.correspondence("no\0such")) == "no_such_match"


async def test_clocks_run_by_the_wall_clock_with_no_one_looking(stack, pair, webhook):
    ada, bob = pair
    quick, _ = await begin(ada, bob, turn_seconds=0.05)
    assert (await eventually(lambda: load(stack, quick.id).outcome)).scores == [3, 2]

    slow, _ = await begin(ada, bob)
    age(stack, slow.id, 2 * DAY_MS)
    await slow.refresh()
    assert slow.view(View).counts == [1, 1]
    assert slow.summary.deadline == pytest.approx(slow.summary.started_at + 3 * 86_400, abs=0.01)
    await eventually(lambda: f"{slow.id}:3:0" in webhook.posts, "word of the turn that came round")

    age(stack, slow.id, IDLE_MS)
    age(stack, quick.id, LISTED_AFTER_END_MS)
    await begin(ada, bob)  # It has the timers looked at now.
    outcome = await eventually(lambda: load(stack, slow.id).outcome)
    assert (outcome.aborted, outcome.reason) == ("abandoned", "No one has moved for 90 days.")
    await eventually(lambda: load(stack, quick.id) is None)


async def test_a_match_begins_now_although_the_clock_has_been_set_back(stack, pair):
    await begin(*pair)
    for tag in stack.tags:
        stack.redis.execute_command("XSETID", keys.finished(tag), f"{now_ms() + 3_600_000}-0")
    match, _ = await begin(*pair)
    assert load(stack, match.id).started_at <= now_ms()


async def test_bots_answer_and_a_queue_seats_accounts_but_no_guest(stack, pair, guest):
    ada, bob = pair
    await ada.create_room("postal", bots=["easy"], start=True)
    assert await refusal(ada.next_match()) == "correspondence"
    match = await ada.next_correspondence()
    while await match.next_turn():
        await match.play(Count())
    assert match.outcome.scores == [3, 2]

    for client in pair:
        await client.join_queue("postal")
    first, second = [await client.next_correspondence() for client in pair]
    assert (first.id, first.summary.unrated) == (second.id, None)

    visitor = await guest(stack.gateway.ws_url)
    room = await bob.create_room("postal")
    assert await refusal(visitor.join_room(room.id)) == "account_needed"
    assert await refusal(visitor.join_queue("postal")) == "account_needed"
    await visitor.create_room("blokus")
    assert await refusal(visitor.configure_room({"turn_days": 1})) == "account_needed"


async def test_loadouts_and_rewards_work_and_a_game_may_keep_observers_out(stack, pair, guest):
    first, second = await begin(*pair, "wagered", goal=2)
    watched = await (await guest(stack.gateway.ws_url)).correspondence(first.id)
    assert watched.view(View | None) is None
    for match in (first, second, first):
        await match.play(Count())
    profiles = [await client.profile("wagered", postal.Purse) for client in pair]
    assert [profile.coins for profile in profiles] == [15, 10]


async def test_pages_that_were_rendered_are_refused_once_the_game_forbids_them(stack, pair):
    ada = pair[0]
    first, _ = await begin(*pair, goal=1)
    await first.play(Count())
    info = await ada.replay(first.id)
    for game, seat, code in (("postal", 0, "no_seat_view"), ("secret", None, "no_replays")):
        # As an earlier release of that game would have left them.
        left = msgspec.json.encode(msgspec.structs.replace(info, game=game))
        with stack.database.write() as connection:
            pages = [zlib.compress(b'{"seq":0,"time":0,"view":0,"updates":[]}')]
            replays.save_rendered(connection, Settings(), first.id, left, pages, seat)
        assert await refusal(ada.replay(first.id, seat)) == code
        assert await refusal(ada.replay_page(first.id, 0, seat)) == code


async def test_a_deleted_account_leaves_its_matches_and_its_name_goes(stack, pair):
    ada, bob = pair
    gone = (ada.player.name, ada.player.id)
    over, _ = await begin(ada, bob, goal=1)
    await over.play(Count())
    left, _ = await begin(ada, bob)
    await left.leave()
    running, other = await begin(ada, bob)
    exported = (await ada.export_data())["correspondence"]
    assert [each["match"] for each in exported] == [running.id, over.id]

    await ada.delete_account("long enough")
    await other.refresh()
    assert (other.outcome.ranks, other.summary.seats[0].name) == ([2, 1], "Deleted player")
    for match in (over, left, running):
        with stack.database.read() as connection:
            kept = load(stack, match.id), unpack(replays.find_replay(connection, match.id))
        assert not any(f"'{word}'" in repr(kept) for word in gone)
    assert {past.seats[0].player for past in await bob.history()} == {"deleted"}


async def test_an_operator_inspects_tries_backs_up_and_ends_a_sleeping_match(
    stack, pair, cli, tmp_path
):
    first, second = await begin(*pair)
    age(stack, first.id, 5000)
    await first.play(Count())
    assert json.loads((await cli(inspect, first.id)).stdout)["counts"] == [1, 0]
    earlier = await cli(inspect, first.id, "--at", "1", "--seat", "1")
    assert json.loads(earlier.stdout)["counts"] == [0, 0]
    assert "counted seat=0" in stack.all("jobs")[0].log.read_text()

    before = load(stack, first.id)
    assert "would migrate (asleep)" in (await cli(migrate, "--dry-run", game=postal.Tenfold)).stdout
    for game in (postal.Unmigrated, postal.Blind):
        tried = await cli(migrate, "--dry-run", game=game)
        assert (tried.exit_code, "would fail" in tried.stdout) == (1, True)

    backups.back_up(stack.database, file := io.BytesIO())
    with open_database(new_database(tmp_path)) as other:
        backups.restore(other, io.BytesIO(file.getvalue()), replace=False)
        with other.read() as connection:
            assert storage.find_match(connection, first.id) == before
            assert storage.list_matches(connection, pair[1].player.id) == [before.summary()]

    assert (await cli(end_match, first.id, "--reason", "Spam.")).exit_code == 0
    assert await refusal(second.play(Count())) == "match_over"
    await second.refresh()
    assert (second.outcome.aborted, second.outcome.reason) == ("ended_by_operator", "Spam.")
    assert (await cli(end_match, first.id)).exit_code == 1


async def test_a_start_that_is_read_twice_makes_one_match_and_no_one_gets_too_many(stack, pair):
    ada, bob = pair
    first, _ = await begin(ada, bob, goal=1)
    await first.play(Count())
    start = load(stack, first.id).start
    with stack.database.write() as connection:
        storage.delete_match(connection, load(stack, first.id))
        storage.add_match(connection, StoredMatch.new(start, now_ms()), now_ms())
        assert storage.find_match(connection, first.id) is None

    model = load(stack, (await begin(ada, bob))[0].id)
    with stack.database.write() as connection:
        for number in range(storage.MAX_PER_PLAYER - 2):
            model.start.match = f"copy{number}"
            storage.add_match(connection, model, now_ms())
    outcomes = [(await begin(ada, bob))[0].outcome for _ in range(2)]
    assert [outcome and outcome.aborted for outcome in outcomes] == [None, "too_many"]
    assert outcomes[1] in [past.outcome for past in await ada.history()]


async def test_an_opponent_can_be_reported_and_leaving_does_not_undo_an_operators_end(stack, pair):
    ada, bob = pair
    first, _ = await begin(ada, bob)
    await ada.report(bob.player.id, "Stalling.", match=first.id)
    with stack.database.write() as connection:
        storage.order_end(connection, storage.find_match(connection, first.id, lock=True), "Void.")
    await first.leave()
    [past] = await bob.history()
    assert (past.outcome.aborted, past.rated) == ("ended_by_operator", False)
