"""The dramatiq actors. Each names a row that says what is to be done, so it may run twice."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import dramatiq
from dramatiq.brokers.redis import RedisBroker
from dramatiq.middleware import AgeLimit, TimeLimit
from redis import Redis

from matchbus import metrics
from matchbus.bus import keys
from matchbus.bus.clients import sync_client
from matchbus.logs import log
from matchbus.settings import Settings
from matchbus_services.http import RequestFailed
from matchbus_services.jobs import posting, rendering
from matchbus_services.storage.database import Database, DatabaseUnavailable
from matchbus_services.storage.posts import LEASE_MS, Attempt

_REPLAYS = "replays"


class Actors(NamedTuple):
    render_replay: dramatiq.Actor[[str, int | None], None]
    post: dramatiq.Actor[[str, str, int], None]


class _Broker(RedisBroker):
    """No job is sent with a delay, so it has no queues for such jobs, which workers would poll."""

    def declare_queue(self, queue_name: str) -> None:
        if queue_name not in self.queues:
            self.emit_before("declare_queue", queue_name)
            self.queues.add(queue_name)
            self.emit_after("declare_queue", queue_name)


def _new_broker(client: Redis) -> _Broker:
    """Each queue has a worker of its own, and dramatiq expects one worker on a broker."""
    return _Broker(  # type: ignore[no-untyped-call]
        client=client,
        namespace=keys.JOBS,
        middleware=[AgeLimit(max_age=4 * LEASE_MS), TimeLimit(time_limit=60_000)],
        dead_message_ttl=60_000,
    )


class RenderQueue:
    """For a process that sends jobs to `render_replay`, and runs none."""

    def __init__(self, settings: Settings) -> None:
        self._broker = _new_broker(sync_client(settings.redis_url))

    def send(self, match: str, seat: int | None) -> None:
        """Blocks."""
        self._broker.enqueue(dramatiq.Message(_REPLAYS, "render_replay", (match, seat), {}, {}))


def make_actors(settings: Settings, database: Database) -> Actors:
    """A job that is lost or fails is sent again from its row, so a stale message is dropped."""
    client, renderer = sync_client(settings.redis_url), rendering.Renderer(settings, database)

    # It limits its runs itself, and so can save a refusal.
    @dramatiq.actor(broker=_new_broker(client), queue_name=_REPLAYS, time_limit=math.inf)
    def render_replay(match: str, seat: int | None = None) -> None:
        with _measured("render_replay", match):
            renderer.render(match, seat)

    @dramatiq.actor(broker=_new_broker(client), queue_name="outbound")
    def post(match: str, target: str, number: int) -> None:
        with _measured(f"post_{target}", match):
            posting.deliver(settings, database, Attempt(match, target, number))

    return Actors(render_replay, post)


@contextmanager
def _measured(task: str, match: str) -> Iterator[None]:
    result = "failed"
    try:
        with metrics.JOB_TIME.labels(task).time():
            yield
        result = "done"
    except (DatabaseUnavailable, RequestFailed) as error:
        log.warning("job failed", job=task, match=match, error=str(error))
    finally:
        metrics.JOBS.labels(task, result).inc()
