"""What players have among themselves, through a backup and a restore."""

import io

import pytest

from matchbus.settings import Settings
from matchbus_cli.admin.backups import back_up, restore
from matchbus_services.jobs.recording import record
from matchbus_services.storage import (
    accounts,
    audit,
    contacts,
    correspondence,
    mutes,
    personal_data,
    profiles,
    reports,
    tables,
)
from matchbus_services.storage.contacts import Named
from matchbus_services.storage.database import now_ms
from tests.services.storage.made_up import ended, player
from tests.services.storage.test_recording import history
from tests.support.database import rows_of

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
