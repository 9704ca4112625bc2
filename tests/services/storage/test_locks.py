"""Races on PostgreSQL. One transaction stays open until a second has ended or waits for it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from matchbus import Refused
from matchbus.runtime.anonymous import DELETED_NAME
from matchbus.settings import Settings
from matchbus_services.jobs import recording
from matchbus_services.profiles import rewards
from matchbus_services.storage import (
    accounts,
    backups,
    contacts,
    correspondence,
    locks,
    personal_data,
    profiles,
    replays,
    reports,
    tables,
)
from matchbus_services.storage.database import DAY_MS, DatabaseUnavailable, count, now_ms
from matchbus_services.storage.expiry import delete_expired
from tests.services.storage.made_up import ended, player
from tests.services.storage.test_rewards import RULES, apples, picked, stored
from tests.support.database import open_database, rows_of, stored_replay
from tests.support.postgres import Postgres
from tests.support.stack import wait_for

pytestmark = pytest.mark.tools


FROZEN_SECONDS = "matchbus_services.storage.database.FROZEN_SECONDS"


@pytest.fixture(scope="module")
def server():
    with Postgres() as running:
        yield running


@pytest.fixture
def database(server, monkeypatch):
    monkeypatch.setattr(recording, "installed_games", lambda: {"made-up": RULES})
    monkeypatch.setattr(FROZEN_SECONDS, 60)  # A test's pause is no freeze.
    with open_database(server.new_database()) as opened:
        yield opened


def run(database, write):
    """A refusal is returned as its code."""
    try:
        with database.write() as connection:
            return write(connection)
    except Refused as refusal:
        return refusal.code


def count_waiting(database):
    with database.read() as connection:
        return connection.exec_driver_sql(
            "SELECT count(*) FROM pg_locks WHERE NOT granted"
        ).scalar()


@contextmanager
def held(database, write):
    """Yields its open connection, and a function that runs a call until it ends or waits."""

    def start(*call):
        before, future = count_waiting(database), threads.submit(*call)
        wait_for(lambda: future.done() or count_waiting(database) > before, "an end or a wait")
        return future

    with ThreadPoolExecutor(4) as threads, database.write() as connection:
        write(connection)
        yield connection, start


def race(database, first, second):
    """What the second returns."""
    with held(database, first) as (_, start):
        racing = start(run, database, second)
    return racing.result()


def named(one):
    return contacts.Named(one.id, one.name)


def befriend(one, other):
    return lambda c: contacts.add_friend(c, named(one), named(other))


def block(one, other):
    return lambda c: contacts.block(c, named(one), named(other))


def report(one, other):
    return lambda c: reports.add_report(c, named(one), named(other), "rude", None, [])


def start_match(one, other):
    return lambda c: correspondence.open_match(c, ended([one, other]).start, now_ms())


def ask_loadout(one, _=None):
    return lambda c: profiles.save_request(c, one.id, "made-up", "1")


def replace_profile(one, _=None):
    return lambda c: profiles.replace_profile(c, one.id, "made-up", "{}", 0)


def record(match):
    def write(connection):
        recording.lock_for(connection, [match])
        packed = recording.pack_replays(Settings(), [match])
        recording.record_in(connection, Settings(), {}, [match], packed)

    return write


def play(one, other):
    return record(picked([one, other], 1))


def link(guest, _=None):
    def add(connection):
        return accounts.add_account(connection, f"new {guest.name}", "hash", guest.id).identity

    return lambda c: personal_data.link_guest(c, guest.id, guest.id, add)


def erase(one):
    return lambda c: personal_data.erase(c, one.id)


def render(match, packed):
    def write(connection):
        if replays.is_unchanged(connection, match, packed):
            replays.save_rendered(connection, Settings(), match, b"{}", [b"page"])

    return write


def tables_naming(database, one):
    def names(table):
        text = str(rows_of(database, table))
        return any(f"{q}{word}{q}" in text for word in (one.id, one.name) for q in "'\"")

    return {name for name, table in tables.metadata.tables.items() if names(table)}


PLAYERS_WRITES = [befriend, block, report, start_match, ask_loadout, replace_profile, link]
either_first = pytest.mark.parametrize("order", [1, -1])


@either_first
@pytest.mark.parametrize("write", [*PLAYERS_WRITES, play])
def test_no_write_brings_a_deleted_player_back(database, write, order):
    gone = player("guest")
    race(database, *[erase(gone), write(gone, player())][::order])
    assert tables_naming(database, gone) == {"deletions"}


@either_first
@pytest.mark.parametrize("write", [befriend, block, report])
def test_no_write_of_another_player_brings_a_deleted_one_back(database, write, order):
    gone = player("guest")
    race(database, *[erase(gone), write(player(), gone)][::order])
    assert tables_naming(database, gone) == {"deletions"}


@either_first
@pytest.mark.parametrize("trimmed", [False, True])
def test_no_rendering_keeps_a_deleted_name(database, order, trimmed):
    gone = player()
    run(database, record(match := ended([gone, player()])))
    id = match.finished.match
    with held(database, render(id, stored_replay(database, id))):
        if trimmed:
            run(database, lambda c: replays.trim_replays(c, Settings(replay_days=0)))
    race(database, *[erase(gone), render(id, stored_replay(database, id) or b"")][::order])
    assert rows_of(database, tables.replay_pages) == []


def expiries(database):
    kept = (tables.contacts, tables.histories, tables.results, tables.profiles)
    return {row.expires_at for table in kept for row in rows_of(database, table)}


@either_first
@pytest.mark.parametrize("write", [befriend, block, ask_loadout, replace_profile, play])
def test_a_guest_who_makes_an_account_keeps_what_is_written_meanwhile(database, write, order):
    guest = player("guest")
    race(database, *[link(guest), write(guest, player())][::order])
    assert expiries(database) == {None}
    assert guest.name not in [row.name for row in rows_of(database, tables.contacts)]


@either_first
def test_so_does_one_in_a_batch_of_too_many_players_to_lock(database, monkeypatch, order):
    monkeypatch.setattr(locks, "MAX_PLAYERS", 1)
    guest = player("guest")
    race(database, *[link(guest), play(guest, player())][::order])
    assert expiries(database) == {None}


def test_a_batch_of_any_size_finds_room_for_its_locks(database):
    run(database, lambda c: locks.lock_results(c, map(str, range(100_000))))


@either_first
def test_a_guest_who_makes_an_account_keeps_a_reward_that_was_owed(database, monkeypatch, order):
    guest = player("guest")
    monkeypatch.setattr(recording, "installed_games", dict)
    run(database, record(picked([guest], 2)))

    def pay(connection):
        rewards.apply_owed(connection, {"made-up": RULES}, now_ms() + DAY_MS)

    race(database, *[link(guest), pay][::order])
    assert (apples(database, guest), expiries(database)) == (2, {None})


def test_two_guests_who_make_accounts_at_once_stay_friends(database):
    one, other = player("guest"), player("guest")
    for write in (befriend(one, other), befriend(other, one), play(one, other)):
        run(database, write)
    race(database, link(one), link(other))
    assert expiries(database) == {None}


@pytest.mark.parametrize("later_step", [False, True])
def test_a_guest_who_makes_an_account_keeps_a_match_with_one_who_is_being_deleted(
    database, monkeypatch, later_step
):
    guest, gone = player("guest"), player()
    run(database, play(guest, gone))
    if later_step:
        with monkeypatch.context() as patch:
            patch.setattr(personal_data, "STEP_MATCHES", 0)
            run(database, erase(gone))
    with held(database, link(guest)) as (_, start):
        call = (
            (delete_expired, database, Settings()) if later_step else (run, database, erase(gone))
        )
        deleting = start(*call)
    deleting.result()
    assert expiries(database) == {None}
    assert DELETED_NAME in rows_of(database, tables.results)[0].record


@either_first
def test_a_first_loadout_and_a_first_reward_are_both_kept(database, order):
    ada = player()
    race(database, *[ask_loadout(ada), record(picked([ada], 3))][::order])
    assert (stored(database, ada).request, apples(database, ada)) == ("1", 3)


@pytest.mark.parametrize(
    ("write", "limit", "code"),
    [(befriend, "MAX_FRIENDS", "too_many_friends"), (block, "MAX_BLOCKED", "too_many_blocks")],
)
def test_a_limit_on_contacts_holds(database, monkeypatch, write, limit, code):
    monkeypatch.setattr(contacts, limit, 1)
    ada = player()
    assert race(database, write(ada, player()), write(ada, player())) == code


def test_the_limit_on_requests_received_holds(database, monkeypatch):
    monkeypatch.setattr(contacts, "MAX_RECEIVED", 1)
    ada = player()
    assert race(database, befriend(player(), ada), befriend(player(), ada)) is None


def test_requests_that_cross_make_friends(database):
    ada, bob = player(), player()
    assert race(database, befriend(ada, bob), befriend(bob, ada)) == "friend"


def test_the_limit_on_correspondence_matches_holds(database, monkeypatch):
    monkeypatch.setattr(correspondence, "MAX_PER_PLAYER", 1)
    ada = player()
    race(database, start_match(ada, player()), start_match(player(), ada))
    with database.snapshot() as connection:
        endings = {match.ending is None for match in correspondence.running_matches(connection)}
    assert endings == {True, False}


def test_the_limit_on_ordered_renderings_holds(database, monkeypatch):
    monkeypatch.setattr(replays, "MAX_ORDERED", 1)
    first, second = (lambda c, id=id: replays.order_rendering(c, id) for id in "ab")
    assert race(database, first, second) is False


def save_pages(match):
    settings = Settings(replay_megabytes=1)
    return lambda c: replays.save_rendered(c, settings, match, b"{}", [bytes(200_000)])


def test_the_budget_for_renderings_holds(database):
    race(database, save_pages("a"), save_pages("b"))
    assert [row.match for row in rows_of(database, tables.replay_pages)] == ["b"]


def test_a_rendering_replaces_a_refusal_that_is_being_saved(database):
    race(database, lambda c: replays.save_refusal(c, "a", None, Refused("no", "")), save_pages("a"))
    assert [row.info for row in rows_of(database, tables.rendered_replays)] == [b"{}"]


def test_nothing_is_written_amid_a_restore(database):
    def restore(connection):
        locks.lock_everything(connection)
        backups.delete_data(connection)

    race(database, befriend(player(), player()), restore)
    assert rows_of(database, tables.contacts) == []


@pytest.mark.parametrize("write", [*PLAYERS_WRITES, lambda *_: render("match", None)])
def test_other_players_writes_wait_neither_for_results_nor_for_each_other(database, write):
    def others(connection):
        play(player(), player())(connection)
        befriend(player(), player())(connection)

    with held(database, others) as (_, start):
        assert start(run, database, write(player("guest"), player())).done()


def test_players_are_locked_in_one_order(database):
    ada, bob, eve = (player().id for _ in range(3))
    with held(database, lambda c: locks.lock_players(c, [eve])) as (_, start):
        both = [
            start(run, database, lambda c, ids=ids: locks.lock_players(c, ids))
            for ids in ([ada, eve, bob], [bob, eve, ada])
        ]
    assert [each.result() for each in both] == [None, None]


def test_expiry_passes_over_rows_that_are_in_use(database):
    ada, guest = player(), player("guest")
    run(database, befriend(ada, guest))
    run(database, lambda c: c.execute(tables.contacts.update().values(expires_at=1)))
    with held(database, befriend(guest, ada)) as (_, start):
        assert start(delete_expired, database, Settings()).done()
    assert len(rows_of(database, tables.contacts)) == 2


def test_a_deletion_amid_a_move_that_unseats_its_player_is_no_deadlock(database):
    gone = player("guest")
    run(database, start_match(gone, player()))
    id = rows_of(database, tables.correspondence)[0].match
    with held(database, lambda c: correspondence.find_match(c, id, lock=True)) as (move, start):
        deleting = start(run, database, erase(gone))
        correspondence.unseat(move, id, [gone.id])
    deleting.result()
    assert tables_naming(database, gone) == {"deletions"}


@pytest.mark.parametrize(
    "write",
    [
        lambda connection: locks.lock_players(connection, ["ada"]),
        lambda connection: count(connection, "accounts", 1),
    ],
)
def test_a_frozen_process_gives_up_its_locks_and_rows(database, monkeypatch, write):
    with monkeypatch.context() as patch:
        patch.setattr(FROZEN_SECONDS, 0.5)
        freezing = database.write()
    with ThreadPoolExecutor(1) as thread, pytest.raises(DatabaseUnavailable), freezing as frozen:
        write(frozen)
        thread.submit(run, database, write).result(30)


def test_no_lock_or_limit_outlasts_its_transaction(database):
    """A pooler gives the session to another client."""
    run(database, play(player(), player()))
    with database.read() as connection:
        ask = connection.exec_driver_sql
        assert ask("SELECT * FROM pg_locks WHERE locktype = 'advisory'").all() == []
        assert ask("SHOW idle_in_transaction_session_timeout").scalar() == "0"
