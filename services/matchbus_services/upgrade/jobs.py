"""Finishes or hands on the jobs that format 1 had queued, delayed or under way."""

from typing import Any

import msgspec

from matchbus.bus import keys
from matchbus.bus.connection import Bus
from matchbus.bus.messages import Finished
from matchbus.settings import Settings
from matchbus_services.jobs import posting, recording
from matchbus_services.storage import anonymising, posts, replays, results
from matchbus_services.storage.database import Database
from matchbus_services.storage.locks import lock_everything

# Bots are asked again by their workers, and replays are rendered again when asked for.
_QUEUES = ("results", "results.DQ", "outbound", "outbound.DQ")


class _Job(msgspec.Struct):
    actor_name: str
    args: tuple[str]
    options: dict[str, Any]
    message_timestamp: int


async def move_jobs(
    bus: Bus, database: Database, settings: Settings, formats: posting.ResultFormats
) -> None:
    """dramatiq keeps a message in its queue's hash until it is acknowledged, whoever holds it."""
    redis = bus.shared()
    stored = [raw for q in _QUEUES for raw in await redis.call("HVALS", f"{keys.JOBS}:{q}.msgs")]
    jobs = [msgspec.json.decode(raw, type=_Job) for raw in stored]
    for job in sorted(jobs, key=lambda job: job.message_timestamp):
        finished = msgspec.json.decode(job.args[0], type=Finished)
        assert finished.start is not None
        # A room's meetings were counted as it started, and must not be again.
        start = msgspec.structs.replace(finished.start, queued=finished.start.mode is not None)
        log = keys.match_log(finished.shard, finished.match)
        log_redis = bus.shared(keys.shard_tag(finished.shard))
        inputs = recording.stitch(await log_redis.call("LRANGE", log, 0, -1), finished.input_count)
        ended = [recording.EndedMatch(finished, start, job.message_timestamp, inputs)]
        progress = await redis.call("HGETALL", keys.home(f"posted:{finished.match}"))
        with database.write(may_pause=True) as connection:
            lock_everything(connection)
            recording.add_results(connection, ended)
            if job.actor_name == "archive_replay":
                replays.add_replays(connection, settings, recording.pack_replays(settings, ended))
            past = results.find_result(connection, finished.match)
            assert past is not None
            # This result is in no deleted player's history, so no later step would find the replay.
            if nameless := anonymising.deleted_seats(past):
                replays.anonymise(connection, {finished.match: nameless})
            body = None
            if job.actor_name == "post_webhook":
                body = posting.webhook_body(finished, past)
            elif job.actor_name == "post_result":
                body = _rest_of(posting.service_post(finished, formats), progress)
            if body:
                target = job.actor_name.removeprefix("post_")
                attempt = posts.Attempt(finished.match, target, job.options.get("retries", 0))
                posts.add_posts(connection, {attempt: body})
        if job.actor_name == "archive_replay":
            await log_redis.call("UNLINK", log)


def _rest_of(post: posting.ServicePost | None, progress: list[bytes]) -> bytes | None:
    """`progress` has the calls that the account service has answered."""
    if post is None:
        return None
    done = dict(zip(progress[::2], progress[1::2], strict=True))
    if b"game" in done:
        try:
            post.game_id = msgspec.json.decode(done[b"game"], type=posting.Created).id
        except msgspec.DecodeError:
            return None
    post.seats = [seat for n, seat in enumerate(post.seats) if b"seat %d" % n not in done]
    return msgspec.json.encode(post)
