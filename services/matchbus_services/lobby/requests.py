"""The first step of every request, in the player's partition."""

from typing import Final

import msgspec

from matchbus import Refused
from matchbus.bus.lobby import Ask
from matchbus.native import matchmaking, pushes, requests
from matchbus_services.chat_log import ChatLine
from matchbus_services.lobby import queues, rooms
from matchbus_services.lobby.documents import Caller, Claim, PlayerSession
from matchbus_services.lobby.messages import (
    Admit,
    Continue,
    Enqueue,
    Forward,
    InRoom,
    MatchEnded,
    OpenRoom,
    RoomRequest,
    Tell,
    Withdraw,
    decode_request,
)
from matchbus_services.lobby.players import check_deadline, end_session, leave_room, tell_room
from matchbus_services.lobby.transaction import Transaction
from matchbus_services.rate_limits import RateLimit, hourly

CHAT: Final = RateLimit("chat", 50, "You are sending too many messages. Wait a few seconds.")
HALL_DELIVERIES: Final = 3000
"""Lines from a partition's players in 10 s, times the number of those players."""
MIN_HALL_LINES: Final = 3
OPENINGS_PER_ROOM: Final = 60
"""Per hour, for each room that an address may have open."""

_LEAVING = (requests.LeaveRoom, requests.SignOut, matchmaking.LeaveQueue)
_TALKING = (requests.Say, requests.Invite)


def ask(tx: Transaction, call: Ask) -> None:
    session = _session(tx, call)
    if call.number > session.last_call:
        session.last_call = call.number
        check_deadline(tx, call)
        if call.finished and session.room:
            match, outcome = call.finished
            news = MatchEnded(room=session.room, match=match, outcome=outcome, relayed=True)
            tx.send(session.room, news)
        _serve(tx, session, call, queue_asked=False)
        tx.effects.requests += 1


def continue_call(tx: Transaction, step: Continue) -> None:
    _serve(tx, _session(tx, step.ask), step.ask, queue_asked=True)


def _session(tx: Transaction, call: Ask) -> PlayerSession:
    session = tx.get(PlayerSession, call.player)
    if session is None or session.route != call.route:
        raise Refused("not_signed_in", "Sign in first.")
    return session


def _serve(tx: Transaction, session: PlayerSession, call: Ask, *, queue_asked: bool) -> None:
    try:
        request = decode_request(call.request)
    except msgspec.DecodeError as error:
        raise Refused("bad_message", str(error)[:200]) from None
    caller = Caller(session.id, call.route, call.number)

    def in_room(room: str | None) -> InRoom:
        if room is None:
            raise Refused("not_in_room", "You are not in a room.")
        return InRoom(room=room, member=session.as_member(), ask=call, caller=caller)

    if queue_asked and not isinstance(request, _LEAVING):  # A leave has cost the ticket already.
        check_deadline(tx, call)
    if isinstance(request, requests.Say):
        _note_chat(tx, session, request)
    match request:
        case _ if isinstance(request, _LEAVING) and session.ticket:
            ticket = session.ticket
            tx.send(ticket.queue, Withdraw(ticket=ticket, player=session.id, then=call))
        case _ if session.ticket and not (queue_asked or isinstance(request, _TALKING)):
            # A resume or a block may have withdrawn the ticket, which only its queue knows.
            check = Withdraw(ticket=session.ticket, player=session.id, only_if_lost=True, then=call)
            tx.send(session.ticket.queue, check)
        case requests.JoinRoom() | requests.Observe():
            _join_room(tx, session, caller, request)
        case requests.CreateRoom():
            _create_room(tx, session, caller, request)
        case requests.LeaveRoom():
            leave_room(tx, session, caller)
        case requests.SignOut():
            end_session(tx, session, caller)
        case matchmaking.LeaveQueue() | requests.Ping():
            tx.answer(caller)
        case matchmaking.JoinQueue() if session.room is None:
            queues.check_not_queued(session.as_member())
            lone = queues.new_ticket(tx, request, session.as_member(), None)
            _open(tx, session, lone.ref.queue, Enqueue(ticket=lone, caller=caller))
        case matchmaking.JoinQueue() | requests.StartMatch():
            step = in_room(session.room)
            _open(tx, session, step.room, step)
        case requests.Say() if request.to is not None or session.room is None:
            tx.spend(CHAT, session.id)
            _say(tx, session, caller, request, call.attachment)
        case requests.Say() | requests.Invite():
            tx.spend(CHAT, session.id)
            named = request.room if isinstance(request, requests.Invite) else None
            step = in_room(named or session.room)
            tx.send(step.room, step)
        case _ if isinstance(request, RoomRequest):
            step = in_room(session.room)
            tx.send(step.room, step)
        case _:
            raise Refused("bad_message", "The lobby does not serve that request.")


def _claim_room(
    tx: Transaction, session: PlayerSession, caller: Caller, room: str, *, leave: bool
) -> Caller:
    """Claim the room before it is asked, so that the player can be in no other."""
    queues.check_not_queued(session.as_member())
    if session.claim and not leave:
        raise Refused("already_in_room", "Leave your room first.")
    previous = session.claim
    session.claim = Claim(room, tx.next_serial(previous.serial if previous else 0))
    return msgspec.structs.replace(caller, claim=session.claim, previous=previous)


def _join_room(
    tx: Transaction,
    session: PlayerSession,
    caller: Caller,
    request: requests.JoinRoom | requests.Observe,
) -> None:
    if session.room == request.room:
        tell_room(tx, session, caller)  # A reserved seat's room may not have been shown yet.
        return
    caller = _claim_room(tx, session, caller, request.room, leave=request.leave)
    tx.send(request.room, Admit(request=request, member=session.as_member(), caller=caller))


def _create_room(
    tx: Transaction, session: PlayerSession, caller: Caller, request: requests.CreateRoom
) -> None:
    # An address's rooms share a partition, which can then count them.
    id = rooms.new_id(beside=session.address or session.id)
    caller = _claim_room(tx, session, caller, id, leave=request.leave)
    room = rooms.draft(tx, id, session.as_member(), request)
    _open(tx, session, id, OpenRoom(room=room, start=request.start, caller=caller))


def _open(
    tx: Transaction, session: PlayerSession, to: str, step: OpenRoom | InRoom | Enqueue
) -> None:
    """A new room is news to the whole hall, and each match leaves a result and a replay."""
    if address := session.address:
        tx.send(address, Forward(to=to, step=step, opener=address, caller=step.caller))
    else:
        tx.send(to, step)


def forward(tx: Transaction, order: Forward) -> None:
    if order.opener:
        most = OPENINGS_PER_ROOM * tx.facts.settings.max_rooms_per_address
        reason = "Too many rooms and matches have been asked for from your address this hour."
        tx.spend(hourly("openings", most, reason), order.opener)
    tx.send(order.to, order.step)


def _note_chat(tx: Transaction, session: PlayerSession, say: requests.Say) -> None:
    if tx.now < session.identity.restrictions.muted_until:
        raise Refused("muted", "A moderator has muted you.")
    room = session.room if say.to is None else None
    tx.effects.said.append(
        ChatLine(tx.now, session.id, session.player.name, say.text, room, say.to)
    )


def _count_hall_line(tx: Transaction, session: PlayerSession) -> None:
    """Every gateway delivers each line, so the more players are online, the fewer lines pass."""
    most = max(MIN_HALL_LINES, HALL_DELIVERIES // max(1, tx.partition.counts["players"]))
    reason = "The hall's chat is busy. Wait a few seconds."
    tx.spend(RateLimit("own-hall-lines", most // MIN_HALL_LINES, reason), session.id)
    tx.spend(RateLimit("hall-lines", most, reason), "")


def _say(
    tx: Transaction, session: PlayerSession, caller: Caller, say: requests.Say, attachment: bytes
) -> None:
    if say.to is None:
        _count_hall_line(tx, session)
        tx.effects.chat.append((pushes.Chat(session.player, "hall", say.text), attachment))
        tx.answer(caller)
    else:
        push = msgspec.json.encode(pushes.Chat(session.player, "private", say.text))
        tell = Tell(
            player=say.to, push=push, attachment=attachment, sender=session.id, caller=caller
        )
        tx.send(say.to, tell)
