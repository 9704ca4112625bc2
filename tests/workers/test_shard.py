"""A shard by itself: posts in, updates out, and no Redis."""

import asyncio
import gc
import weakref
from types import SimpleNamespace

import msgspec
import pytest
from prometheus_client import REGISTRY
from structlog.testing import capture_logs

from matchbus import Game, Message, Refused, Seat, command, signal
from matchbus.bus.messages import (
    LOST,
    Abort,
    Attach,
    BotFailed,
    BotMove,
    MatchUpdate,
    Post,
    PresenceChange,
    Signal,
    Start,
    encode,
)
from matchbus.model import Player
from matchbus.runtime.records import Setup
from matchbus.runtime.rules import Rules
from matchbus_workers.budget import MAX_LOG_BYTES
from matchbus_workers.shard import Shard
from matchbus_workers.store import ShardStore, Stored, decode_record, rebuild
from matchbus_workers.stored import REVISION, Head, JournalEntry
from matchbus_workers.tombstones import MAX_TOMBSTONES, Tombstones
from tests.support.oddities import FATAL, VALUES, Board, Hand, Oddities, Seen, Step

RULES = Rules("oddities", Oddities)
CONNECTIONS = {"ada": 1, "bo": 2, "cy": 3}


class Driver:
    """Does for a shard what its runner and its store do."""

    def __init__(self, rules=RULES, revision=REVISION):
        self.shard = Shard("mb.test", rules)
        self.revision = revision
        self.records, self.journal, self.numbers = [], [], {}

    def run(self, *controls, plays=(), wait=1):
        at = self.shard.clock + wait
        post = encode(Post("gateway", list(plays), list(controls)))
        self.shard.run(at, at, [post], self.revision)
        self.journal.append(JournalEntry(at, at, [post], self.revision, self.shard.reseated))
        updates = self.shard.updates.pop("gateway", [])
        encode(updates)
        return updates

    def start(self, match="m", seats=("ada", "bo"), **options):
        setup = Setup(
            game="oddities",
            version=1,
            seed="",
            options=options,
            seats=[Seat(name=name or "Bot", bot=None if name else "plain") for name in seats],
        )
        players = [name and Player(name, 1, name) for name in seats]
        start = Start(match=match, room="", setup=setup, players=players, expected=[], mode=None)
        return self.run(start, *(attach(name, match) for name in dict.fromkeys(seats) if name))

    def play(self, name, command, match="m", wait=1):
        number = self.numbers[match, name] = self.numbers.get((match, name), 0) + 1
        body = command if isinstance(command, bytes) else msgspec.json.encode(command)
        updates = self.run(plays=[(match, CONNECTIONS[name], number, 0, body)], wait=wait)
        return next(update for update in updates if update.match == match)

    def refusal(self, *play, **options):
        rejections = self.play(*play, **options).rejections
        return next(iter(rejections.values()))[0].code if rejections else None

    def compact(self):
        for actor in self.shard.actors.values():
            actor.save()
        self.records = [encode(actor.record) for actor in self.shard.actors.values()]
        self.journal = []

    def fail_over(self, rules=None):
        old, records = self.shard, list(map(decode_record, self.records))
        store = ShardStore(SimpleNamespace(tag="mb"), old.id, "worker", "group")
        head = msgspec.msgpack.decode(store._next_head(old, "0-0", False), type=Head)
        self.shard, self.revision = Shard(old.id, rules or old.rules), REVISION
        asyncio.run(
            rebuild(self.shard, Stored(head, 0, None, 0, old.tombstones, records, self.journal))
        )


def attach(name, match="m"):
    return Attach(match, CONNECTIONS[name], name, 1, True)


def leave(name, version):
    return PresenceChange("m", name, "left", 1, version)


def seen(view):
    return msgspec.json.decode(view, type=Seen)


@pytest.fixture
def driver():
    with capture_logs():
        yield Driver()


def test_a_command_is_applied_once_and_in_order(driver):
    driver.start()
    step = msgspec.json.encode(Step())
    (update,) = driver.run(plays=[("m", 1, number, 0, step) for number in (1, 1, 2, 4)])
    assert (update.after, update.seq, update.acks) == (0, 2, {1: 2})
    assert update.snapshots[1].acked == 2, "the skipped number brings a snapshot"


@pytest.mark.parametrize(("route", "value"), FATAL)
def test_an_odd_value_ends_its_own_match_alone(driver, route, value):
    driver.start("m")
    driver.start("other")
    updates = [driver.play("ada", Hand(route, value)), *driver.run(wait=10)]
    assert [update.outcome.aborted for update in updates if update.outcome] == ["game_error"]
    driver.compact()
    driver.fail_over()
    assert driver.play("ada", Step(), "other").events == [b'{"type":"shown","value":1}']


@pytest.mark.parametrize(
    ("route", "value"), [("ticking", "64"), ("seats", "object"), ("reason", "huge"), ("code", "64")]
)
def test_a_sloppy_value_is_made_fit_to_keep(driver, route, value):
    driver.start()
    assert len(encode(driver.play("ada", Hand(route, value)))) < 2000
    driver.compact()
    driver.fail_over()
    assert driver.play("ada", Step()).outcome is None


class Fussy(Message):
    refuses: bool
    why: str

    def __post_init__(self):
        why = VALUES[self.why]()
        raise Refused("no", why) if self.refuses else ValueError(why)


class Fussing(Oddities):
    @command
    def from_player(self, board, table, seat, message: Fussy): ...

    @signal
    def from_backend(self, board, table, message: Fussy): ...


@pytest.mark.parametrize("why", ["surrogate", "huge"])
@pytest.mark.parametrize("refuses", [True, False])
@pytest.mark.parametrize("route", ["command", "signal"])
def test_what_a_message_raises_as_it_is_read_can_be_sent(route, refuses, why):
    driver = Driver(Rules("fussing", Fussing))
    driver.start()
    body = msgspec.json.encode({"type": "fussy", "refuses": refuses, "why": why})
    with capture_logs():
        answer = (
            driver.run(Signal("m", b"", body)) if route == "signal" else driver.play("ada", body)
        )
    assert len(encode(answer)) < 2000


def test_a_record_that_the_first_release_spoiled_ends_only_its_match(driver):
    driver.start("m")
    driver.start("other")
    driver.compact()
    spoiled = msgspec.msgpack.decode(driver.records[0])
    spoiled["checkpoint"]["ticking"] = None
    driver.records[0] = encode(spoiled)
    driver.fail_over()
    assert list(driver.shard.actors) == ["other"]
    assert driver.shard.tombstones.outcomes["m"].aborted == "game_error"


def test_a_match_keeps_to_the_engine_revision_that_it_began_under():
    driver = Driver(revision=0)
    driver.start()
    assert driver.refusal("ada", {"type": "step", "by": 5.0}) == "bad_command"
    assert driver.play("ada", Hand("save", "inf")).outcome is None
    driver.fail_over()
    assert driver.play("ada", Step()).events == [b'{"type":"shown","value":1}']


def test_what_cannot_be_read_in_a_post_is_skipped_alone(driver):
    def skipped():
        return REGISTRY.get_sample_value("matchbus_messages_skipped_total", {"stream": "inbox"})

    before = skipped()
    driver.start()
    plays = [["m", "newer"], ("m", 1, 1, 0, msgspec.json.encode(Step()))]
    (update,) = driver.run({"type": "Teleport", "match": "m"}, attach("cy"), plays=plays)
    assert (update.acks, list(update.snapshots), skipped() - before) == ({1: 1}, [3], 2)
    driver.shard.run(9, 9, [b"\xc1"])
    assert skipped() - before == 3


@pytest.mark.parametrize("revision", [0, REVISION])
def test_quitters_are_kept_in_order_through_failovers(revision):
    driver = Driver(revision=revision)
    driver.start(seats=("ada", "bo", "cy", "cy"), goal=1)
    driver.run(leave("cy", 5), leave("cy", 5))
    if not revision:
        driver.shard.actors["m"].record.quitters = []
    driver.compact()
    driver.run(leave("ada", 6))
    driver.fail_over()
    driver.run(leave("bo", 7), plays=[("m", 2, 1, 0, msgspec.json.encode(Step()))])
    (ended,) = driver.shard.ended
    assert ended.record.quitters == [2, 3, 0]


@pytest.mark.parametrize("leaves", [["cy"], ["cy", "di"]])
def test_one_who_never_came_is_a_quitter_though_the_match_ends_before_their_leave(leaves):
    class Forfeited(Oddities):
        left = Game.left

    driver = Driver(Rules("forfeited", Forfeited))
    names = ("ada", "bo", "cy", "di")
    setup = Setup(game="", version=1, seed="", options={}, seats=[Seat(name=n) for n in names])
    players = [Player(name, 1, name) for name in names]
    start = Start(match="m", room="", setup=setup, players=players, expected=[], mode=None)
    away = [PresenceChange("m", name, "away", int(name == "bo"), 1) for name in names[1:]]
    driver.run(start, attach("ada"), attach("bo"), *away)
    driver.run(*(leave(name, 2) for name in leaves))
    (ended,) = driver.shard.ended
    assert ended.record.quitters == [2, 3]


def test_a_connection_gets_the_view_of_each_of_its_seats(driver):
    (update,) = driver.start(seats=("ada", "bo", "ada"))
    assert [seen(view).seat for view in update.snapshots[1].views] == [0, 2]
    assert (seen(update.snapshots[2].view).seat, update.snapshots[2].views) == (1, [])


def test_a_snapshot_says_which_refusals_it_has_forgotten(driver):
    driver.start()
    for _ in range(130):
        driver.play("ada", Step(0))
    driver.compact()
    driver.fail_over()
    snapshot = driver.run(attach("ada"))[0].snapshots[1]
    assert [rejection.number for rejection in snapshot.rejections] == list(range(3, 131))
    assert (snapshot.forgotten, snapshot.rejections[-1].reason) == (2, "Step forwards.")


def kept_ending(driver):
    return msgspec.msgpack.decode(driver.shard.ended[0].ending, type=MatchUpdate)


def test_the_end_comes_with_each_player_s_own_view_and_is_kept(driver):
    driver.start(goal=3)
    ending = driver.play("bo", Step(3))
    (late,) = driver.run(attach("ada"), attach("cy"))
    assert (late.after, late.outcome) == (-1, ending.outcome)
    kept = kept_ending(driver)
    assert (kept.after, kept.seq, kept.outcome, kept.final) == (-1, 1, ending.outcome, ending.final)
    snapshots = [kept.final.snapshot_for(name) for name in CONNECTIONS]
    assert [(seen(each.view).seat, each.acked) for each in snapshots] == [(0, 0), (1, 1), (None, 0)]
    assert {seen(each.view).steps for each in snapshots} == {3}


def test_a_final_view_that_fails_leaves_the_result_standing(driver):
    driver.start(goal=1)
    driver.play("ada", Hand("view", "object"))
    ending = driver.play("ada", Step())
    assert (ending.outcome.ranks, ending.final) == ([1, 2], None)
    assert (kept_ending(driver).outcome, kept_ending(driver).final) == (ending.outcome, None)


def test_final_views_that_are_too_large_leave_the_outcome_kept(driver, monkeypatch):
    monkeypatch.setattr("matchbus_workers.actor.MAX_FINAL_BYTES", 10)
    driver.start(goal=1)
    ending = driver.play("ada", Step())
    assert (ending.outcome.ranks, ending.final) == ([1, 2], None)
    assert (kept_ending(driver).outcome, kept_ending(driver).final) == (ending.outcome, None)


def test_tombstones_are_bounded():
    tombstones = Tombstones({})
    for number in range(MAX_TOMBSTONES + 10):
        tombstones.add(str(number), LOST)
    assert list(tombstones.outcomes) == [str(n) for n in range(10, MAX_TOMBSTONES + 10)]


def test_a_match_that_no_one_knows_is_reported_lost(driver):
    assert driver.run(attach("ada"))[0].outcome == LOST
    assert [finished.outcome for finished in driver.shard.finished] == [LOST]


def test_only_what_was_understood_is_logged(driver):
    driver.start()
    padded = {"type": "step", "by": 0, "padding": "x" * 16_000}
    assert {driver.refusal("ada", padded) for _ in range(165)} == {"backwards"}
    log = driver.shard.actors["m"].match.inputs
    assert {body for _, _, body in log} == {b'{"type":"step","by":0,"note":""}'}


@pytest.mark.parametrize(("by", "most"), [(0, 6), (1, 34)])
def test_a_seat_past_its_budget_waits_and_the_others_play(driver, by, most):
    driver.start()
    long = Step(by, "x" * 16_000)
    codes = [driver.refusal("ada", long) for _ in range(40)]
    assert 0 < codes.index("too_fast") <= most
    driver.compact()
    driver.fail_over()
    assert driver.refusal("ada", Step()) == "too_fast"
    assert driver.refusal("bo", Step()) is None
    assert driver.refusal("ada", Step(), wait=20_000) is None


@pytest.mark.parametrize("senders", [["ada"], ["ada", "cy"]])
def test_no_seats_can_fill_the_log_against_another_in_the_longest_match(driver, senders):
    driver.start(seats=("bo", *senders))
    long = msgspec.json.encode(Step(1, "x" * 16_000))
    for name in senders * (2000 // len(senders)):
        driver.play(name, long, wait=48 * 3600 * 1000 // 2000)
    assert driver.refusal("bo", Step()) is None
    assert MAX_LOG_BYTES / 2 < len(driver.shard.actors["m"].save()) < MAX_LOG_BYTES * 0.8


def test_players_who_all_send_much_are_never_stopped(driver):
    driver.start()
    long = msgspec.json.encode(Step(1, "x" * 16_000))
    assert not any(driver.refusal(name, long, wait=1500) for name in ["ada", "bo"] * 600)


def test_a_bot_s_late_move_is_dropped_and_three_failures_end_the_match(driver):
    driver.start(seats=("ada", None))
    driver.play("ada", Step())
    move = msgspec.json.encode(Step())
    assert driver.run(BotMove("m", 1, 1, move), BotFailed("m", 1), BotFailed("m", 1)) == []
    assert driver.run(BotMove("m", 1, 2, move))[0].seq == 2
    assert driver.run(BotFailed("m", 1), BotFailed("m", 1)) == []
    assert driver.run(BotFailed("m", 1))[0].outcome.aborted == "game_error"


class Holder:
    def __init__(self, table):
        self.table, self.steps, self.shown = table, 0, None


class Holding(Oddities):
    """Its state refers to its table, as that of Worms does."""

    def save(self, state):
        return Board()

    def restore(self, saved: Board, table):
        return Holder(table)


def test_an_ended_match_is_freed_without_the_collector():
    driver = Driver(Rules("holding", Holding))
    driver.start()
    state = weakref.ref(driver.shard.actors["m"].match.state)
    gc.disable()
    try:
        driver.run(Abort("m", "abandoned", ""))
        assert state() is None
    finally:
        gc.enable()


def test_an_observers_snapshot_is_no_news_to_other_gateways(driver):
    driver.start()
    at = driver.shard.clock + 1
    driver.shard.run(at, at, [encode(Post("another", [], [attach("cy")]))])
    assert list(driver.shard.updates) == ["another"]
