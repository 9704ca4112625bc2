"""Which queue's ratings a room's own match counts for."""

from contextlib import suppress
from itertools import combinations
from typing import Final

from matchbus import Refused
from matchbus.bus.rooms import Room
from matchbus_services.lobby.desk import Allowance, Desk
from matchbus_services.matchmaker.queues import Queue

_MEETINGS: Final = Allowance("meetings", 3, seconds=86_400)
"""Rated matches of one pair of accounts, so that friends cannot farm each other."""


async def rated_mode(desk: Desk, room: Room) -> str | None:
    """Call as the match starts. None if it is to be unrated."""
    players = {seat.player for seat in room.seats if seat}
    accounts = sorted(player.id for player in players if player and not player.is_guest)
    if None in players or len(accounts) < 2 or not _is_fair(room, accounts):
        return None
    for mode in desk.games.find(room.game).game.modes:
        with suppress(Refused), desk.ledger.step():
            if Queue(room.game, mode).plan(desk.games).options == room.options:
                for pair in combinations(accounts, 2):
                    await desk.spend(_MEETINGS, ":".join(pair))
                return mode
    return None


def _is_fair(room: Room, accounts: list[str]) -> bool:
    """A master could beat someone who has walked away again and again, or leave to void a loss."""
    return (
        room.settings.listed
        and room.settings.on_master_loss == "migrate"
        and room.last_match is None
        and all(room.members[account].route for account in accounts)
    )
