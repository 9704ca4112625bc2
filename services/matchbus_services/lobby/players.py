"""A player's session: arriving, dropping and coming back."""

import sys
from typing import Final

import msgspec

from matchbus import Refused
from matchbus.bus import keys, lobby
from matchbus.bus.lobby import (
    Dismissed,
    Pushed,
    QueueChanged,
    RoomExit,
    Route,
    SessionLost,
    SignedIn,
)
from matchbus.model import PLAYER_ID_PREFIXES
from matchbus_services.lobby.documents import (
    Caller,
    Claim,
    Eviction,
    Member,
    PendingRecall,
    PlayerSession,
    RecentRestrictions,
    Reservations,
)
from matchbus_services.lobby.messages import (
    AccountMade,
    CheckMove,
    Forward,
    GatewayGone,
    Leave,
    MemberChanged,
    Queued,
    Recall,
    Released,
    Tell,
    TicketEnded,
    Unqueue,
    Withdraw,
)
from matchbus_services.lobby.transaction import Transaction
from matchbus_services.rate_limits import RateLimit

RETURNS: Final = RateLimit("returns", 50, "You are reconnecting too often. Wait a few seconds.")
"""Each is news to the player's whole room."""
REPLACED: Final = ("replaced", "You have signed in somewhere else.")
LINGER_MS: Final = 30_000
"""A session outside any room waits this long for a resume, which then needs no query."""
EVICTION_MS: Final = 60_000
RECALL_MS: Final = 10_000
"""Longer than a lobby's failover."""


def check_deadline(tx: Transaction, call: lobby.Call) -> None:
    if tx.now > call.deadline:
        raise Refused("unavailable", "The server was too busy to do that. Try again.")


def enter(tx: Transaction, call: lobby.Enter) -> None:
    player = call.identity.player
    earlier = tx.get(PlayerSession, player.id)
    if earlier and earlier.route == call.route and earlier.last_call >= call.number:
        return
    for subject in (player.id, *([call.address] if player.is_guest else [])):
        eviction = tx.get(Eviction, subject)
        if eviction and call.identity.checked_at <= eviction.at:
            raise Refused(eviction.code, eviction.reason)
    if earlier and earlier.generation > call.generation > 0:
        raise Refused(*REPLACED)
    session = earlier or tx.add(PlayerSession(id=player.id, identity=call.identity))
    if session.ticket and session.player != player:
        tx.send(session.ticket.queue, AccountMade(ticket=session.ticket.id, player=player))
    session.identity, session.token = call.identity, call.token
    if recent := tx.get(RecentRestrictions, player.id):
        restrictions = recent.order.restrictions
        session.identity = msgspec.structs.replace(call.identity, restrictions=restrictions)
    session.resumable, session.traits = call.resumable, call.traits
    _connect(tx, session, call, call.generation)


def reenter(tx: Transaction, call: lobby.Reenter) -> None:
    session = tx.get(PlayerSession, call.player)
    if session and session.route == call.route and session.last_call >= call.number:
        return
    in_use = session and (session.route or session.claim or tx.now < session.identity.expires_at)
    if not (session and in_use and session.token == call.token):
        raise Refused("no_session")
    _connect(tx, session, call)


def _connect(
    tx: Transaction, session: PlayerSession, call: lobby.Enter | lobby.Reenter, generation: int = 0
) -> None:
    check_deadline(tx, call)
    if session.claim:
        tx.spend(RETURNS, session.id)
    if session.route and session.route != call.route:
        # A time that is still to come was read from another Redis's clock, and shows nothing.
        if call.began and call.began[1] < session.began <= tx.now:
            raise Refused(*REPLACED)
        withdraw(tx, session)
        tell_replaced(tx, session.route)
    session.route = Route(sys.intern(call.route.gateway), call.route.connection)
    session.address, session.last_call = call.address, call.number
    session.generation, session.due = generation or max(tx.now, session.generation + 1), 0
    session.began = call.began[0] if call.began else session.began
    signed_in = SignedIn(call.route.connection, session.identity, session.generation)
    caller = Caller(session.id, call.route, call.number)
    claim_reserved_seat(tx, session)
    # A room sends it, so that the sign-in, the room and the answer arrive in that order.
    tell_room(tx, session, caller, show=True, signed_in=signed_in)


def claim_reserved_seat(tx: Transaction, session: PlayerSession) -> bool:
    """The oldest that waits, if the player is free. The caller tells its room."""
    held = tx.get(Reservations, session.id)
    if held and session.route and session.can_be_led and not (session.claim or session.ticket):
        for room in held.waiting(session, tx.now):
            session.claim = Claim(room, tx.next_serial())
            return True
    return False


def tell_replaced(tx: Transaction, route: Route) -> None:
    tx.notify(route, Dismissed(route.connection, *REPLACED))


def tell_room(
    tx: Transaction,
    session: PlayerSession,
    caller: Caller | None = None,
    *,
    show: bool = False,
    signed_in: SignedIn | None = None,
) -> None:
    """Bring the room's copy of the session up to date, and then answer."""
    claim, pending = session.claim, tx.get(PendingRecall, session.id)
    if pending and pending.claim == claim:
        pending.due = pending.due or tx.now + RECALL_MS
    elif claim:
        member = session.as_member()
        news = MemberChanged(
            claim=claim, member=member, show=show, signed_in=signed_in, caller=caller
        )
        tx.send(claim.room, news)
        return
    if signed_in and session.route:
        tx.notify(session.route, signed_in)
    tx.answer(caller)


def leave_room(tx: Transaction, session: PlayerSession, caller: Caller | None = None) -> None:
    claim, session.claim = session.claim, None
    if pending := tx.get(PendingRecall, session.id):
        tx.delete(pending)
    if claim:
        tx.send(claim.room, Leave(claim=claim, player=session.id, caller=caller))
    else:
        tx.answer(caller)


def end_session(tx: Transaction, session: PlayerSession, caller: Caller | None = None) -> None:
    withdraw(tx, session)
    leave_room(tx, session, caller)
    tx.delete(session)


def withdraw(tx: Transaction, session: PlayerSession, *, only_if_lost: bool = False) -> None:
    """The session keeps its ticket until the queue answers, since it may be matched already."""
    if ticket := session.ticket:
        tx.send(ticket.queue, Withdraw(ticket=ticket, player=session.id, only_if_lost=only_if_lost))


def dropped(tx: Transaction, message: lobby.Dropped) -> None:
    session = tx.get(PlayerSession, message.player)
    if session is None or session.route != message.route:
        return
    session.route = None
    if session.resumable and (session.claim or session.token):
        withdraw(tx, session)
        tell_room(tx, session)
        session.due = tx.now + LINGER_MS
    else:
        end_session(tx, session)


def gateway_gone(tx: Transaction, news: GatewayGone) -> None:
    """If the gateway was only cut off, it hears this and signs its players in again."""
    for route in drop_all(tx, news.gateway, but=set()):
        tx.notify(route, SessionLost(route.connection))


def drop_all(tx: Transaction, gateway: str, but: set[int]) -> list[Route]:
    routes = []
    for session in tx.all(PlayerSession):
        route = session.route
        if route and route.gateway == gateway and route.connection not in but:
            dropped(tx, lobby.Dropped(route, session.id))
            routes.append(route)
    return routes


def session_due(tx: Transaction, session: PlayerSession) -> None:
    """One who is away with a place in a room stays until the room releases them."""
    session.due = 0
    if session.claim is None:
        end_session(tx, session)


def evict(tx: Transaction, order: lobby.Evict) -> None:
    subject = order.subject
    is_player = subject.startswith(PLAYER_ID_PREFIXES)
    if is_player and keys.partition_of(subject) != tx.partition.number:
        return
    due = tx.now + EVICTION_MS
    tx.add(Eviction(id=subject, code=order.code, reason=order.reason, at=order.at, due=due))
    recent = tx.get(RecentRestrictions, subject)
    if recent and recent.order.read_at // 1000 <= order.at:
        tx.delete(recent)  # Their next sign-in is newer, and a deletion has lifted their blocks.
    guests = (s.id for s in tx.all(PlayerSession) if s.player.is_guest and s.address == subject)
    for id in [subject] if is_player else guests:
        session = tx.get(PlayerSession, id)
        if session and session.identity.checked_at <= order.at:
            if (route := session.route) and route != order.asked_by:
                tx.notify(route, Dismissed(route.connection, order.code, order.reason))
            end_session(tx, session)


# What rooms and queues say


def released(tx: Transaction, news: Released) -> None:
    tx.closing += news.closing
    session = tx.get(PlayerSession, news.player)
    if session is None or session.claim != news.claim:
        if news.previous:
            recall(tx, Recall(player=news.player, claim=news.previous))
        return
    if news.why == "gone":
        leave_room(tx, session)  # The room may have opened since it was found missing.
    session.claim = news.previous
    tell_room(tx, session, show=True)
    if route := session.route:  # Even after a refusal, as the room may have lost its welcome.
        tx.notify(route, RoomExit(route.connection, news.claim.room, news.why or "gone"))
    if not (session.route or session.claim):
        end_session(tx, session)


def recall(tx: Transaction, news: Recall) -> None:
    session, show = tx.get(PlayerSession, news.player), news.show
    if (pending := tx.get(PendingRecall, news.player)) and pending.claim == news.claim:
        tx.delete(pending)
        show = True
    if session and session.claim == news.claim:
        tell_room(tx, session, show=show)
    elif session and news.queue:
        # Ask again along the claim's own path, so as to arrive behind it.
        again = Forward(to=news.player, step=msgspec.structs.replace(news, queue=None))
        tx.send(news.claim.room, Forward(to=news.queue, step=again))
    elif session and session.claim and news.check_move:
        tx.send(session.claim.room, CheckMove(claim=session.claim, recall=news))
    else:
        tx.send(news.claim.room, Leave(claim=news.claim, player=news.player))


def recall_overdue(tx: Transaction, pending: PendingRecall) -> None:
    """Redis may have lost the room."""
    recall(tx, Recall(player=pending.id, claim=pending.claim))


def tell(tx: Transaction, news: Tell) -> None:
    session = tx.get(PlayerSession, news.player)
    if session is None or session.route is None:
        raise Refused("no_such_player", "That player is not online.")
    pushed = Pushed(session.route.connection, news.push, news.attachment, news.sender)
    tx.notify(session.route, pushed)
    tx.answer(news.caller)


def queued(tx: Transaction, news: Queued) -> None:
    member, ticket = news.member, news.ticket
    session = tx.get(PlayerSession, member.player.id)
    same = session and _is_current(member, session)
    if not (session and same and session.route and session.ticket in (None, ticket)):
        tx.send(ticket.queue, Withdraw(ticket=ticket, player=member.player.id))
        # That stay counts as queued. A room may not know of a later one yet, and would refuse.
        if session and news.room and session.claim == Claim(news.room, member.claim):
            tell_room(tx, session)
        if news.caller:
            tx.refuse(news.caller, "unavailable", "Your ticket went out of date. Queue again.")
        return
    tx.notify(session.route, QueueChanged(session.route.connection, news.status))
    if session.ticket is None:
        session.ticket = ticket
        tell_room(tx, session, news.caller)


def _is_current(member: Member, session: PlayerSession) -> bool:
    """A party's ticket is made from the room's copies, which may lack a resume or a block."""
    now = session.as_member()
    same_stay = (now.route, now.claim) == (member.route, member.claim)
    return same_stay and set(now.blocked) <= set(member.blocked)


def unqueue(tx: Transaction, order: Unqueue) -> None:
    if session := tx.get(PlayerSession, order.player):
        withdraw(tx, session)


def ticket_ended(tx: Transaction, news: TicketEnded) -> None:
    session = tx.get(PlayerSession, news.player)
    if session is None or session.ticket is None or session.ticket.id != news.ticket:
        return
    session.ticket = None
    if news.claim:
        leave_room(tx, session)
        session.claim = news.claim
        tx.add(PendingRecall(id=session.id, claim=news.claim))
    else:
        tell_room(tx, session)
    if session.route:
        tx.notify(session.route, QueueChanged(session.route.connection, news.status))
