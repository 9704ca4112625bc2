"""Work under a lock, where each statement makes other writers wait."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor, wait
from random import Random

import pytest
from msgspec.structs import replace

from matchbus import Seating
from matchbus.native.matchmaking import PastSeat
from matchbus.runtime.anonymous import DELETED_NAME
from matchbus.runtime.replay import unpack
from matchbus.settings import Settings
from matchbus_services.jobs import recording
from matchbus_services.profiles import rewards
from matchbus_services.storage import contacts, personal_data, profiles, results, tables
from matchbus_services.storage.database import DAY_MS, now_ms
from tests.services.storage.made_up import ended, player
from tests.services.storage.test_rewards import RULES, apples, picked, stored
from tests.support.database import new_database, open_database, rows_of, statements

pytestmark = pytest.mark.database


def count_recording(database, matches, **settings):
    with statements(database) as seen:
        recording.record(database, Settings(**settings), {}, matches)
    return len(seen)


def four():
    return [player() for _ in range(4)]


@pytest.mark.parametrize("queued", [True, False])
def test_many_matches_are_rated_in_as_many_statements_as_one(database, queued):
    one, many = ([ended(four(), queued=queued) for _ in range(count)] for count in (1, 20))
    assert count_recording(database, many) == count_recording(database, one)


def test_many_posts_are_stored_in_as_many_statements_as_one(database):
    one, many = (
        count_recording(database, [ended(four()) for _ in range(count)], webhook_url="set")
        for count in (1, 20)
    )
    assert (many, len(rows_of(database, tables.posts))) == (one, 21)


def left_world(players):
    """The part of the first player."""
    finished, start, *rest = picked(players, 1)
    setup = replace(start.setup, seating=Seating(fewest=1, most=4, drop_in=True))
    start, (leaver, *_) = replace(start, setup=setup), players
    seats = [PastSeat(leaver.name, leaver.id, None, None)]
    part = {"match": f"{start.match}.1", "leaver": leaver.id, "earnings": {0: b"1"}}
    return recording.EndedMatch(replace(finished, start=start, seats=seats, **part), start, *rest)


@pytest.mark.parametrize("games", [{"made-up": RULES}, {}])
@pytest.mark.parametrize("end", [lambda players: picked(players, 1), left_world])
def test_many_rewards_take_as_many_statements_as_a_few(database, monkeypatch, games, end):
    monkeypatch.setattr(recording, "installed_games", lambda: games)
    one, many = ([end(four()) for _ in range(count)] for count in (1, 20))
    assert count_recording(database, many) == count_recording(database, one)
    owed = len(rows_of(database, tables.owed_rewards))
    with statements(database) as seen, database.write() as connection:
        rewards.apply_owed(connection, {"made-up": RULES}, now_ms() + DAY_MS)
    assert len(seen) < 10
    paid = 21 * len(one[0].finished.earnings)
    assert (owed, len(rows_of(database, tables.profiles))) == (0 if games else paid, paid)


def test_a_batchs_rewards_are_not_all_in_memory_at_once(database, monkeypatch):
    """Each seat's has a copy of the match's details."""
    monkeypatch.setattr(recording, "installed_games", lambda: {"made-up": RULES})
    players, details = four(), b'"%s"' % (b"x" * 2_000_000)
    matches = [picked(players, 1) for _ in range(20)]
    for match in matches:
        match.finished.details = details
    monkeypatch.setattr(rewards, "BATCH_SECONDS", 60)
    tracemalloc.start()
    try:
        count_recording(database, matches)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 40 * len(details)
    assert [apples(database, one) for one in players] == [20] * 4


def test_rewards_that_a_slow_game_has_no_time_for_come_next(database, monkeypatch):
    monkeypatch.setattr(recording, "installed_games", lambda: {"made-up": RULES})
    monkeypatch.setattr(rewards, "BATCH_SECONDS", 0)
    ada = player()
    count_recording(database, [picked([ada], 1) for _ in range(3)])
    for paid in (1, 2):
        assert apples(database, ada) == paid
        with database.write() as connection:
            assert rewards.apply_owed(connection, {"made-up": RULES}, now_ms()) == (paid == 1)
    assert (apples(database, ada), rows_of(database, tables.owed_rewards)) == (3, [])


def test_a_batch_leaves_what_its_matches_would_one_at_a_time(tmp_path, monkeypatch):
    random, now = Random(1), now_ms()
    for module in (results, profiles):
        monkeypatch.setattr(module, "now_ms", lambda: now)
    monkeypatch.setattr(recording, "installed_games", lambda: {"made-up": RULES})
    gone, *others = [player() for _ in range(5)] + [player("guest")]
    matches = []
    for number in range(120):
        seated = random.sample([gone, *others], random.randint(2, 4))
        match = picked(seated, number)._replace(ended_at=now + (number - 100) * DAY_MS // 40)
        match.start.mode, match.start.queued = random.choice(["x", "y"]), random.random() < 0.5
        match.finished.quitters = random.choice([[], [0]])
        matches += [match] * random.randint(1, 2)

    def outcome(size):
        (folder := tmp_path / str(size)).mkdir()
        with open_database(new_database(folder)) as database:
            with database.write() as connection:
                personal_data.erase(connection, gone.id)
            for first in range(0, len(matches), size):
                count_recording(database, matches[first : first + size])
            kept = ("results", "histories", "ratings", "rating_counts", "meetings", "profiles")
            return {name: rows_of(database, getattr(tables, name)) for name in kept}

    singly = outcome(1)
    assert all(singly.values())
    assert any("repeated" in row.record for row in singly["results"])
    assert outcome(50) == singly


def test_a_step_of_a_deletion_takes_as_many_statements_for_many_replays_as_for_one(database):
    def count_erasing(matches):
        ada = player()
        count_recording(database, [ended([ada, player()]) for _ in range(matches)])
        with statements(database) as seen, database.write() as connection:
            personal_data.erase(connection, ada.id)
        return len(seen)

    assert count_erasing(20) == count_erasing(1)
    kept = rows_of(database, tables.replays)
    assert {unpack(row.packed).setup.seats[0].name for row in kept} == {DELETED_NAME}
    assert dict(rows_of(database, tables.counters))["replay_bytes"] == sum(r.size for r in kept)


@pytest.mark.parametrize("kind", ["outside", "guest"])
def test_another_request_for_a_loadout_is_one_write_and_takes_no_lock(database, monkeypatch, kind):
    ada, later = player(kind), now_ms() + DAY_MS
    with database.write() as connection:
        profiles.save_request(connection, ada.id, "made-up", "1")
    monkeypatch.setattr(profiles, "now_ms", lambda: later)
    with database.write() as connection, statements(database) as seen:
        profiles.save_request(connection, ada.id, "made-up", "2")
    (row,) = rows_of(database, tables.profiles)
    expiry = later + results.GUEST_HISTORY_MS if ada.is_guest else None
    assert (row.request, row.expires_at) == ("2", expiry)
    assert [each.split()[0] for each in seen if "set_config" not in each] == ["UPDATE"]
    assert "advisory" not in "".join(seen)


def test_a_request_for_a_loadout_amid_a_reward_is_kept(database, monkeypatch):
    monkeypatch.setattr(recording, "installed_games", lambda: {"made-up": RULES})
    ada, write_profiles, asking = player(), profiles.write_profiles, []

    def ask(request):
        with database.write() as connection:
            profiles.save_request(connection, ada.id, "made-up", request)

    def write_late(*arguments):
        asking.append(thread.submit(ask, "2"))
        wait(asking, timeout=0.3)
        write_profiles(*arguments)

    ask("1")
    monkeypatch.setattr(profiles, "write_profiles", write_late)
    with ThreadPoolExecutor(1) as thread:
        count_recording(database, [picked([ada], 3)])
    assert (stored(database, ada).request, apples(database, ada)) == ("2", 3)


def test_each_side_of_a_friendship_is_not_checked_and_written_by_itself(database):
    pair = [contacts.Named(one.id, one.name) for one in (player(), player("guest"))]
    for asker, asked in (pair, pair[::-1]):
        with database.write() as connection, statements(database) as seen:
            contacts.add_friend(connection, asker, asked)
        assert len(seen) <= 7
    rows = rows_of(database, tables.contacts)
    assert [(row.relation, bool(row.expires_at)) for row in rows] == [("friend", True)] * 2
