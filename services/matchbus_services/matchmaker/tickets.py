"""A party's place in a queue.

A ticket comes and goes in the same commit as the mark on each member's visit, and as the match
that it leads to. That is why no one holds two, and why a replica's death loses none.
"""

import secrets
from typing import Any, Literal

from msgspec import Struct

from matchbus.bus import keys
from matchbus.bus.messages import encode
from matchbus.bus.rooms import Route
from matchbus.native.matchmaking import QueueStatus
from matchbus_services.lobby.desk import Desk
from matchbus_services.lobby.documents import Visit
from matchbus_services.matchmaker.queues import ARRIVALS, Queue, Stub

Ending = Literal["matched", "cancelled", "timed_out"]


class Traveller(Struct, array_like=True):
    player: str
    route: Route | None
    seats: list[dict[str, Any]]
    """The choices for each of this connection's seats."""


class Party(Struct, array_like=True):
    ticket: str
    queue: Queue
    since: int
    members: list[Traveller]


def party_key(ticket: str) -> str:
    return keys.home(f"ticket:{ticket}")


async def find_party(desk: Desk, ticket: str) -> Party | None:
    return await desk.ledger.get(party_key(ticket), Party)


def issue(desk: Desk, queue: Queue, members: list[Traveller], rating: float, ms: int) -> Party:
    """The caller marks the members' visits."""
    party = Party(secrets.token_hex(8), queue, desk.now, members)
    size = sum(len(member.seats) for member in members)
    stub = Stub(party.ticket, size, rating, desk.now, desk.now + ms)
    desk.ledger.put(party_key(party.ticket), party)
    desk.ledger.run("HSET", queue.key, party.ticket, encode(stub))
    desk.ledger.run("PUBLISH", ARRIVALS, queue.name)
    return party


def tell(desk: Desk, party: Party, state: Ending | Literal["waiting"], waiting: int = 0) -> None:
    waited = max(0, desk.now - party.since) / 1000
    status = QueueStatus(state, party.queue.game, party.queue.mode, waited, waiting)
    desk.ledger.push((member.route for member in party.members), status)


async def tear_up(desk: Desk, party: Party, why: Ending) -> list[Visit]:
    """End the ticket and tell its members. Returns their visits, which the caller saves."""
    desk.ledger.delete(party_key(party.ticket))
    desk.ledger.run("HDEL", party.queue.key, party.ticket)
    tell(desk, party, why)
    visits = []
    for member in party.members:
        visit = await desk.visit(member.player)
        if visit and visit.ticket == party.ticket:
            visit.ticket = None
            visits.append(visit)
    return visits


async def call_off(desk: Desk, ticket: str, why: Ending) -> None:
    if party := await find_party(desk, ticket):
        for visit in await tear_up(desk, party, why):
            desk.save_visit(visit)


async def withdraw(desk: Desk, visit: Visit) -> None:
    """Cancel the player's ticket, if any, for the whole party. The caller saves this visit."""
    if visit.ticket:
        await call_off(desk, visit.ticket, "cancelled")
        visit.ticket = None
