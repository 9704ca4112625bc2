"""A result's transaction: ratings, histories, the guard against farming, replays and posts."""

from concurrent.futures import ThreadPoolExecutor
from random import Random

import msgspec
import pytest

from matchbus.native.matchmaking import PastMatch
from matchbus.runtime.anonymous import DELETED_NAME
from matchbus.runtime.records import Outcome
from matchbus.runtime.replay import unpack
from matchbus.settings import Settings
from matchbus_services.jobs.recording import record
from matchbus_services.storage import (
    accounts,
    bans,
    personal_data,
    posts,
    ratings,
    replays,
    results,
    tables,
)
from matchbus_services.storage.database import DAY_MS, now_ms
from matchbus_services.storage.expiry import delete_expired
from tests.services.storage.made_up import QUEUE, ended, player
from tests.support.database import rows_of, stored_replay

pytestmark = pytest.mark.database


def store(database, match, **settings):
    """Twice, as can happen."""
    for _ in range(2):
        record(database, Settings(**settings), {}, [match])
    with database.read() as connection:
        (stored,) = results.find_records(connection, [match.finished.match]).values()
    return results.decode_record(stored)


def history(database, one):
    with database.read() as connection:
        found = results.history(connection, one.id, 0, 1000, public_only=False)
    return msgspec.json.decode(found, type=list[PastMatch])


def standings(database):
    with database.snapshot() as connection:
        return {row.player: row for row in ratings.leaderboard(connection, QUEUE, 0, 100)}


def rated_seats(past):
    return [seat.rating_change is not None for seat in past.seats]


def test_each_match_counts_once_however_its_records_repeat_and_overlap(database):
    players = [player(), player()]
    matches = [ended(players) for _ in range(12)]
    batches = [Random(seed).choices(matches, k=4) for seed in range(12)] + [matches]
    settings = Settings(webhook_url="set")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda batch: record(database, settings, {}, batch), batches))
    past, standing = history(database, players[0]), standings(database)[players[0]]
    assert len(past) == standing.matches == 12
    assert standing.rating == pytest.approx(1000 + sum(one.seats[0].rating_change for one in past))
    assert len(rows_of(database, tables.posts)) == len(rows_of(database, tables.replays)) == 12


def test_a_failure_late_in_the_transaction_leaves_no_part_of_it(database):
    def broken_format(*_):
        raise ZeroDivisionError

    match = ended([player(), player()], Outcome(ranks=[1, 2], scores=[1, 0]))
    with pytest.raises(ZeroDivisionError):
        record(database, Settings(account_api="set"), {"made-up": broken_format}, [match])
    for table in (tables.results, tables.histories, tables.ratings, tables.replays):
        assert rows_of(database, table) == []


def test_only_lone_accounts_in_a_finished_match_of_humans_are_rated(database):
    def outcome_of(*arguments):
        past = store(database, ended(*arguments))
        return past.unrated or rated_seats(past)

    first, second, couch = player(), player(), player()
    assert outcome_of([first, player("guest"), second]) == [True, False, True]
    assert outcome_of([couch, couch, first, second]) == [False, False, True, True]
    assert outcome_of([first, player("guest")]) == "guests"
    assert outcome_of([first, second, None]) == "bots"
    assert outcome_of([first, second], Outcome(aborted="game_error")) == "aborted"
    assert len(history(database, couch)) == 1


def test_a_match_that_format_1_left_unrated_is_given_no_false_reason(database):
    for rival, reason in ((player(), None), (player("guest"), "guests")):
        match = ended([player(), rival], queued=False)
        match.start.mode = None
        past = store(database, match)
        assert (past.rated, past.unrated) == (False, reason)


@pytest.mark.parametrize(
    ("how", "limited"),
    [
        ({"queued": False}, True),
        ({"quitters": [1], "time": 60_000}, True),
        ({"inputs": [(0, 0, b"{}"), (0, 1, b"here")], "time": 600_000}, True),
        ({"quitters": [1], "time": 600_000}, False),
        ({}, False),
    ],
)
def test_the_guard_limits_rooms_and_forfeits_for_a_day(database, how, limited):
    pair = [player(), player()]
    yesterday = [store(database, ended(pair, ago=DAY_MS + 1, **how)).unrated for _ in range(4)]
    assert yesterday == [None, None, None, "repeated" if limited else None]
    assert store(database, ended(pair, **how)).rated


def test_one_who_keeps_forfeiting_does_not_unrate_the_others(database):
    table = [player() for _ in range(3)]
    rated = [rated_seats(store(database, ended(table, quitters=[2]))) for _ in range(4)]
    assert rated == [[True] * 3] * 3 + [[True, True, False]]


def test_a_deleted_account_stays_deleted_when_a_result_comes_late(database):
    with database.write() as connection:
        gone, kept = [accounts.add_account(connection, name, "").player for name in "AB"]
    shared, own = store(database, ended([gone, kept])), store(database, ended([gone, None]))
    with database.write() as connection:
        personal_data.erase(connection, gone.id)
    expiring = {row.match: bool(row.expires_at) for row in rows_of(database, tables.results)}
    assert expiring == {shared.match: False, own.match: True}
    store(database, ended([gone, kept]))
    assert history(database, gone) == []
    assert [(one, row.rank, row.matches) for one, row in standings(database).items()] == [
        (kept, 1, 2)
    ]


def test_a_player_of_the_account_service_is_deleted_and_may_come_back(database):
    leaver, stayer = player(), player()
    store(database, earlier := ended([leaver, stayer]))
    with database.write() as connection:
        personal_data.erase(connection, leaver.id)
    store(database, running := ended([leaver, stayer]))
    assert history(database, leaver) == [] and leaver not in standings(database)
    assert [past.seats[0].name for past in history(database, stayer)] == [DELETED_NAME] * 2
    for match in (earlier, running):
        replay = unpack(stored_replay(database, match.finished.match))
        assert [seat.name for seat in replay.setup.seats] == [DELETED_NAME, stayer.name]
    assert store(database, ended([leaver, stayer], ago=-60_000)).seats[0].name == leaver.name


def test_all_but_what_accounts_keep_expires(database, monkeypatch):
    account, guest = player(), player("guest")
    kept = store(database, ended([account, player(), guest], queued=False))
    store(database, ended([guest]))
    with database.write() as connection:
        bans.add_ban(connection, bans.Ban("192.0.2.1", "", now_ms() + DAY_MS))
        accounts.issue_credentials(connection, accounts.add_account(connection, "A", ""), 1)
        replays.save_rendered(connection, Settings(), kept.match, b"{}", [b"page"])
    delete_expired(database, Settings())
    assert len(history(database, guest)) == len(rows_of(database, tables.replays)) == 2
    later = now_ms() / 1000 + 8 * 86_400
    monkeypatch.setattr("time.time", lambda: later)
    assert not delete_expired(database, Settings())
    assert (history(database, account), history(database, guest)) == ([kept], [])
    left = {name for name, table in tables.metadata.tables.items() if rows_of(database, table)}
    assert left == {"accounts", "counters", "results", "histories", "ratings", "rating_counts"}
    assert [row.match for row in rows_of(database, tables.results)] == [kept.match]
    assert dict(rows_of(database, tables.counters))["replay_bytes"] == 0


def store_replay(database, size, ago=0, **settings):
    """Of `size` bytes that do not compress."""
    match = ended([player("guest")], inputs=[(0, 0, Random(0).randbytes(size))], ago=ago)
    return store(database, match, **settings).match


def test_the_oldest_replays_make_room(database):
    ids = [store_replay(database, 200_000, 10 - n, replay_megabytes=1) for n in range(10)]
    assert [n for n, id in enumerate(ids) if stored_replay(database, id)] == [7, 8, 9]
    assert len(unpack(stored_replay(database, ids[9])).inputs[0][2]) == 200_000


def test_an_expired_replay_is_not_offered_while_it_awaits_deletion(database, monkeypatch):
    match, later = store_replay(database, 100), now_ms() / 1000 + 2 * 86_400
    monkeypatch.setattr("time.time", lambda: later)
    with database.read() as connection:
        for days, offered in ((3, {match}), (1, set())):
            settings = Settings(replay_days=days)
            assert replays.with_replays(connection, settings, [match, "unknown"]) == offered
            assert bool(replays.find_rendered(connection, settings, match)) == bool(offered)


def test_a_match_over_the_whole_budget_pushes_out_no_other(database):
    small, huge = [store_replay(database, size, replay_megabytes=1) for size in (100, 2**20)]
    assert unpack(stored_replay(database, small)).inputs
    assert unpack(stored_replay(database, huge)).inputs is None


@pytest.mark.parametrize("setting", ["replay_days", "replay_megabytes"])
def test_replays_can_be_switched_off(database, setting):
    assert stored_replay(database, store_replay(database, 100, **{setting: 0})) is None


def test_rendered_pages_stay_within_their_share(database):
    settings = Settings(replay_megabytes=1)
    with database.write() as connection:
        for match in "abc":
            assert replays.order_rendering(connection, match)
            assert not replays.order_rendering(connection, match)
            replays.save_rendered(connection, settings, match, b"{}", [bytes(100_000)])
    kept = [row.match for row in rows_of(database, tables.replay_pages)]
    assert len(kept) == 2 and "c" in kept


def test_a_post_whose_job_is_lost_is_sent_again_and_no_attempt_is_made_twice(database, monkeypatch):
    store(database, ended([player()]), webhook_url="set")
    with database.write() as connection:
        assert posts.take_due(connection, ["result"], 10) == []
        (attempt,) = posts.take_due(connection, ["webhook"], 10)
        assert posts.take_due(connection, ["webhook"], 10) == []
        later = (now_ms() + posts.LEASE_MS + 1) / 1000
        monkeypatch.setattr("time.time", lambda: later)
        assert posts.take_due(connection, ["webhook"], 10) == [attempt]
        assert b'"made-up"' in posts.begin_attempt(connection, attempt)
        assert posts.begin_attempt(connection, attempt) is None
