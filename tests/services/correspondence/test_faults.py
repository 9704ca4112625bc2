"""Correspondence matches through games that hang or die, and through deploys."""

import asyncio
import io
import signal

import msgspec
import psutil
import pytest

from matchbus.native.replays import GetReplay, ReplayInfo
from matchbus.runtime.replay import pack, unpack
from matchbus_cli.admin.backups import back_up, restore
from matchbus_services.correspondence.matches import BOT_PROCESSES, STEP_PROCESSES
from matchbus_services.correspondence.service import WAKES_AT_ONCE
from matchbus_services.storage import correspondence as storage
from matchbus_services.storage import replays, tables
from matchbus_services.storage.database import DAY_MS, now_ms
from tests.clients.conformance.steps import refusal
from tests.support.database import rows_of, store_replay, stored_replay
from tests.support.gate import closed
from tests.support.postal import GAMES, Count, View
from tests.support.sleeping import begin, load
from tests.support.stack import PATIENCE, eventually, http_get

pytestmark = pytest.mark.database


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


async def test_a_request_that_a_paused_process_has_is_not_said_to_have_no_effect(stack, pair):
    (match, _), (jobs,) = await begin(*pair), stack.all("jobs")
    jobs.signal(signal.SIGSTOP)
    try:
        assert await refusal(match.leave()) == "timeout"
    finally:
        jobs.signal(signal.SIGCONT)
    await eventually(lambda: load(stack, match.id).quitters, "the resignation")
    await asyncio.to_thread(stack.wait_until_registered, jobs)


async def test_a_match_that_a_restore_takes_back_shows_nothing_of_its_undone_end(stack, pair):
    first, second = await begin(*pair, goal=2)
    back_up(stack.database, backup := io.BytesIO())
    for each in (first, second, first):
        await each.play(Count())
    assert stored_replay(stack.database, first.id)
    last = first.summary.revision
    restore(stack.database, io.BytesIO(backup.getvalue()), replace=True)
    assert await refusal(pair[1].request(GetReplay(first.id), ReplayInfo)) == "match_running"
    waiting = asyncio.create_task(second.next_turn())
    await first.refresh()
    assert (first.view(View).counts, first.summary.revision) == ([0, 0], last + 1)
    await first.play(Count())
    assert await waiting


async def test_a_restore_drops_the_posts_of_the_turns_that_it_undoes(
    stack, pair, webhook, monkeypatch
):
    monkeypatch.setattr(webhook, "failures", 100)
    first, _ = await begin(*pair)
    back_up(stack.database, backup := io.BytesIO())
    await first.play(Count())
    later, _ = await begin(*pair)

    def waiting():
        ids = {row.match for row in rows_of(stack.database, tables.posts)}
        return {id for id in ids if id.startswith((first.id, later.id))}

    assert waiting() == {f"{first.id}:1:0", f"{first.id}:2:1", f"{later.id}:1:0"}
    restore(stack.database, io.BytesIO(backup.getvalue()), replace=True)
    assert waiting() == {f"{first.id}:1:0"}


async def test_a_client_waits_calmly_though_revisions_have_gone_back(stack, pair, monkeypatch):
    first, second = await begin(*pair)
    earlier, looks, refresh = load(stack, first.id), [], second.refresh
    for each in (first, second):
        await each.play(Count())
    await eventually(lambda: second.summary in second._updates())  # A late push would be news.
    with stack.database.write() as connection:  # As a restore into a new database does.
        storage.delete_match(connection, earlier)
        storage.add_match(connection, earlier, now_ms())
    monkeypatch.setattr("matchbus_client.correspondence.LOOK_SECONDS", 10 * PATIENCE)
    monkeypatch.setattr(second, "refresh", lambda: looks.append(1) or refresh())
    waiting = asyncio.create_task(second.next_turn())
    for _ in range(10):
        await first.refresh()
    assert len(looks) == 1
    await first.play(Count())
    assert await asyncio.wait_for(waiting, PATIENCE)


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
            assert await refusal(ada.request(GetReplay(id), ReplayInfo)) == "replay_not_ready"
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
    assert await refusal(ada.replay("bare")) == "replay_failed"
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
    assert await refusal(second.refresh()) == "no_version"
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
