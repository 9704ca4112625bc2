"""Keeps players who have blocked one another out of one lineup, whatever the game's rule."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Final

from matchbus import Lineup, Ticket
from matchbus.bus.lobby import QueueEntry

ROUNDS: Final = 4


def match_apart(
    tickets: Sequence[Ticket],
    entries: Mapping[str, QueueEntry],
    rule: Callable[[Sequence[Ticket]], list[Lineup]],
) -> list[Lineup]:
    """Of two who must not meet, one sits this pass out, and the rule is run again on the rest.

    Chance decides which, so that neither can keep the other waiting.
    """
    accepted: list[Lineup] = []
    for _ in range(ROUNDS):
        done, again = set[str](), False
        for lineup in rule(tickets):
            group = [entries[ticket.id] for team in lineup.teams for ticket in team]
            if left_out := _left_out(group):
                done |= left_out
                again = True
            else:
                accepted.append(lineup)
                done.update(entry.id for entry in group)
        if not again:
            break
        tickets = [ticket for ticket in tickets if ticket.id not in done]
    return accepted


def _left_out(group: list[QueueEntry]) -> set[str]:
    """Tickets without which no block is left. A large table may have more blocks than `ROUNDS`."""
    if not any(entry.blocked for entry in group):
        return set()
    left_out, seated, blocked = set[str](), set[str](), set[str]()
    for entry in random.sample(group, len(group)):
        if seated.isdisjoint(entry.blocked) and blocked.isdisjoint(entry.seats):
            seated.update(entry.seats)
            blocked.update(entry.blocked)
        else:
            left_out.add(entry.id)
    return left_out
