"""Matches that a backend makes for given players.

The match starts at once. Each player is a member of its room from the start, as away and with no
claim, and their session claims the seat as soon as it is connected and in no other room.
"""

from typing import Final

from msgspec.structs import replace

from matchbus import Refused
from matchbus.bus.lobby import Pushed
from matchbus_services.lobby import holds, matches, players, rooms
from matchbus_services.lobby.documents import (
    PlayerSession,
    Receipt,
    Reservation,
    Reservations,
    Room,
)
from matchbus_services.lobby.messages import (
    InviteIfWaiting,
    OpenReserved,
    Reserve,
    RoundEnded,
    Vacate,
)
from matchbus_services.lobby.numbering import add_room
from matchbus_services.lobby.shards import free_places
from matchbus_services.lobby.transaction import Transaction

RECEIPT_MS: Final = 3_600_000
MAX_RESERVATIONS: Final = 8
"""Of one player. An older seat can still be taken with `join_room`."""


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
    for id in room.members:
        holds.announce_seat(tx, room, id)


def reserve(tx: Transaction, order: Reserve) -> None:
    held = tx.get(Reservations, order.player) or tx.add(Reservations(id=order.player))
    seat = Reservation(order.until, order.invitation)
    held.seats = dict(list((held.seats | {order.room: seat}).items())[-MAX_RESERVATIONS:])
    held.due = max(each.until for each in held.seats.values())
    if session := tx.get(PlayerSession, order.player):
        offer_seats(tx, session, only=order.room)
        settle(tx, session, session)  # The step's end skips a partition that had no reservations.


def end_round(tx: Transaction, room: Room) -> None:
    """Only the sessions know whose next seat is waiting. A crowd of observers is not asked."""
    for member in room.seated() if room.is_crowded else room.members.values():
        tx.send(member.player.id, RoundEnded(player=member.player.id, room=room.id))


def round_ended(tx: Transaction, news: RoundEnded) -> None:
    if held := tx.get(Reservations, news.player):
        held.seats.pop(news.room, None)
        session = tx.get(PlayerSession, news.player)
        if session and session.route and session.room == news.room:
            offer_seats(tx, session)


def settle(tx: Transaction, before: PlayerSession | None, session: PlayerSession) -> None:
    """End a step that has touched the session."""
    held = tx.get(Reservations, session.id)
    if held is None:
        return
    if taken := players.claim_reserved_seat(tx, session):
        players.tell_room(tx, session, show=True)
    is_new_connection = session.route and not (before and before.route == session.route)
    if taken or is_new_connection:
        offer_seats(tx, session)
    held.seats = held.waiting(session, tx.now)
    if not held.seats:
        tx.delete(held)


def offer_seats(tx: Transaction, session: PlayerSession, only: str | None = None) -> None:
    """To a player who is busy elsewhere. Their room is first asked to give them up."""
    for room, seat in _waiting(tx, session).items():
        if only in (None, room):
            if session.ticket:
                _invite(tx, session, seat)
            elif claim := session.claim:
                tx.send(claim.room, Vacate(player=session.id, claim=claim, room=room))


def vacate(tx: Transaction, order: Vacate) -> None:
    """The room of a tournament's last round gives its players up for the next."""
    stay = rooms.find_stay(tx, order.claim, order.player)
    if stay and stay[0].reserved and not stay[0].match:
        rooms.release(tx, stay[0], order.player, "left")
    tx.send(order.player, InviteIfWaiting(player=order.player, room=order.room))


def invite_if_waiting(tx: Transaction, news: InviteIfWaiting) -> None:
    session = tx.get(PlayerSession, news.player)
    if session and (seat := _waiting(tx, session).get(news.room)):
        _invite(tx, session, seat)


def _waiting(tx: Transaction, session: PlayerSession) -> dict[str, Reservation]:
    held = tx.get(Reservations, session.id)
    return held.waiting(session, tx.now) if held and session.can_be_led else {}


def _invite(tx: Transaction, session: PlayerSession, seat: Reservation) -> None:
    if route := session.route:
        tx.notify(route, Pushed(route.connection, seat.invitation, b""))
