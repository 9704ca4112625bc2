"""What becomes of a write that outlasts its caller's patience."""

import asyncio
import threading
from contextlib import suppress
from unittest.mock import AsyncMock, MagicMock

import msgspec
import pytest
from msgspec.structs import replace
from sqlalchemy import event

from matchbus import Seat
from matchbus.runtime.rules import Rules
from matchbus.runtime.waking import run_step
from matchbus.settings import Settings
from matchbus_services.correspondence import matches
from matchbus_services.profiles import rewards
from matchbus_services.storage import accounts, tables
from matchbus_services.storage.database import DatabaseUnavailable, now_ms
from matchbus_services.storage.threads import DatabaseThreads
from tests.services.storage.made_up import ended, player
from tests.support.database import rows_of
from tests.support.postal import Count, Postal, Wagered
from tests.support.stack import PATIENCE, wait_for

pytestmark = pytest.mark.database


@pytest.fixture
def time_out(monkeypatch):
    """Calling it, from any thread, ends the time of the query under way, if that has a limit."""
    timeouts = []

    def timeout(seconds):
        timeouts.append((asyncio.get_running_loop(), asyncio.Timeout(None), seconds))
        return timeouts[-1][1]

    def expire():
        loop, newest, seconds = timeouts[-1]
        if seconds is not None:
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


@pytest.mark.parametrize(("game", "stored"), [(Wagered, 1), (Postal, 0)])
async def test_only_the_end_of_a_correspondence_match_with_rewards_may_take_long(
    database, time_out, monkeypatch, game, stored
):
    monkeypatch.setattr(matches, "storing_settings", lambda _: Settings())
    monkeypatch.setattr(matches, "tell_partition", AsyncMock())
    monkeypatch.setattr(rewards, "add_rewards", lambda *_: time_out())
    sleeping = matches.Matches(MagicMock(), DatabaseThreads(database, 1), {})
    sleeping._run = AsyncMock(side_effect=lambda _, step: run_step(Rules("made-up", game), step))
    start = ended([player(), player()]).start
    loadout = b"1" if game.profile_type else b""
    start.setup.seats[:] = [Seat(name="", player=one.id, loadout=loadout) for one in start.players]
    start.setup.options["goal"] = 1
    await sleeping.open(start, now_ms())

    def win(match, now):
        return replace(match.step(now), command=(0, msgspec.json.encode(Count())))

    with suppress(DatabaseUnavailable):
        await sleeping.change(start.match, win)
    assert len(rows_of(database, tables.results)) == stored
