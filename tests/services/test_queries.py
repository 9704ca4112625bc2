"""The wait for a result that a query names."""

import asyncio
from unittest.mock import AsyncMock

import pytest

from matchbus.bus.queries import LookUp, QueryAnswer
from matchbus_services.queries.answering import MAX_AT_ONCE
from matchbus_services.queries.service import QueryService
from matchbus_services.storage import recorded
from matchbus_services.storage.database import DatabaseUnavailable


@pytest.fixture
def database(monkeypatch):
    monkeypatch.setattr(recorded, "POLL_SECONDS", 0)
    return AsyncMock()


@pytest.mark.parametrize(("busy", "unread"), [(1, "after all three"), (MAX_AT_ONCE // 2, {})])
async def test_a_look_up_waits_for_its_result_unless_too_many_do(database, busy, unread):
    service, answer = AsyncMock(_results=recorded.ResultWaiter(database)), QueryAnswer(1, 1)
    service.runner.busy = busy
    answers = iter([{}, {"other": ""}, {"m1": ""}])
    database.read.side_effect = lambda *_: next(answers, {})
    service._look_ups.answer.side_effect = lambda query: next(answers, "after all three")
    await QueryService._fill_in(service, LookUp(player=None, request=b"", after="m1"), answer)
    assert answer.result == unread


async def test_a_crowd_shares_each_poll(database):
    waiter, matches = recorded.ResultWaiter(database), ["m1", "m2"] * 100
    database.read.side_effect = lambda _, asked: dict.fromkeys(asked)
    for _ in range(2):
        database.read.reset_mock()
        await asyncio.gather(*map(waiter.wait_for, matches))
        assert 1 <= database.read.await_count <= 3


async def test_the_wait_ends_quietly_without_a_result(database, monkeypatch):
    monkeypatch.setattr(recorded, "WAIT_SECONDS", 0)
    database.read.side_effect = DatabaseUnavailable("down")
    waiter = recorded.ResultWaiter(database)
    await waiter.wait_for("m1")
    await waiter._polling
    assert database.read.await_count
