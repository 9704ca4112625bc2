"""A release that reads a match's commands, map or loadouts otherwise, or shows it otherwise."""

from decimal import Decimal

import pytest
from msgspec import Struct, ValidationError
from msgspec.structs import replace
from structlog.testing import capture_logs

from matchbus import Message, command, signal
from matchbus.bus.messages import Signal
from matchbus.runtime.recorder import Recorded
from matchbus.runtime.waking import CannotWake, Step, run_step
from matchbus.testing import Playtest
from tests.support.relay import Relay, Run
from tests.workers.test_rule_changes import ending, hand_over, rules
from tests.workers.test_shard import Driver


class Stride(Message, tag="run"):
    paces: int = 1


def silent(kind, version=1):
    """As with view sync, no event shows what an input did."""

    class Silent(Relay):
        @command
        def run(self, track, table, seat, run: kind):
            self.told(track, table, run)

        @signal
        def told(self, track, table, run: kind):
            track.total += getattr(run, kind.__struct_fields__[0])

        def migrate(self, saved, from_version):
            return saved

    Silent.version = version
    return Silent


@pytest.fixture
def driver():
    with capture_logs():
        (driver := Driver(rules(silent(Run)))).start()
        yield driver


def total(driver):
    return driver.shard.actors["m"].match.state.total


@pytest.mark.parametrize("compacted", [False, True])
@pytest.mark.parametrize("as_signal", [False, True])
def test_a_crash_does_not_run_a_renamed_field_at_its_default(driver, compacted, as_signal):
    if as_signal:
        driver.run(Signal("m", b"key", b'{"type":"run","steps":5}'))
    else:
        driver.play("ada", Run(5))
    if compacted:
        driver.compact()
    driver.fail_over(rules(silent(Stride, version=2)))
    assert ending(driver) == "diverged"


def test_a_field_that_is_added_or_dropped_is_no_rename(driver):
    class Longer(Run, tag="run"):
        uphill: bool = False

    driver.play("ada", Run(5))
    driver.fail_over(rules(silent(Longer, version=2)))
    driver.compact()
    driver.play("ada", Longer(2, uphill=True))
    driver.fail_over(rules(silent(Run, version=3)))
    assert total(driver) == 7


@pytest.mark.parametrize("change", [{}, {"tick_rate": 1, "tick": lambda *_: None}], ids=len)
def test_a_stray_field_is_ignored_in_play_and_in_a_crash_with_no_new_version(driver, change):
    hand_over(driver, silent(Run, version=2))
    driver.compact()
    assert driver.refusal("ada", Stride(5)) is None
    driver.fail_over(rules(type("Later", (silent(Run, version=2),), change)))
    assert total(driver) == 1


def test_a_match_of_the_first_release_keeps_a_command_with_a_stray_field():
    (driver := Driver(rules(silent(Run)), revision=0)).start()
    driver.play("ada", Stride(5))
    driver.fail_over(rules(silent(Run, version=2)))
    assert total(driver) == 1


@pytest.mark.parametrize("cleanly", [True, False])
@pytest.mark.parametrize(
    "change",
    [{}, {"sync_rate": 10}, {"observers": False}, {"observer_delay": Decimal(30)}],
    ids=str,
)
def test_connections_get_snapshots_if_the_match_is_shown_otherwise(driver, change, cleanly):
    later = type("Later", (silent(Run),), change)
    if cleanly:
        hand_over(driver, later)
    else:
        driver.fail_over(rules(later))
    updates = driver.shard.updates["gateway"]
    sent = [snapshot for update in updates for snapshot in (update.snapshots or {}).values()]
    assert [each.sync_rate for each in sent] == [later.sync_rate] * (2 if change else 0)
    driver.fail_over()
    assert not driver.shard.updates["gateway"]


class Hill(Struct):
    height: int


@pytest.mark.parametrize("read", [lambda t: t.map(Hill), lambda t: t.loadout(0, Hill)])
def test_a_sleeping_match_is_kept_if_its_map_or_a_loadout_no_longer_fits(read):
    class Hilly(Relay):
        @command
        def run(self, track, table, seat, run: Run):
            track.total += read(table).height

    match = Playtest(Relay).match
    seats = [replace(seat, loadout=b"{}") for seat in match.setup.seats]
    setup, move = replace(match.setup, map=b"{}", seats=seats), (0, b'{"type":"run"}')
    step = Step(setup=setup, checkpoint=match.saved(), recorded=Recorded(), time=0, command=move)
    with pytest.raises(CannotWake, match="missing required field `height`"):
        run_step(rules(Hilly), step)
    with pytest.raises(ValidationError, match="got `null`"):  # To have none is the game's fault.
        run_step(rules(Hilly), replace(step, setup=match.setup))
