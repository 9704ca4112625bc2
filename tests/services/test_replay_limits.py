"""Replays of a game that has changed since the match, or that hangs."""

import threading

import msgspec
import pytest
from click.testing import CliRunner

from matchbus import Seat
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
from tests.support.database import new_database, open_database, store_replay
from tests.support.tally import Add, Tally

pytestmark = pytest.mark.timeout(10)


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
def install(monkeypatch):
    def install(**changes):
        changed = type("Changed", (Tally,), changes)
        monkeypatch.setitem(installed_games(), "tally", Rules("tally", changed))

    return install


@pytest.fixture
def refusal_of(tmp_path):
    def rendered(replay, seat=None):
        with open_database(new_database(tmp_path)) as database:
            store_replay(database, "m", pack(replay))
            rendering.render(Settings(), database, "m", seat)
            with database.read() as connection:
                found = replays.find_rendered(connection, Settings(), "m", seat=seat)
        return None if found.page else found.code or "replay_not_ready"

    return rendered


@pytest.mark.parametrize("version", [1, 2])
def test_a_game_that_has_since_forbidden_observers_shows_no_recording(install, refusal_of, version):
    install(observers=False, version=version)
    assert refusal_of(played()) == "no_replays"


def test_a_seat_s_view_of_a_match_that_runs_otherwise_is_refused_as_such(install, refusal_of):
    install(replay_seats=True)
    diverging = msgspec.structs.replace(played(), outcome=Outcome(ranks=[2]))
    assert refusal_of(diverging, 0) == "no_seat_view"


def hang(*_):
    while True:
        pass


@pytest.mark.parametrize("start", [hang, lambda *_: threading.Event().wait()])
def test_a_game_that_now_hangs_at_its_start_plays_from_its_recording(
    install, refusal_of, monkeypatch, start
):
    monkeypatch.setattr(rendering, "RUN_SECONDS", 0.5)
    install(start=start)
    assert refusal_of(played()) is None


@pytest.mark.parametrize("command", ["verify", "inspect"])
def test_a_command_gives_up_on_a_game_that_hangs_and_says_where(install, tmp_path, command):
    install(start=hang)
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
    assert "in hang" in result.stderr
