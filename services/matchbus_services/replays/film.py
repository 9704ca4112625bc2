"""The job that runs a match again for those who want to watch it, and stores what they see."""

import time
import zlib
from collections.abc import Iterator
from typing import cast

import msgspec
from dramatiq.middleware import TimeLimitExceeded

from matchbus import Refused
from matchbus.bus.jobs import Job, JobContext
from matchbus.logs import log
from matchbus.native.replays import ReplayInfo, ReplayPage, ReplayUpdate
from matchbus.runtime.match import Match, visible
from matchbus.runtime.replay import Replay, rerun, unpack
from matchbus_services.replays.shelves import ARCHIVES, FILMS, MAIN

PAGE_BYTES = 32 * 1024
"""A page ends with the update that takes its events past this."""
MAX_PAGE_BYTES = 1024 * 1024
MAX_PAGES = 4096
RUN_SECONDS = 50
REFUSAL_SECONDS = 60
"""A refusal is kept only briefly, since a deploy may bring the version that it lacked."""
UPDATE_BYTES = 40
"""The JSON around an update's events."""


class Film(msgspec.Struct):
    """The main field of a film: JSON of its `ReplayInfo`, or the code and reason of a refusal."""

    info: bytes = b""
    refusal: tuple[str, str] | None = None


def film(context: JobContext, payload: str) -> None:
    redis, settings = context.redis, context.settings
    match = msgspec.json.decode(payload, type=str)
    key = FILMS.key(match)
    packed = cast(bytes | None, redis.hget(ARCHIVES.key(match), MAIN))
    if packed is None or redis.hexists(key, MAIN):
        redis.zrem(FILMS.awaited, match)
        return
    try:
        info, pages = _shoot(unpack(packed), FILMS.room(settings))
    except Refused as refusal:
        log.warning("replay refused", match=match, why=str(refusal), exc_info=refusal.__cause__)
        main = msgspec.msgpack.encode(Film(refusal=(refusal.code, refusal.reason)))
        FILMS.put(redis, settings, match, main, seconds=REFUSAL_SECONDS)
        return
    # Page by page, so that Redis serves live matches in between.
    pipeline = redis.pipeline(transaction=False)
    for number, page in enumerate(pages):
        pipeline.hset(key, str(number), page)
        if number == 0:
            pipeline.expire(key, int(FILMS.longest_seconds))
    pipeline.execute()
    main = msgspec.msgpack.encode(Film(msgspec.json.encode(info)))
    FILMS.put(redis, settings, match, main, other_bytes=sum(map(len, pages)))


def _shoot(replay: Replay, room: int) -> tuple[ReplayInfo, list[bytes]]:
    """Nothing is returned, and so nothing shown, unless the run ends as the match did."""
    if replay.outcome.aborted == "game_error":
        # What crashed or hung a worker would do the same here.
        raise Refused("replay_failed", "The game hit an error in this match.")
    too_long = Refused("replay_too_long", "This match is too long to watch.")
    times, pages = [], []
    try:
        for page in _pages(replay):
            encoded = msgspec.json.encode(page)
            times.append(page.time)
            pages.append(zlib.compress(encoded, 1))
            room -= len(pages[-1])
            if room < 0 or len(pages) > MAX_PAGES or len(encoded) > MAX_PAGE_BYTES:
                raise too_long
    except TimeLimitExceeded:
        raise too_long from None
    info = ReplayInfo(
        match=replay.match,
        game=replay.setup.game,
        options=replay.setup.options,
        seats=replay.setup.seats,
        outcome=replay.outcome,
        ended_at=replay.ended_at,
        time=replay.time,
        pages=times,
    )
    return info, pages


def _pages(replay: Replay) -> Iterator[ReplayPage]:
    moments = rerun(replay, RUN_SECONDS)
    match = next(moments)
    match.take_events()
    page, size = _open_page(match), 0
    for match in moments:
        if events := b",".join(visible(match.events, match.audiences, 0)):
            update = ReplayUpdate(match.event_count, match.time, msgspec.Raw(b"[%b]" % events))
            page.updates.append(update)
            size += len(events) + UPDATE_BYTES
        if size >= PAGE_BYTES and match.outcome is None:
            yield page
            page, size = _open_page(match), 0
            time.sleep(0)  # Bots think in this process too.
    yield page


def _open_page(match: Match) -> ReplayPage:
    try:
        return ReplayPage(match.event_count, match.time, msgspec.Raw(match.view(None)), [])
    except Exception as error:
        raise Refused("replay_failed", "The game cannot show this match to observers.") from error


FILM = Job("film_replay", "replays", film, retries=2)
