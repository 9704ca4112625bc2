"""The process that makes a replay's pages. It keeps nothing from one task to the next."""

import math
import zlib
from collections.abc import Callable, Iterator

import msgspec
from msgspec import Struct

from matchbus import Refused
from matchbus.api.seating import Seat, without_loadouts
from matchbus.children.serving import current_error, serve_parent
from matchbus.native.replays import ReplayInfo, ReplayPage, ReplayUpdate
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.match import Match
from matchbus.runtime.recording import Keyframe, play_back
from matchbus.runtime.records import JOIN
from matchbus.runtime.replay import Replay, inputs_of, rerun, rules_for, unpack
from matchbus.runtime.table import seat_mask, visible
from matchbus.runtime.vacancies import VACANT
from matchbus.sync.diff import Text, make_patch

PAGE_BYTES = 32 * 1024
"""A page ends with the update that takes its events and patches past this."""
MAX_PAGE_BYTES = 1024 * 1024
MAX_PAGES = 4096
UPDATE_BYTES = 40
"""The JSON around an update's events."""
TASK_SECONDS = 60
"""The parent gives up sooner, unless it is frozen."""

NO_SEAT_VIEW = "no_seat_view", "This replay cannot be shown from that seat."
TOO_LONG = "replay_too_long", "This match is too long to watch."
FAILED = "replay_failed", "The game hit an error in this replay."


class RenderTask(Struct):
    packed: bytes
    seat: int | None
    room: int
    """For the pages, in bytes."""
    from_recording: bool = False


class Rendered(Struct, tag=True):
    info: bytes
    """JSON of a `ReplayInfo`."""
    pages: list[bytes]


class Declined(Struct, tag=True):
    code: str
    reason: str
    error: str = ""
    """The traceback, if the game raised an exception."""


def _answer(task: RenderTask) -> Rendered | Declined:
    try:
        replay = unpack(task.packed)
        if task.from_recording:
            info, pages = _collect(replay, _recorded_pages(replay), task.room, 0)
        else:
            info, pages = _run_again(replay, task.seat, task.room)
        return Rendered(msgspec.json.encode(info), pages)
    except Refused as refusal:
        return Declined(refusal.code, refusal.reason, current_error() if refusal.__cause__ else "")
    except BaseException:
        return Declined(*FAILED, current_error())


def _run_again(replay: Replay, seat: int | None, room: int) -> tuple[ReplayInfo, list[bytes]]:
    """Nothing is returned, and so nothing shown, unless the run ends as the match did."""
    seat_views = _seat_views(replay)
    if seat is not None and seat >= seat_views:
        raise Refused(*NO_SEAT_VIEW)
    moments = rerun(replay, math.inf)
    match = next(moments)
    info, pages = _collect(replay, _pages(match, moments, seat), room, seat_views)
    last = [VACANT if each.vacant else each for each in without_loadouts(match.roster)]
    return msgspec.structs.replace(info, seats=last), pages


def _collect(
    replay: Replay, source: Iterator[ReplayPage], room: int, seat_views: int
) -> tuple[ReplayInfo, list[bytes]]:
    times, pages = [], []
    for page in source:
        encoded = msgspec.json.encode(page)
        times.append(page.time)
        pages.append(zlib.compress(encoded, 1))
        room -= len(pages[-1])
        if room < 0 or len(pages) > MAX_PAGES or len(encoded) > MAX_PAGE_BYTES:
            raise Refused(*TOO_LONG)
    info = ReplayInfo(
        match=replay.match,
        game=replay.setup.game,
        options=replay.setup.options,
        seats=_recorded_seats(replay),
        outcome=replay.outcome,
        ended_at=replay.ended_at,
        time=replay.time,
        pages=times,
        seat_views=seat_views,
        correspondence=replay.setup.correspondence,
    )
    return info, pages


class _PageWriter:
    """Fills one page, which begins with `view`."""

    def __init__(self, seq: int, time: int, view: bytes, version: int) -> None:
        self.page = ReplayPage(seq, time, msgspec.Raw(view), [], version)
        self.size = 0
        self._view = view
        self._patched: Text | None = None

    def add(self, seq: int, time: int, events: list[bytes], view: bytes | None = None) -> None:
        """`view` is for a game with view sync."""
        patch = b""
        if view is not None and view != self._view:
            text, self._view = Text(view), view
            patch = make_patch(self._patched, text)
            # A page's first patch is a whole view, which must not fill it by itself.
            self.size += len(patch) if self._patched else 0
            self._patched = text
        if events or patch:
            joined = b"[%b]" % b",".join(events)
            self.page.updates.append(ReplayUpdate(seq, time, msgspec.Raw(joined), patch))
            self.size += len(joined) + UPDATE_BYTES


def _pages(match: Match, moments: Iterator[Match], seat: int | None) -> Iterator[ReplayPage]:
    match.take_events()
    synced, mask = match.rules.game.sync_rate > 0, 0 if seat is None else seat_mask([seat])

    def new_page() -> _PageWriter:
        return _PageWriter(match.event_count, match.time, _view(match, seat), match.rules.version)

    writer = new_page()
    for _ in moments:
        events = visible(match.events, match.audiences, mask)
        writer.add(match.event_count, match.time, events, _view(match, seat) if synced else None)
        if writer.size >= PAGE_BYTES and match.outcome is None:
            yield writer.page
            writer = new_page()
    yield writer.page


def _view(match: Match, seat: int | None) -> bytes:
    """While no one has the seat, it is an observer's."""
    taken = seat is not None and seat < len(match.roster) and not match.roster[seat].vacant
    try:
        return match.view(seat if taken else None)
    except Exception as error:
        raise Refused("replay_failed", "The game cannot show this match to observers.") from error


def _recorded_seats(replay: Replay) -> list[Seat]:
    """A recording does not say who held a world's seats."""
    if replay.setup.seating is None:
        return without_loadouts(replay.setup.seats)
    return [Seat(name=f"#{seat + 1}") for seat in range(replay.setup.seating.most)]


def _recorded_pages(replay: Replay) -> Iterator[ReplayPage]:
    writer = None
    for item in play_back(replay.recording):
        if isinstance(item, Keyframe):
            if writer and item.synced and item.version == writer.page.version:
                writer.add(item.seq, item.time, [], item.view)
                if writer.size < PAGE_BYTES:
                    continue
            if writer:
                yield writer.page
            writer = _PageWriter(item.seq, item.time, item.view, item.version)
        elif writer:
            writer.add(*item)
    if writer:
        yield writer.page


def _seat_views(replay: Replay) -> int:
    """How many seats' sides of the match can be shown."""
    setup = replay.setup
    try:
        game, inputs = rules_for(setup.game, setup.version).game, inputs_of(replay)
    except Refused:
        return 0
    # Events alone cannot show a seat changing hands.
    if not game.replay_seats or (setup.seating and not game.sync_rate):
        return 0
    joined = (seat + 1 for _, seat, body in inputs if body.startswith(JOIN))
    return max([len(setup.seats), *joined])


def _prepare() -> Callable[[bytes], bytes]:
    installed_games()  # So that loading them takes nothing from the first task's time.
    decode = msgspec.msgpack.Decoder(RenderTask).decode
    return lambda task: msgspec.msgpack.encode(_answer(decode(task)))


if __name__ == "__main__":
    serve_parent(_prepare, TASK_SECONDS)
