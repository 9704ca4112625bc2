"""Who plays with whom. A game replaces the rule by defining `Game.match_tickets`."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, product
from operator import attrgetter
from typing import Final

from msgspec import Struct

from matchbus.api.seating import Seating

MOST_PASSED_OVER: Final = 32
"""Parties too large for the seats left that one search looks past. It keeps a pass linear."""


class Ticket(Struct, frozen=True, gc=False):
    """One waiting player, or a party that must stay together."""

    id: str
    size: int
    rating: float
    """The mean of its players' estimated skill. An even match has a gap near 0; 500 is lopsided."""
    waited: float
    """Seconds."""


class Lineup(Struct, frozen=True):
    """The players of one match."""

    teams: Sequence[Sequence[Ticket]]
    """One entry per team, or a single one where all play against all."""
    bots: bool = False
    """Whether bots take the seats left empty."""


def match_by_rating(
    tickets: Sequence[Ticket],
    seating: Seating,
    *,
    first_gap: float = 100,
    gap_per_second: float = 50,
    short_handed_after: float = 10,
    bots_after: float | None = None,
) -> list[Lineup]:
    """Give each ticket, longest waiting first, its nearest neighbours in rating.

    The ratings in a match span at most `first_gap`, plus `gap_per_second` for each second that its
    first ticket has waited. After `short_handed_after` seconds it may start with as few as the game
    allows, and after `bots_after` with bots.
    """
    ladder = _Ladder(tickets)
    lineups = []
    for anchor in ladder.longest_waiting_first():
        waited = ladder.tickets[anchor].waited
        rungs = ladder.gather(anchor, seating, first_gap + gap_per_second * waited)
        group = [ladder.tickets[rung] for rung in rungs]
        players = sum(ticket.size for ticket in group)
        if players == seating.most or (
            waited >= short_handed_after and _playable_short(group, players, seating)
        ):
            lineups.append(Lineup(balance_teams(group, seating.teams, players)))
        elif bots_after is not None and waited >= bots_after:
            lineups.append(Lineup(balance_teams(group, seating.teams, seating.most), bots=True))
        else:
            continue
        ladder.remove(rungs)
    return lineups


def balance_teams(group: Sequence[Ticket], teams: int, seats: int) -> list[list[Ticket]]:
    """Split whole tickets, which must fit, over `teams` equal teams of near-equal total rating."""
    if not teams:
        return [list(group)]
    sides: list[list[Ticket]] = [[] for _ in range(teams)]
    room = [seats // teams] * teams
    left = sorted(group, key=attrgetter("size", "rating"))
    while left:
        ticket = left.pop()
        sizes = tuple([other.size for other in left])
        for side in sorted(range(teams), key=lambda side: _strength(sides[side])):
            room[side] -= ticket.size
            if room[side] >= 0 and _packs(sizes, tuple(sorted(room))):
                sides[side].append(ticket)
                break
            room[side] += ticket.size
    while any(_swap_to_even(one, other) for one, other in combinations(sides, 2)):
        pass
    return sides


def _strength(team: Sequence[Ticket]) -> float:
    return sum([ticket.rating * ticket.size for ticket in team])


def _swap_to_even(one: list[Ticket], other: list[Ticket]) -> bool:
    lead = _strength(one) - _strength(other)
    for (i, ours), (j, theirs) in product(enumerate(one), enumerate(other)):
        shift = 2 * ours.size * (ours.rating - theirs.rating)
        if ours.size == theirs.size and abs(lead - shift) < abs(lead) - 1:
            one[i], other[j] = theirs, ours
            return True
    return False


@lru_cache(maxsize=4096)
def _packs(sizes: tuple[int, ...], room: tuple[int, ...]) -> bool:
    """Whether parties of these sizes, ascending, go whole into teams with this much room."""
    if not sizes or sizes[-1] == 1:
        return len(sizes) <= sum(room)
    return any(
        _packs(sizes[:-1], tuple(sorted((*room[:side], free - sizes[-1], *room[side + 1 :]))))
        for side, free in enumerate(room)
        if free >= sizes[-1]
    )


def _fits(sizes: list[int], teams: int, seats: int) -> bool:
    if not teams:
        return sum(sizes) <= seats
    return _packs(tuple(sorted(sizes)), (seats // teams,) * teams)


def _playable_short(group: list[Ticket], players: int, seating: Seating) -> bool:
    # A party that queues wants opponents, so it is not sent off to play itself.
    sizes = [ticket.size for ticket in group]
    return len(group) > 1 and players >= seating.fewest and _fits(sizes, seating.teams, players)


class _Ladder:
    """Tickets in order of rating, linked so that taking some out costs nothing."""

    def __init__(self, tickets: Sequence[Ticket]) -> None:
        self.tickets = sorted(tickets, key=attrgetter("rating"))
        # Both ends lead to one extra rung, which holds no ticket.
        self._end = len(tickets)
        self._ratings = [ticket.rating for ticket in self.tickets]
        self._below = [self._end, *range(self._end)]
        self._above = [*range(1, self._end + 1), 0]
        self._taken = bytearray(self._end)

    def longest_waiting_first(self) -> Iterator[int]:
        waits = [-ticket.waited for ticket in self.tickets]
        order = sorted(range(self._end), key=waits.__getitem__)
        return (rung for rung in order if not self._taken[rung])

    def gather(self, anchor: int, seating: Seating, gap: float) -> list[int]:
        ratings, end = self._ratings, self._end
        rungs, sizes = [anchor], [self.tickets[anchor].size]
        lowest = highest = own = ratings[anchor]
        down, up = self._below[anchor], self._above[anchor]
        passed_over = 0
        while sum(sizes) < seating.most and passed_over < MOST_PASSED_OVER:
            can_descend = down != end and highest - ratings[down] <= gap
            can_climb = up != end and ratings[up] - lowest <= gap
            if can_descend and not (can_climb and ratings[up] - own < own - ratings[down]):
                rung, down = down, self._below[down]
            elif can_climb:
                rung, up = up, self._above[up]
            else:
                break
            size = self.tickets[rung].size
            if _fits([*sizes, size], seating.teams, seating.most):
                rungs.append(rung)
                sizes.append(size)
                lowest, highest = min(lowest, ratings[rung]), max(highest, ratings[rung])
            else:
                passed_over += 1
        return rungs

    def remove(self, rungs: list[int]) -> None:
        for rung in rungs:
            below, above = self._below[rung], self._above[rung]
            self._above[below], self._below[above] = above, below
            self._taken[rung] = True
