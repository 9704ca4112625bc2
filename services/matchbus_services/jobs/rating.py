"""Which seats of a finished match are rated, and the guard against farming."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from sqlalchemy import Connection

from matchbus.bus.messages import Finished, Start
from matchbus.model import Player, Unrated, queue_name
from matchbus.runtime.records import Input
from matchbus_services.rated_seats import rated_seats
from matchbus_services.skill import Skill, rate
from matchbus_services.storage import ratings
from matchbus_services.storage.meetings import Meetings

MEETINGS_A_DAY = 3
"""For one pair of accounts: rated matches in rooms, and apart from those, forfeits in queues."""
EARLY_MS = 120_000

Rating = dict[int, float] | Unrated | None
"""Each rated seat's change, or why there is none, if known."""


class Contest(NamedTuple):
    finished: Finished
    start: Start
    forfeited: set[int]
    deleted: set[str]
    ended_at: int


def forfeits(finished: Finished, inputs: list[Input] | None) -> set[int]:
    """The seats that gave up early, or never made a move."""
    assert finished.start is not None
    early = set(finished.quitters if finished.time < EARLY_MS else ())
    if inputs is None:
        return early
    moved = {seat for _, seat, command in inputs if command not in (b"here", b"away", b"left")}
    return early | set(range(len(finished.start.players))) - moved


def apply_ratings(connection: Connection, contests: Sequence[Contest]) -> list[Rating]:
    """Change the ratings, match after match. Needs `lock_results`."""
    outcomes: dict[int, Rating] = {}
    eligible: dict[int, dict[int, Player]] = {}
    for number, contest in enumerate(contests):
        if isinstance(found := _eligible_seats(contest), dict):
            eligible[number] = found
        else:
            outcomes[number] = found

    pairs = {number: _pairs(contests[number], seats) for number, seats in eligible.items()}
    names = {name for each in pairs.values() for name in each}
    meetings = Meetings(connection, list(names))
    queues: dict[str, dict[int, dict[int, Player]]] = defaultdict(dict)
    for number, seats in eligible.items():
        start = contests[number].start
        assert start.mode is not None
        if rated := _guard(meetings, contests[number], seats, pairs[number]):
            queues[queue_name(start.setup.game, start.mode)][number] = rated
        else:
            outcomes[number] = "repeated"
    meetings.save(connection)

    for queue, matches in queues.items():
        changes = _rate(connection, queue, [(contests[n], seats) for n, seats in matches.items()])
        outcomes.update(zip(matches, changes, strict=True))
    return [outcomes[number] for number in range(len(contests))]


def _eligible_seats(contest: Contest) -> dict[int, Player] | Unrated | None:
    start = contest.start
    if start.setup.seating:
        return "drop_in"
    if not contest.finished.outcome.ranks:
        return "aborted"
    if None in start.players:
        return "bots"
    seats = rated_seats(start.players, [seat.team for seat in start.setup.seats])
    if not seats:
        return start.unrated or "guests"
    if start.mode is None:
        return start.unrated  # Format 1 stored no reason.
    return seats


def _rate(
    connection: Connection, queue: str, matches: Sequence[tuple[Contest, dict[int, Player]]]
) -> list[dict[int, float]]:
    """One queue's matches, each with its rated seats."""
    everyone = {player.id for _, seats in matches for player in seats.values()}
    stored = ratings.read_skills(connection, queue, list(everyone))
    current, changed, changes = dict(stored), dict[str, Player](), []
    for (finished, start, _, deleted, _), seats in matches:
        before = {seat: current.get(player.id, Skill()) for seat, player in seats.items()}
        teams = [seat.team for seat in start.setup.seats]
        skills = [before.get(seat) for seat in range(len(teams))]
        after = rate(skills, teams, finished.outcome.ranks, finished.quitters)
        for seat, new in after.items():
            if (player := seats[seat]).id not in deleted:
                current[player.id], changed[player.id] = new, player
        changes.append({n: round(new.rating - before[n].rating, 1) for n, new in after.items()})
    ratings.save_skills(connection, queue, stored, {p: current[id] for id, p in changed.items()})
    return changes


def _side(start: Start, seat: int) -> int:
    team = start.setup.seats[seat].team
    return seat if team is None else team


def _pairs(contest: Contest, seats: dict[int, Player]) -> dict[str, set[int]]:
    """The pairs whose meeting counts, by name.

    Friends can fill a room as they like, so every meeting there counts. A small community meets
    in a queue all day, so there only forfeits count.
    """
    start, forfeited = contest.start, contest.forfeited
    return {
        ":".join(sorted(seats[seat].id for seat in pair)): set(pair)
        for pair in combinations(seats, 2)
        if not start.queued
        or (forfeited.intersection(pair) and _side(start, pair[0]) != _side(start, pair[1]))
    }


def _guard(
    meetings: Meetings,
    contest: Contest,
    seats: dict[int, Player],
    pairs: dict[str, set[int]],
) -> dict[int, Player]:
    """The seats that may be rated, whose meeting is counted. Empty unless two sides are left.

    In a queue, only whoever forfeited is left out.
    """
    start = contest.start
    left_out: set[int] = set()
    for name, pair in pairs.items():
        if meetings.count(name, start.queued, contest.ended_at) >= MEETINGS_A_DAY:
            left_out |= pair & contest.forfeited if start.queued else set(seats)
    rated = {seat: player for seat, player in seats.items() if seat not in left_out}
    if len({_side(start, seat) for seat in rated}) < 2:
        return {}
    for name, pair in pairs.items():
        if not pair & left_out:
            meetings.add(name, start.queued, contest.ended_at)
    return rated
