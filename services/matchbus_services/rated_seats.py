"""Whose seats can be rated. The lobby says so before a match, and its result keeps to it."""

from collections.abc import Sequence

from matchbus.model import Player


def rated_seats(players: Sequence[Player | None], teams: Sequence[int | None]) -> dict[int, Player]:
    """Given each seat's player and team. Empty unless accounts hold two sides."""
    # Local players share a sign-in, so none of their seats is known to be its owner's.
    ids = [player.id for player in players if player]
    seats = {
        seat: player
        for seat, player in enumerate(players)
        if player and not player.is_guest and ids.count(player.id) == 1
    }
    sides = {seat if teams[seat] is None else teams[seat] for seat in seats}
    return seats if len(sides) > 1 else {}
