"""Rewards in a result's transaction, a profile's version, and the replays that reports keep."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec import Struct, field
from msgspec.json import encode
from msgspec.structs import replace
from structlog.testing import capture_logs

from matchbus import Options, Refused, Result
from matchbus.runtime.rules import Rules
from matchbus.settings import Settings
from matchbus_services import time_limit
from matchbus_services.jobs import recording
from matchbus_services.profiles import rewards
from matchbus_services.profiles.threads import ProfileThreads
from matchbus_services.storage import profiles, replays, reports, tables
from matchbus_services.storage.contacts import Named
from matchbus_services.storage.database import DAY_MS, now_ms
from matchbus_services.storage.expiry import delete_expired
from tests.services.storage.made_up import ended, player
from tests.support.database import rows_of, stored_replay
from tests.support.meadow import Meadow
from tests.support.orchard import Kit, Orchard

pytestmark = pytest.mark.database

RULES = Rules("made-up", Orchard)


class Stingy(Orchard):
    def apply_rewards(self, profile, result):
        profile.apples = "none"


class Endless(Orchard):
    stopped = threading.Event()

    def make_loadout(self, profile, request: Kit):
        while True:
            pass

    def apply_rewards(self, profile, result):
        try:
            while result.earnings == 13:
                pass
        finally:
            self.stopped.set()
        profile.apples += result.earnings


def picked(players, apples):
    match = ended(players, earnings=dict.fromkeys(range(len(players)), b"%d" % apples))
    seats = match.start.setup.seats
    seats[:] = [
        replace(seat, player=one.id, loadout=b'"short"')
        for seat, one in zip(seats, players, strict=True)
    ]
    return match


def stored(database, one):
    with database.read() as connection:
        return profiles.read_profile(connection, one.id, "made-up")


def apples(database, one):
    return RULES.profiles.read(stored(database, one).data).apples


def test_records_that_repeat_and_overlap_pay_once(database, monkeypatch):
    monkeypatch.setattr(recording, "installed_games", lambda: {"made-up": RULES})
    players = [player(), player()]
    matches = [picked(players, 2**n) for n in range(8)]
    batches = [matches[n : n + 3] for n in range(8)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda batch: recording.record(database, Settings(), {}, batch), batches))
    assert [apples(database, one) for one in players] == [255, 255]


@pytest.mark.parametrize("games", [{}, {"made-up": Rules("made-up", Stingy)}])
def test_rewards_that_fail_are_owed_and_hold_up_no_result(database, monkeypatch, games):
    monkeypatch.setattr(recording, "installed_games", lambda: games)
    ada = player()
    recording.record(database, Settings(), {}, [picked([ada], 3)])
    assert (len(rows_of(database, tables.results)), stored(database, ada).version) == (1, 0)
    for day, installed in enumerate([games, {"made-up": RULES}, {"made-up": RULES}], 1):
        with database.write() as connection:
            rewards.apply_owed(connection, installed, now_ms() + day * DAY_MS)
    assert (apples(database, ada), rows_of(database, tables.owed_rewards)) == (3, [])


def test_a_process_without_the_game_leaves_its_owed_rewards_to_the_others(database):
    ada, later = player(), now_ms() + DAY_MS
    recording.record(database, Settings(), {}, [picked([ada], 3)])
    for installed in ({}, {"made-up": Rules("made-up", Meadow)}, {"made-up": RULES}):
        with database.write() as connection:
            rewards.apply_owed(connection, installed, later)
    assert apples(database, ada) == 3


@pytest.mark.parametrize(("game", "errors"), [(None, 0), (Meadow, 0), (Stingy, 1)])
def test_only_a_game_that_fails_logs_an_error_for_its_rewards(database, monkeypatch, game, errors):
    games = {"made-up": Rules("made-up", game)} if game else {}
    monkeypatch.setattr(recording, "installed_games", lambda: games)
    with capture_logs() as logs:
        recording.record(database, Settings(), {}, [picked([player()], 3)])
    assert sum(line["log_level"] == "error" for line in logs) == errors
    assert len(rows_of(database, tables.owed_rewards)) == 1


def test_a_game_that_hangs_is_stopped_and_its_other_rewards_come_later(database, monkeypatch):
    games, ada = {"made-up": Rules("made-up", Endless)}, player()
    monkeypatch.setattr(recording, "installed_games", lambda: games)
    monkeypatch.setattr(rewards, "_paused_until", {})
    with monkeypatch.context() as hurried:
        hurried.setattr(time_limit, "LIMIT_SECONDS", 0.2)
        recording.record(database, Settings(), {}, [picked([ada], n) for n in (13, 5)])
        with pytest.raises(Refused, match="game_error"):
            asyncio.run(ProfileThreads().make_loadout(games["made-up"], profiles.StoredProfile()))
    assert Endless.stopped.wait(30)
    assert (len(rows_of(database, tables.results)), apples(database, ada)) == (2, 0)
    with database.write() as connection:
        rewards.apply_owed(connection, games, now_ms() + rewards.PAUSE_MS)
    assert (apples(database, ada), len(rows_of(database, tables.owed_rewards))) == (5, 1)


def put(database, rules, who, given, version):
    data = rules.profiles.check(given, stored(database, who).data)
    with database.write() as connection:
        profiles.replace_profile(connection, who.id, rules.name, data, version)


def test_a_replaced_profile_takes_number_keys_and_keeps_a_newer_versions_fields(database):
    class Album(Struct):
        copies: dict[int, int] = {}

    class Older(Orchard):
        profile_type = Album

    ada, older = player(), Rules("made-up", Older)
    put(database, RULES, ada, {"apples": 4}, 0)
    put(database, older, ada, {"copies": {"7": 2}}, 1)
    assert older.profiles.read(stored(database, ada).data) == Album({7: 2})
    assert apples(database, ada) == 4


class Card(Struct, tag=True, omit_defaults=True, rename="camel"):
    hit_points: int = 0


class Pet(Struct, tag=True):
    pass


class Place(Struct, array_like=True):
    x: int = 0


class Bag(Struct):
    held: Card | Pet | None = None
    deck: list[Card] = []
    slots: dict[int, Card] = {}
    place: Place | None = None


def card(points, foil=None):
    """Only a newer version knows of `foil`."""
    return {"type": "Card", "hitPoints": points} | ({"foil": foil} if foil else {})


BAG = {
    "held": card(1, "a"),
    "deck": [card(2, "b"), card(3, "c")],
    "slots": {"7": card(4, "d")},
    "place": [5, "y"],
}


def bag_rules(change=""):
    class Older(Orchard):
        profile_type = Bag

        def apply_rewards(self, profile, result):
            exec(change, globals(), {"p": profile})

    return Rules("made-up", Older)


@pytest.mark.parametrize(
    ("change", "changed"),
    [
        ("p.place.x = 6", {"place": [6, "y"]}),
        ("p.held.hit_points = 0", {"held": {"type": "Card", "foil": "a"}}),
        ("p.held = replace(p.held, hit_points=9)", {"held": card(9, "a")}),
        ("p.held = Pet()", {"held": {"type": "Pet"}}),
        ("p.held = None; p.slots.clear()", {"held": None, "slots": {}}),
        ("p.slots = {7: Card(8), 8: Card(9)}", {"slots": {"7": card(8, "d"), "8": card(9)}}),
        ("del p.deck[0]; p.deck[0].hit_points = 9", {"deck": [card(9, "c")]}),
        ("p.deck[0] = Card(9)", {"deck": [card(9), card(3, "c")]}),
        ("p.deck = [p.held]; p.held = Card(9)", {"deck": [card(1, "a")], "held": card(9)}),
    ],
)
def test_rewards_keep_a_newer_versions_nested_fields(change, changed):
    result = Result(
        match="m", seat=0, seats=[], options={}, ranks=[], scores=None, details=None, earnings=None,
        loadout=None, seconds=0, rated=False, left=False,
    )  # fmt: skip
    after = bag_rules(change).profiles.reward(json.dumps(BAG), encode(result).decode())
    assert json.loads(after) == BAG | changed


def test_a_replaced_profile_keeps_a_newer_versions_nested_fields():
    check = bag_rules().profiles.check
    given = {"held": card(9), "deck": [card(8), card(3), card(3)], "slots": {}, "place": [5]}
    kept = {"held": card(9, "a"), "deck": [card(8), card(3, "c"), card(3)], "place": [5, "y"]}
    assert json.loads(check(given, json.dumps(BAG))) == given | kept
    assert json.loads(check(given, '{"deck": "unreadable", "new": 1}')) == given | {"new": 1}
    with pytest.raises(Refused, match="foil"):
        check({"deck": [card(1, "a")]}, "{}")


@pytest.mark.parametrize("spoilt", [{"hat": 1, "dropped": 2}, [7, 8]])
def test_a_repaired_profile_keeps_nothing_of_a_nested_fault(spoilt):
    class Look(Options, frozen=True):
        hat: int = 0

    class Wardrobe(Struct):
        look: Look = field(default_factory=Look)

    class Dressed(Orchard):
        profile_type = Wardrobe

    given, stored = {"look": {"hat": 3}}, json.dumps({"look": spoilt, "new": 1})
    assert json.loads(Rules("made-up", Dressed).profiles.check(given, stored)) == given | {"new": 1}


def test_a_profile_is_replaced_only_at_its_version_and_by_its_type(database):
    ada = player()
    put(database, RULES, ada, {"apples": 1}, 0)
    for data, version, refusal in [
        ({"apples": 2}, 0, "version_conflict"),
        ({"apples": "2"}, 1, "apples"),
        ({"pears": 2}, 1, "pears"),
        ({"visits": [["x" * 70_000, True]]}, 1, "bad_profile"),
    ]:
        with pytest.raises(Refused, match=refusal):
            put(database, RULES, ada, data, version)
    assert (apples(database, ada), stored(database, ada).version) == (1, 1)


def test_an_open_report_keeps_its_replay(database):
    reported, other = (ended([player(), player()], ago=30 * DAY_MS) for _ in range(2))
    match, settings = reported.finished.match, Settings()
    recording.record(database, settings, {}, [reported, other])
    with database.write() as connection:
        reports.add_report(connection, Named("a", "A"), Named("b", "B"), "Cheating.", match, [])
    delete_expired(database, settings)
    assert [row.match for row in rows_of(database, tables.replays)] == [match]
    with database.write() as connection:
        assert replays.find_rendered(connection, settings, match)
        reports.close_report(connection, reports.list_reports(connection)[0].id)
    delete_expired(database, settings)
    assert stored_replay(database, match) is None
