"""A name that format 1 kept in others' histories can be deleted like any other."""

import gzip
import io
from unittest.mock import AsyncMock

import msgspec
import pytest

from matchbus.bus import keys
from matchbus.bus.connection import Bus
from matchbus.model import Player
from matchbus.native.matchmaking import PastMatch, PastSeat
from matchbus.runtime.anonymous import DELETED_NAME
from matchbus.runtime.records import Outcome
from matchbus.runtime.replay import unpack
from matchbus.settings import Settings
from matchbus_cli.admin.backups import FORMAT_1_HEADER, restore
from matchbus_services.storage import personal_data, results
from matchbus_services.storage.accounts import Account
from matchbus_services.upgrade.jobs import move_jobs
from matchbus_services.upgrade.records import PREFIX, OldKey
from matchbus_services.upgrade.run import _move_records
from tests.services.storage.made_up import ended, player
from tests.support.database import new_database, open_database, stored_replay
from tests.support.stack import Stack

pytestmark = pytest.mark.database

ADA, BOB = Player("account:a", 1, "Ada"), Player("account:b", 2, "Bob")


def backup(accounts, rival):
    """Ada's history has a match against `rival`, whose own history does not."""
    past = PastMatch(
        match="m",
        game="race",
        mode="duel",
        ended_at=1,
        seconds=1,
        seats=[PastSeat(one.name, one.id, None, None) for one in (ADA, rival)],
        outcome=Outcome(ranks=[1, 2]),
        rated=False,
    )
    records = [OldKey(f"{PREFIX}history:{ADA.id}", items=[msgspec.msgpack.encode(past)])]
    for one in accounts:
        account = msgspec.msgpack.encode(Account(player=one, password_hash="", stamp="s"))
        records.append(OldKey(f"{PREFIX}account:{one.number}", account))
    return io.BytesIO(gzip.compress(FORMAT_1_HEADER + msgspec.json.Encoder().encode_lines(records)))


def names_that_ada_sees(database):
    with database.write() as connection:
        while personal_data.erase_next(connection):
            pass
        page = results.history(connection, ADA.id, 0, 10, public_only=False)
    return [seat.name for past in results.decode_history(page) for seat in past.seats]


@pytest.mark.parametrize("rival", [BOB, Player("outside:2", 2, "Bob")], ids=lambda rival: rival.id)
def test_a_deletion_reaches_matches_that_format_1_had_cut_from_the_history(tmp_path, rival):
    with open_database(new_database(tmp_path)) as database:
        restore(database, backup([ADA, BOB], rival), replace=False)
        assert names_that_ada_sees(database) == ["Ada", "Bob"]
        with database.write() as connection:
            personal_data.erase(connection, rival.id)
        assert names_that_ada_sees(database) == ["Ada", DELETED_NAME]


def test_an_account_that_format_1_deleted_loses_its_name(tmp_path):
    with open_database(new_database(tmp_path)) as database:
        restore(database, backup([ADA], BOB), replace=False)
        assert names_that_ada_sees(database) == ["Ada", DELETED_NAME]


async def test_a_replay_that_was_still_to_be_archived_loses_a_deleted_name(tmp_path):
    finished = ended([ADA, BOB]).finished
    payload = msgspec.json.encode(finished).decode()
    job = {"actor_name": "archive_replay", "args": [payload], "options": {}, "message_timestamp": 1}
    with (
        Stack(gateway=0, worker=0, lobby=0, matchmaker=0, jobs=0) as stack,
        open_database(new_database(tmp_path)) as database,
    ):
        restore(database, backup([ADA], ADA), replace=False)
        stack.redis.hset(f"{keys.JOBS}:results.msgs", "id", msgspec.json.encode(job))
        bus = Bus(stack.redis_url)
        await move_jobs(bus, database, Settings(), {})
        await bus.close()
        replay = unpack(stored_replay(database, finished.match))
    assert [seat.name for seat in replay.setup.seats] == ["Ada", DELETED_NAME]


async def test_a_page_of_guests_tokens_moves_in_one_write():
    with Stack(gateway=0, worker=0, lobby=0, matchmaker=0, jobs=0) as stack:
        page = [OldKey(f"{PREFIX}token:t{number}") for number in range(20)]
        for record in page:
            stack.redis.set(record.key, msgspec.msgpack.encode({"player": player("guest")}))
        bus = Bus(stack.redis_url)
        write = bus.shared().write = AsyncMock(wraps=bus.shared().write)
        await _move_records(bus, stack.database, Settings(), page)
        await bus.close()
        moved = stack.redis.exists(*(keys.guest_token(keys.HOME, record.name) for record in page))
    assert (moved, write.await_count) == (20, 1)
