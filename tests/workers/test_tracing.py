"""Naming matches in Redis while a crash is traced."""

from unittest.mock import Mock

import pytest
from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from matchbus.bus import keys
from matchbus_workers import tracing
from matchbus_workers.shard import Shard
from tests.support.stack import Stack, eventually


@pytest.fixture(scope="module")
def stack():
    with Stack(gateway=0, worker=0, lobby=0, matchmaker=0, jobs=0) as running:
        yield running


async def test_a_silent_redis_is_waited_for_once_and_not_for_each_match(stack, monkeypatch):
    monkeypatch.setattr(tracing, "write_blocking", write := Mock(wraps=tracing.write_blocking))
    redis = Redis.from_url(stack.redis_url, socket_timeout=0.3, retry=Retry(NoBackoff(), 0))

    def step(id):
        """Returns the suspect while the last match runs."""
        shard, names = Shard(id, None), keys.shard(id)
        with tracing.traced(shard, redis, "owner", lambda: 0):
            for match in ("first", "last"):
                shard.before_game(match)
            return stack.redis.hget(names.trouble, "suspect")

    stack.redis.set(keys.shard("mb.a").owner, "owner")
    stack.redis.client_pause(60_000, all=False)
    try:
        step("mb.a")
        step("mb.b")
    finally:
        stack.redis.client_unpause()
    assert write.call_count == 1
    await eventually(lambda: step("mb.a") == b"last", "the tracing to go on")
    assert stack.redis.hget(keys.shard("mb.a").trouble, "suspect") == b""
    redis.close()
