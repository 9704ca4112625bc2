"""The runtime's promises to games and to workers."""

import re
import sys
from functools import wraps
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Literal

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Meta, Struct

from matchbus import BadMap, Game, Message, Options, Refused, Seat, command, timer
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.maps import MAX_MAP_BYTES, load_maps
from matchbus.runtime.match import Match
from matchbus.runtime.records import Setup
from matchbus.runtime.rules import Rules
from matchbus.runtime.table import NEVER, visible
from matchbus.testing import Playtest
from tests.shared.tennis import Tennis
from tests.support.tally import Add, Noted, Tally


class Do(Message):
    what: Literal["roll", "ring", "hush", "pause", "go", "rest", "ask", "refuse"]
    seconds: float = 0.05


class Did(Message):
    what: str
    at: int
    roll: int = 0


class Steps(Struct):
    ticks: int = 0


class Pace(Options):
    laps: Annotated[int, Meta(ge=1, le=9)] = 1


class Clockwork(Game[Steps, Pace]):
    tick_rate = 30
    checkpoint_every = 7
    map_suffixes = (".txt",)

    def start(self, table):
        return Steps()

    def view(self, state, table, seat):
        return [state.ticks, table.time_left("bell")]

    def tick(self, state, table):
        state.ticks += 1
        table.emit(Did("tick", table.time))

    @command
    def do(self, state, table, seat, do: Do):
        match do.what:
            case "roll":
                table.emit(Did("roll", table.time, table.random.getrandbits(32)), to=seat)
            case "ring":
                table.set_timer("bell", do.seconds)
            case "hush":
                table.cancel_timer("bell")
            case "pause" | "go":
                table.set_ticking(do.what == "go")
            case "rest":
                table.checkpoint()
            case "ask":
                table.ask_bot(1, "easy")
            case "refuse":
                raise Refused("no")

    @timer
    def bell(self, state, table):
        table.emit(Did("bell", table.time))

    def read_map(self, content):
        if not content:
            raise BadMap("empty")
        return content.decode()


RULES = Rules("clockwork", Clockwork)


def new_match(seats=2, seed="seed", checkpoint=None):
    setup = Setup(game="", version=1, seed=seed, options={}, seats=[Seat(name="")] * seats)
    return Match(RULES, setup, checkpoint)


def do(time, what, seat=0, **fields):
    return time, seat, msgspec.json.encode(Do(what, **fields))


def happened(match):
    events = [msgspec.json.decode(event, type=Did) for event in match.take_events()[0]]
    return [(event.what, event.at) for event in events]


def test_timers_then_ticks_then_the_command_of_one_millisecond():
    match = new_match()
    match.replay([do(0, "ring", seconds=0.1), do(100, "roll")])
    ticks = [("tick", 33), ("tick", 66)]
    assert happened(match) == [*ticks, ("bell", 100), ("tick", 100), ("roll", 100)]


def test_ticks_do_not_drift_and_resume_on_the_beat():
    match = new_match()
    match.replay([do(10_000, "pause")])
    assert (match.state.ticks, match.due) == (300, NEVER)
    match.take_events()
    match.replay([do(20_010, "go")])
    match.advance(20_070)
    assert happened(match) == [("tick", 20_033), ("tick", 20_066)]


def test_a_timer_is_replaced_cancelled_and_never_immediate():
    match = new_match()
    match.replay([do(0, "pause"), do(0, "ring", seconds=1), do(500, "ring", seconds=1)])
    assert match.time_left("bell") == 1
    match.replay([do(2000, "ring"), do(2001, "hush"), do(3000, "ring", seconds=-5)])
    match.advance(9000)
    assert happened(match) == [("bell", 1500), ("bell", 3001)]
    with pytest.raises(ValueError, match="'gong' is not a @timer"):
        match.set_timer("gong", 1)


steps = st.lists(
    st.tuples(
        st.integers(0, 120),
        st.sampled_from(["roll", "ring", "hush", "pause", "go", "rest", "ask", "refuse"]),
        st.integers(0, 1),
        st.booleans(),
    ),
    max_size=30,
)


@given(steps)
def test_takeovers_and_extra_advances_change_nothing(script):
    steady, shaken, now = new_match(), new_match(), 0
    seen = []
    for wait, what, seat, takeover in script:
        shaken.advance(now + wait // 2)
        if takeover:
            seen += shaken.take_events()[0]
            successor = new_match(checkpoint=shaken.latest)
            successor.replay(shaken.tail)
            successor.advance(shaken.time)
            successor.take_events()
            shaken = successor
        now += wait
        for match in (steady, shaken):
            match.replay([do(now, what, seat)])
        assert len(shaken.tail) < Clockwork.checkpoint_every
    assert seen + shaken.events == steady.events
    for fact in ("event_count", "bot_requests", "bots_asked", "due"):
        assert getattr(shaken, fact) == getattr(steady, fact)
    assert shaken.view(None) == steady.view(None)


def test_dice_follow_the_seed_and_do_not_repeat_after_a_checkpoint():
    def rolls(seed):
        match = new_match(seed=seed)
        match.replay([do(0, "roll"), do(0, "rest"), do(0, "roll")])
        return match.events

    assert rolls("a") == rolls("a")
    assert len({*rolls("a"), *rolls("b")}) == 4


@pytest.mark.parametrize("body", [b"", b"\xff", b"[" * 99_999, b'{"type":"do","what":"fly"}'])
def test_a_malformed_command_is_refused_and_not_logged(body):
    match = new_match()
    with pytest.raises(Refused, match="bad_command"):
        match.play((0, 0, body))
    assert match.inputs == []


def test_a_bot_is_wanted_until_its_seat_is_heard():
    match = new_match()
    match.ask_bot(0)
    match.replay([do(0, "ask"), do(0, "refuse", seat=1)])
    assert match.bot_requests == {1: "easy"}
    match.play(do(0, "roll", seat=1))
    assert match.bot_requests == {}


def test_private_events_follow_the_seats_held():
    match = new_match(3)
    for name, to in [("all", None), ("first", 0), ("rest", [1, 2]), ("none", [])]:
        match.emit(Did(name, 0), to=to)

    def seen(mask):
        events = visible(match.events, match.audiences, mask)
        return [msgspec.json.decode(event)["what"] for event in events]

    assert seen(0) == ["all"]
    assert seen(0b100) == ["all", "rest"]
    assert seen(0b011) == ["all", "first", "rest"]


@pytest.mark.parametrize(
    ("ending", "ranks"),
    [
        ({}, [1, 1, 1]),
        ({"winners": [0, 2]}, [1, 3, 1]),
        ({"scores": [5, 9, 5]}, [2, 1, 2]),
        ({"winners": [0], "scores": [1, 2, 3]}, [1, 2, 2]),
        ({"ranks": [30, 10, 20], "winners": [0]}, [3, 1, 2]),
    ],
)
def test_seats_are_ranked(ending, ranks):
    match = new_match(3)
    match.finish(**ending)
    assert match.outcome.ranks == ranks


@pytest.mark.parametrize("ending", [{"scores": [1]}, {"ranks": [1, 2, 3]}, {"winners": [2]}])
def test_an_ending_must_fit_the_seats(ending):
    with pytest.raises(ValueError, match="seat"):
        new_match().finish(**ending)


@pytest.mark.parametrize(
    "ending",
    [
        {"scores": {0: 50, 1: 10}},
        {"ranks": {0: 2, 1: 1}},
        {"scores": {50, 10}},
        {"winners": 0},
        {"winners": [True, False]},
    ],
)
def test_an_ending_that_would_name_the_wrong_winner_is_an_error(ending):
    with pytest.raises(ValueError, match="list"):
        new_match().finish(**ending)


def test_winners_may_come_from_a_generator():
    (match := new_match()).finish(winners=(seat for seat in [1]))
    assert match.outcome.ranks == [2, 1]


def test_a_finished_match_stands_still():
    match = new_match()
    match.note_presence(50, 0, "left")
    match.advance(9999)
    match.note_presence(9999, 1, "left")
    with pytest.raises(Refused, match="match_over"):
        match.play(do(9999, "roll"))
    assert (match.outcome.ranks, match.time, len(match.inputs)) == ([2, 1], 50, 1)


def test_bad_options_name_the_field_and_its_range():
    with pytest.raises(Refused, match="laps must be a number from 1 to 9"):
        RULES.read_options({"laps": 10})
    with pytest.raises(Refused, match="unknown field `lap`"):
        RULES.read_options({"lap": 1})


class Silent(Game[Steps]):
    start, view = Clockwork.start, Clockwork.view


class Stateless(Game):
    start, view, do = Clockwork.start, Clockwork.view, Clockwork.do


def variant(**members):
    return type("Odd", (Clockwork,), members)


def with_method(mark, method):
    return variant(extra=mark(method))


def untyped(self, state, table, seat, move): ...
def mistyped(self, state, table, seat, move: int): ...
def twice(self, state, table, seat, move: Do): ...
def seatless(self, state, table, move: Add): ...
def tableless(self, state): ...
def steering(self, state, table, seat, move: Did): ...
async def awaited(self, state, table): ...
def pausing(self, state, table):
    yield 3


@pytest.mark.parametrize(
    ("game", "complaint"),
    [
        (Silent, "has no @command"),
        (Stateless, "must name its state's type"),
        (with_method(command, untyped), "annotate `move`"),
        (with_method(command, mistyped), "with a Message"),
        (with_method(command, twice), "Do has two @command methods"),
        (with_method(command, seatless), r"must take \(self, state, table, seat, message\)"),
        (with_method(timer, tableless), r"must take \(self, state, table\)"),
        (with_method(timer, awaited), "must not be `async`"),
        (with_method(timer, pausing), "must not `yield`"),
        (variant(tick=awaited), "must not be `async`"),
        (variant(left=command(steering)), r"must take \(self, state, table, seat\)"),
    ],
)
def test_a_mistake_in_a_game_is_named_when_it_loads(game, complaint):
    with pytest.raises(TypeError, match=complaint):
        Rules("odd", game)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("title", 3),
        ("version", "1.2"),
        ("version", 2**64),
        ("seats", range(2, 5)),
        ("bots", "easy"),
        ("bots", True),
        ("modes", ["duel"]),
        ("modes", {"duel": None}),
        ("modes", {"duel": {"size": object()}}),
        ("choices", {"colour": "red"}),
        ("events", Did),
        ("events", Did | Do),
        ("tick_rate", 0.5),
        ("tick_rate", -1),
        ("send_rate", 60 / 3),
        ("sync_rate", 1001),
        ("observers", 10),
        ("observer_delay", float("nan")),
        ("page", "page"),
        ("maps", Path("left-out-of-the-wheel")),
        ("map_suffixes", [".txt"]),
    ],
)
def test_an_attribute_that_would_stop_a_role_is_named_when_the_game_loads(name, value):
    with pytest.raises(TypeError, match=f"Odd.{name} must be"):
        Rules("odd", variant(**{name: value}))


@pytest.mark.parametrize(
    ("name", "value"), [("observer", False), ("allow_spectators", False), ("observers_delay", 30)]
)
def test_a_misspelling_that_would_show_a_match_to_all_is_named(name, value):
    with pytest.raises(TypeError, match=f"Odd.{name} has no effect"):
        Rules("odd", variant(**{name: value}))
    assert Rules("odd", variant(**{name: value}, observers=False, observer_delay=30))
    assert Rules("odd", variant(**{name: "the game's own"}))


@pytest.mark.parametrize(
    ("name", "value", "meant"),
    [
        ("obsevers", False, "observers"),
        ("observerDelay", 30, "observer_delay"),
        ("observer_dely", 30, "observer_delay"),
        ("verison", 2, "version"),
        ("snyc_rate", 10, "sync_rate"),
        ("seat", (2, 4), "seats"),
        ("profiletype", msgspec.defstruct("Purse", []), "profile_type"),
    ],
)
def test_a_slip_in_an_attributes_name_is_named(name, value, meant):
    with pytest.raises(TypeError, match=f"Odd.{name} has no effect, so name it {meant}"):
        Rules("odd", variant(**{name: value}))


class TurnBased(Game[int]):
    def start(self, table): ...

    def view(self, state, table, seat): ...

    @command
    def do(self, state, table, seat, do: Do): ...


def test_a_game_that_would_never_tick_is_told_so():
    def tick(self, state, table):
        state.tick += 1

    with pytest.raises(TypeError, match="tick is never called, so set tick_rate"):
        Rules("odd", type("Odd", (TurnBased,), {"tick": tick}))
    assert Rules("odd", type("Odd", (TurnBased,), {"tick": timer(tick)}))
    assert Rules("odd", variant(tick_rate=0))


def test_a_game_may_have_similar_names_of_its_own():
    assert Rules("tennis", Tennis)


def test_a_decorator_may_supply_a_parameter():
    def left(self, state, table, seat, name): ...

    @wraps(left)
    def with_name(self, state, table, seat):
        left(self, state, table, seat, table.seats[seat].name)

    Rules("odd", variant(left=with_name))


def test_attributes_may_be_other_collections():
    modes = MappingProxyType({"duel": MappingProxyType({})})
    game = variant(seats=[2, 4], bots={"easy": 1}, events=[Did], modes=modes, send_rate=None)
    assert Rules("odd", game).game.modes is modes


def test_a_game_that_does_not_load_costs_the_others_nothing(tmp_path, monkeypatch):
    info = tmp_path / "odd-0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: odd\nVersion: 0\n")
    entries = "[matchbus.games]\nbroken = no_such_module:Game\nsound = tests.support.tally:Tally\n"
    (info / "entry_points.txt").write_text(entries)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    games = installed_games.__wrapped__()
    assert "broken" not in games
    assert {"sound", "blokus"} <= games.keys()


def test_bad_maps_are_reported_and_the_rest_load(tmp_path):
    files = {"a.TXT": "a", "empty.txt": "", ".hidden.txt": "", "b.png": ""}
    for name, content in (files | {"huge.txt": "x" * (MAX_MAP_BYTES + 1)}).items():
        (tmp_path / name).write_text(content)
    loaded = load_maps(RULES, tmp_path)
    assert loaded.maps == {"a.TXT": "a"}
    assert [line.rpartition(": ")[2] for line in loaded.problems] == ["empty", "larger than 256 kB"]


def test_a_map_that_trips_its_game_is_skipped_like_a_bad_one(tmp_path):
    (tmp_path / "a.txt").write_text("a")
    (tmp_path / "binary.txt").write_bytes(b"\xff")
    loaded = load_maps(RULES, tmp_path)
    assert loaded.maps == {"a.txt": "a"}
    (problem,) = loaded.problems
    assert "binary.txt: `read_map` raised UnicodeDecodeError" in problem


@pytest.mark.parametrize(
    ("returned", "problem"),
    [
        (None, "returned None"),
        ({"start": object()}, "returned what JSON cannot hold: .*object"),
        ({(0, 1): "wall"}, "returned what JSON cannot hold: .*keys"),
        (["\ud800"], "returned what JSON cannot hold: .*surrogate"),
    ],
)
def test_a_map_that_no_room_could_use_is_skipped(tmp_path, monkeypatch, returned, problem):
    monkeypatch.setattr(Clockwork, "read_map", lambda self, content: returned)
    (tmp_path / "a.txt").write_text("a")
    loaded = load_maps(RULES, tmp_path)
    assert not loaded.maps
    assert re.search(f"a.txt: `read_map` {problem}", *loaded.problems)


def test_a_playtest_is_set_up_as_a_room_would_be():
    play = Playtest(Tally, 4, options={"teams": 2})
    assert [seat.team for seat in play.match.seats] == [0, 1, 0, 1]
    assert play.drop(1) + play.resume(1) == [Noted(1, "away"), Noted(1, "here")]
    with pytest.raises(ValueError, match="no seat 4"):
        play.send(4, Add())
    with pytest.raises(Refused, match="seats 1 to 4"):
        Playtest(Tally, 5)
    with pytest.raises(Refused, match="no_such_map"):
        Playtest(Clockwork)


@pytest.mark.parametrize(
    ("rates", "post_rate"),
    [
        ({"tick_rate": 30}, 30),
        ({"tick_rate": 60}, 60),
        ({"tick_rate": 60, "send_rate": 30}, 30),
        ({"tick_rate": 20}, 40),
        ({"tick_rate": 7}, 35),
        ({"tick_rate": 20, "sync_rate": 20}, 20),
        ({"tick_rate": 8, "sync_rate": 8}, 24),
    ],
)
def test_a_post_is_due_with_each_delivery_and_never_long_after_a_command(rates, post_rate):
    assert Rules("paced", type("Paced", (Clockwork,), rates)).post_rate == post_rate
