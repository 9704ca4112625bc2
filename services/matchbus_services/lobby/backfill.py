"""A queue offers its tickets to the running matches that it has formed, before it forms more.

A ticket stays in the queue while a game considers it, and matchmakers do not see it meanwhile.
"""

from typing import Final

from matchbus_services.lobby.documents import QueueTicket, Room, Vacancy, seats_wanted
from matchbus_services.lobby.messages import Offer, OpenSeats
from matchbus_services.lobby.transaction import Transaction

OFFER_MS: Final = 9000
"""A room answers sooner, unless Redis loses the offer."""
OPENING_MS: Final = 2000
MAX_REFUSALS: Final = 4
"""After these, a ticket is left to the matchmakers until its next status is due."""


def offer(tx: Transaction, ticket: QueueTicket) -> None:
    """To the fullest match that has room for all of it, so that the emptier ones can end."""
    if fitting := [each for each in _vacancies(tx, ticket.ref.queue) if _suits(ticket, each)]:
        _offer_to(tx, ticket, tx.add(min(fitting, key=lambda vacancy: vacancy.free)))


def _suits(ticket: QueueTicket, vacancy: Vacancy) -> bool:
    if ticket.offered_until or len(ticket.refused_by) >= MAX_REFUSALS:
        return False
    return vacancy.id not in ticket.refused_by and seats_wanted(ticket.party) <= vacancy.free


def _vacancies(tx: Transaction, queue: str) -> list[Vacancy]:
    return [vacancy for vacancy in tx.all(Vacancy) if vacancy.queue == queue]


def _offer_to(tx: Transaction, ticket: QueueTicket, vacancy: Vacancy) -> None:
    vacancy.free -= seats_wanted(ticket.party)
    ticket.offered_until = tx.now + OFFER_MS
    tx.send(vacancy.id, Offer(room=vacancy.id, ticket=ticket.ref, party=ticket.party))


def note_seats(tx: Transaction, news: OpenSeats) -> None:
    vacancy = tx.add(Vacancy(id=news.room, queue=news.queue, free=news.free))
    if not news.free:
        tx.delete(vacancy)
        return
    waiting = [ticket for ticket in tx.all(QueueTicket) if ticket.ref.queue == news.queue]
    for ticket in sorted(waiting, key=lambda ticket: ticket.since):
        if _suits(ticket, vacancy):
            _offer_to(tx, tx.add(ticket), vacancy)


def expect_seats(tx: Transaction, queue: str, room: Room) -> None:
    """Until a new room says what it has free, further lineups would only scatter the players."""
    if room.seating.drop_in and not all(seat and seat.player for seat in room.seats):
        tx.add(Vacancy(id=room.id, queue=queue, free=0, due=tx.now + OPENING_MS))


def must_wait(tx: Transaction, tickets: list[QueueTicket]) -> bool:
    opening = any(vacancy.due for vacancy in _vacancies(tx, tickets[0].ref.queue))
    return opening or any(ticket.offered_until for ticket in tickets)
