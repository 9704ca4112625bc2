"""The child processes for profiles: slow starts, failed starts, and what is sent to them."""

import asyncio
import json

import psutil
import pytest

from matchbus import Refused
from matchbus.runtime.catalog import load_game
from matchbus.runtime.profiles import ProfileRules
from matchbus.settings import Settings
from matchbus_services.jobs import recording
from matchbus_services.profiles import processes, rewards
from matchbus_services.profiles.threads import ProfileThreads
from matchbus_services.storage import tables
from matchbus_services.storage.profiles import StoredProfile
from tests.services.storage.made_up import player
from tests.services.storage.test_rewards import picked
from tests.support.database import new_database, open_database, rows_of
from tests.support.gate import closed
from tests.support.stack import Stack, wait_for

LAGGARD = "tests.support.laggard:Laggard"
NEW = StoredProfile()
NO_ROLES = dict.fromkeys(("gateway", "worker", "lobby", "matchmaker", "jobs"), 0)


@pytest.fixture
def gate(tmp_path, monkeypatch):
    monkeypatch.setenv("IMPORT_GATE", str(tmp_path / "gate"))
    return tmp_path / "gate"


@pytest.fixture
def games(gate, tmp_path, monkeypatch):
    (package := tmp_path / "games-0.dist-info").mkdir()
    (package / "METADATA").write_text("Name: games\nVersion: 0\n")
    entries = f"made-up = {LAGGARD}\norchard = tests.support.orchard:Orchard\n"
    (package / "entry_points.txt").write_text(f"[matchbus.games]\n{entries}")
    monkeypatch.syspath_prepend(tmp_path)
    games = {name: load_game(name) for name in ("made-up", "orchard")}
    for module in (processes, recording):
        monkeypatch.setattr(module, "installed_games", lambda: games)
    others = set(psutil.Process().children())
    yield games
    processes._pool.cache_clear()
    for child in set(psutil.Process().children()) - others:
        child.kill()


def test_a_game_that_crashes_and_is_slow_to_start_again_holds_up_no_other(games, gate):
    def loadout(game, request):
        return processes.call_in_child(games[game], ProfileRules.loadout, NEW.data, request)

    asyncio.run(processes.warm_up())
    with closed(gate):
        with pytest.raises(ChildProcessError):
            loadout("made-up", '{"ladder": "fatal"}')
        assert loadout("orchard", "{}") == b'"short"'


async def test_a_process_that_cannot_start_is_not_the_fault_of_a_loadout(games, monkeypatch):
    monkeypatch.delenv("IMPORT_GATE")
    with pytest.raises(processes.GameBusy):
        await ProfileThreads().make_loadout(games["made-up"], NEW)


def test_a_result_does_not_wait_for_a_slow_import(games, gate, tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "READY_SECONDS", 0.1)
    monkeypatch.setattr(rewards, "_paused_until", {})
    with open_database(new_database(tmp_path)) as database, closed(gate) as importing:
        recording.record(database, Settings(), {}, [picked([player()], 3)])
        assert len(rows_of(database, tables.owed_rewards)) == 1
        assert "made-up" in rewards._paused_until
        wait_for(importing)


def test_a_role_takes_no_work_until_its_games_can_answer(gate):
    with Stack(games={"laggard": LAGGARD}, **NO_ROLES) as stack:
        with closed(gate) as importing:
            started = [stack.launch(role, api_key="k" * 32) for role in ("lobby", "jobs", "api")]
            wait_for(lambda: importing() == len(started), "the imports")
            assert not stack.registered()
        for process in started:
            stack.wait_until_registered(process)


async def test_a_profile_too_deep_to_pickle_is_not_the_fault_of_the_game(games):
    await processes.warm_up()
    given = {"apples": json.loads("[" * 600 + "]" * 600)}
    with pytest.raises(Refused, match="bad_profile"):
        await ProfileThreads().check(games["orchard"], given, NEW)
