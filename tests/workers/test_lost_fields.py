"""A release that has no place for something that a match has saved."""

from collections import deque

import pytest
from msgspec import UNSET, Struct, UnsetType

from matchbus import Game, Options
from matchbus.runtime.recorder import Recorded
from matchbus.runtime.waking import CannotWake, Step, run_step
from matchbus.testing import Playtest
from matchbus_workers.exports import LiveMatch
from matchbus_workers.rehearsal import can_run
from tests.shared.faulty import HidesASubclass, SavesASummary, Sound
from tests.support.relay import HalfMigrated, OldCourse, Relay, Run, Track, Unannounced
from tests.workers.test_rule_changes import ending, hand_over, rules
from tests.workers.test_shard import Driver


class Timeless(Relay):
    dusk = None


UNFIT = {Unannounced: "$.total", Timeless: "timer 'dusk'"}


def fits(game, match):
    return can_run(rules(game), [LiveMatch("m", match.setup, match.latest, 0, [], 1)])


@pytest.mark.parametrize("game", UNFIT)
async def test_a_worker_leaves_the_match_to_the_old_one(game):
    assert not await fits(game, Playtest(Relay).match)


@pytest.mark.parametrize("cleanly", [True, False])
@pytest.mark.parametrize("game", UNFIT)
def test_a_worker_that_must_take_the_match_does_not_play_on_from_a_default(game, cleanly):
    driver = Driver(rules(Relay))
    driver.start("m", goal=50)
    driver.play("ada", Run(5))
    hand_over(driver, Relay)
    driver.compact()
    if cleanly:
        hand_over(driver, game)
    else:
        driver.fail_over(rules(game))
    assert ending(driver) == "game_error"


@pytest.mark.parametrize("game", UNFIT)
def test_a_sleeping_match_is_kept(game):
    match = Playtest(Relay).match
    step = Step(setup=match.setup, checkpoint=match.saved(), recorded=Recorded(), time=0)
    with pytest.raises(CannotWake) as raised:
        run_step(rules(game), step)
    assert UNFIT[game] in str(raised.value.__cause__)


class LongTrack(Track):
    laps: int = 0


class Extended(Relay, Game[LongTrack, OldCourse]):
    def start(self, table):
        return LongTrack()


class Cached(Struct):
    total: int
    cache: int = 0


class LeavesOutACache(SavesASummary):
    def restore(self, saved: Cached, table):
        return saved


class CountsItsCache(LeavesOutACache):
    def start(self, table):
        return Cached(0, cache=3)

    def save(self, state):
        return {"total": state.total, "cached": state.cache}


class Undecided(Struct):
    total: int = 0
    winner: int | UnsetType = UNSET


class Noted(Undecided):
    note: str = ""


class HidesANote(Sound, Game[Undecided, Options]):
    def start(self, table):
        return Noted()


class Queued(Struct):
    total: int
    turns: list[int]

    def __post_init__(self):
        self.turns = deque(self.turns)


class KeepsADeque(Sound, Game[Queued, Options]):
    def start(self, table):
        return Queued(0, [1])

    def save(self, state):
        return {"total": state.total, "turns": list(state.turns)}


class Sparse(Struct, omit_defaults=True):
    laps: int = 0


class Shortened(Relay, Game[Sparse, OldCourse]):
    pass


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(Relay, Extended, id="added"),
        pytest.param(Extended, Relay, id="rolled back"),
        pytest.param(Relay, HalfMigrated, id="left behind by migrate"),
        pytest.param(LeavesOutACache, LeavesOutACache, id="worked out by save"),
        pytest.param(HidesASubclass, HidesASubclass, id="lost at every checkpoint"),
        pytest.param(CountsItsCache, CountsItsCache, id="worked out from what is not saved"),
        pytest.param(HidesANote, HidesANote, id="lost beside an unset field"),
        pytest.param(KeepsADeque, KeepsADeque, id="no longer JSON once decoded"),
        pytest.param(Relay, Shortened, id="left out as a default"),
    ],
)
async def test_any_other_change_of_fields_fits(old, new):
    assert await fits(new, Playtest(old).match)
