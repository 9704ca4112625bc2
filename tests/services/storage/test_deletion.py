"""A deletion that is slow, or that meets other changes to the same player."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from msgspec.json import encode
from msgspec.structs import replace
from sqlalchemy import event

from matchbus import Refused, Seat, Seating
from matchbus.native.matchmaking import PastSeat
from matchbus.native.social import Report
from matchbus.runtime.recording import Keyframe, Segment, pack_segment
from matchbus.runtime.records import JOIN
from matchbus.runtime.replay import unpack
from matchbus.settings import Settings
from matchbus.sign_in import VerifiedUser
from matchbus_services.jobs.recording import EndedMatch, record
from matchbus_services.jobs.rendering import Renderer
from matchbus_services.jobs.replay_pages import Rendered
from matchbus_services.profiles import rewards
from matchbus_services.queries import own_account, social
from matchbus_services.rate_limits import RateLimit
from matchbus_services.storage import (
    accounts,
    contacts,
    mutes,
    personal_data,
    profiles,
    reports,
    statuses,
    tables,
)
from matchbus_services.storage.contacts import Named
from matchbus_services.storage.database import DAY_MS, now_ms
from matchbus_services.storage.expiry import delete_expired
from matchbus_services.storage.results import decode_record
from matchbus_services.storage.threads import DatabaseThreads
from tests.services.storage.made_up import ended, ended_world, part_of, player
from tests.services.storage.test_recording import history
from tests.services.storage.test_rewards import RULES, apples, picked
from tests.support.database import rows_of, stored_replay

pytestmark = pytest.mark.database


@pytest.fixture
def pair(database):
    with database.write() as connection:
        return [accounts.add_account(connection, name, "").player for name in ("Zebedee", "Ada")]


async def test_a_deletion_that_outlasts_a_query_still_signs_out(database, pair, monkeypatch):
    monkeypatch.setattr(own_account, "evict", evict := AsyncMock())
    hurried = DatabaseThreads(database, 1, seconds=0)
    own = own_account.OwnAccounts(AsyncMock(), hurried, AsyncMock(), AsyncMock())
    monkeypatch.setattr(own, "_confirm", AsyncMock())
    query = SimpleNamespace(identity=SimpleNamespace(player=pair[0]), token="", route=None)
    await own._delete(query, "")
    assert evict.await_count == len(rows_of(database, tables.accounts)) == 1


def test_requests_that_were_under_way_do_not_bring_a_name_back(database, pair):
    gone, kept = (Named(one.id, one.name) for one in pair)
    guest = player("guest")
    with database.write() as connection:
        for id in (gone.id, guest.id):
            personal_data.erase(connection, id)
    late = [lambda c: accounts.add_account(c, "Back", "", guest.id)]
    late.append(lambda c: profiles.save_request(c, gone.id, "made-up", "{}"))
    for two in ((gone, kept), (kept, gone)):
        late += [
            lambda c, two=two: contacts.add_friend(c, *two),
            lambda c, two=two: contacts.block(c, *two),
            lambda c, two=two: reports.add_report(c, *two, "Rude.", None, []),
        ]
    for change in late:
        with pytest.raises(Refused, match="deleted"), database.write() as connection:
            change(connection)


def test_a_sign_in_that_was_under_way_leaves_no_token(database, pair):
    with database.write() as connection:
        identity = accounts.account_of(connection, pair[0].id).identity
        personal_data.erase(connection, pair[0].id)
        with pytest.raises(Refused, match="bad_token"):
            accounts.add_token(connection, "hash", identity)


def test_others_rewards_that_are_owed_lose_the_name(database, pair):
    def is_named():
        owed = "".join(row.result for row in rows_of(database, tables.owed_rewards))
        return gone.name in owed or gone.id in owed

    gone, kept = pair
    record(database, Settings(), {}, [picked(pair, 1)])
    assert is_named()
    with database.write() as connection:
        personal_data.erase(connection, gone.id)
    assert not is_named()
    record(database, Settings(), {}, [picked(pair, 2)])
    assert not is_named()
    with database.write() as connection:
        rewards.apply_owed(connection, {"made-up": RULES}, now_ms() + DAY_MS)
    assert apples(database, kept) == 3


def test_a_deletion_rewrites_no_reward_of_one_whose_id_only_begins_the_same(database):
    other, statements = player(), []
    record(database, Settings(), {}, [picked([other, player()], 1)])
    with database.write() as connection:
        event.listen(connection, "before_execute", lambda _, run, *__: statements.append(run))
        profiles.erase_from_rewards(connection, other.id[:-1])
    assert [each.is_update for each in statements] == [False, False]


def named_in(database, one):
    """How many results and replays have the player's id."""
    records = [decode_record(row.record).seats for row in rows_of(database, tables.results)]
    replays = [unpack(row.packed).setup.seats for row in rows_of(database, tables.replays)]
    return sum(seat.player == one.id for seats in records + replays for seat in seats)


@pytest.mark.parametrize("limit", ["STEP_MATCHES", "STEP_BYTES"])
def test_a_long_history_loses_the_name_in_short_steps(database, monkeypatch, limit):
    monkeypatch.setattr(personal_data, limit, 1)
    gone, kept = player(), player()
    record(database, Settings(), {}, [picked([gone, kept], 1) for _ in range(3)])
    with database.write() as connection:
        personal_data.erase(connection, gone.id)
    assert (history(database, gone), named_in(database, gone)) == ([], 4)
    back = picked([gone, kept], 1)._replace(ended_at=now_ms() + 60_000)
    record(database, Settings(), {}, [back])
    assert [delete_expired(database, Settings()) for _ in range(3)] == [True, True, False]
    assert (len(history(database, gone)), named_in(database, gone)) == (1, 2)
    assert len(rows_of(database, tables.histories)) == 5


def deleted_a_minute_ago(database):
    one = player()
    with database.write() as connection:
        personal_data.erase(connection, one.id)
        connection.execute(tables.deletions.update().values(deleted_at=now_ms() - 60_000))
    return one


async def test_a_result_that_is_yet_to_lose_a_name_gives_it_to_no_report(database, monkeypatch):
    gone, kept = deleted_a_minute_ago(database), player()
    match = ended([gone, kept], ago=120_000)
    with monkeypatch.context() as patch:
        patch.setattr(statuses.Statuses, "is_deleted", lambda *_: False)
        record(database, Settings(), {}, [match])
    monkeypatch.setattr(RateLimit, "add", AsyncMock(return_value=0))
    monkeypatch.setattr(social, "chat_log", AsyncMock())
    answering = social.Social(AsyncMock(), DatabaseThreads(database, 1, None))
    report = Report(player=gone.id, reason="Rude.", match=match.finished.match)
    with pytest.raises(Refused, match="deleted"):
        await answering.answer(kept, "", report)


def test_one_who_came_back_keeps_rewards_when_an_older_match_ends(database):
    back, other = deleted_a_minute_ago(database), player()
    older = picked([back, other], 2)._replace(ended_at=now_ms() - 120_000)
    record(database, Settings(), {}, [picked([back, other], 1), older])
    with database.write() as connection:
        rewards.apply_owed(connection, {"made-up": RULES}, now_ms() + DAY_MS)
    assert [apples(database, one) for one in (back, other)] == [1, 3]


@pytest.mark.parametrize("drop_in", [False, True])
def test_one_deleted_early_in_a_paused_match_loses_their_name(database, drop_in):
    """A match's clock stands still in an outage, so its length does not tell when it began."""
    gone, kept = deleted_a_minute_ago(database), player()
    match = picked([gone, kept], 1)
    match.start.started_at, match.finished.time = now_ms() - 70_000, 20_000
    matches = [match]
    if drop_in:
        seating = Seating(fewest=1, most=2, drop_in=True)
        match.start.setup = replace(match.start.setup, seating=seating)
        match.finished.seats = [PastSeat(kept.name, kept.id, None, None)]
        part = replace(match.finished, match=f"{match.start.match}.1.1", leaver=kept.id)
        matches.insert(0, match._replace(finished=part))
        match.finished.earnings = {}
    record(database, Settings(), {}, matches)
    assert (history(database, gone), named_in(database, gone)) == ([], 0)
    (owed,) = rows_of(database, tables.owed_rewards)
    assert f'"{gone.id}"' not in owed.result


@pytest.mark.parametrize(("joined", "entries"), [(10, 0), (590, 1)])
def test_one_who_came_back_may_play_in_an_older_world(database, joined, entries):
    back = deleted_a_minute_ago(database)
    seats = [PastSeat(back.name, back.id, None, None, joined)]
    record(database, Settings(), {}, [ended([back], time=600_000, seats=seats, leaver=back.id)])
    assert len(history(database, back)) == entries


@pytest.mark.parametrize("deleted_first", [False, True])
@pytest.mark.parametrize("has_inputs", [False, True])
def test_a_world_that_ends_much_later_loses_a_leavers_name(
    database, monkeypatch, deleted_first, has_inputs
):
    gone, kept = player(), player()
    world = ended([kept])
    start = replace(
        world.start,
        setup=replace(world.start.setup, seating=Seating(fewest=1, most=2, drop_in=True)),
    )
    seats = [PastSeat(gone.name, gone.id, None, None)]
    part = replace(world.finished, match=f"{start.match}.1.1", seats=seats, leaver=gone.id)

    def erase():
        with database.write() as connection:
            personal_data.erase(connection, gone.id)

    def leave():
        record(database, Settings(), {}, [EndedMatch(part, start, world.ended_at, [])])

    for step in (erase, leave) if deleted_first else (leave, erase):
        step()
    later = now_ms() + 30 * DAY_MS
    monkeypatch.setattr("time.time", lambda: later / 1000)
    delete_expired(database, Settings())
    inputs = [(0, 1, JOIN + encode(Seat(name=gone.name, player=gone.id)))] if has_inputs else None
    recording = [pack_segment(Segment([], {0: Keyframe(0, 0, 1, encode(gone.name))}))[0]]
    finished = replace(world.finished, start=start, time=30 * DAY_MS)
    record(database, Settings(), {}, [EndedMatch(finished, start, later, inputs, recording)])
    replay = unpack(stored_replay(database, start.match))
    assert encode(gone.name).decode() not in repr(replay)
    assert rows_of(database, tables.deletions) == []


@pytest.mark.parametrize("days", [3, 400])
@pytest.mark.parametrize("order", [["part", "world"], ["world", "part"], ["world part"]])
def test_no_id_is_kept_for_a_world_whose_result_has_expired(database, monkeypatch, days, order):
    gone, world = player(), ended_world([None])
    matches = {"world": world, "part": part_of(world, gone)}
    for batch in order:
        record(database, Settings(), {}, [matches[name] for name in batch.split()])
    later = now_ms() + days * DAY_MS
    monkeypatch.setattr("time.time", lambda: later / 1000)
    delete_expired(database, Settings())
    with database.write() as connection:
        personal_data.erase(connection, gone.id)
    assert [row.player for row in rows_of(database, tables.deletions)] == [gone.id]


def test_a_world_that_never_ends_is_forgotten_a_year_after_its_last_leaver(database, monkeypatch):
    world, began = ended([None]), now_ms()

    def kept_on(day):
        monkeypatch.setattr("time.time", lambda: (began + day * DAY_MS) / 1000)
        delete_expired(database, Settings())
        return [row.match for row in rows_of(database, tables.running_worlds)]

    for day in (300, 600):
        record(database, Settings(), {}, [part_of(world, player(), day)])
        assert kept_on(day) == [world.start.match]
    assert kept_on(700) == []


async def test_a_replay_that_was_being_prepared_is_not_kept_with_the_name(
    database, pair, monkeypatch
):
    match = ended(pair)
    record(database, Settings(), {}, [match])

    async def run_during_deletion(_, replay, task):
        with database.write() as connection:
            personal_data.erase(connection, pair[0].id)
        return Rendered(encode(replay.setup.seats), [b"page"])

    monkeypatch.setattr(Renderer, "_run", run_during_deletion)
    await asyncio.to_thread(Renderer(Settings(), database).render, match.finished.match, None)
    assert "Zebedee" not in repr(rows_of(database, tables.rendered_replays))
    assert "Zebedee" not in repr(unpack(stored_replay(database, match.finished.match)))


def test_a_guest_is_not_given_an_account_that_a_sign_in_has_just_made(database):
    user = VerifiedUser("issuer", "subject")
    with database.write() as connection:
        accounts.add_user(connection, user, "Ada")
        with pytest.raises(Refused, match="already_linked"):
            accounts.add_user(connection, user, "Ada", player("guest").id)


def test_an_outside_id_that_comes_back_is_still_blocked(database):
    pest, blocker, friend = (Named(one.id, one.name) for one in (player(), player(), player()))
    with database.write() as connection:
        contacts.block(connection, blocker, pest)
        contacts.block(connection, pest, blocker)
        contacts.add_friend(connection, friend, pest)
        personal_data.erase(connection, pest.id)
    kept = [row[:4] for row in rows_of(database, tables.contacts)]
    assert kept == [(blocker.id, pest.id, "Deleted player", "blocked")]


@pytest.mark.parametrize("days", [(1, 2), (2, 1), (None, 1), (1, None)])
def test_a_muted_guest_who_links_a_deleted_muted_user_has_the_longer_mute(database, days):
    user, guest = VerifiedUser("issuer", "subject"), player("guest").id
    ends = [each and now_ms() + each * DAY_MS for each in days]
    with database.write() as connection:
        deleted = accounts.add_user(connection, user, "Ada").player.id
        for id, end in zip((deleted, guest), ends, strict=True):
            mutes.add_mute(connection, mutes.Mute(id, "", end))
        personal_data.erase(connection, deleted)
        accounts.add_user(connection, user, "Ada", guest)
    assert rows_of(database, tables.mutes) == [(guest, "", max(ends) if all(ends) else None)]
