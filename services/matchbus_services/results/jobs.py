"""The jobs that record a result and post it."""

import msgspec

from matchbus.bus.jobs import Job, JobContext
from matchbus.bus.messages import Finished
from matchbus.settings import Settings
from matchbus_services.results import webhook
from matchbus_services.results.records import record

_decode = msgspec.json.Decoder(Finished).decode


def _record(context: JobContext, payload: str) -> None:
    record(context.redis, _decode(payload))


def _post(context: JobContext, payload: str) -> None:
    # Recording here too frees the two jobs from any order, and gives every retry the same body.
    finished = _decode(payload)
    webhook.post(context.settings, finished, record(context.redis, finished))


RECORD = Job("record_result", "results", _record)
POST = Job("post_webhook", "outbound", _post)
JOBS = (RECORD, POST)


def after_match(finished: Finished, settings: Settings) -> list[Job]:
    return [RECORD, POST] if settings.webhook_url else [RECORD]
