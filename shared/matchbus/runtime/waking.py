"""One wake of a correspondence match: a checkpoint and a task in, and all that changed out."""

from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from matchbus.api.errors import Refused
from matchbus.logs import log_line
from matchbus.runtime.correspondence import waiting_for
from matchbus.runtime.lost_fields import refuse_renamed_field
from matchbus.runtime.match import Match
from matchbus.runtime.migration import CannotMigrate, check_rewards, check_setup
from matchbus.runtime.recorder import Recorded, Recorder
from matchbus.runtime.recording import PackedSegment
from matchbus.runtime.records import Checkpoint, Input, Outcome, Setup
from matchbus.runtime.rules import Rules
from matchbus.runtime.table import NEVER, SetupMisfit

MAX_LOG_LINES: Final = 100


class Step(Struct, tag=True, kw_only=True):
    """Restore a match, or start it, and run it up to `time`. Then do what is given, if anything."""

    setup: Setup
    checkpoint: Checkpoint | None
    recorded: Recorded
    time: int
    command: tuple[int, bytes] | None = None
    """After its seat."""
    bot_request: int = 0
    """The command is a bot's, and is dropped unless this request is still open."""
    leaving: list[int] = []
    viewers: list[int | None] = []


class Think(Struct, tag=True, kw_only=True):
    game: str
    seat: int
    level: str
    request: int
    view: bytes


class Stepped(Struct, tag=True, kw_only=True):
    setup: Setup | None
    """Only of a start."""
    version: int
    checkpoint: Checkpoint
    changed: bool
    time: int
    """Of the last thing that happened."""
    inputs: list[Input]
    events: list[bytes]
    audiences: dict[int, int]
    event_count: int
    digest: int
    recorded: Recorded
    segment: PackedSegment | None
    log: list[tuple[float, str]]
    """Each line of `table.log`, after its time."""
    turn: list[int]
    new_turn: list[int]
    """Those of `turn` that have not been in it all along."""
    timer_due: int | None
    bot: Think | None
    views: dict[int | None, bytes]
    """Of the `viewers`, or at the end, of every seat and an observer."""
    outcome: Outcome | None
    details: bytes
    earnings: dict[int, bytes]


class CannotWake(Exception):
    """The installed game cannot take up what was saved. It or its cause says why."""


def run_step(rules: Rules, step: Step) -> Stepped:
    """Raises Refused for the command, CannotWake, or whatever the game does."""
    try:
        return _run_step(rules, step)
    except Exception as error:
        if step.checkpoint and isinstance(error, SetupMisfit):
            raise CannotWake(str(error)) from error
        if not (step.command and isinstance(error, Refused)):
            _keep_if_outdated(rules, step.setup)
        raise


def _keep_if_outdated(rules: Rules, setup: Setup) -> None:
    """Such a failure goes away with a rollback. A game that copes without the part plays on."""
    try:
        check_setup(rules, setup, setup.seats)
    except CannotMigrate as error:
        raise CannotWake(str(error)) from error


def _run_step(rules: Rules, step: Step) -> Stepped:
    recorded, log = replace(step.recorded), list[tuple[float, str]]()
    recorder = Recorder(recorded)
    match = _restore(rules, step) if step.checkpoint else _start(rules, step.setup, log)
    match.on_log = lambda text, fields: log.append((match.now, log_line(text, fields)))
    if recorder.wants_keyframe or match.migrated_from is not None:
        try:
            recorder.add_keyframe(match)
        except Exception:
            recorder.give_up()  # As in a live match, a game need not have a view for observers.
    all_along, noted = set(waiting_for(match) if step.checkpoint else ()), 0

    def note() -> None:
        nonlocal noted
        new = range(noted, len(match.events))
        private = {at - noted: match.audiences[at] for at in new if at in match.audiences}
        recorder.add(match.event_count, match.time, match.events[noted:], private)
        noted = len(match.events)
        all_along.intersection_update(waiting_for(match))

    while match.due <= step.time:
        match.advance(match.due)
        note()
    match.advance(step.time)
    for seat in step.leaving:
        match.note_presence(step.time, seat, "left")
    if step.command and _is_wanted(match, step.command[0], step.bot_request):
        match.play((step.time, *step.command))
    note()
    if match.outcome:
        check_rewards(rules, step.setup)
    turn, seats, taken = waiting_for(match), range(len(match.seats)), recorder.take()
    views = _final_views(match) if match.outcome else {n: _view(match, n) for n in step.viewers}
    return Stepped(
        setup=None if step.checkpoint else match.setup,
        version=rules.version,
        checkpoint=match.latest,
        changed=match.latest != step.checkpoint or match.outcome is not None,
        time=match.time if match.outcome else match.latest.time,
        inputs=match.inputs,
        events=match.events,
        audiences=match.audiences,
        event_count=match.event_count,
        digest=match.digest,
        recorded=recorded,
        segment=taken[1] if taken else None,
        log=log[:MAX_LOG_LINES],
        turn=turn,
        new_turn=[seat for seat in turn if seat not in all_along],
        timer_due=None if match.due == NEVER else match.due,
        bot=_next_bot(match),
        views=views,
        outcome=match.outcome,
        details=match.details,
        earnings=match.earnings(seats) if match.outcome else {},
    )


def _start(rules: Rules, setup: Setup, log: list[tuple[float, str]]) -> Match:
    """A deploy may have come between the lobby's word and now."""
    options = rules.surviving_options(setup.options)
    if setup.version > rules.version and options != setup.options:
        raise CannotWake(f"version {rules.version} lacks an option of version {setup.version}")
    setup = replace(setup, version=rules.version, options=options)
    match = Match(rules, setup, on_log=lambda text, fields: log.append((0, log_line(text, fields))))
    match.take_events()  # Players begin with a view.
    return match


def _restore(rules: Rules, step: Step) -> Match:
    try:
        refuse_renamed_field(rules, step.setup, step.checkpoint)
        match = Match(rules, step.setup, step.checkpoint)
        if match.migrated_from is not None:
            match.finish_migration()
            # What the new code cannot show must not replace what the old code saved.
            for seat in (None, *range(len(match.seats))):
                _view(match, seat)
    except Exception as error:
        raise CannotWake from error
    return match


def _view(match: Match, seat: int | None) -> bytes:
    return b"null" if seat is None and not match.rules.game.observers else match.view(seat)


def _final_views(match: Match) -> dict[int | None, bytes]:
    """As in a live match, the result stands if one fails."""
    views: dict[int | None, bytes] = {}
    for seat in (None, *range(len(match.seats))):
        try:
            views[seat] = _view(match, seat)
        except Exception as error:
            views[seat] = b"null"
            match.log("game has no final view", seat=seat, error=error)
    return views


def _is_wanted(match: Match, seat: int, bot_request: int) -> bool:
    is_open = seat in match.bot_requests and match.bots_asked[seat] == bot_request
    return not bot_request or (is_open and not match.outcome)


def _next_bot(match: Match) -> Think | None:
    if match.outcome or not match.bot_requests:
        return None
    seat, level = next(iter(match.bot_requests.items()))
    request, view = match.bots_asked[seat], match.view(seat)
    return Think(game=match.setup.game, seat=seat, level=level, request=request, view=view)
