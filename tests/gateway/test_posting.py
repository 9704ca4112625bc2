"""When a gateway posts commands, on a clock that moves only when it sleeps."""

import asyncio
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from matchbus import periodic
from matchbus_gateway.session import posting

WALL = 1_800_000_000


@pytest.fixture
async def posted_at(monkeypatch):
    """Gives a command to a poster at some ms past a second, and returns when it was sent."""
    now, sent, tasks, posters = SimpleNamespace(seconds=0), asyncio.Queue(), [], {}

    async def sleep(seconds):
        now.seconds += seconds

    async def posted_at(ms, rate):
        if rate not in posters:
            posters[rate] = posting.ShardPoster(Mock(), "gateway", rate)
            tasks.append(asyncio.create_task(posters[rate].run()))
        now.seconds = ms / 1000
        posters[rate].post_for("shard")
        return round(1000 * await sent.get())

    clock = SimpleNamespace(monotonic=lambda: now.seconds + 77.7, time=lambda: now.seconds + WALL)
    monkeypatch.setattr(periodic, "time", clock)
    monkeypatch.setattr(posting, "time", clock)
    monkeypatch.setattr(posting, "asyncio", SimpleNamespace(sleep=sleep, Event=asyncio.Event))
    monkeypatch.setattr(posting.Routes, "send", lambda *_: sent.put(now.seconds))
    yield posted_at
    for task in tasks:
        task.cancel()


async def test_a_busy_gateway_posts_on_the_beat_and_a_quiet_one_at_once(posted_at):
    times = [await posted_at(ms, rate=20) for ms in (10, 11, 51, 140, 333, 334)]
    assert times == [10, 50, 100, 150, 333, 350]


async def test_a_post_that_is_a_moment_early_counts_as_its_beats(posted_at):
    assert [await posted_at(ms, rate=20) for ms in (49, 50)] == [49, 100]


async def test_a_turn_based_games_commands_never_wait(posted_at):
    assert [await posted_at(ms, rate=0) for ms in (10, 11, 12)] == [10, 11, 12]
