"""Matches that a backend makes for given players.

The match starts at once. Each player is a member of its room from the start, as away and with no
claim, and their session claims the seat as soon as it is connected and in no other room.
"""

from collections.abc import Iterable
from typing import Final

import msgspec
from msgspec.structs import replace

from matchbus import Refused
from matchbus.bus.lobby import Pushed
from matchbus.model import Player
from matchbus.native.pushes import Invitation
from matchbus_services.lobby import matches, players, rooms
from matchbus_services.lobby.documents import (
    PlayerSession,
    Receipt,
    Reservation,
    Reservations,
    Room,
)
from matchbus_services.lobby.messages import OpenReserved, Reserve, RoundEnded, Tell, Vacate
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
    seat = Reservation(order.until, order.invitation)
    held.seats = dict([*held.seats.items(), (order.room, seat)][-MAX_RESERVATIONS:])
    held.due = max(each.until for each in held.seats.values())
    if session := tx.get(PlayerSession, order.player):
        if order.room in held.waiting(session, tx.now):
            _invite(tx, session, [seat])
        settle(tx, session, session)  # The step's end skips a partition that had no reservations.


def end_round(tx: Transaction, room: Room) -> None:
    """Only the sessions know whose next seat is waiting. A crowd of observers is not asked."""
    for member in room.seated() if room.is_crowded else room.members.values():
        if member.route:
            tx.send(member.player.id, RoundEnded(player=member.player.id))


def round_ended(tx: Transaction, news: RoundEnded) -> None:
    if (held := tx.get(Reservations, news.player)) and (session := tx.get(PlayerSession, held.id)):
        _invite(tx, session, held.waiting(session, tx.now).values())


def settle(tx: Transaction, before: PlayerSession | None, session: PlayerSession) -> None:
    """End a step that has touched the session."""
    held = tx.get(Reservations, session.id)
    if held is None:
        return
    if taken := players.claim_reserved_seat(tx, session):
        players.tell_room(tx, session, show=True)
    held.seats = held.waiting(session, tx.now)
    is_new_connection = session.route and not (before and before.route == session.route)
    if taken or is_new_connection:
        _invite(tx, session, held.seats.values())
    if not held.seats:
        tx.delete(held)


def _invite(tx: Transaction, session: PlayerSession, seats: Iterable[Reservation]) -> None:
    """A player who is busy elsewhere. Their room may give them up instead."""
    for seat in seats if session.can_be_led else ():
        if session.ticket:
            tx.send(session.id, Tell(player=session.id, push=seat.invitation, attachment=b""))
        elif claim := session.claim:
            tx.send(claim.room, Vacate(player=session.id, claim=claim, invitation=seat.invitation))


def vacate(tx: Transaction, order: Vacate) -> None:
    """The room of a tournament's last round gives its players up for the next."""
    if stay := rooms.find_stay(tx, order.claim, order.player):
        room, member = stay
        if room.reserved and not room.match:
            rooms.release(tx, room, order.player, "left")
        elif route := member.route:  # From here, it cannot overtake a sign-in that the room sent.
            tx.notify(route, Pushed(route.connection, order.invitation, b""))
