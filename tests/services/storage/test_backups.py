"""What players have among themselves, through a backup and a restore."""

import io

import pytest
from msgspec.json import encode

from matchbus import Seat
from matchbus.runtime.records import JOIN
from matchbus.runtime.replay import unpack
from matchbus.settings import Settings
from matchbus_cli.admin.backups import back_up, restore
from matchbus_services.jobs.recording import record
from matchbus_services.storage import (
    accounts,
    audit,
    backups,
    contacts,
    correspondence,
    match_keys,
    mutes,
    personal_data,
    posts,
    profiles,
    replays,
    reports,
    tables,
)
from matchbus_services.storage.contacts import Named
from matchbus_services.storage.database import now_ms
from tests.services.storage.made_up import ended, ended_world, part_of, player
from tests.services.storage.test_recording import history
from tests.support.database import new_database, open_database, rows_of, stored_replay

pytestmark = pytest.mark.database

KEPT = (tables.profiles, tables.owed_rewards, tables.contacts, tables.mutes, tables.reports)


def fill(database, *names):
    one, two, three = (Named(f"outside:{name}", name) for name in names)
    owed = {"match": one.name, "seat": 0, "player": one.id, "game": "g", "result": "{}"}
    with database.write() as connection:
        profile = profiles.StoredProfile(3, '{"motto":"żółw"}', '{"deck":[1]}')
        profiles.write_profile(connection, one.id, "g", profile)
        connection.execute(tables.owed_rewards.insert(), owed | {"due_at": now_ms()})
        contacts.add_friend(connection, one, two)
        contacts.add_friend(connection, two, one)
        contacts.block(connection, one, three)
        mutes.add_mute(connection, mutes.Mute(three.id, "Loud.", None))
        reports.add_report(connection, one, three, "Rude.", None, [])
        reports.close_report(connection, reports.list_reports(connection)[0].id)
        reports.add_report(connection, two, three, "Cheating.", "match", [])
        audit.add_entry(connection, "test", "mute", three.id, {})


def test_a_restore_brings_back_profiles_contacts_and_reports_and_leaves_the_audit_log(database):
    fill(database, "ada", "bo", "cy")
    before, backup = [set(rows_of(database, table)) for table in KEPT], io.BytesIO()
    assert all(before)
    back_up(database, backup)
    fill(database, "di", "ed", "flo")
    restore(database, io.BytesIO(backup.getvalue()), replace=True)
    assert [set(rows_of(database, table)) for table in KEPT] == before
    assert len(rows_of(database, tables.audit_log)) == 2


def test_every_table_is_in_a_backup_or_rebuilt_or_listed_in_the_manual_as_left_out():
    assert tables.metadata.tables.keys() - backups._ALL.keys() == {
        *("counters", "rating_counts"),
        *("replays", "rendered_replays", "replay_pages"),
        *("tokens", "posts", "audit_log", "match_keys", "meetings"),
    }


def test_players_whom_a_restore_brings_back_get_the_results_of_their_sleeping_matches(database):
    backup, earlier = io.BytesIO(), player()
    with database.write() as connection:
        both = [accounts.add_account(connection, "Ada", "").player, player()]
        correspondence.open_match(connection, (match := ended(both)).start, now_ms())
        personal_data.erase(connection, earlier.id)
        connection.execute(tables.deletions.update().values(deleted_at=now_ms() - 60_000))
        correspondence.open_match(connection, ended([earlier]).start, now_ms())  # They came back.
    back_up(database, backup)
    with database.write() as connection:
        for one in both:
            personal_data.erase(connection, one.id)
    restore(database, io.BytesIO(backup.getvalue()), replace=True)
    record(database, Settings(), {}, [match, ended([earlier], ago=120_000)])
    assert [len(history(database, one)) for one in (*both, earlier)] == [1, 1, 0]


def test_a_restore_undoes_all_that_was_kept_of_the_matches_that_have_ended_since(database):
    kept, undone, live = (ended([player(), player()]) for _ in range(3))
    with database.write() as connection:
        for key, match in enumerate(each.start.match for each in (kept, undone, live)):
            match_keys.take_key(connection, str(key), "")
            own = tables.match_keys.update().where(tables.match_keys.c.key == str(key))
            connection.execute(own.values(match=match))
            posts.add_posts(connection, {posts.Attempt(match, "webhook", 0): b"{}"})
    record(database, Settings(), {}, [kept])
    back_up(database, backup := io.BytesIO())
    record(database, Settings(), {}, [undone])
    with database.write() as connection:
        for each in (kept, undone):
            replays.save_rendered(connection, Settings(), each.start.match, b"{}", [b""])
    restore(database, io.BytesIO(backup.getvalue()), replace=True)

    def matches_in(*some):
        return [{row.match for row in rows_of(database, table)} for table in some]

    own, running = {kept.start.match}, {live.start.match}
    assert matches_in(tables.replays, tables.rendered_replays, tables.replay_pages) == [own] * 3
    assert matches_in(tables.match_keys, tables.posts) == [own | running] * 2
    (replay,) = rows_of(database, tables.replays)
    assert ("replay_bytes", replay.size) in rows_of(database, tables.counters)


@pytest.fixture
def move(database, tmp_path):
    """Restores a backup into a new database, while Redis and its matches carry on."""
    (tmp_path / "new").mkdir()
    with open_database(new_database(tmp_path / "new")) as new:

        def back_up_and_restore():
            back_up(database, backup := io.BytesIO())
            restore(new, io.BytesIO(backup.getvalue()), replace=True)
            return new

        yield back_up_and_restore


def erase(database, one):
    with database.write() as connection:
        personal_data.erase(connection, one.id)


@pytest.mark.parametrize("kind", ["guest", "outside"])
def test_a_player_deleted_before_a_move_is_in_no_result_recorded_after_it(database, move, kind):
    gone, kept = player(kind), player()
    running = ended([gone, kept])
    erase(database, gone)
    record(new := move(), Settings(), {}, [running])
    (past,) = history(new, kept)
    assert [seat.name for seat in past.seats] == ["Deleted player", kept.name]
    assert history(new, gone) == []


@pytest.mark.parametrize("later_in_backup", [False, True])
def test_of_two_deletions_of_one_player_the_later_stands(
    database, move, monkeypatch, later_in_backup
):
    gone, kept, new = player(), player(), move()
    first, second = (new, database) if later_in_backup else (database, new)
    erase(first, gone)
    now = now_ms() + 3_600_000
    monkeypatch.setattr("time.time", lambda: now / 1000)
    erase(second, gone)
    record(move(), Settings(), {}, [ended([gone, kept], ago=60_000)])
    assert history(new, kept)[0].seats[0].name == "Deleted player"


@pytest.mark.parametrize("deleted_first", [False, True])
def test_a_world_that_runs_through_a_move_loses_a_deleted_leavers_name(
    database, move, deleted_first
):
    gone = player()
    joined = [(0, 1, JOIN + encode(Seat(name=gone.name, player=gone.id)))]
    world = ended_world([player()], inputs=joined)
    record(database, Settings(), {}, [part_of(world, gone)])
    if deleted_first:
        erase(database, gone)
    new = move()
    if not deleted_first:
        erase(new, gone)
    with new.write() as connection:  # The player's own row lasts only a week.
        connection.execute(tables.deletions.delete().where(tables.deletions.c.player == gone.id))
    record(new, Settings(), {}, [world])
    assert f'"{gone.name}"' not in repr(unpack(stored_replay(new, world.start.match)))
