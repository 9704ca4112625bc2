"""Finds the match that keeps killing a shard's workers."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import Redis

from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS, write_blocking
from matchbus_workers.shard import Shard

ADOPTIONS_BEFORE_TRACING = 2


@contextmanager
def traced(shard: Shard, redis: Redis) -> Iterator[None]:
    """Name each match in Redis before its game runs. It blocks, so that the name is there first."""
    trouble = keys.shard(shard.id).trouble
    named = ""

    def name(match: str) -> None:
        nonlocal named
        if match != named:
            with suppress(*REDIS_ERRORS):
                write_blocking(redis, keys.shard_tag(shard.id), ("HSET", trouble, "suspect", match))
                named = match

    shard.before_game = name
    try:
        yield
    finally:
        shard.before_game = None
        name("")
