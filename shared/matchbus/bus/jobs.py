"""Slow or retried work, run by dramatiq. Every job may run twice, so each is idempotent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import dramatiq
import msgspec
from dramatiq.brokers.redis import RedisBroker, _RedisConsumer
from dramatiq.middleware import AgeLimit, Retries, TimeLimit
from redis import Redis

from matchbus.bus import keys
from matchbus.bus.clients import sync_client
from matchbus.settings import Settings

Queue = Literal["bots", "results", "outbound", "replays"]
"""Each has its own threads, so a slow webhook holds up no rating and no bot."""


@dataclass(frozen=True)
class JobContext:
    settings: Settings
    redis: Redis


@dataclass(frozen=True)
class Job:
    name: str
    queue: Queue
    run: Callable[[JobContext, str], None]
    """Takes the payload as JSON. An exception has the job tried again, up to `retries` times."""
    retries: int = 100


class JobBroker(RedisBroker):
    """dramatiq polls, which is either slow or costly. Here a send rings a bell that wakes it."""

    def __init__(self, url: str) -> None:
        super().__init__(  # type: ignore[no-untyped-call]
            client=sync_client(url),
            namespace=keys.JOBS,
            middleware=[
                AgeLimit(),
                TimeLimit(time_limit=60_000),
                Retries(min_backoff=500, max_backoff=600_000),
            ],
            heartbeat_timeout=10_000,
            maintenance_chance=100_000,
            dead_message_ttl=86_400_000,
        )

    @property
    def consumer_class(self) -> type[_RedisConsumer]:
        return _WakingConsumer

    def enqueue(self, message: Any, *, delay: int | None = None) -> Any:
        sent = super().enqueue(message, delay=delay)
        self.client.zadd(_bell(sent.queue_name), {"ring": 0})
        return sent

    def send(self, name: str, queue: Queue, payload: object) -> None:
        """Blocks until Redis has the job."""
        arguments = (msgspec.json.encode(payload).decode(),)
        self.enqueue(dramatiq.Message(queue, name, arguments, {}, {}))


class _WakingConsumer(_RedisConsumer):
    def __init__(self, broker: JobBroker, queue_name: str, prefetch: int, timeout: int) -> None:
        super().__init__(broker, queue_name, prefetch, 1)  # type: ignore[no-untyped-call]

    def __next__(self) -> Any:
        message = super().__next__()  # type: ignore[no-untyped-call]
        if message is None and self.outstanding_message_count < self.prefetch:
            self.broker.client.bzpopmin(_bell(self.queue_name), 2)
        return message


def _bell(queue: str) -> str:
    return f"{keys.JOBS}:bell:{queue}"
