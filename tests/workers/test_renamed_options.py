"""A release that renames an option or a choice of a match that is under way."""

import pytest
from msgspec import defstruct, field

from matchbus import Game, Options, Refused
from matchbus.runtime import replay
from matchbus.runtime.match import Match
from matchbus.runtime.moments import History, look_at
from matchbus.runtime.recorder import Recorded
from matchbus.runtime.waking import CannotWake, Step, run_step
from matchbus.testing import Playtest, check_migration
from tests.support.relay import Course, Relay, Run, Track
from tests.workers.test_lost_fields import fits
from tests.workers.test_rule_changes import ending, hand_over, rules
from tests.workers.test_shard import Driver


@pytest.fixture(params=["option", "choice"])
def what(request):
    return request.param


@pytest.fixture
def game_with(what):
    def make(version=1, **defaults):
        fields = [(name, int, default) for name, default in defaults.items()]
        options = defstruct("Settings", fields * (what == "option"), bases=(Course,))

        class Changed(Relay, Game[Track, options]):
            choices = defstruct("Picks", fields * (what == "choice"), bases=(Options,))

            def migrate(self, saved, from_version):
                return saved

        Changed.version = version
        return Changed

    return make


def wake(game, match):
    step = Step(setup=match.setup, checkpoint=match.saved(), recorded=Recorded(), time=0)
    return run_step(rules(game), step)


async def test_the_match_is_kept_from_the_release(what, game_with, tmp_path):
    play, renamed = Playtest(game_with(laps=3)), game_with(rounds=3)
    why = f"the {what} `laps` is gone and `rounds` is new"
    assert not await fits(renamed, play.match)
    with pytest.raises(CannotWake) as raised:
        wake(renamed, play.match)
    assert why in str(raised.value.__cause__)
    play.save_sample(tmp_path / "sample.json")
    with pytest.raises(AssertionError, match=why):
        check_migration(renamed, tmp_path / "sample.json", rounds=0)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param({"rounds": field(default=3, name="laps")}, id="stored name kept"),
        pytest.param({"laps": 3, "rounds": 3}, id="added"),
        pytest.param({}, id="dropped"),
        pytest.param({"version": 2, "rounds": 3}, id="new version"),
    ],
)
async def test_other_changes_let_it_go_on(game_with, change):
    match, changed = Playtest(game_with(laps=3)).match, game_with(**change)
    assert await fits(changed, match)
    assert Match(rules(changed), match.setup, match.saved()).copy().state == Track()
    assert wake(changed, match).outcome is None


@pytest.mark.parametrize(
    ("releases", "goes_on"),
    [
        ([{"rounds": 3}], False),
        ([{}, {"rounds": 3}], True),
        ([{"version": 2, "rounds": 3}] * 2, True),
        ([{"version": 2, "laps": 3}, {"version": 2, "rounds": 3}], False),
    ],
)
def test_a_worker_that_must_take_it_compares_with_the_last_release(game_with, releases, goes_on):
    driver = Driver(rules(game_with(laps=3)))
    driver.start("m", goal=50)
    for release in releases:
        assert "m" in driver.shard.actors
        hand_over(driver, game_with(**release))
        driver.compact()
    assert "m" in driver.shard.actors if goes_on else ending(driver) == "game_error"


def test_inspect_does_not_show_a_past_match_under_the_new_default(game_with, monkeypatch):
    play, later = Playtest(game_with(laps=3)), rules(game_with(rounds=3))
    play.send(0, Run(7))
    (match := play.match).seal()
    monkeypatch.setattr(replay, "installed_games", lambda: {match.setup.game: later})
    history = History(match.setup, match.inputs, match.time, match.digest)
    with pytest.raises(Refused, match="`laps` is gone"):
        look_at(history, match.time, lambda past: past.view(0))
