"""How results get from Redis to their transaction, and their posts back, in few round trips."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from matchbus.bus import keys
from matchbus.bus.messages import encode
from matchbus.settings import Settings
from matchbus_services.jobs import service
from matchbus_services.jobs.batching import MAX_MATCHES, SharedBatches
from matchbus_services.jobs.results_reader import ResultsReader
from matchbus_services.storage import tables
from matchbus_services.storage.database import DatabaseUnavailable
from tests.services.storage.made_up import ended, player
from tests.support.database import new_database, open_database, rows_of, statements
from tests.support.stack import eventually


class CountingBus:
    """Calls that are under way together are one round trip."""

    tag = keys.HOME

    def __init__(self):
        self.trips = self._waiting = 0

    def shared(self, tag):
        return self

    connection = shared

    async def call(self, *command):
        self.trips += not self._waiting
        self._waiting += 1
        await asyncio.sleep(0)
        self._waiting -= 1
        return []

    write = call


async def test_a_batchs_logs_are_read_together_and_removed_together():
    bus, record = CountingBus(), AsyncMock()
    finished = [ended([player(), player()]).finished for _ in range(20)]
    for number, each in enumerate(finished):
        each.shard = f"{keys.CLUSTER_TAGS[number]}.1"
    entries = [(b"1-%d" % n, [b"finished", encode(each)]) for n, each in enumerate(finished)]
    await ResultsReader(
        SimpleNamespace(bus=bus), keys.HOME, SharedBatches(record).record, None
    )._store(entries)
    assert ([match.finished for match in record.await_args.args[0]], bus.trips) == (finished, 3)


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    monkeypatch.setattr(service, "make_actors", Mock())
    monkeypatch.setattr(service, "storing_settings", lambda node: node.settings)
    node = SimpleNamespace(settings=Settings(webhook_url="set"))
    with open_database(new_database(tmp_path)) as database:
        yield service.Jobs(node, database, {}, AsyncMock())


def duels(count):
    return [ended([player(), player()]) for _ in range(count)]


@pytest.mark.database
async def test_results_do_not_wait_for_their_posts_to_be_queued(jobs):
    send = jobs._actors.post.send
    await jobs._record(duels(service.POSTS_AT_ONCE + 1))
    assert send.call_count == 0
    sending = asyncio.create_task(jobs._keep_sending_posts())
    await eventually(lambda: send.call_count == service.POSTS_AT_ONCE + 1)
    sending.cancel()


@pytest.mark.database
async def test_readers_share_transactions_of_a_bounded_size(jobs):
    record = SharedBatches(jobs._record).record
    with statements(jobs._database) as seen:
        await asyncio.gather(*map(record, duels(MAX_MATCHES + 1)))
        await record(*duels(1))
    assert sum(statement.startswith("BEGIN") for statement in seen) == 3
    assert len(rows_of(jobs._database, tables.results)) == MAX_MATCHES + 2


@pytest.mark.database
async def test_a_result_that_cannot_be_recorded_fails_no_other_reader(jobs):
    record, (good, bad) = SharedBatches(jobs._record).record, duels(2)
    bad.finished.start = None
    outcomes = await asyncio.gather(record(good), record(bad), return_exceptions=True)
    assert [isinstance(outcome, Exception) for outcome in outcomes] == [False, True]
    assert [row.match for row in rows_of(jobs._database, tables.results)] == [good.finished.match]


async def test_a_batch_that_is_too_much_for_one_transaction_is_recorded_match_by_match():
    matches, recorded = duels(3), []

    async def record_few(batch):
        if len(batch) > 2:
            raise DatabaseUnavailable("idle-in-transaction timeout")
        recorded.extend(batch)

    record = SharedBatches(record_few).record
    await asyncio.gather(*map(record, matches))
    assert recorded == matches


async def test_an_outage_is_not_waited_out_for_each_match():
    down = AsyncMock(side_effect=DatabaseUnavailable)
    with pytest.raises(DatabaseUnavailable):
        await asyncio.gather(*map(SharedBatches(down).record, duels(5)))
    assert down.await_count == 2
