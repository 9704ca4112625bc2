"""The room of a drop-in match. The match decides who sits where, and the room follows."""

from msgspec.structs import replace

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.messages import Join, Roster
from matchbus.model import RoomSeat
from matchbus_services.lobby import arrivals, matches, rooms
from matchbus_services.lobby.documents import Arrival, Caller, Member, PartyMember, Room, TicketRef
from matchbus_services.lobby.messages import Offer, OfferAnswered, OpenSeats, Recall
from matchbus_services.lobby.transaction import Transaction


def consider(tx: Transaction, offer: Offer) -> None:
    room, queue = tx.get(Room, offer.room), offer.ticket.queue
    try:
        if room is None or room.queue != queue or not room.is_world:
            raise Refused("match_over")
        if _is_outdated(tx, room, offer.ticket):
            # It is offered again once its seats change, as this lobby may be the outdated one.
            tx.send(queue, OpenSeats(room=room.id, queue=queue, free=0))
            tx.send(queue, OfferAnswered(ticket=offer.ticket.id, room=room.id))
            return
        for each in offer.party:
            rooms.check_entry(tx, room, each.member)
            if any(_must_not_meet(each.member, other) for other in _playing(room)):
                raise Refused("blocked")
        until = tx.now + arrivals.ANSWER_MS
        arrivals.add(tx, room, Arrival(party=offer.party, until=until, ticket=offer.ticket))
    except Refused:
        tell_queue(tx, queue, offer.room)
        tx.send(queue, OfferAnswered(ticket=offer.ticket.id, room=offer.room))


def _is_outdated(tx: Transaction, room: Room, ticket: TicketRef) -> bool:
    """Whether a release has changed the mode since its queue formed this world."""
    if ticket.queue not in tx.games.queues:  # Only the other release's lobbies can tell.
        return False
    try:
        declared = room.declared_options
        if declared and not tx.games.still_declares(room.game, ticket.mode, declared):
            return True
        options = tx.games.find(room.game).surviving_options(room.options)
        return tx.games.seating(room.game, options) != room.seating
    except Refused as refusal:
        return refusal.code != "game_error"  # A game that hangs says nothing of the world.


def _playing(room: Room) -> list[Member]:
    arriving = (each.member for arrival in room.arrivals.values() for each in arrival.party)
    return [*room.seated(), *arriving]


def _must_not_meet(one: Member, other: Member) -> bool:
    return one.player.id in other.blocked or other.player.id in one.blocked


def note_roster(tx: Transaction, roster: Roster) -> None:
    if keys.partition_of(roster.room) != tx.partition.number:
        tx.send(roster.room, roster)
        return
    room = tx.get(Room, roster.room)
    if room is None or room.match is None or room.match.id != roster.match:
        return
    if arrival := room.arrivals.pop(roster.join, None):
        if roster.refusal:
            arrivals.refuse(tx, room, arrival, *roster.refusal)
        elif arrival.ticket:
            _take_party(tx, room, arrival, arrival.ticket)
        elif arrival.caller:
            _take_caller(tx, room, arrival.party[0].member, arrival.caller)
    _follow(tx, room, roster, arrival.party if arrival else [])


def _follow(tx: Transaction, room: Room, roster: Roster, answered: list[PartyMember]) -> None:
    """A roster seats a member anew only if it answers a question about them.

    Any other may be from before they stood up, or may show a seat that Redis has lost. To tell
    which, the room sends an empty `Join` whose id is their number, negated to be no arrival's.
    """
    listed = {seat.player.id: seat.player.number for seat in roster.seats if seat and seat.player}
    sure = {each.player.id for each in (*room.seated(), *(each.member for each in answered))}
    sure |= {id for id, number in listed.items() if roster.join == -number}
    unsure = listed.keys() - (sure & room.members.keys())
    seats = [*roster.seats, *[None] * (len(room.seats) - len(roster.seats))]
    room.seats = [_as_shown(room, seat, unsure) for seat in seats]
    unsure -= {each.member.player.id for other in room.arrivals.values() for each in other.party}
    for player in sorted(unsure - room.members.keys()):
        matches.tell_presence(tx, room, player, "left")
    if watchers := unsure & room.members.keys():
        matches.tell(tx, room, Join(roster.match, -listed[min(watchers)]))


def _as_shown(room: Room, seat: RoomSeat | None, unsure: set[str]) -> RoomSeat | None:
    if seat is None or seat.player is None:
        return seat
    # The match does not hear that a guest has made an account.
    id = seat.player.id
    return None if id in unsure else replace(seat, player=room.members[id].player)


def _take_caller(tx: Transaction, room: Room, member: Member, caller: Caller) -> None:
    known = room.members.get(caller.player)
    if caller.claim is None:
        if known and known.route is None:  # That news may have overtaken a wait for the loadout.
            matches.tell_presence(tx, room, caller.player, "away")
        tx.answer(caller)
        return
    if known is None or known.claim < member.claim:
        room.members[caller.player] = member
    # News of the player may have missed the room while the game was being asked.
    tx.send(caller.player, Recall(player=caller.player, claim=caller.claim))
    rooms.welcome(tx, member, caller)


def _take_party(tx: Transaction, room: Room, arrival: Arrival, ticket: TicketRef) -> None:
    """If the ticket has been withdrawn meanwhile, the recall finds no claim, and they leave."""
    claims = {}
    for member in (each.member for each in arrival.party):
        new = replace(member, claim=tx.next_serial(member.claim), queued=False)
        claims[member.player.id] = room.members.setdefault(member.player.id, new).claim
    tx.send(ticket.queue, OfferAnswered(ticket=ticket.id, room=room.id, claims=claims))
    rooms.recall_members(tx, room, claims, ticket.queue)


def settle(tx: Transaction, before: Room | None, room: Room) -> None:
    """End a step that has touched the room."""
    for id, arrival in list(room.arrivals.items()):
        if room.match is None:
            arrivals.refuse(tx, room, room.arrivals.pop(id), "match_over", "The match is over.")
        elif arrival.until <= tx.now:
            reason = "The match did not answer. Try again."
            arrivals.refuse(tx, room, room.arrivals.pop(id), "unavailable", reason)
            matches.ask_for_roster(tx, room)  # It may have seated them, in an answer now lost.
        elif before and before.phase != room.phase:
            arrivals.ask_game(tx, room, id)
    if room.members:
        room.master, room.empty_until = room.master or next(iter(room.members)), 0
    elif not room.arrivals:
        _idle(tx, room)
    queue = room.queue or (before and before.queue)
    if queue and _on_offer(tx.get(Room, room.id)) != _on_offer(before):
        tell_queue(tx, queue, room.id)


def _idle(tx: Transaction, room: Room) -> None:
    if (seconds := room.seating.empty_seconds) is not None:
        wait = int(seconds * 1000)
        earliest = tx.facts.outages.earliest_end(tx.now, wait)
        room.empty_until = max(room.empty_until or tx.now + wait, earliest)
    if room.match is None or 0 < room.empty_until <= tx.now:
        rooms.close(tx, room)


def _on_offer(room: Room | None) -> int:
    return arrivals.free_seats(room) if room and room.queue else 0


def tell_queue(tx: Transaction, queue: str, room: str) -> None:
    tx.send(queue, OpenSeats(room=room, queue=queue, free=_on_offer(tx.get(Room, room))))
