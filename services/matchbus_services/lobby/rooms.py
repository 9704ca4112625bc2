"""Who is in a room: opening it, entering, being away, leaving, and telling its members."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from typing import Final

from msgspec.structs import replace

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.lobby import RoomExit
from matchbus.bus.messages import Abort
from matchbus.model import ExitCause
from matchbus.names import check_name
from matchbus.native.requests import CreateRoom, JoinRoom, Sit
from matchbus_services.lobby import arrivals, correspondence, holds, matches
from matchbus_services.lobby.documents import Caller, Claim, Member, Room
from matchbus_services.lobby.messages import (
    Admit,
    CheckMove,
    Forward,
    Leave,
    MemberChanged,
    OpenRoom,
    Recall,
    Released,
    Unqueue,
)
from matchbus_services.lobby.numbering import add_room
from matchbus_services.lobby.seats import fit_seats, follow_seat_count, seat_bot, seat_player
from matchbus_services.lobby.transaction import Transaction
from matchbus_services.rate_limits import RateLimit

CROWD: Final = 16
_ROOM_NEWS: Final = RateLimit(
    "room-news", 4000, "You are changing a crowded room too often. Wait a few seconds."
)
"""Members told of a change."""


def new_id(beside: str | None = None) -> str:
    """In the partition of `beside`, or in any."""
    while True:
        id = secrets.token_hex(8)
        if beside is None or keys.partition_of(id) == keys.partition_of(beside):
            return id


def draft(tx: Transaction, id: str, master: Member, request: CreateRoom) -> Room:
    """A room that is in no partition yet. Raises Refused."""
    plan = tx.games.plan(request.game, request.options)
    tx.check_memory()
    if request.settings.name:
        check_name(request.settings.name)
    room = Room(
        id=id,
        game=request.game,
        name=request.settings.name or master.player.name,
        settings=request.settings,
        options=plan.options,
        seating=plan.seating,
        auto_start=request.auto_start,
        master=master.player.id,
        members={master.player.id: master},
        seats=[],
        address=master.address,
    )
    fit_seats(room, plan.seating)
    if request.sit:
        seat_player(tx.games, room, master.player)
    for level in request.bots:
        seat_bot(tx.games, room, None, level)
    return room


def open_room(tx: Transaction, opening: OpenRoom) -> None:
    # A queue's players have been told of their match, and the workers' capacity bounds such rooms.
    if not opening.queue and tx.facts.open_rooms() >= tx.facts.settings.max_rooms:
        raise Refused("server_full", "The server has all the rooms it can hold.")
    if (room := add_room(tx, opening)) is None:
        return
    most = tx.facts.settings.max_rooms_per_address
    if room.address and tx.partition.counts["rooms", room.address] >= most:
        raise Refused("too_many", "Too many rooms are open from your address.")
    # The room came by way of other partitions, so news of its members may have missed it.
    recall_members(tx, room, room.members, opening.queue)
    if opening.queue:
        room.formed_by = opening.queue
        # Its players have left their queue, so it opens even if its map has just been removed.
        with suppress(Refused):
            matches.begin(tx, room)
            room.queue = opening.queue if room.is_world else None
        return
    if opening.start:
        matches.start(tx, room)
    else:
        matches.start_if_full(tx, room)
    welcome(tx, room.members[room.master], opening.caller)


def recall_members(
    tx: Transaction, room: Room, ids: Iterable[str], queue: str | None = None
) -> None:
    """Ask their sessions how they are. A queue that has led them here must tell them so first."""
    for id in ids:
        claim = Claim(room.id, room.members[id].claim)
        if queue:
            tx.send(queue, Forward(to=id, step=Recall(player=id, claim=claim, show=True)))
        elif not room.awaits(id):
            tx.send(id, Recall(player=id, claim=claim, queue=room.formed_by, check_move=True))


def admit(tx: Transaction, step: Admit) -> None:
    request, member = step.request, step.member
    room = find_room(tx, request.room)
    if room.awaits(member.player.id):
        _update_member(tx, room, member)
        welcome(tx, member, step.caller)
        return
    if room.master and room.members[room.master].queued:
        raise Refused("party_queued", "That room's players are waiting for a match together.")
    if isinstance(request, JoinRoom) and not room.is_world:
        matches.check_waiting(room)
        follow_seat_count(tx.games, room)
    check_entry(tx, room, member)
    sitting = isinstance(request, JoinRoom) and request.sit
    if not sitting and (room.is_world or not isinstance(request, JoinRoom)):
        tx.games.check_observers(room.game)
    if sitting and room.is_world:
        arrivals.sit(tx, room, member, Sit(), step.caller)
        return
    room.members[member.player.id] = member
    if sitting:
        seat_player(tx.games, room, member.player)
        matches.start_if_full(tx, room)
    count_change(tx, room, member)
    welcome(tx, member, step.caller)


def check_entry(tx: Transaction, room: Room, member: Member) -> None:
    correspondence.check_clients(room.seating, [member])
    if _is_shut_out(room, member):
        raise Refused("kicked", "You were removed from that room.")
    if len(room.members) >= tx.facts.settings.max_room_members:
        raise Refused("room_full", "That room holds all the people it can.")


def find_room(tx: Transaction, id: str) -> Room:
    room = tx.get(Room, id)
    if room is None:
        raise Refused("no_such_room", "There is no such room.")
    return room


def _is_shut_out(room: Room, member: Member) -> bool:
    """A guest can become another at will, so a removed one stands for their address's new ones."""
    player = member.player
    return player.id not in room.invited and any(
        removal.player == player.id
        or (
            player.is_guest
            and removal.guest_address == member.address
            and member.issued_at >= removal.at
        )
        for removal in room.removals
    )


def count_change(tx: Transaction, room: Room, by: Member) -> None:
    if len(room.members) >= CROWD:
        tx.spend(_ROOM_NEWS, by.player.id, len(room.members))


def welcome(tx: Transaction, member: Member, caller: Caller | None) -> None:
    tx.entering.append(member)
    if caller and caller.previous:
        # The session sends the `Leave`, so that it cannot overtake the session's other news.
        tx.send(caller.player, Recall(player=caller.player, claim=caller.previous))
    tx.answer(caller)


def check_move(tx: Transaction, question: CheckMove) -> None:
    """This follows the request to enter, so only a world's game can have yet to answer that."""
    room, recall = tx.get(Room, question.claim.room), question.recall
    waiting = arrivals.caller_with(room, question.claim, recall.player)
    if not (waiting and waiting.previous == recall.claim):
        tx.send(recall.player, replace(recall, check_move=False))


def find_stay(tx: Transaction, claim: Claim, player: str) -> tuple[Room, Member] | None:
    room = tx.get(Room, claim.room)
    member = room.members.get(player) if room else None
    return (room, member) if room and member and member.claim == claim.serial else None


def member_changed(tx: Transaction, news: MemberChanged) -> None:
    member, id = news.member, news.member.player.id
    greeting = [(member.route, news.signed_in)] if member.route and news.signed_in else []
    room = tx.get(Room, news.claim.room)
    if not news.caller and arrivals.caller_with(room, news.claim, id):
        return  # They are recalled once seated. A new call cannot wait, so it gives the join up.
    if room is None or not (find_stay(tx, news.claim, id) or (room.match and room.awaits(id))):
        answer = [news.caller.answer()] if news.caller else []
        tx.send(id, Released(player=id, claim=news.claim, why="gone", closing=[*greeting, *answer]))
        return
    for route, signed_in in greeting:
        tx.notify(route, signed_in)
    if member.queued and room.match:
        tx.send(id, Unqueue(player=id))
    was_away = room.members[id].route is None
    if _update_member(tx, room, member) or news.show:
        tx.entering.append(member)
    if member.route and was_away:
        with suppress(Refused):
            matches.start_if_full(tx, room)
    tx.answer(news.caller)


def _update_member(tx: Transaction, room: Room, member: Member) -> bool:
    """Returns whether their connection has changed."""
    id = member.player.id
    known = room.members[id]
    if member.route is None:
        until = known.away_until or tx.now + holds.hold_ms(room, member)
        since = known.away_since if known.away_until else tx.now
        member = replace(member, away_since=since, away_until=until)
        room.due = min(room.due or until, until)
    room.members[id] = member
    for number in room.seats_of(id) if member.player != known.player else ():
        if seat := room.seats[number]:  # A guest has made an account.
            room.seats[number] = replace(seat, player=member.player)
    moved = (member.route, member.generation) != (known.route, known.generation)
    if moved:
        matches.tell_presence(tx, room, id, "here" if member.route else "away")
    return moved


def leave(tx: Transaction, news: Leave) -> None:
    if stay := find_stay(tx, news.claim, news.player):
        room, member = stay
        if member.route:
            tx.notify(member.route, RoomExit(member.route.connection, room.id, "left"))
        _remove(tx, room, news.player)
    elif caller := news.caller:  # Released just now, but the session had given up its claim.
        tx.notify(caller.route, RoomExit(caller.route.connection, news.claim.room, "left"))
    tx.answer(news.caller)


def release(tx: Transaction, room: Room, player: str, why: ExitCause) -> None:
    """The session tells the player, so that they are free by the time they hear of it."""
    claim = Claim(room.id, room.members[player].claim)
    tx.send(player, Released(player=player, claim=claim, why=why))
    _remove(tx, room, player)


def _remove(tx: Transaction, room: Room, player: str) -> None:
    for number in room.seats_of(player):
        seat = None if room.is_world else room.seats[number]
        room.seats[number] = replace(seat, left=True) if room.match and seat else None
    del room.members[player]
    if room.match and player == room.master and room.settings.on_master_loss == "end":
        matches.tell(tx, room, Abort(room.match.id, "master_left", "The room's master has left."))
    matches.tell_presence(tx, room, player, "left")
    if not (room.members or room.is_world):
        close(tx, room)
    elif player == room.master:
        room.master = min(
            room.members,
            key=lambda id: (room.members[id].route is None, not room.seats_of(id)),
            default="",
        )


def close(tx: Transaction, room: Room) -> None:
    matches.abandon(tx, room)
    for arrival in room.arrivals.values():
        arrivals.refuse(tx, room, arrival, "match_over", "The match is over.")
    tx.delete(room)


def room_due(tx: Transaction, room: Room) -> None:
    room.due = 0
    matches.give_up_if_overdue(tx, room)
    holds.renew_after_outage(tx, room)
    if holds.only_no_shows_remain(tx, room):
        matches.abandon(tx, room)  # Or the last of them to be released would win by forfeit.
    for member in holds.overdue(tx, room):
        release(tx, room, member.player.id, "gone")
