"""How results get from Redis to their transaction, with a Redis that only counts."""

import asyncio
from types import SimpleNamespace

from matchbus.bus import keys
from matchbus.bus.messages import encode
from matchbus_services.jobs.results_reader import ResultsReader
from tests.services.storage.made_up import ended, player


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
    bus, recorded = CountingBus(), []
    finished = [ended([player(), player()]).finished for _ in range(20)]
    for number, each in enumerate(finished):
        each.shard = f"{keys.CLUSTER_TAGS[number]}.1"
    entries = [(b"1-%d" % n, [b"finished", encode(each)]) for n, each in enumerate(finished)]
    reader = ResultsReader(SimpleNamespace(bus=bus), keys.HOME, recorded.extend, None)
    await reader._store(entries)
    assert ([match.finished for match in recorded], bus.trips) == (finished, 3)
