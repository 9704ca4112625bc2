"""The outcome of a match, from what its game passed to `finish`."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set

import msgspec

from matchbus.api.seating import Seat
from matchbus.runtime.records import Outcome
from matchbus.runtime.values import BadValue, encode_value


def outcome_of(
    roster: Sequence[Seat],
    winners: Collection[int] | None,
    ranks: Sequence[int] | None,
    scores: Sequence[int] | None,
    *,
    strict: bool,
) -> Outcome:
    seats = range(len(roster))
    if strict:
        winners = None if winners is None else _listed(winners)
        # A dict's keys, or a set's order, would pass for the seats' numbers.
        if any(isinstance(given, Mapping | Set) for given in (ranks, scores)):
            raise BadValue("ranks and scores must be lists in the order of the seats")
    if any(given is not None and len(given) != len(seats) for given in (ranks, scores)):
        raise ValueError("ranks and scores need one entry per seat")
    if any(seat not in seats for seat in winners or ()):
        raise ValueError(f"winners must be seats of the match, not {winners!r}")
    if ranks is not None:
        merit = [-rank for rank in ranks]
    elif winners is not None or scores is None:
        merit = [int(seat in (winners or ())) for seat in seats]
    else:
        merit = list(scores)
    if strict and any(own != own for own in merit):
        raise BadValue("NaN is no rank or score")
    if scores is not None:
        scores = msgspec.json.decode(encode_value(list(scores), "`scores`"), type=list[int])
    # A vacant seat comes last, whatever its last holder had earned.
    order = [(not seat.vacant, own) for seat, own in zip(roster, merit, strict=True)]
    return Outcome(ranks=[1 + sum(other > own for other in order) for own in order], scores=scores)


def _listed(winners: object) -> list[int]:
    """A bare 0 would pass for no winner, and a flag for each seat for the seats 0 and 1."""
    if isinstance(winners, Iterable):
        seats = list(winners)
        if len(seats) < 2 or not all(isinstance(seat, bool) for seat in seats):
            return seats
    raise BadValue(f"winners must be a list of the seats' numbers, not {winners!r}")
