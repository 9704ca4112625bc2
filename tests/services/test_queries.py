"""The query service, with no Redis and no database."""

from unittest.mock import AsyncMock

import pytest

from matchbus.bus.queries import LookUp, QueryAnswer
from matchbus_services.queries.service import QueryService
from matchbus_services.storage import recorded


@pytest.mark.parametrize("found", [[None, None, "result"], [None] * recorded.POLLS])
async def test_a_look_up_waits_a_while_for_the_result_that_it_names(monkeypatch, found):
    monkeypatch.setattr(recorded, "POLL_SECONDS", 0)
    service, answer = AsyncMock(), QueryAnswer(1, 1)
    read = service._player_threads.read
    read.side_effect = found
    service._look_ups.answer.side_effect = lambda query: read.await_count
    await QueryService._fill_in(service, LookUp(player=None, request=b"", after="m1"), answer)
    assert answer.result == len(found)
