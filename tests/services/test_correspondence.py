"""Correspondence matches, over the wire."""

import asyncio
import hmac
import io
import itertools
import json
import zlib

import msgspec
import psutil
import pytest
from click.testing import CliRunner

from matchbus.bus import keys
from matchbus.native.correspondence import CorrespondenceUpdate, PlayCorrespondence
from matchbus.native.pushes import Reply, RoomLeft
from matchbus.native.replays import GetReplay, ReplayInfo
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.replay import pack, rerun, unpack
from matchbus.runtime.rules import Rules
from matchbus.settings import Settings
from matchbus_cli.admin import backups
from matchbus_cli.admin.live import end_match
from matchbus_cli.inspect import inspect
from matchbus_cli.migrate import migrate
from matchbus_client import Client, Refused
from matchbus_services.correspondence.matches import BOT_PROCESSES, STEP_PROCESSES
from matchbus_services.correspondence.service import WAKES_AT_ONCE
from matchbus_services.storage import correspondence as storage
from matchbus_services.storage import replays
from matchbus_services.storage.database import DAY_MS, now_ms
from matchbus_services.storage.stored_match import IDLE_MS, LISTED_AFTER_END_MS, StoredMatch
from tests.support import postal
from tests.support.database import new_database, open_database, store_replay, stored_replay
from tests.support.gate import closed
from tests.support.postal import GAMES, Count, View
from tests.support.sleeping import age, load
from tests.support.stack import PATIENCE, Stack, eventually, http_get
from tests.support.webhook import Webhook

pytestmark = pytest.mark.database

_names = (f"player{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def webhook():
    with Webhook() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def stack(webhook):
    settings = {"turn_webhook_url": webhook.url, "webhook_secret": "sesame"}
    games = {name.lower(): f"tests.support.postal:{name}" for name in ("Wagered", "Secret")}
    with Stack(settings, games=GAMES | games) as running:
        yield running


@pytest.fixture
async def pair(stack):
    """Two accounts, one on each transport."""
    async with Client(stack.gateway.ws_url) as ada, Client(stack.gateway.tcp_url) as bob:
        for client in (ada, bob):
            await client.sign_in(next(_names), "long enough", register=True)
        yield ada, bob


async def begin(ada, bob, game="postal", **options):
    room = await ada.create_room(game, options)
    await bob.join_room(room.id)
    return await ada.start_correspondence(), await bob.next_correspondence()


async def code_of(call):
    with pytest.raises(Refused) as refusal:
        await call
    return refusal.value.code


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
    assert await code_of(second.play(Count())) == "not_your_turn"
    assert await code_of(first.play({"type": "nonsense"})) == "bad_command"

    waiting = asyncio.create_task(second.next_turn())
    await first.play(Count())
    assert await waiting
    while (update := await bob.receive(CorrespondenceUpdate)).summary.revision < 2:
        pass
    assert json.loads(bytes(update.events)) == [{"type": "counted", "seat": 0, "by_clock": False}]
    watched = await (await guest(stack.gateway.ws_url)).correspondence(first.id)
    assert watched.view(View) == View([1, 0], None, False)
    assert len({watched.view(View).card, first.view(View).card, second.view(View).card}) == 3
    assert await code_of(watched.play(Count())) == "no_seat"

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
    assert await code_of(second.play(Count())) == "match_over"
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
    assert await code_of(send(1, b'{"type":"count","trouble":"raise"}')) == "out_of_date"
    assert await code_of(send(3)) == "out_of_date"
    await first.refresh()
    assert first.view(View).counts == [1, 1]

    # Of two writers who read the same revision, the second changes nothing.
    stale = load(stack, first.id)
    await first.play(Count())
    with stack.database.write() as connection:
        assert not storage.replace_match(connection, stale, now_ms())


async def test_a_match_has_no_replay_until_it_is_over(pair):
    first, _ = await begin(*pair)
    assert await code_of(pair[0].request(GetReplay(first.id), ReplayInfo)) == "match_running"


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
    assert await code_of(ada.correspondence("no\0such")) == "no_such_match"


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
    assert (await eventually(lambda: load(stack, slow.id).outcome)).aborted == "abandoned"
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
    assert await code_of(ada.next_match()) == "correspondence"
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
    assert await code_of(visitor.join_room(room.id)) == "account_needed"
    assert await code_of(visitor.join_queue("postal")) == "account_needed"
    await visitor.create_room("blokus")
    assert await code_of(visitor.configure_room({"turn_days": 1})) == "account_needed"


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
        assert await code_of(ada.replay(first.id, seat)) == code
        assert await code_of(ada.replay_page(first.id, 0, seat)) == code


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
    assert await code_of(second.play(Count())) == "match_over"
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
        assert storage.order_end(connection, first.id, "Void.")
    await first.leave()
    [past] = await bob.history()
    assert (past.outcome.aborted, past.rated) == ("ended_by_operator", False)


async def test_a_match_that_hangs_holds_up_no_other_however_many_ask_for_it(
    stack, pair, guest, tmp_path
):
    gate = tmp_path / "gate"
    (stuck, _), (healthy, _) = await begin(*pair, gate=str(gate)), await begin(*pair)
    crowd = [await guest(stack.gateway.ws_url) for _ in range(STEP_PROCESSES)]
    with closed(gate):
        looks = asyncio.gather(*(client.correspondence(stuck.id) for client in crowd))
        counts = [f"*wakes*{client.player.id}*" for client in crowd]
        await eventually(lambda: all(map(stack.redis.keys, counts)), "the requests")
        await asyncio.wait_for(healthy.play(Count()), 10)
    assert [match.view(View).counts for match in await looks] == [[0, 0]] * len(crowd)


async def test_many_matches_that_hang_hold_up_no_other_s_moves_or_clock(stack, pair, tmp_path):
    gate = tmp_path / "gate"
    first, _ = await begin(*pair, gate=str(gate))
    stuck = [f"stuck{number}" for number in range(WAKES_AT_ONCE // 2 + 1)]
    model = load(stack, first.id)
    model.started_at -= DAY_MS
    with closed(gate) as stopped:
        with stack.database.write() as connection:
            for model.start.match in stuck:
                storage.add_match(connection, model, now_ms())
        await begin(*pair)  # It has the timers looked at now.
        await eventually(lambda: stopped() >= STEP_PROCESSES, "the hangs")
        healthy, _ = await asyncio.wait_for(begin(*pair, goal=1, turn_seconds=0.5), 30)
        await eventually(lambda: load(stack, healthy.id).outcome, "its clock", seconds=30)
    await eventually(lambda: all(load(stack, id).turn == [1] for id in stuck), "their clocks")


async def test_bots_that_hang_hold_up_none_of_another_game(pair, tmp_path):
    ada, gate = pair[0], tmp_path / "gate"

    async def move_against_a_bot(game, **options):
        await ada.create_room(game, options, bots=["easy"], start=True)
        await (match := await ada.next_correspondence()).play(Count())
        return match

    with closed(gate) as stopped:
        stuck = [
            await move_against_a_bot("postal", bot_gate=str(gate)) for _ in range(BOT_PROCESSES)
        ]
        await eventually(lambda: stopped() == BOT_PROCESSES, "the hangs")
        assert await asyncio.wait_for((await move_against_a_bot("wagered")).next_turn(), 30)
    assert all([await match.next_turn() for match in stuck])


async def test_a_replay_that_hangs_holds_up_none_of_another_game(stack, pair, tmp_path):
    ada, gate = pair[0], tmp_path / "gate"
    stuck, _ = await begin(*pair, goal=1, gate=str(gate))
    healthy, _ = await begin(*pair, "wagered", goal=1)
    for match in (stuck, healthy):
        await match.play(Count())
    copies = [f"again{number}" for number in range(replays.MAX_ORDERED)]
    for id in copies:
        store_replay(stack.database, id, stored_replay(stack.database, stuck.id))
    with closed(gate) as stopped:
        watching = asyncio.create_task(ada.replay(stuck.id))
        await eventually(stopped, "the hang")
        for id in copies:
            assert await code_of(ada.request(GetReplay(id), ReplayInfo)) == "replay_not_ready"
        assert (await asyncio.wait_for(ada.replay(healthy.id, 0), 10)).outcome == healthy.outcome
    assert (await watching).outcome == (await ada.replay(copies[0])).outcome == stuck.outcome


async def test_a_game_that_dies_in_a_replay_costs_only_that_run(stack, pair):
    ada, (jobs,) = pair[0], stack.all("jobs")
    match, _ = await begin(*pair, goal=1)
    await match.play(Count())
    replay, fatal = unpack(stored_replay(stack.database, match.id)), Count("exit")
    dying = msgspec.structs.replace(replay, inputs=[(0, 0, msgspec.json.encode(fatal))])
    store_replay(stack.database, "recorded", pack(dying))
    store_replay(stack.database, "bare", pack(msgspec.structs.replace(dying, recording=[])))
    assert (await asyncio.wait_for(ada.replay("recorded"), 20)).outcome == match.outcome
    assert await code_of(ada.replay("bare")) == "replay_failed"
    assert jobs.popen.poll() is None


async def test_a_games_fault_ends_only_its_own_match(stack, pair):
    stack.expect_errors("game failed", "bot failed")
    ada, bob = pair
    healthy, _ = await begin(bob, ada, goal=10**6)
    for trouble in ("raise", "exit", "loop"):
        doomed, _ = await begin(ada, bob)
        await asyncio.gather(doomed.play(Count(trouble)), healthy.refresh())
        assert (doomed.outcome.aborted, healthy.outcome) == ("game_error", None)
    await ada.create_room("postal", {"bot_fails": True}, bots=["easy"], start=True)
    doomed = await ada.next_correspondence()
    await doomed.play(Count())
    assert not await doomed.next_turn()
    assert doomed.outcome.aborted == "game_error"
    pages = [http_get(jobs.ports["metrics"], "/metrics")[1] for jobs in stack.all("jobs")]
    assert 'matches_ended_total{game="postal",how="game_error"}' in "".join(pages)

    stack.expect_errors("a game process could not start")  # One may still be starting.
    for child in psutil.Process(stack.all("jobs")[0].popen.pid).children():
        child.kill()
    await healthy.play(Count())
    assert healthy.view(View).counts == [1, 0]


async def test_a_match_whose_bot_has_been_removed_waits_for_the_rollback(stack, pair):
    stack.expect_errors("bot failed")
    await pair[0].create_room("postal", bots=["easy"], start=True)
    match = await pair[0].next_correspondence()
    stack.all("jobs")[0].kill()
    bad = await stack.add("jobs", games={"postal": "tests.support.postal:HardOnly"})
    await match.play(Count())
    await eventually(lambda: "bot failed" in bad.log.read_text())
    await match.refresh()
    bad.kill()
    with stack.database.write() as connection:
        storage.set_due(connection, load(stack, match.id), now_ms())
    await stack.add("jobs")
    assert await match.next_turn()


async def test_a_match_outlives_its_process_and_wakes_on_the_next_version(stack, pair):
    stack.expect_errors("match cannot wake")
    ada, bob = pair
    first, second = await begin(ada, bob, goal=11)
    await first.play(Count())

    async def add(game):
        return await stack.add("jobs", games={"postal": f"tests.support.postal:{game}"})

    stack.all("jobs")[0].kill()
    blind = await add("Blind")
    assert psutil.Process(blind.popen.pid).children(), "it joined before it could wake a match"
    assert await code_of(second.refresh()) == "no_version"
    blind.kill()
    await add("Tenfold")
    await second.refresh()
    assert (second.summary.version, second.view(View).counts) == (2, [10, 0])
    await second.play(Count())
    await first.play(Count())
    assert first.outcome.scores == [11, 1]
    info = await ada.replay(first.id)
    pages = [await ada.replay_page(first.id, page) for page in range(len(info.pages))]
    assert [(page.version, len(page.updates)) for page in pages] == [(1, 1), (2, 2)]
    assert len(await ada.history()) == 1


async def test_in_a_rolling_deploy_the_old_replica_leaves_the_timers_to_the_new(stack, pair):
    for each in stack.all("jobs"):
        each.kill()
    await stack.add("jobs", games={"postal": "tests.support.postal:Tenfold"})
    old = await stack.add("jobs", games=GAMES)
    matches = [(await begin(*pair, turn_seconds=0.05, goal=10))[0] for _ in range(4)]
    for match in matches:
        assert (await eventually(lambda id=match.id: load(stack, id).outcome)).scores == [10, 9]
    assert "counted" not in old.log.read_text()
