"""The requests that a room serves for its members."""

from typing import Final

import msgspec
from msgspec.structs import replace

from matchbus import Refused
from matchbus.bus.lobby import Pushed
from matchbus.names import check_name
from matchbus.native import matchmaking, pushes, requests
from matchbus_services.lobby import arrivals, matches, queues
from matchbus_services.lobby.documents import Member, Removal, Room
from matchbus_services.lobby.messages import Enqueue, InRoom, Tell, decode_request
from matchbus_services.lobby.rooms import count_change, find_room, release
from matchbus_services.lobby.seats import (
    fit_seats,
    follow_seat_count,
    seat_at,
    seat_bot,
    seat_player,
)
from matchbus_services.lobby.transaction import Transaction

MAX_REMEMBERED: Final = 100
"""Of a room's removals, and of the invitations that override them."""
_FOR_MASTER = (requests.ConfigureRoom, requests.SetBot, requests.Kick, requests.StartMatch)


def serve(tx: Transaction, step: InRoom) -> None:
    request, member = decode_request(step.ask.request), step.member
    if isinstance(request, requests.Invite):
        _invite(tx, find_room(tx, step.room), step, request.player)
        return
    room = tx.get(Room, step.room)
    if room is None:
        # Only a queue's room is claimed before it is open.
        raise Refused("match_running", "Your match is about to start.")
    if member.player.id not in room.members:
        raise Refused("not_in_room", "You are not in a room.")
    if step.ask.finished:  # By way of an address's partition, it may overtake that news.
        matches.finish_as_relayed(room, *step.ask.finished)
    if isinstance(request, matchmaking.JoinQueue):
        if room.members[member.player.id].claim != member.claim:
            raise Refused("not_in_room", "You have left the room since you asked.")
        queues.check_not_queued(member)
        ticket = queues.new_ticket(tx, request, member, room)
        # The session says so only later, and whoever entered meanwhile would be left behind.
        room.members[room.master] = replace(room.members[room.master], queued=True)
        tx.send(ticket.ref.queue, Enqueue(ticket=ticket, caller=step.caller))
        return
    if room.is_world and isinstance(request, requests.Sit):
        arrivals.sit(tx, room, member, request, step.caller)
        return
    if room.is_world and isinstance(request, requests.Stand):
        _stand(tx, room, member, request)
    elif isinstance(request, requests.Say):
        push = msgspec.json.encode(pushes.Chat(member.player, "room", request.text))
        said = Pushed(room.id, push, step.ask.attachment, member.player.id)
        tx.effects.notices += [(gateway, said) for gateway in room.gateways()]
    elif room.phase == "waiting" and follow_seat_count(tx.games, room):
        tx.send(room.id, step)  # As a step of its own, whose refusal does not undo that.
        return
    else:
        _arrange(tx, room, member, request)
    tx.answer(step.caller)


def _arrange(tx: Transaction, room: Room, member: Member, request: object) -> None:
    """The requests that change the room for everyone in it."""
    if isinstance(request, _FOR_MASTER) and room.master != member.player.id:
        raise Refused("not_master", "Only the room's master can do that.")
    if not isinstance(request, requests.Kick):
        matches.check_waiting(room)
    queues.check_not_queued(member)
    match request:
        case requests.ConfigureRoom():
            _configure(tx, room, request)
        case requests.Sit(seat=seat, team=team, choices=choices, extra=extra):
            seat_player(
                tx.games, room, member.player, seat, team=team, choices=choices, extra=extra
            )
        case requests.Stand():
            _stand(tx, room, member, request)
        case requests.SetBot():
            _set_bot(tx, room, request)
        case requests.Kick():
            _kick(tx, room, request)
        case requests.StartMatch():
            matches.start(tx, room)
        case requests.Rematch():
            _rematch(tx, room, member, request)
        case _:
            raise Refused("bad_message", "The lobby does not serve that request.")
    matches.start_if_full(tx, room)
    count_change(tx, room, member)


def _invite(tx: Transaction, room: Room, step: InRoom, player: str) -> None:
    sender = step.member.player
    if room.removals and player not in room.invited:
        if sender.id == room.master:
            room.invited = [*room.invited, player][-MAX_REMEMBERED:]
        elif any(removal.player == player for removal in room.removals):
            raise Refused("kicked", "That player was removed. Only the master can invite them.")
    number = room.number if room.settings.listed else 0
    push = msgspec.json.encode(pushes.Invitation(sender, room.id, room.game, room.name, number))
    extra = step.ask.attachment
    tell = Tell(player=player, push=push, attachment=extra, sender=sender.id, caller=step.caller)
    tx.send(player, tell)


def _configure(tx: Transaction, room: Room, request: requests.ConfigureRoom) -> None:
    if request.options is not None:
        plan = tx.games.plan(room.game, request.options)
        room.options = plan.options
        fit_seats(room, plan.seating)
    if request.settings is not None:
        if request.settings.name:
            check_name(request.settings.name)
        room.settings, room.name = request.settings, request.settings.name or room.name
    room.rematch = []


def _stand(tx: Transaction, room: Room, member: Member, request: requests.Stand) -> None:
    own = room.seats_of(member.player.id)
    if request.seat is not None and request.seat not in own:
        raise Refused("not_your_seat", "That seat is not yours.")
    if room.is_world:
        if request.seat is not None and len(own) > 1:
            raise Refused("match_running", "A connection's seats leave a running match together.")
        tx.games.check_observers(room.game)
        matches.tell_presence(tx, room, member.player.id, "left")
    for number in own if request.seat is None else [request.seat]:
        room.seats[number] = None


def _set_bot(tx: Transaction, room: Room, request: requests.SetBot) -> None:
    seat = seat_at(room, request.seat)
    if request.level is not None:
        seat_bot(tx.games, room, request.seat, request.level)
    elif seat and seat.bot:
        room.seats[request.seat] = None
    else:
        raise Refused("no_such_bot", "There is no bot in that seat.")


def _kick(tx: Transaction, room: Room, request: requests.Kick) -> None:
    kicked = room.members.get(request.player)
    if kicked is None or request.player == room.master:
        raise Refused("no_such_player", "No one else of that id is in the room.")
    # A world may never end, but the master of a queue's room is only whoever came first.
    if room.match and room.seats_of(request.player) and (room.from_queue or not room.is_world):
        raise Refused("match_running", "A player cannot be removed from a running match.")
    removal = Removal(request.player, kicked.address if kicked.player.is_guest else None, tx.now)
    room.removals = [*room.removals, removal][-MAX_REMEMBERED:]
    room.invited = [player for player in room.invited if player != request.player]
    release(tx, room, request.player, "kicked")


def _rematch(tx: Transaction, room: Room, member: Member, request: requests.Rematch) -> None:
    player = member.player.id
    if room.last_match is None:
        raise Refused("no_last_match", "This room has not played a match yet.")
    if not room.seats_of(player):
        raise Refused("not_your_seat", "Only a seated player has a say in a rematch.")
    room.rematch = list(dict.fromkeys([*room.rematch, player])) if request.agree else []
    if all(seated.player.id in room.rematch for seated in room.seated()):
        matches.start(tx, room)
