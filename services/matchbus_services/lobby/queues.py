"""Tickets, from joining a queue until a matchmaker's lineup seats them.

A queue's tickets share a partition, so one step takes all of a lineup's or none. That is why no
one is seated twice, whatever the matchmakers send.
"""

import secrets
from itertools import zip_longest
from typing import Any, Final

from msgspec.structs import replace

from matchbus import Refused, Seating
from matchbus.bus.lobby import SeatLineup
from matchbus.logs import warn_once
from matchbus.native.matchmaking import JoinQueue, QueueStatus, TicketState
from matchbus.native.requests import CreateRoom
from matchbus_services.lobby import backfill, correspondence, matches, rooms
from matchbus_services.lobby.documents import Caller, Claim, Member, PartyMember, QueueTicket, Room
from matchbus_services.lobby.messages import (
    AccountMade,
    Continue,
    Enqueue,
    OfferAnswered,
    OpenRoom,
    Queued,
    TicketEnded,
    Withdraw,
)
from matchbus_services.lobby.seats import seat_bot, seat_player
from matchbus_services.lobby.shards import free_places
from matchbus_services.lobby.transaction import Transaction
from matchbus_services.rate_limits import RateLimit

STATUS_MS: Final = 5000


def new_ticket(tx: Transaction, request: JoinQueue, own: Member, room: Room | None) -> QueueTicket:
    """For one player, or for the whole of their room. Raises Refused."""
    game, mode = request.game, tx.games.find_mode(request.game, request.mode)
    seating = tx.games.plan_mode(game, mode).seating
    tx.check_memory()
    party = [PartyMember(own, _asked_seats(request, _room_seats(room, own, game)))]
    if room:
        others = _others(room, own, seating)
        party += [PartyMember(each, _room_seats(room, each, game)) for each in others]
    return QueueTicket(
        id=secrets.token_hex(8),
        game=game,
        mode=mode,
        party=_checked_party(tx, game, seating, party),
        since=tx.now,
        until=tx.now + int(request.timeout_seconds * 1000),
        room=room.id if room else None,
    )


def check_not_queued(member: Member) -> None:
    if member.queued:
        raise Refused("already_queued", "Leave the queue first.")


def _others(room: Room, own: Member, seating: Seating) -> list[Member]:
    if room.phase != "waiting":
        raise Refused("match_running", "Finish or leave your match first.")
    if room.master != own.player.id:
        raise Refused("not_master", "Only its master can queue a room. Leave it to queue alone.")
    _check_size(len(room.members), seating)
    for member in room.members.values():
        if member.route is None:
            raise Refused("member_away", f"{member.player.name} is not connected.")
    return [member for id, member in room.members.items() if id != own.player.id]


def _room_seats(room: Room | None, member: Member, game: str) -> list[dict[str, Any]]:
    """A member brings their seats, and their choices if the room is of the same game."""
    if room is None:
        return [{}]
    seats = filter(None, (room.seats[number] for number in room.seats_of(member.player.id)))
    return [seat.choices if room.game == game else {} for seat in seats] or [{}]


def _asked_seats(request: JoinQueue, held: list[dict[str, Any]]) -> list[dict[str, Any]]:
    count = max(request.local_seats, len(held))
    if len(request.choices) > count:
        raise Refused("bad_choices", "There are more choices than local seats.")
    return [*request.choices, *held[len(request.choices) :], *[{}] * count][:count]


def _checked_party(
    tx: Transaction, game: str, seating: Seating, party: list[PartyMember]
) -> list[PartyMember]:
    """With the defaults of their choices filled in. Raises Refused."""
    correspondence.check_clients(seating, (each.member for each in party))
    correspondence.check_accounts(seating, (each.member.player for each in party))
    counts = [len(each.seats) for each in party]
    if max(counts) > (most := seating.local_seats):
        raise Refused("too_many_seats", f"One connection may hold {most} of this mode's seats.")
    _check_size(sum(counts), seating)
    return [
        PartyMember(each.member, [tx.games.choices(game, choices) for choices in each.seats])
        for each in party
    ]


def _check_size(players: int, seating: Seating) -> None:
    largest = seating.most // (seating.teams or 1)
    if players > largest:
        raise Refused("party_too_large", f"A party in this mode is {largest} at most.")


def enqueue(tx: Transaction, order: Enqueue) -> None:
    _remind(tx, tx.add(order.ticket), order.caller)


def ticket_due(tx: Transaction, ticket: QueueTicket) -> None:
    if ticket.until <= tx.now:
        _end(tx, ticket, "timed_out")
    elif ticket.ref.queue in tx.games.queues or ticket.ref.queue in tx.facts.queues_elsewhere:
        _remind(tx, ticket)
    else:  # A release has removed its game or its mode.
        _end(tx, ticket, "cancelled")


def _remind(tx: Transaction, ticket: QueueTicket, caller: Caller | None = None) -> None:
    if ticket.offered_until <= tx.now:
        ticket.offered_until, ticket.refused_by = 0, []
        backfill.offer(tx, ticket)
    ticket.due = min(ticket.until, tx.now + STATUS_MS)
    waiting = tx.partition.counts["tickets", ticket.ref.queue] + (caller is not None)
    status = _status(tx, ticket, "waiting", waiting)
    for member in (each.member for each in ticket.party):
        own = caller if caller and caller.player == member.player.id else None
        news = Queued(member=member, ticket=ticket.ref, status=status, room=ticket.room, caller=own)
        tx.send(member.player.id, news)


def _status(
    tx: Transaction, ticket: QueueTicket, state: TicketState, waiting: int = 0
) -> QueueStatus:
    waited = max(0, tx.now - ticket.since) / 1000
    return QueueStatus(state, ticket.game, ticket.mode, waited, waiting)


def _end(
    tx: Transaction, ticket: QueueTicket, state: TicketState, claims: dict[str, Claim] | None = None
) -> None:
    tx.delete(ticket)
    status = _status(tx, ticket, state)
    if state == "matched":
        tx.effects.matched.append(status)
    for player in (each.member.player.id for each in ticket.party):
        claim = claims[player] if claims else None
        tx.send(player, TicketEnded(player=player, ticket=ticket.id, status=status, claim=claim))


def offer_answered(tx: Transaction, answer: OfferAnswered) -> None:
    ticket = tx.get(QueueTicket, answer.ticket)
    if ticket and answer.claims:
        _end(tx, ticket, "matched", {id: Claim(answer.room, n) for id, n in answer.claims.items()})
    elif ticket:
        ticket.offered_until = 0
        ticket.refused_by.append(answer.room)
        backfill.offer(tx, ticket)


def account_made(tx: Transaction, news: AccountMade) -> None:
    if ticket := tx.get(QueueTicket, news.ticket):
        for number, each in enumerate(ticket.party):
            if each.member.player.id == news.player.id:
                ticket.party[number] = replace(
                    each, member=replace(each.member, player=news.player)
                )


def withdraw(tx: Transaction, order: Withdraw) -> None:
    ref, ticket = order.ticket, tx.get(QueueTicket, order.ticket.id)
    if ticket is None:
        # This follows the ticket's real end, and counts only if Redis has lost that.
        status = QueueStatus("cancelled", ref.game, ref.mode, 0, 0)
        tx.send(order.player, TicketEnded(player=order.player, ticket=ref.id, status=status))
    elif not order.only_if_lost:
        _end(tx, ticket, "cancelled")
    if call := order.then:
        tx.send(
            call.player, Continue(ask=call, caller=Caller(call.player, call.route, call.number))
        )


def seat_lineup(tx: Transaction, lineup: SeatLineup) -> None:
    """They go on waiting if one has gone, no server has room, or this release lacks the queue."""
    named = [id for team in lineup.teams for id in team]
    if not 0 < len(named) == len(set(named)):
        warn_once(f"a lineup of the queue {lineup.queue} cannot be seated: no ticket, or one twice")
        return
    teams = [list(filter(None, (tx.get(QueueTicket, id) for id in team))) for team in lineup.teams]
    tickets = [ticket for team in teams for ticket in team]
    players = [each.member.player.id for ticket in tickets for each in ticket.party]
    if len(tickets) < len(named) or len(set(players)) < len(players):
        return
    if lineup.queue not in tx.games.queues or backfill.must_wait(tx, tickets):
        return
    # These matches count as running only once their rooms are open, a moment from now.
    tx.spend(RateLimit("lineups", free_places(tx, tickets[0].game), "", seconds=1), "")
    try:
        room = _draft_room(tx, teams, bots=lineup.bots)
    except Refused as refusal:
        warn_once(f"a lineup of the queue {lineup.queue} cannot be seated: {refusal.code}")
        # Left in the queue, such a ticket would spoil the next lineup too.
        if not (outdated := [ticket for ticket in tickets if _is_outdated(tx, ticket)]):
            raise
        for ticket in outdated:
            _end(tx, ticket, "cancelled")
        return
    claims = {id: Claim(room.id, member.claim) for id, member in room.members.items()}
    for ticket in tickets:
        _end(tx, ticket, "matched", claims)
    backfill.expect_seats(tx, lineup.queue, room)
    tx.send(room.id, OpenRoom(room=room, queue=lineup.queue))


def _is_outdated(tx: Transaction, ticket: QueueTicket) -> bool:
    """Whether the game has changed since it joined the queue, and would now refuse it."""
    seating = tx.games.plan_mode(ticket.game, ticket.mode).seating
    try:
        _checked_party(tx, ticket.game, seating, ticket.party)
    except Refused as refusal:
        return refusal.code != "game_error"  # A game that hangs says nothing of the ticket.
    return False


def _draft_room(tx: Transaction, teams: list[list[QueueTicket]], *, bots: bool) -> Room:
    tickets = [ticket for team in teams for ticket in team]
    game, mode = tx.games.find(tickets[0].game).game, tickets[0].mode
    members = [
        replace(each.member, claim=tx.next_serial(each.member.claim), queued=False)
        for ticket in tickets
        for each in ticket.party
    ]
    request = CreateRoom(tickets[0].game, dict(game.modes[mode]), sit=False)
    room = rooms.draft(tx, rooms.new_id(), members[0], request)
    # The server opens this room, so it counts against no player's address.
    room.address, room.from_queue = "", True
    if room.seating.drop_in:
        room.declared_options = tx.games.declared_options(room.game, mode)
    room.members = {member.player.id: member for member in members}
    sitters = [
        [(each.member, choices) for t in team for each in t.party for choices in each.seats]
        for team in teams
    ]
    # Teams sit alternately, as they do when players join a room one by one.
    for row in zip_longest(*sitters):
        for number, sitter in enumerate(row):
            if sitter:
                team, (member, choices) = number if room.seating.teams else None, sitter
                seat_player(tx.games, room, member.player, team=team, choices=choices, extra=True)
    while bots and None in room.seats:
        seat_bot(tx.games, room, None, game.bots[len(game.bots) // 2] if game.bots else "")
    matches.check_table(room)
    chosen = _has_chosen_rivals(room, tickets, bots=bots)
    room.mode = None if chosen else mode
    room.unrated = "party" if chosen else matches.why_table_is_unrated(room)
    return room


def _has_chosen_rivals(room: Room, tickets: list[QueueTicket], *, bots: bool) -> bool:
    """A master queues a room unasked, so such a match would let them farm whoever is in it."""
    if len(tickets) == 1 and not bots:
        return True
    return not room.seating.teams and any(
        sum(not each.member.player.is_guest for each in ticket.party) > 1 for ticket in tickets
    )
