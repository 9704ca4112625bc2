"""Replays of a game that has changed since the match, or that hangs."""

import asyncio

import msgspec
import psutil
import pytest
from click.testing import CliRunner

from matchbus import Seat
from matchbus.children import pool
from matchbus.children.process import ChildProcess
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.match import Match
from matchbus.runtime.recorder import Recorded, Recorder
from matchbus.runtime.records import Outcome, Setup
from matchbus.runtime.replay import Replay, pack
from matchbus.runtime.rules import Rules
from matchbus.settings import Settings
from matchbus_cli.main import main
from matchbus_services.jobs import rendering
from matchbus_services.storage import replays
from tests.services.changed_tally import Blocking, Looping, Private, PrivateNext, Seated
from tests.support.database import new_database, open_database, store_replay
from tests.support.stack import eventually
from tests.support.tally import Add, Tally

pytestmark = pytest.mark.timeout(60)


def played():
    setup = Setup(game="tally", version=1, seed="s", options={"goal": 1}, seats=[Seat(name="Ada")])
    match, recorder = Match(Rules("tally", Tally), setup), Recorder(Recorded())
    recorder.add_keyframe(match)
    match.play((5, 0, msgspec.json.encode(Add())))
    return Replay(
        match="m",
        ended_at=0,
        setup=setup,
        inputs=match.inputs,
        outcome=match.outcome,
        time=match.time,
        event_count=match.event_count,
        details_crc=None,
        recording=[recorder.take()[1]],
    )


@pytest.fixture
def install(monkeypatch, tmp_path):
    """For this process and its children."""

    def install(game):
        (info := tmp_path / "changed-0.dist-info").mkdir()
        (info / "METADATA").write_text("Name: changed\nVersion: 0\n")
        entry = f"tally = {game.__module__}:{game.__name__}"
        (info / "entry_points.txt").write_text(f"[matchbus.games]\n{entry}\n")
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setitem(installed_games(), "tally", Rules("tally", game))

    return install


@pytest.fixture
def refusal_of(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.1)

    async def rendered(replay, seat=None):
        children = psutil.Process().children
        before = set(children())
        with open_database(new_database(tmp_path)) as database:
            store_replay(database, "m", pack(replay))
            await asyncio.to_thread(rendering.Renderer(Settings(), database).render, "m", seat)
            with database.read() as connection:
                found = replays.find_rendered(connection, Settings(), "m", seat=seat)
        await eventually(lambda: set(children()) <= before, "the idle process to be stopped")
        return None if found.page else f"{found.code}: {found.reason}"

    return rendered


@pytest.mark.parametrize("game", [Private, PrivateNext])
async def test_a_game_that_has_since_forbidden_observers_shows_no_recording(
    install, refusal_of, game
):
    install(game)
    assert "no_replays" in await refusal_of(played())


async def test_a_seat_s_view_of_a_match_that_runs_otherwise_is_refused_as_such(install, refusal_of):
    install(Seated)
    diverging = msgspec.structs.replace(played(), outcome=Outcome(ranks=[2]))
    assert "no_seat_view: Running this match again" in await refusal_of(diverging, 0)


async def test_a_game_that_now_loops_at_its_start_plays_from_its_recording(
    install, refusal_of, monkeypatch
):
    monkeypatch.setattr(rendering, "RUN_SECONDS", 0.5)
    install(Looping)
    assert await refusal_of(played()) is None


async def test_a_game_that_now_blocks_and_has_no_recording_is_refused(
    install, refusal_of, monkeypatch
):
    monkeypatch.setattr(rendering, "RUN_SECONDS", 0.1)
    install(Blocking)
    assert "replay_too_long" in await refusal_of(msgspec.structs.replace(played(), recording=[]))


async def test_orders_are_given_up_behind_a_hung_run_and_when_the_process_stops(
    install, tmp_path, monkeypatch
):
    monkeypatch.setattr(rendering, "TURN_WAIT_SECONDS", 0)
    install(Blocking)
    children, asked, ask = psutil.Process().children, asyncio.Future(), ChildProcess.ask
    before = set(children())

    async def note_and_ask(process, task):
        asked.set_result(asyncio.current_task())
        return await ask(process, task)

    def count_ordered():
        with database.read() as connection:
            return replays.count_ordered(connection)

    monkeypatch.setattr(ChildProcess, "ask", note_and_ask)
    with open_database(new_database(tmp_path)) as database:
        for match in ("hung", "next"):
            store_replay(database, match, pack(played()))
            with database.write() as connection:
                replays.order_rendering(connection, match)
        render = rendering.Renderer(Settings(), database).render
        hung = asyncio.create_task(asyncio.to_thread(render, "hung", None))
        run = await asked
        await asyncio.to_thread(render, "next", None)
        assert count_ordered() == 1
        run.cancel()
        await hung
        assert count_ordered() == 0
    await eventually(lambda: set(children()) <= before, "the hung process to be stopped")


@pytest.mark.parametrize("command", ["verify", "inspect"])
def test_a_command_gives_up_on_a_game_that_hangs_and_says_where(install, tmp_path, command):
    install(Looping)
    url, file = new_database(tmp_path), tmp_path / "m.replay"
    file.write_bytes(pack(played()))
    with open_database(url) as database:
        store_replay(database, "m", file.read_bytes())
    words = {
        "verify": ["replay", "verify", str(file)],
        "inspect": ["inspect", "m", "--database-url", url, "--data-dir", str(tmp_path)],
    }
    result = CliRunner().invoke(main, [*words[command], "--max-seconds=0.2"])
    assert result.exit_code == 1
    assert "takes over 0.2 s" in result.stderr
    assert "in start" in result.stderr
