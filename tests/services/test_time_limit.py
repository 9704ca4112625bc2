"""A game that hangs outside a match holds up a lobby, a matchmaker or the API briefly at most."""

import asyncio
from types import SimpleNamespace

import msgspec
import pytest

from matchbus import Game, Refused, command
from matchbus.bus import keys
from matchbus.bus.lobby import QueueEntry
from matchbus.runtime.rules import Rules
from matchbus_services import time_limit
from matchbus_services.admin import new_match
from matchbus_services.games import Games
from matchbus_services.matchmaker.passes import QueueMatcher
from matchbus_services.profiles import threads
from matchbus_services.storage.profiles import StoredProfile
from tests.support.gate import closed, wait_at
from tests.support.race import Race
from tests.support.tally import Add, TallyOptions

pytestmark = [pytest.mark.timeout(20), pytest.mark.usefixtures("profiles_in_process")]


class Hanging(Race):
    hangs = 0

    def hang_if(self, condition):
        Hanging.hangs += condition
        while condition:
            pass

    def seating(self, options, map):
        self.hang_if(options.seats == 7)
        return super().seating(options, map)

    def match_tickets(self, tickets, seating, mode):
        self.hang_if(mode == "long")
        return super().match_tickets(tickets, seating, mode)


class Mapped(Hanging):
    map_suffixes = (".txt",)

    def read_map(self, content):
        self.hang_if(not content)
        return content.decode()


class HangingOptions(TallyOptions, frozen=True):
    def __post_init__(self):
        Hanging().hang_if(self.seats == 7)


class Fussy(Game[int, HangingOptions]):
    choices = HangingOptions

    def start(self, table):
        return 0

    def view(self, state, table, seat):
        return state

    @command
    def add(self, state, table, seat, message: Add):
        pass


@pytest.fixture
def games(monkeypatch):
    monkeypatch.setattr(time_limit, "LOOP_LIMIT_SECONDS", 0.3)
    monkeypatch.setattr(Hanging, "hangs", 0)
    classes = {"hanging": Hanging, "fussy": Fussy, "race": Race}
    return Games(None, {name: Rules(name, game) for name, game in classes.items()})


def test_options_on_which_seating_hangs_are_refused_and_known_ones_are_not(games):
    games.plan("hanging", {"seats": 2})
    for goal in (1, 2, 3):
        with pytest.raises(Refused) as refused:
            games.plan("hanging", {"seats": 7, "goal": goal})
        assert (refused.value.code, Hanging.hangs) == ("game_error", 1)
    assert games.plan("hanging", {"seats": 2}).seating.most == 2
    assert games.plan("race", {"seats": 7}).seating.most == 7


@pytest.mark.parametrize("read", [Games.plan, Games.choices])
def test_options_and_choices_whose_own_check_hangs_are_refused(games, read):
    known = read(games, "fussy", {"seats": 2})
    stored = getattr(known, "options", known)
    for goal in (1, 2, 3):
        with pytest.raises(Refused) as refused:
            read(games, "fussy", {"seats": 7, "goal": goal})
        assert (refused.value.code, Hanging.hangs) == ("game_error", 1)
    assert read(games, "fussy", {"seats": 2}) == read(games, "fussy", stored) == known
    assert games.plan("race", {"seats": 7}).seating.most == 7


def test_a_room_from_another_release_whose_options_now_hang_has_no_mode(games):
    assert games.mode_of("fussy", {"seats": 7}) is None
    assert Hanging.hangs == 1


def test_input_that_was_read_in_time_keeps_its_limit_if_a_default_is_computed(games, monkeypatch):
    drawn = iter([2, 7])

    class Drawn(HangingOptions, frozen=True):
        seats: int = msgspec.field(default_factory=lambda: next(drawn))

    monkeypatch.setattr(games.rules["fussy"], "options_type", Drawn)
    assert games.plan("fussy", {}).options["seats"] == 2
    with pytest.raises(Refused, match="did not answer"):
        games.plan("fussy", {})


def test_a_queue_s_room_can_start_and_keeps_its_mode_after_a_hang(games):
    stored = games.plan_mode("hanging", "duel").options
    with pytest.raises(Refused):
        games.plan("hanging", {"seats": 7})
    assert games.plan("hanging", stored).seating.most == 2
    assert games.mode_of("hanging", stored) == "duel"


def test_a_game_is_asked_again_after_the_pause(games, monkeypatch):
    monkeypatch.setattr(time_limit, "PAUSE_SECONDS", 0)
    with pytest.raises(Refused):
        games.plan("hanging", {"seats": 7})
    assert games.plan("hanging", {"seats": 3}).seating.most == 3


def test_a_rule_that_hangs_stops_only_its_queue(games):
    node = SimpleNamespace(bus=SimpleNamespace(tags=[keys.HOME], shared=lambda tag: None))
    entries = {id: QueueEntry(id, 0, [id]) for id in "ab"}
    for mode, formed in (("long", 0), ("duel", 1)):
        matcher = QueueMatcher(node, games, None, "hanging", mode)
        matcher.ratings = dict.fromkeys(entries, 0)
        assert [len(matcher.lineups(entries, 0)) for _ in range(3)] == [formed] * 3
    assert Hanging.hangs == 1


def test_a_map_on_which_the_game_hangs_is_skipped_and_a_changed_one_is_read(games, tmp_path):
    (tmp_path / "a.txt").write_text("")
    (tmp_path / "b.txt").write_text("hill")
    mapped = Games(tmp_path, {"mapped": Rules("mapped", Mapped)})
    assert b'"maps":["b.txt"]' in mapped.infos
    (tmp_path / "a.txt").write_text("dale")
    mapped.refresh()
    assert b'"maps":["a.txt","b.txt"]' in mapped.infos


class Satchel(msgspec.Struct):
    gate: str = ""

    def __post_init__(self):
        wait_at(self.gate)


class Laden(Race):
    profile_type = Satchel


async def test_a_profile_whose_own_check_hangs_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(time_limit, "LIMIT_SECONDS", 0.1)
    rules, calls, given = (
        Rules("laden", Laden),
        threads.ProfileThreads(),
        {"gate": str(tmp_path / "gate")},
    )
    with closed(tmp_path / "gate"):
        refusals = await asyncio.gather(
            calls.read(rules, "ada", msgspec.json.encode(given).decode()),
            calls.check(rules, given, StoredProfile()),
            return_exceptions=True,
        )
    assert [refusal.code for refusal in refusals] == ["game_error"] * 2


async def test_a_call_that_waits_too_long_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(threads, "WAIT_SECONDS", 0.01)
    calls, given = threads.ProfileThreads(), {"gate": str(tmp_path / "gate")}
    with closed(tmp_path / "gate"), pytest.raises(threads.GameBusy, match="unavailable"):
        await calls.check(Rules("laden", Laden), given, StoredProfile())


def test_a_busy_game_is_no_field_s_fault_but_its_own_refusal_is_whatever_the_code():
    with pytest.raises(threads.GameBusy), new_match._field("seats"):
        raise threads.GameBusy("unavailable", "The game is slow.")
    with pytest.raises(Refused, match="`seats`"), new_match._field("seats"):
        raise Refused("unavailable", "That deck is unavailable this season.")
