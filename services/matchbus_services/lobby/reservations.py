"""Matches that a backend makes for given players.

The match starts at once. Each player is a member of its room from the start, as away and with no
claim, and their session claims the seat as soon as it is connected and in no other room.
"""

from typing import Final

import msgspec
from msgspec.structs import replace

from matchbus import Refused
from matchbus.model import Player
from matchbus.native.pushes import Invitation
from matchbus_services.lobby import matches, players, rooms
from matchbus_services.lobby.documents import Claim, PlayerSession, Receipt, Reservations, Room
from matchbus_services.lobby.messages import OpenReserved, Reserve, Tell, Vacate
from matchbus_services.lobby.numbering import add_room
from matchbus_services.lobby.shards import free_places
from matchbus_services.lobby.transaction import Transaction

RECEIPT_MS: Final = 3_600_000
MAX_RESERVATIONS: Final = 8
"""Of one player. An older seat can still be taken with `join_room`."""
SERVER: Final = Player("server", 0, "matchbus")
"""The sender of the invitation to a reserved seat."""


def open_reserved(tx: Transaction, order: OpenReserved) -> None:
    earlier = tx.get(Receipt, order.match)
    if (earlier and not earlier.code) or tx.now > order.deadline:
        return
    receipt = Receipt(id=order.match, attempt=order.attempt, due=tx.now + RECEIPT_MS)
    if tx.get(Room, order.room.id):
        tx.add(receipt)
        return
    if (room := add_room(tx, order)) is None:
        return
    receipt = tx.add(receipt)
    # A correspondence match needs its room only while loadouts are made.
    hold = int(room.settings.seat_hold_seconds * 1000)
    until = tx.now + (matches.PLACING_MS if room.seating.correspondence else hold)
    room.members = {id: replace(each, away_until=until) for id, each in room.members.items()}
    try:
        free_places(tx, room.game)
        matches.begin(tx, room, order.match)
    except Refused as refusal:
        receipt.code, receipt.reason = refusal.code, refusal.reason
        tx.delete(room)
        return
    if room.seating.correspondence:
        receipt.correspondence = True
        return  # Its players find it in their lists.
    invitation = msgspec.json.encode(Invitation(SERVER, room.id, room.game, room.name, 0))
    for id in room.members:
        tx.send(id, Reserve(player=id, room=room.id, until=until, invitation=invitation))


def reserve(tx: Transaction, order: Reserve) -> None:
    held = tx.get(Reservations, order.player) or tx.add(Reservations(id=order.player))
    held.rooms = dict([*held.rooms.items(), (order.room, order.until)][-MAX_RESERVATIONS:])
    held.due = max(held.rooms.values())
    session = tx.get(PlayerSession, order.player)
    if session is None or not _can_be_led(session):
        return
    invitation = Tell(player=session.id, push=order.invitation, attachment=b"")
    if session.ticket:
        tx.send(session.id, invitation)
    elif session.claim and session.room != order.room:
        tx.send(session.claim.room, Vacate(claim=session.claim, otherwise=invitation))
    take_if_free(tx, session)


def vacate(tx: Transaction, order: Vacate) -> None:
    """The room of a tournament's last round gives its players up for the next."""
    player = order.otherwise.player
    stay = rooms.find_stay(tx, order.claim, player)
    if stay and stay[0].reserved and not stay[0].match:
        rooms.release(tx, stay[0], player, "left")
    elif stay:
        tx.send(player, order.otherwise)


def take_if_free(tx: Transaction, session: PlayerSession) -> None:
    """End a step that has touched the session."""
    held = tx.get(Reservations, session.id)
    if held is None:
        return
    held.rooms = {id: at for id, at in held.rooms.items() if at > tx.now and id != session.room}
    free = session.route and not (session.claim or session.ticket)
    if held.rooms and free and _can_be_led(session):
        session.claim = Claim(next(iter(held.rooms)), tx.next_serial())
        del held.rooms[session.claim.room]
        players.tell_room(tx, session, show=True)
    if not held.rooms:
        tx.delete(held)


def _can_be_led(session: PlayerSession) -> bool:
    """Clients without a token speak protocols that enter a room only by asking."""
    return bool(session.token)
