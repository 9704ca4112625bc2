"""Those who have asked for a seat in a running drop-in match, until the game has answered."""

from typing import Final

from matchbus import Refused
from matchbus.bus.messages import Join
from matchbus.native.requests import Sit
from matchbus_services.lobby import matches
from matchbus_services.lobby.documents import (
    Arrival,
    Caller,
    Claim,
    Member,
    PartyMember,
    Room,
    seats_wanted,
)
from matchbus_services.lobby.messages import OfferAnswered
from matchbus_services.lobby.transaction import Transaction
from matchbus_services.rate_limits import RateLimit

ANSWER_MS: Final = 6000
"""Longer than a worker's failover, and shorter than a gateway waits for its answer."""
JOINS: Final = RateLimit("joins", 10, "You are joining too often. Wait a few seconds.")
"""Each leaves an entry in a history."""


def free_seats(room: Room) -> int:
    promised = sum(seats_wanted(arrival.party) for arrival in room.arrivals.values())
    return max(0, room.open_seats - promised)


def caller_with(room: Room | None, claim: Claim, player: str) -> Caller | None:
    """The call that made the claim, while it waits for the game."""
    for arrival in room.arrivals.values() if room else ():
        if (caller := arrival.caller) and (caller.player, caller.claim) == (player, claim):
            return caller
    return None


def sit(tx: Transaction, room: Room, member: Member, request: Sit, caller: Caller | None) -> None:
    """For one who is entering the room, or watching in it. The game's answer ends the call."""
    if room.seats_of(member.player.id):
        raise Refused("match_running", "Seats cannot be changed while the match runs.")
    tx.spend(JOINS, member.player.id)
    arrival = Arrival(
        party=[PartyMember(member, [tx.games.choices(room.game, request.choices or {})])],
        until=tx.now + ANSWER_MS,
        seat=request.seat,
        team=request.team,
        caller=caller,
    )
    add(tx, room, arrival)


def add(tx: Transaction, room: Room, arrival: Arrival) -> None:
    if seats_wanted(arrival.party) > free_seats(room):
        raise Refused("room_full", "Every seat is taken.")
    id = tx.next_serial()
    room.arrivals[id] = arrival
    ask_game(tx, room, id)


def ask_game(tx: Transaction, room: Room, id: int) -> None:
    assert room.match
    arrival = room.arrivals[id]
    party = [
        (each.member.player, matches.player_seat(each.member, choices))
        for each in arrival.party
        for choices in each.seats
    ]
    join = Join(room.match.id, id, party, arrival.seat, arrival.team)
    if not tx.games.find(room.game).profiles:
        matches.tell(tx, room, join)
    elif room.phase == "playing":
        matches.await_loadouts(tx, room, join)


def refuse(tx: Transaction, room: Room, arrival: Arrival, code: str, reason: str) -> None:
    if arrival.ticket:
        tx.send(arrival.ticket.queue, OfferAnswered(ticket=arrival.ticket.id, room=room.id))
    elif arrival.caller:
        tx.refuse(arrival.caller, code, reason)
