"""Finds the match that keeps killing a shard's workers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from redis import Redis

from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS, write_blocking
from matchbus_workers.shard import Shard

ADOPTIONS_BEFORE_TRACING = 2
BLOCKED_MS = 1500
"""A worker that is still there is taken to hang in a match that it named this long ago."""


@contextmanager
def traced(shard: Shard, redis: Redis, owner: str, now: Callable[[], int]) -> Iterator[None]:
    """Name each match in Redis before its game runs. It blocks, so that the name is there first."""
    tag, names = keys.shard_tag(shard.id), keys.shard(shard.id)
    named = ""

    def name(match: str) -> None:
        nonlocal named
        if match != named:
            with suppress(*REDIS_ERRORS):
                naming = ("HSET", names.trouble, "suspect", match, "since", now())
                write_blocking(redis, tag, naming, (owner, "GET", names.owner))
                named = match

    shard.before_game = name
    try:
        yield
    finally:
        shard.before_game = None
        name("")
