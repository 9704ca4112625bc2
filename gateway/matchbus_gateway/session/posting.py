"""Batches what connections send to shards and to the lobby."""

import asyncio
import time
from collections import defaultdict

from matchbus.bus.connection import REDIS_ERRORS, RedisConnection
from matchbus.bus.messages import Post, to_partition
from matchbus.bus.routes import Routes
from matchbus.periodic import EARLY_MS, beat_after

MAX_WAITING_PLAYS = 10_000
MESSAGES_PER_ENTRY = 32


class ShardPoster:
    """Sends one inbox entry per worker per flush, for the shards of one tag.

    There are `rate` beats a second, and a flush waits for the first beat after the last flush.
    With no `rate`, each follows the last at once.
    """

    def __init__(self, redis: RedisConnection, gateway: str, rate: int) -> None:
        self._redis = redis
        self._routes = Routes(redis)
        self._gateway = gateway
        self._rate = rate
        self.posts: dict[str, Post] = {}
        self._filled = asyncio.Event()

    def post_for(self, shard: str) -> Post:
        post = self.posts.get(shard)
        if post is None:
            post = self.posts[shard] = Post(self._gateway)
            self._filled.set()
        return post

    async def run(self) -> None:
        beat = 0.0
        while True:
            await self._filled.wait()
            if self._rate:
                if (early := beat - time.monotonic()) > 0:
                    await asyncio.sleep(early)
                beat = beat_after(time.monotonic() + EARLY_MS / 1000, 1 / self._rate)
            self._filled.clear()
            posts, self.posts = self.posts, {}
            while True:
                try:
                    await self._routes.send(posts)
                    break
                except REDIS_ERRORS as error:
                    await self._redis.bus.back_off(error)
                    # A resync follows the outage, and clients that can then send these again.
                    for post in self.posts.values():
                        del post.plays[MAX_WAITING_PLAYS:]


class LobbyPoster:
    """Sends messages, in order, to the lobby's partitions of one tag."""

    def __init__(self, redis: RedisConnection) -> None:
        self.unsent: list[tuple[int, object]] = []
        """Each message with its partition. A client has only one call under way."""
        self._redis = redis
        self._filled = asyncio.Event()

    def post(self, partition: int, message: object) -> None:
        self.unsent.append((partition, message))
        self._filled.set()

    async def run(self) -> None:
        while await self._filled.wait():
            self._filled.clear()
            count, batches = len(self.unsent), defaultdict(list)
            for partition, message in self.unsent:
                batches[partition].append(message)
            await self._redis.write_with_retry(
                [
                    to_partition(self._redis.tag, partition, messages[at : at + MESSAGES_PER_ENTRY])
                    for partition, messages in batches.items()
                    for at in range(0, len(messages), MESSAGES_PER_ENTRY)
                ]
            )
            del self.unsent[:count]
