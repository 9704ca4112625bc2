"""Runs messages through the lobby's rules: partitions and messages in, effects out, and no I/O."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Final

from matchbus import Refused
from matchbus.bus import lobby
from matchbus.bus.messages import Finished, Roster, ShardReport, encode
from matchbus.logs import log
from matchbus.runtime.values import sendable_refusal
from matchbus_services.lobby import (
    backfill,
    loadouts,
    matches,
    messages,
    numbering,
    players,
    queues,
    repair,
    requests,
    reservations,
    restrictions,
    room_news,
    room_requests,
    rooms,
    shards,
    worlds,
)
from matchbus_services.lobby.documents import (
    Caller,
    Document,
    PendingLoadouts,
    PendingRecall,
    PendingRepair,
    PlayerSession,
    QueueTicket,
    Reservations,
    Room,
    ShardMatches,
)
from matchbus_services.lobby.messages import Due
from matchbus_services.lobby.transaction import HOME, Effects, Facts, Partition, Transaction

Handler = Callable[[Transaction, Any], None]

RETRY_MS: Final = 5000
"""After a timer's step has failed."""

_WHEN_DUE: dict[type, Handler] = {
    PlayerSession: players.session_due,
    PendingRecall: players.recall_overdue,
    Room: rooms.room_due,
    QueueTicket: queues.ticket_due,
    PendingLoadouts: loadouts.try_again,
    PendingRepair: repair.restate,
    ShardMatches: shards.retire,
}
"""Any other kind of document just expires."""


def _due(tx: Transaction, due: Due) -> None:
    if document := _still_due(tx, due):
        _WHEN_DUE.get(due.kind, Transaction.delete)(tx, document)


def _still_due(tx: Transaction, due: Due) -> Document | None:
    """An earlier message of the same batch may have put the time off."""
    document = tx.get(due.kind, due.id)
    return document if document and 0 < document.due <= tx.now else None


_HANDLERS: dict[type, Handler] = {
    lobby.Enter: players.enter,
    lobby.Reenter: players.reenter,
    lobby.Dropped: players.dropped,
    lobby.Evict: players.evict,
    lobby.Restrict: restrictions.restrict,
    messages.GatewayGone: players.gateway_gone,
    messages.Released: players.released,
    messages.Recall: players.recall,
    messages.CheckMove: rooms.check_move,
    messages.Queued: players.queued,
    messages.Unqueue: players.unqueue,
    messages.TicketEnded: players.ticket_ended,
    messages.Tell: players.tell,
    lobby.Ask: requests.ask,
    messages.Continue: requests.continue_call,
    messages.Forward: requests.forward,
    messages.OpenRoom: rooms.open_room,
    messages.OpenReserved: reservations.open_reserved,
    messages.Reserve: reservations.reserve,
    messages.RoundEnded: reservations.round_ended,
    messages.InviteIfWaiting: reservations.invite_if_waiting,
    messages.Vacate: reservations.vacate,
    messages.Admit: rooms.admit,
    messages.MemberChanged: rooms.member_changed,
    messages.Leave: rooms.leave,
    messages.InRoom: room_requests.serve,
    messages.LoadoutsMade: loadouts.made,
    messages.MatchPlaced: matches.placed,
    messages.MatchEnded: matches.ended,
    Roster: worlds.note_roster,
    messages.Offer: worlds.consider,
    messages.OpenSeats: backfill.note_seats,
    messages.OfferAnswered: queues.offer_answered,
    messages.Enqueue: queues.enqueue,
    messages.AccountMade: queues.account_made,
    messages.Withdraw: queues.withdraw,
    lobby.SeatLineup: queues.seat_lineup,
    messages.NumberRoom: numbering.number_room,
    messages.PlaceMatch: shards.place,
    messages.ListShard: shards.list_shard,
    messages.Deliver: shards.deliver,
    Finished: shards.finished,
    ShardReport: shards.compare,
    lobby.Rejoin: repair.rejoin,
    lobby.RollCall: repair.roll_call,
    messages.CountSeats: repair.count_seats,
    messages.CheckMatch: repair.check_match,
    messages.CheckShard: repair.check_shard,
    Due: _due,
}


def apply(
    partitions: Mapping[int, Partition], inbox: Iterable[tuple[int, object]], facts: Facts
) -> Effects:
    """Serve each message in its partition, and any that these partitions then send each other.

    Messages from one partition to another keep their order, except that the next step of a room's
    opening goes first. The effects must be committed as one.
    """
    effects = Effects()
    waiting = deque(inbox)
    while waiting:
        number, message = waiting.popleft()
        tx = _step(Transaction(partitions[number], facts, HOME in partitions), message)
        tx.commit(effects)
        for _, to, sent in tx.effects.messages:
            if to not in partitions:
                effects.messages.append((number, to, sent))
            elif _continues_opening(message, sent):
                waiting.appendleft((to, sent))
            else:
                waiting.append((to, sent))
    return effects


def _continues_opening(message: object, sent: object) -> bool:
    """An opening keeps its turn through these steps, or news for the room would find none."""
    if isinstance(message, messages.Forward):
        return isinstance(sent, messages.OpenRoom)
    return isinstance(message, messages.NumberRoom) or isinstance(sent, messages.NumberRoom)


def _step(tx: Transaction, message: object) -> Transaction:
    """Returns `tx`, or else a transaction that only refuses, or sets a timer again."""
    partition, facts = tx.partition, tx.facts
    try:
        _HANDLERS[type(message)](tx, message)
        if partition.documents[Reservations]:
            for earlier, session in tx.touched(PlayerSession):
                if session:
                    reservations.settle(tx, earlier, session)
        for before, room in tx.touched(Room):
            if room and room.seating.drop_in:
                worlds.settle(tx, before, room)
            if room:
                room_news.publish(tx, before, room)
            if before and before.match and room and room.reserved and not room.match:
                reservations.end_round(tx, room)
        if facts.careful:
            encode((tx.effects, tx.closing, [after for _, after in tx.touched(Document)]))
        return tx
    except Refused as refused:
        refusal = sendable_refusal(refused)
    except Exception:
        log.exception("lobby step failed", message=type(message).__name__)
        refusal = Refused("server_error", "The server failed to do that.")
    tx = Transaction(partition, facts)
    if not isinstance(message, Due):
        _refuse(tx, message, refusal)
    elif document := _still_due(tx, message):
        document.due = tx.now + RETRY_MS
    return tx


def _refuse(tx: Transaction, message: object, refusal: Refused) -> None:
    caller = message.caller if isinstance(message, messages.LobbyMessage) else None
    if isinstance(message, lobby.Call):
        caller = Caller("", message.route, message.number)
    if isinstance(message, lobby.Ask):
        session = tx.get(PlayerSession, message.player)
        if session and session.route == message.route:
            # Or a repeat of this call could succeed after its refusal was sent.
            session.last_call = max(session.last_call, message.number)
    if caller:
        tx.refuse(caller, refusal.code, refusal.reason)
