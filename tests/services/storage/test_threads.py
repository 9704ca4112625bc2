"""What becomes of a write that outlasts its caller's patience."""

import asyncio
import threading

import pytest
from sqlalchemy import event

from matchbus_services.storage import accounts, tables
from matchbus_services.storage.database import DatabaseUnavailable
from matchbus_services.storage.threads import DatabaseThreads
from tests.support.database import rows_of
from tests.support.stack import PATIENCE, wait_for

pytestmark = pytest.mark.database


@pytest.fixture
def time_out(monkeypatch):
    """Calling it, from any thread, ends the time of the query that is under way."""
    timeouts = []

    def timeout(seconds):
        timeouts.append((asyncio.get_running_loop(), asyncio.Timeout(None)))
        return timeouts[-1][1]

    def expire():
        loop, newest = timeouts[-1]
        loop.call_soon_threadsafe(newest.reschedule, 0)
        wait_for(newest.expired)

    monkeypatch.setattr(asyncio, "timeout", timeout)
    return expire


async def test_a_write_that_was_refused_as_too_slow_changes_nothing(database, time_out):
    refused, hurried = threading.Event(), DatabaseThreads(database, 1)

    def slow(connection):
        time_out()
        refused.wait(PATIENCE)
        accounts.add_account(connection, "Ada", "")

    with pytest.raises(DatabaseUnavailable):
        await hurried.write(slow)
    refused.set()
    assert await hurried.read(accounts.find_account, "Ada") is None


async def test_a_write_whose_commit_is_slow_is_waited_for(database, time_out):
    def add(connection):
        event.listen(connection, "commit", lambda _: time_out())
        return accounts.add_account(connection, "Ada", "")

    account = await DatabaseThreads(database, 1).write(add)
    assert [row.player for row in rows_of(database, tables.accounts)] == [account.player.id]
