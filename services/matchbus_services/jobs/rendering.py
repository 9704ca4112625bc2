"""The job that makes a replay's pages for those who want to watch it.

It runs the match again, which gives each event its exact time. Where the installed rules cannot do
that, it uses what the worker recorded.
"""

import math
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec

from matchbus import Refused
from matchbus.api.seating import Seat, without_loadouts
from matchbus.logs import log
from matchbus.native.replays import ReplayInfo, ReplayPage, ReplayUpdate
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.match import Match
from matchbus.runtime.recording import Keyframe, play_back
from matchbus.runtime.records import JOIN
from matchbus.runtime.replay import Replay, inputs_of, rerun, rules_for, unpack
from matchbus.runtime.table import seat_mask, visible
from matchbus.runtime.vacancies import VACANT
from matchbus.settings import Settings
from matchbus.sync.diff import Text, make_patch
from matchbus_services.storage import replays
from matchbus_services.storage.database import Database, lock_results
from matchbus_services.time_limit import TooSlow, call_with_limit

PAGE_BYTES = 32 * 1024
"""A page ends with the update that takes its events and patches past this."""
MAX_PAGE_BYTES = 1024 * 1024
MAX_PAGES = 4096
RUN_SECONDS = 50
UPDATE_BYTES = 40
"""The JSON around an update's events."""
TURN_WAIT_SECONDS = 1

Rendered = tuple[ReplayInfo, list[bytes]]

_turns: dict[str, threading.Lock] = {}
_turn_began: dict[str, float] = {}


class _GameBusy(Exception):
    pass


@contextmanager
def _turn_of(game: str) -> Iterator[None]:
    """A game has one thread at a time, and none waits behind a run that may have hung."""
    turn = _turns.setdefault(game, threading.Lock())
    patience = _turn_began.get(game, 0) + TURN_WAIT_SECONDS - time.monotonic()
    if not turn.acquire(timeout=max(patience, 0)):
        raise _GameBusy
    _turn_began[game] = time.monotonic()
    try:
        yield
    finally:
        turn.release()


def render(settings: Settings, database: Database, match: str, seat: int | None) -> None:
    with database.read() as connection:
        found = replays.find_rendered(connection, settings, match, seat=seat)
        packed = replays.find_replay(connection, match)
    if packed is None or found is None or found.info or found.code:
        return
    try:
        replay = unpack(packed)
        with _turn_of(replay.setup.game):
            info, pages = _run(replay, seat, replays.rendered_budget(settings))
    except _GameBusy:
        # Whoever still wants it orders it again, and until then it takes no other's place.
        with database.write() as connection:
            replays.cancel_order(connection, match, seat)
    except Refused as refusal:
        log.warning("replay refused", match=match, why=str(refusal), exc_info=refusal.__cause__)
        with database.write() as connection:
            replays.save_refusal(connection, match, seat, refusal)
    else:
        with database.write() as connection:
            lock_results(connection)
            if replays.find_replay(connection, match) == packed:  # Else it may have lost a name.
                encoded = msgspec.json.encode(info)
                replays.save_rendered(connection, settings, match, encoded, pages, seat)


def check_shown(game: str, seat: int | None) -> None:
    """Raises Refused if the game as it is now forbids that view, whatever it allowed before."""
    rules = installed_games().get(game)
    if rules and not rules.shows_replays:
        raise Refused("no_replays", "This game's matches cannot be watched.")
    if seat is not None and not (rules and rules.game.replay_seats):
        raise _no_seat_view()


def _run(replay: Replay, seat: int | None, room: int) -> Rendered:
    """Nothing is returned, and so nothing shown, unless the run ends as the match did."""
    check_shown(replay.setup.game, seat)
    failed = replay.outcome.aborted == "game_error"
    seat_views = 0 if failed else _seat_views(replay)
    if seat is not None and seat >= seat_views:
        raise _no_seat_view()
    try:
        if failed:
            # What crashed or hung a worker would do the same here.
            raise Refused("replay_failed", "The game hit an error in this match.")
        return _in_time(lambda: _run_again(replay, seat, room, seat_views))
    except Refused as refusal:
        if seat is not None:
            raise Refused("no_seat_view", refusal.reason) from refusal.__cause__
        if not replay.recording:
            raise
        log.info("replay plays from its recording", match=replay.match, why=refusal.code)
    return _in_time(lambda: _collect(replay, _recorded_pages(replay), room, 0))


def _run_again(replay: Replay, seat: int | None, room: int, seat_views: int) -> Rendered:
    moments = rerun(replay, math.inf)
    match = next(moments)
    info, pages = _collect(replay, _pages(match, moments, seat), room, seat_views)
    last = [VACANT if each.vacant else each for each in without_loadouts(match.roster)]
    return msgspec.structs.replace(info, seats=last), pages


def _no_seat_view() -> Refused:
    return Refused("no_seat_view", "This replay cannot be shown from that seat.")


def _too_long() -> Refused:
    return Refused("replay_too_long", "This match is too long to watch.")


def _in_time(work: Callable[[], Rendered]) -> Rendered:
    try:
        return call_with_limit(work, seconds=RUN_SECONDS)
    except TooSlow as error:
        raise _too_long() from error


def _collect(replay: Replay, source: Iterator[ReplayPage], room: int, seat_views: int) -> Rendered:
    times, pages = [], []
    for page in source:
        encoded = msgspec.json.encode(page)
        times.append(page.time)
        pages.append(zlib.compress(encoded, 1))
        room -= len(pages[-1])
        if room < 0 or len(pages) > MAX_PAGES or len(encoded) > MAX_PAGE_BYTES:
            raise _too_long()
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
            time.sleep(0)  # Results are recorded in this process too.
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
