"""Who plays with whom. A game replaces the rule by defining `Game.match_tickets`."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, product
from operator import attrgetter
from typing import Final

from msgspec import Struct

from matchbus.api.packing import Supply, fill_exactly, fits, packs
from matchbus.api.seating import Seating

MAX_PASSED_OVER: Final = 8
"""Parties too large for the seats left that `gather` looks past, before a search takes over."""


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
    allows, and after `bots_after` with bots. Where the nearest do not fill the teams, as parties of
    2 and 1 do not fill two pairs, any others within the gap that do are taken instead.
    """
    waiting = _RatingOrder(tickets, seating)
    lineups = []
    for anchor in waiting.longest_waiting_first():
        waited = waiting.tickets[anchor].waited
        gap = first_gap + gap_per_second * waited
        fewest = seating.fewest if waited >= short_handed_after else seating.most
        chosen, bots = waiting.gather(anchor, gap), False
        if sum([waiting.tickets[index].size for index in chosen]) < seating.most:
            if found := waiting.search(anchor, gap, fewest):
                chosen = found
            elif bots_after is not None and waited >= bots_after:
                bots = True
            # A party wants opponents, so it plays itself only in a game that one can play alone.
            elif fewest == 1 and seating.teams < 2 and bots_after is None:
                chosen = [anchor]
            else:
                continue
        group = [waiting.tickets[index] for index in chosen]
        seats = seating.most if bots else sum([ticket.size for ticket in group])
        lineups.append(Lineup(balance_teams(group, seating.teams, seats), bots))
        waiting.remove(chosen)
    return lineups


def match_at_once(tickets: Sequence[Ticket], seating: Seating, *, bots: bool) -> list[Lineup]:
    """For drop-in matches, where no one need wait for those who can join later."""
    form = partial(match_by_rating, seating=seating, first_gap=1e9, short_handed_after=0)
    formed = form(tickets, bots_after=0 if bots else None)
    taken = {ticket.id for lineup in formed for team in lineup.teams for ticket in team}
    # Allowing for bots leaves seats empty, so the rest need no opponent and no even teams.
    for lineup in form([ticket for ticket in tickets if ticket.id not in taken], bots_after=0):
        if sum(ticket.size for team in lineup.teams for ticket in team) >= seating.fewest:
            formed.append(lineup)
    return [Lineup(lineup.teams, bots) for lineup in formed]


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
            if room[side] >= 0 and packs(sizes, tuple(sorted(room))):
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


class _RatingOrder:
    """The tickets still waiting. Each is known by its index in order of rating."""

    def __init__(self, tickets: Sequence[Ticket], seating: Seating) -> None:
        self.tickets = sorted(tickets, key=attrgetter("rating"))
        self._seating = seating
        self._ratings = [ticket.rating for ticket in self.tickets]
        # They are linked, so that taking some out costs nothing. Both ends lead to `_end`.
        self._end = len(tickets)
        self._below = [self._end, *range(self._end)]
        self._above = [*range(1, self._end + 1), 0]
        self._taken = bytearray(self._end)
        self._by_size: dict[int, list[int]] = {}
        """Largest size first. It is made for the first search, which most passes do without."""

    def longest_waiting_first(self) -> Iterator[int]:
        waits = [-ticket.waited for ticket in self.tickets]
        order = sorted(range(self._end), key=waits.__getitem__)
        return (index for index in order if not self._taken[index])

    def gather(self, anchor: int, gap: float) -> list[int]:
        """The anchor and its nearest neighbours, as long as they fit."""
        ratings, end, seating = self._ratings, self._end, self._seating
        chosen, sizes = [anchor], [self.tickets[anchor].size]
        lowest = highest = own = ratings[anchor]
        down, up = self._below[anchor], self._above[anchor]
        passed_over = 0
        while sum(sizes) < seating.most and passed_over < MAX_PASSED_OVER:
            can_descend = down != end and highest - ratings[down] <= gap
            can_climb = up != end and ratings[up] - lowest <= gap
            if can_descend and not (can_climb and ratings[up] - own < own - ratings[down]):
                index, down = down, self._below[down]
            elif can_climb:
                index, up = up, self._above[up]
            else:
                break
            size = self.tickets[index].size
            if fits([*sizes, size], seating.teams, seating.most):
                chosen.append(index)
                sizes.append(size)
                lowest, highest = min(lowest, ratings[index]), max(highest, ratings[index])
            else:
                passed_over += 1
        return chosen

    def search(self, anchor: int, gap: float, fewest: int) -> list[int] | None:
        """The largest table of full teams around the anchor, where the nearest do not make one."""
        ratings, teams = self._ratings, self._seating.teams or 1
        own, first = ratings[anchor], self.tickets[anchor].size
        near = self._nearest_of_each_size(anchor, gap)
        available = first + sum(size * len(indexes) for size, indexes in near.items())
        # A table needs a second ticket, so it has more players than the first.
        smallest = -(-max(fewest, first + 1) // teams)
        for team_size in range(min(self._seating.most, available) // teams, smallest - 1, -1):
            if fill_exactly(first, _supply(near), teams, team_size) is None:
                continue
            floors = {min(own, ratings[index]) for indexes in near.values() for index in indexes}
            for floor in sorted(floors, key=lambda floor: abs(floor + gap / 2 - own)):
                within = {
                    size: [index for index in indexes if 0 <= ratings[index] - floor <= gap]
                    for size, indexes in near.items()
                }
                if wanted := fill_exactly(first, _supply(within), teams, team_size):
                    chosen = [anchor]
                    for size, count in wanted:
                        within[size].sort(key=lambda index: abs(ratings[index] - own))
                        chosen += within[size][:count]
                    return chosen
        return None

    def _nearest_of_each_size(self, anchor: int, gap: float) -> dict[int, list[int]]:
        """As many on each side as one table could use."""
        if not self._by_size:
            for index, ticket in enumerate(self.tickets):
                if not self._taken[index]:
                    self._by_size.setdefault(ticket.size, []).append(index)
            self._by_size = dict(sorted(self._by_size.items(), reverse=True))
        ratings, own = self._ratings, self._ratings[anchor]
        near = {}
        for size, indexes in self._by_size.items():
            at, most = bisect_left(indexes, anchor), self._seating.most // size
            near[size] = [
                index
                for index in indexes[max(0, at - most) : at + most + 1]
                if index != anchor and abs(ratings[index] - own) <= gap
            ]
        return near

    def remove(self, chosen: list[int]) -> None:
        for index in chosen:
            below, above = self._below[index], self._above[index]
            self._above[below], self._below[above] = above, below
            self._taken[index] = True
            if self._by_size:
                indexes = self._by_size[self.tickets[index].size]
                del indexes[bisect_left(indexes, index)]


def _supply(by_size: dict[int, list[int]]) -> Supply:
    return tuple([(size, len(indexes)) for size, indexes in by_size.items()])
