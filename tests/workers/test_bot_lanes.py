"""How a pool shares its processes, with stand-ins for them and short time limits."""

import asyncio
import math

import msgspec
import pytest

from matchbus.children.process import ChildProcess
from matchbus_workers.bots import pool
from matchbus_workers.bots.child import BotAnswer, BotTask
from matchbus_workers.bots.stream import BotRequest
from tests.support.stack import eventually


class Sleeper:
    """It thinks for as many seconds as the bot's level says."""

    def __init__(self):
        self.running, self._killed = True, asyncio.Event()

    async def ask(self, task):
        seconds = float(msgspec.msgpack.decode(task, type=BotTask).level)
        try:
            await asyncio.wait_for(self._killed.wait(), min(seconds, 3600))
        except TimeoutError:
            return msgspec.msgpack.encode(BotAnswer(b"{}"))
        raise ChildProcessError

    def kill(self):
        self.running = False
        self._killed.set()


class Bots:
    def __init__(self):
        self.processes, self.tasks, self.answers, self.most_processes = [], [], {}, 0
        self.pool = pool.BotPool("game", 1, self._spawn, self._deliver)

    def ask(self, match, seconds):
        self.pool.submit(BotRequest("mb.a", match, 0, 1, str(seconds), b"null"))

    async def start_process(self, *_):
        self.processes = [*(each for each in self.processes if each.running), Sleeper()]
        self.most_processes = max(self.most_processes, len(self.processes))
        return self.processes[-1]

    def _spawn(self, work):
        self.tasks.append(asyncio.create_task(work))

    async def _deliver(self, request, answer, _):
        self.answers[request.match] = answer


@pytest.fixture
async def bots(monkeypatch):
    monkeypatch.setattr(pool, "QUICK_SECONDS", 0.01)
    monkeypatch.setattr(pool, "SLOW_SECONDS", 0.2)
    made = Bots()
    monkeypatch.setattr(ChildProcess, "start", made.start_process)
    yield made
    for task in made.tasks:
        task.cancel()
    assert made.most_processes <= pool.QUICK_PROCESSES + pool.SLOW_PROCESSES


async def test_hanging_bots_leave_room_for_a_slow_one(bots):
    for number in range(pool.SLOW_PROCESSES + 2):
        bots.ask(f"hanging-{number}", math.inf)
    for _ in range(2):
        bots.ask("slow", 0.05)
        assert await eventually(lambda: bots.answers.pop("slow", None), seconds=10)


async def test_more_long_bots_than_there_is_room_for_all_answer(bots):
    count = pool.SLOW_PROCESSES + 2
    for number in range(count):
        bots.ask(f"long-{number}", 0.3)
    await eventually(lambda: not bots.pool.busy)
    assert list(bots.answers.values()) == [BotAnswer(b"{}")] * count
