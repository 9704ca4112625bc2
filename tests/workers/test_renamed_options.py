"""A release that renames an option or a choice of a match that is under way."""

import pytest
from msgspec import defstruct, field
from msgspec.structs import replace

from matchbus import Game, Options, Seat
from matchbus.runtime.recorder import Recorded
from matchbus.runtime.waking import CannotWake, Step, run_step
from matchbus.testing import Playtest, check_migration
from tests.support.relay import Relay, Track
from tests.workers.test_lost_fields import fits
from tests.workers.test_rule_changes import rules


def game_with(where, name, kind, default, *, version=1, omit_defaults=False):
    fields = [("goal", int, 1000), (name, kind, default)]
    added = defstruct("Added", fields, bases=(Options,), omit_defaults=omit_defaults)

    class Optioned(Relay, Game[Track, added]):
        pass

    members = {"version": version, "migrate": lambda self, saved, from_version: saved}
    if where == "option":
        return type("Changed", (Optioned,), members)
    return type("Changed", (Relay,), members | {"choices": added})


@pytest.fixture(params=["option", "choice"])
def where(request):
    return request.param


@pytest.fixture
def play(where):
    game, given = game_with(where, "laps", int, 3), {"laps": 5}
    if where == "option":
        return Playtest(game, options=given)
    return Playtest(game, [Seat(name="Ada", choices=given)])


def wake(game, setup, checkpoint):
    step = Step(setup=setup, checkpoint=checkpoint, recorded=Recorded(), time=0)
    return run_step(rules(game), step)


@pytest.mark.parametrize(("kind", "default"), [(int, 3), (int | None, None)])
async def test_a_match_does_not_go_on_from_the_default(where, play, tmp_path, kind, default):
    renamed, why = game_with(where, "rounds", kind, default), f"{where} `laps` .* `rounds`"
    assert not await fits(renamed, play.match)
    with pytest.raises(CannotWake) as raised:
        wake(renamed, play.match.setup, play.match.saved())
    assert "`laps`" in str(raised.value.__cause__)
    play.save_sample(tmp_path / "sample.json")
    with pytest.raises(AssertionError, match=why):
        check_migration(renamed, tmp_path / "sample.json", rounds=0)


@pytest.mark.parametrize(
    ("added", "rest"),
    [
        pytest.param(("rounds", int, field(default=3, name="laps")), {}, id="stored name kept"),
        pytest.param(("rounds", int, 5), {}, id="same value"),
        pytest.param(("night", bool, False), {}, id="another type"),
        pytest.param(("rounds", int, 3), {"version": 2}, id="new version"),
        pytest.param(("rounds", int, 3), {"omit_defaults": True}, id="never stored"),
    ],
)
async def test_other_changes_let_it_go_on(where, play, added, rest):
    changed = game_with(where, *added, **rest)
    assert await fits(changed, play.match)
    assert wake(changed, play.match.setup, play.match.saved()).outcome is None


def test_a_sleeping_match_that_was_arranged_before_the_release_wakes(where, play):
    later = game_with(where, "rounds", int, 3, version=2)
    started = wake(later, replace(play.match.setup, version=2), None)
    assert wake(later, started.setup, started.checkpoint).outcome is None
