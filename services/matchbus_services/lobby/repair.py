"""The one procedure that puts the lobby right after any fault.

Gateways say who is connected, and what each of them believes. One of a cluster's servers can lose
writes alone, so every partition then restates its side of whatever it shares with another.
"""

from typing import Final

from msgspec.structs import replace

from matchbus.bus.lobby import QueueChanged, Rejoin, RollCall, RoomExit, SessionLost
from matchbus.bus.messages import LOST
from matchbus_services.lobby import matches, players, reservations, rooms, shards, worlds
from matchbus_services.lobby.documents import (
    PendingRepair,
    PlayerSession,
    Room,
    ShardListing,
    ShardMatches,
    Vacancy,
)
from matchbus_services.lobby.messages import CheckMatch, CheckShard, CountSeats, MatchEnded
from matchbus_services.lobby.transaction import Transaction

REPAIR_MS: Final = 1000
"""After a roll call, so that those of several gateways lead to one pass."""


def rejoin(tx: Transaction, belief: Rejoin) -> None:
    session, route = tx.get(PlayerSession, belief.player), belief.route
    if session is None or session.generation < belief.generation:
        tx.notify(route, SessionLost(route.connection))
        return
    if session.generation > belief.generation:
        players.tell_replaced(tx, route)
        return
    session.route, session.due = route, 0
    if belief.queue and session.ticket is None:
        matched = session.room not in (None, belief.room)
        status = replace(belief.queue, state="matched" if matched else "cancelled", waiting=0)
        tx.notify(route, QueueChanged(route.connection, status))
    # The gateway would ignore an earlier stay than its own, even one in the same room.
    stay_is_lost = session.claim and session.claim.serial < belief.stay
    if belief.room and (belief.room != session.room or stay_is_lost):
        tx.notify(route, RoomExit(route.connection, belief.room, "gone"))
    players.tell_room(tx, session, show=True)
    reservations.offer_seats(tx, session)


def roll_call(tx: Transaction, call: RollCall) -> None:
    players.drop_all(tx, call.gateway, but=set(call.connections))
    if tx.get(PendingRepair, "") is None:
        tx.add(PendingRepair(id="", due=tx.now + REPAIR_MS))


def restate(tx: Transaction, pending: PendingRepair) -> None:
    tx.delete(pending)
    for session in tx.all(PlayerSession):
        players.tell_room(tx, session)
        players.withdraw(tx, session, only_if_lost=True)
    for room in tx.all(Room):
        _restate_room(tx, room)
    for vacancy in tx.all(Vacancy):
        tx.send(vacancy.id, CountSeats(room=vacancy.id, queue=vacancy.queue))
    for listing in tx.all(ShardListing):
        tx.send(shards.shard_partition(listing.id), CheckShard(entry=listing.entry))
    for shard in tx.all(ShardMatches):
        shards.announce(tx, shard)


def _restate_room(tx: Transaction, room: Room) -> None:
    rooms.recall_members(tx, room, room.members)
    if (match := room.match) and room.phase == "playing":
        check = CheckMatch(shard=match.shard, match=match.id, room=room.id)
        tx.send(shards.shard_partition(match.shard), check)
        matches.ask_for_roster(tx, room)
    if room.queue:
        worlds.tell_queue(tx, room.queue, room.id)


# What the other side answers


def count_seats(tx: Transaction, question: CountSeats) -> None:
    worlds.tell_queue(tx, question.queue, question.room)


def check_shard(tx: Transaction, question: CheckShard) -> None:
    if tx.get(ShardMatches, question.entry.id) is None:
        shards.unlist(tx, question.entry)


def check_match(tx: Transaction, question: CheckMatch) -> None:
    shard = tx.get(ShardMatches, question.shard)
    if shard is None or question.match not in shard.matches:
        tx.send(question.room, MatchEnded(room=question.room, match=question.match, outcome=LOST))
