"""The pool that bots, correspondence matches and replays share."""

import asyncio
from types import SimpleNamespace

import pytest

from matchbus import Refused
from matchbus.children import pool
from matchbus.children.pool import Lane, ProcessPool, Turn
from matchbus.children.process import ChildProcess
from tests.support.stack import eventually


class StandIn:
    """A process that never answers."""

    running, asked = True, False

    async def ask(self, task):
        self.asked = True
        await asyncio.Future()

    def kill(self):
        self.running = False


@pytest.fixture
def started(monkeypatch):
    """The stand-ins that pools have started."""
    processes = []

    async def start(*_):
        processes.append(StandIn())
        return processes[-1]

    monkeypatch.setattr(ChildProcess, "start", start)
    return processes


@pytest.mark.parametrize("keep", [0, 1])
async def test_idle_processes_are_stopped_except_those_to_keep(monkeypatch, keep):
    processes = ProcessPool("tests.services.pid_child", keep=keep)
    async with processes.borrow() as first, processes.borrow() as second:
        pids = {int(await process.ask(b"?")) for process in (first, second)}
        assert len(pids) == 2
        monkeypatch.setattr(pool, "IDLE_SECONDS", 0)
    await eventually(lambda: first.running + second.running == keep)
    if keep:
        async with processes.borrow() as kept:
            assert int(await kept.ask(b"?")) in pids
        kept.kill()
        await eventually(lambda: not kept.running)


async def test_a_process_that_cannot_start_gives_a_refusal():
    with pytest.raises(Refused, match="unavailable"):
        async with ProcessPool("no_such_module").borrow():
            pass


async def test_a_spare_process_is_stopped_while_the_one_to_keep_is_busy(started, monkeypatch):
    processes = ProcessPool("game")
    async with processes.borrow() as busy:
        async with processes.borrow() as spare:
            monkeypatch.setattr(pool, "IDLE_SECONDS", 0)
        await eventually(lambda: not spare.running)
    assert busy.running


async def test_a_process_that_has_died_idle_is_replaced(started):
    processes = ProcessPool("game")
    await processes.warm_up()
    started[0].kill()
    async with processes.borrow() as process:
        assert process.running


async def test_the_wait_for_the_first_process_uses_up_no_patience(started, monkeypatch):
    clock, start = [0], ChildProcess.start

    async def slow_start(*_):
        clock[0] += 2
        return await start()

    async def use():
        async with processes.borrow():
            await asyncio.sleep(0)

    monkeypatch.setattr(ChildProcess, "start", slow_start)
    monkeypatch.setattr(pool, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    processes = ProcessPool("game", patience=1)
    await asyncio.gather(*(use() for _ in range(4)))
    assert len(started) == 1


async def test_cancelled_turns_leave_no_process_and_hold_no_place(started):
    processes, lanes = ProcessPool("game"), [Lane(1), Lane(1, after=60), Lane(1, after=120)]

    async def run(lane):
        turn = Turn(lanes, lane)
        async with turn:
            await turn.ask(processes, b"?")

    asking, waiting = asyncio.create_task(run(1)), asyncio.create_task(run(2))
    await eventually(lambda: started and started[0].asked)
    for task in (waiting, asking):
        task.cancel()
        await asyncio.wait([task])
    assert not started[0].running
    assert not any(lane.locked() for lane in lanes)
