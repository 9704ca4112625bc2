import asyncio

import pytest

from matchbus_services.locks import Busy, KeyedLocks


async def test_holders_of_one_key_take_turns_and_leave_nothing_behind():
    locks, steps = KeyedLocks(60), []

    async def work(name):
        async with locks.hold("key"):
            steps.append(name)
            await asyncio.sleep(0)
            steps.append(name)

    await asyncio.gather(*map(work, "abc"))
    assert "".join(steps) == "aabbcc"
    assert not locks._locks


async def test_an_overdue_holder_has_others_refused_for_its_own_key_alone():
    locks = KeyedLocks(0)
    async with locks.hold("hung"), locks.hold("other"):
        with pytest.raises(Busy):
            async with locks.hold("hung"):
                pass
    async with locks.hold("hung"):
        pass
