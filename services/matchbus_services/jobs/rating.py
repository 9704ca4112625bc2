"""Which seats of a finished match are rated, and the guard against farming."""

from itertools import combinations

from sqlalchemy import Connection

from matchbus.bus.messages import Finished, Start
from matchbus.model import Player, Unrated, queue_name
from matchbus.runtime.records import Input
from matchbus_services.skill import Skill, rate
from matchbus_services.storage import ratings, results

MEETINGS_A_DAY = 3
"""For one pair of accounts: rated matches in rooms, and apart from those, forfeits in queues."""
EARLY_MS = 120_000


def forfeits(finished: Finished, inputs: list[Input] | None) -> set[int]:
    """The seats that gave up early, or never made a move."""
    assert finished.start is not None
    early = set(finished.quitters if finished.time < EARLY_MS else ())
    if inputs is None:
        return early
    moved = {seat for _, seat, command in inputs if command not in (b"here", b"away", b"left")}
    return early | set(range(len(finished.start.players))) - moved


def apply_ratings(
    connection: Connection, finished: Finished, forfeited: set[int], deleted: set[str], now: int
) -> dict[int, float] | Unrated | None:
    """Change the ratings. Returns each rated seat's change, or why there is none, if known."""
    start = finished.start
    assert start is not None
    if start.setup.seating:
        return "drop_in"
    if not finished.outcome.ranks:
        return "aborted"
    if None in start.players:
        return "bots"
    # Local players share a sign-in, so none of their seats is known to be its owner's.
    seats = {
        seat: player
        for seat, player in enumerate(start.players)
        if player and not player.is_guest and start.players.count(player) == 1
    }
    if len({_side(start, seat) for seat in seats}) < 2:
        return start.unrated or "guests"
    if start.mode is None:
        return start.unrated  # Format 1 stored no reason.
    seats = _guard(connection, start, seats, forfeited, now)
    if not seats:
        return "repeated"

    queue = queue_name(start.setup.game, start.mode)
    stored = ratings.read_skills(connection, queue, [player.id for player in seats.values()])
    before = {seat: stored.get(player.id, Skill()) for seat, player in seats.items()}
    teams = [seat.team for seat in start.setup.seats]
    skills = [before.get(seat) for seat in range(len(teams))]
    after = rate(skills, teams, finished.outcome.ranks, finished.quitters)
    kept = {seats[seat]: new for seat, new in after.items() if seats[seat].id not in deleted}
    ratings.save_skills(connection, queue, stored, kept)
    return {seat: round(new.rating - before[seat].rating, 1) for seat, new in after.items()}


def _side(start: Start, seat: int) -> int:
    team = start.setup.seats[seat].team
    return seat if team is None else team


def _guard(
    connection: Connection, start: Start, seats: dict[int, Player], forfeited: set[int], now: int
) -> dict[int, Player]:
    """The seats that may be rated, whose meeting is counted. Empty unless two sides are left.

    Friends can fill a room as they like, so every meeting there counts. A small community meets
    in a queue all day, so there only forfeits count, and only whoever forfeited is left out.
    """
    pairs = {
        ":".join(sorted(seats[seat].id for seat in pair)): set(pair)
        for pair in combinations(seats, 2)
        if not start.queued
        or (forfeited.intersection(pair) and _side(start, pair[0]) != _side(start, pair[1]))
    }
    rows = results.read_meetings(connection, list(pairs), start.queued, now) if pairs else {}
    left_out: set[int] = set()
    for name, pair in pairs.items():
        if rows[name]["matches"] >= MEETINGS_A_DAY:
            left_out |= pair & forfeited if start.queued else set(seats)
    rated = {seat: player for seat, player in seats.items() if seat not in left_out}
    if len({_side(start, seat) for seat in rated}) < 2:
        return {}
    results.add_meetings(connection, (rows[name] for name in pairs if not pairs[name] & left_out))
    return rated
