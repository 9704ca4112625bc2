"""The pool that bots, correspondence matches and replays share, with real processes."""

import asyncio

import pytest

from matchbus import Refused
from matchbus.children import pool
from matchbus.children.pool import ProcessPool
from tests.support.stack import eventually


@pytest.mark.parametrize("keep", [0, 1])
async def test_idle_processes_are_stopped_except_those_to_keep(monkeypatch, keep):
    processes = ProcessPool("tests.services.pid_child", keep=keep)
    taken = await asyncio.gather(processes.take(), processes.take())
    pids = {int(await process.ask(b"?")) for process in taken}
    assert len(pids) == 2
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0)
    for process in taken:
        processes.give_back(process)
    await eventually(lambda: sum(process.running for process in taken) == keep)
    if keep:
        kept = await processes.take()
        assert int(await kept.ask(b"?")) in pids
        kept.kill()
        await eventually(lambda: not kept.running)


async def test_a_process_that_cannot_start_gives_a_refusal():
    with pytest.raises(Refused, match="unavailable"):
        await ProcessPool("no_such_module").take()
