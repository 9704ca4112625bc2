"""Finds the match that keeps killing a shard's workers."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from redis import Redis

from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS, write_blocking
from matchbus_workers.shard import Shard

ADOPTIONS_BEFORE_TRACING = 2
BLOCKED_MS = 1500
"""A worker that is still there is taken to hang in a match that it named this long ago."""

_retry_at = 0.0
"""One for all shards, since a write that blocks holds up the whole worker."""


@contextmanager
def traced(shard: Shard, redis: Redis, owner: str, now: Callable[[], int]) -> Iterator[None]:
    """Name each match in Redis before its game runs. It blocks, so that the name is there first."""
    tag, names = keys.shard_tag(shard.id), keys.shard(shard.id)
    named: str | None = ""

    def name(match: str) -> None:
        global _retry_at
        nonlocal named
        if match == named or (began := time.monotonic()) < _retry_at:
            return
        naming = ("HSET", names.trouble, "suspect", match, "since", now())
        try:
            write_blocking(redis, tag, naming, (owner, "GET", names.owner))
            named = match
        except REDIS_ERRORS:
            named = None  # Redis may have stored it.
            # One time-out after another would look like a frozen worker to the watchdog.
            waited = time.monotonic() - began
            _retry_at = time.monotonic() + waited

    shard.before_game = name
    try:
        yield
    finally:
        shard.before_game = None
        name("")
