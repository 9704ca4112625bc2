"""How long a room keeps the place of a member who has dropped, or has not come yet."""

from typing import Final

import msgspec
from msgspec.structs import replace

from matchbus.model import Player
from matchbus.native.pushes import Invitation
from matchbus_services.lobby.documents import Member, Room
from matchbus_services.lobby.messages import Reserve
from matchbus_services.lobby.transaction import Transaction

WAITING_HOLD_SECONDS: Final = 30
HOST_HOLD_SECONDS: Final = 600
"""A phone drops its socket while its owner sends the room's link."""
MAX_RENEWAL_MS: Final = 120_000
"""Other players wait it out, and each deploy of a lobby counts as an outage."""
SERVER: Final = Player("server", 0, "matchbus")
"""The sender of the invitation to a reserved seat."""


def hold_ms(room: Room, member: Member) -> int:
    hold, id = room.settings.seat_hold_seconds, member.player.id
    if hold < WAITING_HOLD_SECONDS or (room.match and room.seats_of(id)):
        return int(hold * 1000)
    is_host = id == room.master and member.has_token and not (room.match or room.from_queue)
    return (HOST_HOLD_SECONDS if is_host else WAITING_HOLD_SECONDS) * 1000


def renew_after_outage(tx: Transaction, room: Room) -> None:
    """No one can come back while the server is down.

    All holds are renewed together, as the room's next lobby may know of no outage.
    """
    for id, member in room.members.items():
        if not member.away_until:
            continue
        until = tx.facts.outages.earliest_end(tx.now, min(hold_ms(room, member), MAX_RENEWAL_MS))
        if until > max(tx.now, member.away_until) and (room.match or not room.awaits(id)):
            room.members[id] = replace(member, away_until=until)
            if room.awaits(id):
                announce_seat(tx, room, id)


def overdue(tx: Transaction, room: Room) -> list[Member]:
    """In the order in which they went, since the first to be released may lose by it."""
    members = (each for each in room.members.values() if 0 < each.away_until <= tx.now)
    return sorted(members, key=lambda each: each.away_since)


def announce_seat(tx: Transaction, room: Room, player: str) -> None:
    """To the partition of a player for whom the seat is reserved."""
    invitation = msgspec.json.encode(Invitation(SERVER, room.id, room.game, room.name, 0))
    until = room.members[player].away_until
    tx.send(player, Reserve(player=player, room=room.id, until=until, invitation=invitation))


def only_no_shows_remain(tx: Transaction, room: Room) -> bool:
    """Never in a world, which waits for players as long as its game says."""
    players = [each for each in room.seated() if room.seats_of(each.player.id)]
    no_shows = (room.awaits(each.player.id) and each.away_until <= tx.now for each in players)
    return bool(players) and not room.is_world and all(no_shows)
