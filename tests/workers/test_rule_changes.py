"""A shard that is taken over under other rules."""

from typing import Literal

import msgspec
import pytest
from structlog.testing import capture_logs

from matchbus import Game, Options, Refused, Seat
from matchbus.bus.messages import BotFailed, BotMove, LogChunk
from matchbus.runtime.anonymous import without_names
from matchbus.runtime.match import Match
from matchbus.runtime.migration import CannotMigrate
from matchbus.runtime.moments import History, look_at
from matchbus.runtime.recording import Keyframe, Segment, pack_segment, play_back
from matchbus.runtime.records import SEALED, Outcome
from matchbus.runtime.replay import Replay, rerun
from matchbus.runtime.rules import Rules
from matchbus.testing import Playtest
from matchbus_workers import hosted_match
from matchbus_workers.exports import LiveMatch
from matchbus_workers.rehearsal import can_run
from matchbus_workers.stored import REVISION
from tests.support.meadow import Meadow
from tests.support.relay import BrokenRelay2, Course, Relay, Relay2, Run, StrictRelay, Track
from tests.workers.test_shard import Driver


def rules(game):
    return Rules("relay", game)


@pytest.fixture
def logs():
    with capture_logs() as lines:
        yield lines


@pytest.fixture
def driver(logs):
    driver = Driver(rules(Relay))
    driver.start("m", seats=("ada", None), windy=True)
    driver.start("other")
    return driver


def hand_over(driver, game):
    driver.shard.seal()
    driver.compact()
    driver.fail_over(rules(game))


def ending(driver, match="m"):
    return driver.shard.tombstones.outcomes[match].aborted


def test_a_handover_keeps_the_moves_that_new_rules_would_refuse(driver):
    driver.play("ada", Run(5))
    hand_over(driver, StrictRelay)
    assert driver.refusal("ada", Run(5)) == "too_far"
    assert driver.play("ada", Run(1)).events == [b'{"type":"ran","seat":0,"total":6}']


@pytest.mark.parametrize("compacted", [False, True])
@pytest.mark.parametrize("steps", [5, -5], ids=["with an event", "with none"])
def test_a_crash_under_changed_rules_ends_only_the_match_that_differs(
    driver, logs, compacted, steps
):
    driver.play("ada", Run(steps))
    driver.play("ada", Run(2), "other")
    if compacted:
        driver.compact()
    driver.fail_over(rules(StrictRelay))
    (told,) = driver.shard.updates["gateway"]
    assert (told.outcome.aborted, told.events, told.final) == ("diverged", [], None)
    assert [line["match"] for line in logs if line["log_level"] == "error"] == ["m"]
    assert list(driver.shard.actors) == ["other"]


def test_a_recovery_cannot_give_a_match_a_result(driver):
    class Sudden(Relay):
        def announce(self, table, seat, total):
            super().announce(table, seat, total)
            table.finish(winners=[seat])

    driver.play("ada", Run())
    driver.fail_over(rules(Sudden))
    assert ending(driver) == "diverged"


@pytest.mark.parametrize("cleanly", [True, False])
def test_a_migration_sends_snapshots_before_anything_runs_and_happens_once(driver, cleanly):
    driver.play("ada", Run(5))
    if cleanly:
        hand_over(driver, Relay2)
    else:
        driver.compact()
        driver.fail_over(rules(Relay2))
    late = BotMove("m", 1, 1, msgspec.json.encode(Run()))
    (update,) = [each for each in driver.shard.updates.pop("gateway") if each.match == "m"]
    assert not [each for each in driver.run(late) if each.match == "m" and each.events]
    view = b'{"legs":[5]}' if cleanly else b'{"legs":[0,5]}'
    assert (update.snapshots[1].version, update.snapshots[1].view, update.events) == (2, view, [])
    match = driver.shard.actors["m"].match
    assert (match.began_under, match.inputs[-1][1], match.bots_asked) == (1, SEALED, {1: 2})
    assert 3599 < match.time_left("dusk") < 3600
    driver.compact()
    driver.fail_over()
    assert driver.shard.actors["m"].match.view(None) == view


@pytest.mark.parametrize("checkpoint", ["logged", "too long", "without a name"])
def test_a_migrated_match_is_not_run_again_under_its_first_rules(driver, monkeypatch, checkpoint):
    monkeypatch.setattr(
        "matchbus.runtime.replay.installed_games", lambda: {"oddities": rules(Relay)}
    )
    if checkpoint == "too long":
        monkeypatch.setattr("matchbus.runtime.match.MAX_LOGGED_CHECKPOINT_BYTES", 0)
    hand_over(driver, Relay2)
    match = driver.shard.actors["m"].match
    replay = Replay(
        **dict.fromkeys(("ended_at", "event_count"), 0),
        match="m",
        setup=match.setup,
        inputs=match.inputs,
        outcome=Outcome(aborted="abandoned"),
        time=match.time,
        details_crc=None,
        digest=match.digest,
    )
    if checkpoint == "without a name":
        replay = without_names(replay, [0])
    with pytest.raises(Refused, match="replay_version"):
        list(rerun(replay, 60))
    history = History(replay.setup, replay.inputs, replay.time, replay.digest)
    with pytest.raises(Refused, match="replay_version"):
        look_at(history, replay.time, lambda match: match.view(None))


def played(game, monkeypatch, *steps, revision=REVISION):
    """The replay of a match that these runs, a second apart, bring to its end."""
    monkeypatch.setattr(
        "matchbus.runtime.replay.installed_games", lambda: {"oddities": rules(game)}
    )
    driver = Driver(rules(game), revision)
    driver.start(goal=sum(steps))
    match = driver.shard.actors["m"].match
    for each in steps:
        driver.play("ada", Run(each), wait=1000)
    return Replay(
        match="m",
        ended_at=0,
        setup=match.setup,
        inputs=match.inputs,
        outcome=match.outcome,
        time=match.time,
        event_count=match.event_count,
        details_crc=None,
        digest=match.digest if revision else None,
    )


@pytest.mark.parametrize(("revision", "ranks"), [(REVISION, [1, 2]), (0, [1, 1])])
def test_winners_from_a_generator_are_the_same_in_a_replay(logs, monkeypatch, revision, ranks):
    class Lazy(Relay):
        def announce(self, table, seat, total):
            table.finish(winners=(each for each in [seat]))

    *_, match = rerun(played(Lazy, monkeypatch, 1, revision=revision), 60)
    assert match.outcome.ranks == ranks


def test_a_look_at_the_past_may_save_a_state_that_saving_changes(logs, monkeypatch):
    class Rounding(Relay):
        def save(self, track):
            track.total -= track.total % 10
            return track

    replay = played(Rounding, monkeypatch, 15, 1)
    history = History(replay.setup, replay.inputs, replay.time, replay.digest)
    assert look_at(history, 1500, lambda match: match.saved().state) == b'{"total":10}'


def test_a_past_from_before_digests_is_held_to_its_number_of_events(driver, monkeypatch):
    match = driver.shard.actors["m"].match
    driver.play("ada", Run(5), wait=1000)
    match.seal()
    history = History(match.setup, match.inputs, match.time, None, digest_is_whole=False)
    games = {match.setup.game: rules(Relay)}
    monkeypatch.setattr("matchbus.runtime.replay.installed_games", lambda: games)
    assert look_at(history, 0, lambda found: b"%d" % found.state.total) == b"0"
    games[match.setup.game] = rules(StrictRelay)
    with pytest.raises(Refused, match="replay_diverged"):
        look_at(history, 0, lambda found: b"")


def test_a_match_that_had_only_just_begun_is_migrated_after_a_crash(driver):
    driver.play("ada", Run(5))
    driver.fail_over(rules(Relay2))
    (update,) = [each for each in driver.shard.updates["gateway"] if each.match == "m"]
    assert (update.snapshots[1].version, update.snapshots[1].view) == (2, b'{"legs":[5]}')
    match = driver.shard.actors["m"].match
    assert (match.began_under, match.inputs[-1][1]) == (1, SEALED)


def test_a_start_from_a_lobby_of_the_old_version_loses_its_dropped_options(driver):
    hand_over(driver, Relay2)
    driver.compact()
    driver.start("late", windy=True, goal=7)
    driver.fail_over()
    match = driver.shard.actors["late"].match
    assert (match.began_under, match.migrated_from, match.options.goal) == (2, None, 7)


def test_an_option_can_be_dropped_with_no_new_version(driver):
    class Calm(Relay, Game[Track, Course]):
        pass

    hand_over(driver, Calm)
    driver.start("late", windy=True)
    assert list(driver.shard.actors) == ["m", "other", "late"]


def test_a_migration_that_fails_ends_the_match(driver):
    hand_over(driver, BrokenRelay2)
    assert ending(driver) == "game_error"


@pytest.mark.parametrize(("level", "goes_on"), [("steady", True), ("retired", False)])
def test_a_bot_waits_for_a_jobs_process_that_has_its_level(driver, level, goes_on):
    driver.run(*[BotFailed("m", 1, missing_level=level)] * 3)
    assert ("m" in driver.shard.actors) == goes_on


def test_a_copy_leaves_the_match_alone_though_its_save_does_not():
    class Settling(Relay):
        def save(self, track):
            track.total += 100  # As a game does that reads its physics back.
            return track

    play = Playtest(Settling, 1)
    play.send(0, Run(2))
    total = play.state.total
    assert play.match.copy().saved().state == b'{"total":%d}' % (total + 100)
    assert play.state.total == total


class Cloak(Options, frozen=True):
    colour: str = "green"


class GreenCloak(Options, frozen=True):
    colour: Literal["green"] = "green"


async def test_a_world_is_tried_with_those_who_are_in_it_now():
    red = Seat(name="Red", choices={"colour": "red"})
    play = Playtest(type("Cloaked", (Meadow,), {"choices": Cloak}), [red, Seat(name="Bo")])
    later = Rules("meadow", type("Green", (Meadow,), {"choices": GreenCloak}))

    def copy():
        return [LiveMatch("m", play.match.setup, play.match.saved(), 0, [], 1)]

    play.leave(0)
    assert await can_run(later, copy())
    play.join(red)
    assert not await can_run(later, copy())


def test_what_cannot_be_migrated_is_named(driver):
    class Timeless(Relay2):
        dusk = None

    class Bumped(Relay):
        version = 2

    match = driver.shard.actors["m"].match
    for game, why in ((Timeless, "timer 'dusk'"), (Bumped, "no `migrate` from version 1")):
        with pytest.raises(CannotMigrate, match=why):
            Match(rules(game), match.setup, match.saved())


def test_a_new_tick_rate_counts_from_the_moment_of_the_change(driver):
    class Ticking(Relay):
        tick_rate = 10

    driver.play("ada", Run(), wait=60_000)
    match = driver.shard.actors["m"].match
    assert 0 < Match(rules(Ticking), match.setup, match.saved()).due - match.time <= 100


@pytest.mark.parametrize("cleanly", [True, False])
@pytest.mark.parametrize("moved", [False, True])
def test_an_idle_match_that_begins_to_tick_does_not_make_up_for_the_past(driver, moved, cleanly):
    class Ticking(Relay):
        tick_rate = 10

        def tick(self, track, table):
            track.total += 1

    driver.compact()
    driver.run(wait=60_000)
    if moved:
        driver.play("ada", Run(0))
    if cleanly:
        hand_over(driver, Ticking)
    else:
        driver.fail_over(rules(Ticking))
    match = driver.shard.actors["m"].match
    driver.run(wait=1000)
    assert match.state.total in (9, 10)
    # That has it stored at once, or a second crash would take these ticks back.
    assert match.migrated_from == 1


def test_the_game_s_log_names_the_match_and_is_silent_in_a_recovery(driver, monkeypatch):
    lines = []

    class Log:
        def info(self, event, match, text, **rest):
            lines.append((match, text))

    monkeypatch.setattr(hosted_match, "game_log", Log())
    driver.play("ada", Run())
    driver.fail_over()
    driver.play("ada", Run())
    assert lines == [("m", "ran total=1"), ("m", "ran total=2")]


def test_the_recording_holds_each_event_once_through_a_crash(driver):
    def segment():
        chunk = msgspec.msgpack.decode(driver.shard.actors["m"].save(), type=LogChunk)
        return chunk.segment[1]

    driver.play("ada", Run())
    first = segment()
    driver.compact()
    driver.play("ada", Run())
    driver.fail_over()
    start, *frames = play_back([first, segment()])
    assert (start.view, [seq for seq, _, _ in frames]) == (b'{"total":0}', [1, 2])


def test_a_deleted_name_leaves_the_recording(driver):
    event = b'{"type":"ada","said":"ada beat adam","ada":1}'
    recording = [pack_segment(Segment([(1, 0, [event])], {0: Keyframe(0, 0, 1, b'["ada"]')}))[0]]
    replay = Replay(
        **dict.fromkeys(("ended_at", "time", "event_count", "details_crc"), 0),
        match="m",
        setup=driver.shard.actors["m"].match.setup,
        inputs=[(0, SEALED, b"ada")],
        outcome=Outcome(),
        recording=recording,
    )
    cleaned = without_names(replay, [0])
    start, (_, _, events) = play_back(cleaned.recording)
    assert (start.view, cleaned.inputs) == (b'["Deleted player"]', [(0, SEALED, b"")])
    assert events == [b'{"type":"ada","said":"Deleted player beat adam","Deleted player":1}']
