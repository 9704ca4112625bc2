"""Requests that make, enter, arrange and start rooms."""

from matchbus import Refused
from matchbus.bus.rooms import Room
from matchbus.native import requests
from matchbus_services.lobby.allowances import count_opening, count_room_change
from matchbus_services.lobby.desk import Asker, Desk, Handler
from matchbus_services.lobby.matches import start_match
from matchbus_services.lobby.membership import (
    admit,
    depart,
    forget,
    number_room,
    open_room,
    save_room,
    vacate,
)
from matchbus_services.lobby.seats import fit_seats, seat_at, seat_bot, seat_player
from matchbus_services.matchmaker.tickets import withdraw
from matchbus_services.results.eligibility import rated_mode


async def find_room(desk: Desk, room_id: str) -> Room:
    room = await desk.room(room_id)
    if room is None:
        raise Refused("no_such_room", "There is no such room.")
    return room


async def _room_to_enter(desk: Desk, room_id: str) -> Room:
    room = await find_room(desk, room_id)
    master = await desk.visit(room.master)
    if master and master.ticket:
        raise Refused("party_queued", "That room's players are waiting for a match together.")
    return room


async def own_room(desk: Desk, asker: Asker, *, as_master: bool = False) -> Room:
    room = await desk.room(asker.visit.room)
    if room is None:
        raise Refused("not_in_room", "You are not in a room.")
    if as_master and room.master != asker.visit.player.id:
        raise Refused("not_master", "Only the room's master can do that.")
    return room


async def _waiting_room(desk: Desk, asker: Asker, *, as_master: bool = False) -> Room:
    room = await own_room(desk, asker, as_master=as_master)
    _check_waiting(room)
    if asker.visit.ticket:
        raise Refused("already_queued", "Leave the queue first.")
    return room


def _check_waiting(room: Room) -> None:
    if room.phase != "waiting":
        raise Refused("match_running", "That room's match has already started.")


async def _save(desk: Desk, asker: Asker, room: Room, *, relist: bool = True) -> None:
    await count_room_change(desk, asker, room)
    save_room(desk, room, relist=relist)


async def _save_and_start(desk: Desk, asker: Asker, room: Room) -> None:
    room.mode = await rated_mode(desk, room)
    await start_match(desk, room)
    await _save(desk, asker, room)


async def _save_seats(desk: Desk, asker: Asker, room: Room, *, was_full: bool = False) -> None:
    """A table still full from its last match waits for the master's word."""
    if room.seating.starts_when_full and all(room.seats) and not was_full:
        await _save_and_start(desk, asker, room)
    else:
        await _save(desk, asker, room)


async def create_room(desk: Desk, asker: Asker, request: requests.CreateRoom) -> None:
    await count_opening(desk, asker)
    visit = asker.visit
    room = await open_room(desk, visit, request.game, request.options, request.settings)
    admit(desk, room, visit)
    if request.sit:
        seat_player(desk, room, visit.player)
    for level in request.bots:
        seat_bot(desk, room, None, level)
    if request.start:
        await _save_and_start(desk, asker, room)
    else:
        await _save_seats(desk, asker, room)


async def join_room(desk: Desk, asker: Asker, request: requests.JoinRoom) -> None:
    if asker.visit.room == request.room:
        return
    room = await _room_to_enter(desk, request.room)
    _check_waiting(room)
    admit(desk, room, asker.visit)
    if request.sit:
        seat_player(desk, room, asker.visit.player)
        await _save_seats(desk, asker, room)
    else:
        await _save(desk, asker, room, relist=False)


async def observe(desk: Desk, asker: Asker, request: requests.Observe) -> None:
    if asker.visit.room != request.room:
        room = await _room_to_enter(desk, request.room)
        admit(desk, room, asker.visit)
        await _save(desk, asker, room, relist=False)


async def leave_room(desk: Desk, asker: Asker, request: requests.LeaveRoom) -> None:
    if asker.visit.room:
        await withdraw(desk, asker.visit)
        await depart(desk, asker.visit)


async def configure_room(desk: Desk, asker: Asker, request: requests.ConfigureRoom) -> None:
    room = await _waiting_room(desk, asker, as_master=True)
    was_full = all(room.seats)
    if request.options is not None:
        plan = desk.games.plan(room.game, request.options)
        room.options, room.seating = plan.options, plan.seating
        fit_seats(room)
    if request.settings is not None:
        if request.settings.listed:
            await number_room(desk, room)
        elif room.settings.listed:
            desk.ledger.announce(room.id)
        room.settings, room.name = request.settings, request.settings.name or room.name
    await _save_seats(desk, asker, room, was_full=was_full)


async def sit(desk: Desk, asker: Asker, request: requests.Sit) -> None:
    room = await _waiting_room(desk, asker)
    was_full = all(room.seats)
    seat_player(
        desk,
        room,
        asker.visit.player,
        request.seat,
        team=request.team,
        choices=request.choices,
        extra=request.extra,
    )
    await _save_seats(desk, asker, room, was_full=was_full)


async def stand(desk: Desk, asker: Asker, request: requests.Stand) -> None:
    room = await _waiting_room(desk, asker)
    own = room.seats_of(asker.visit.player.id)
    if request.seat is not None and request.seat not in own:
        raise Refused("not_your_seat", "That seat is not yours.")
    for number in own if request.seat is None else [request.seat]:
        vacate(room, number)
    await _save(desk, asker, room)


async def set_bot(desk: Desk, asker: Asker, request: requests.SetBot) -> None:
    room = await _waiting_room(desk, asker, as_master=True)
    seat = seat_at(room, request.seat)
    if request.level is not None:
        seat_bot(desk, room, request.seat, request.level)
    elif seat and seat.bot:
        vacate(room, request.seat)
    else:
        raise Refused("no_such_bot", "There is no bot in that seat.")
    await _save_seats(desk, asker, room, was_full=seat is not None)


async def kick(desk: Desk, asker: Asker, request: requests.Kick) -> None:
    room = await own_room(desk, asker, as_master=True)
    kicked = await desk.visit(request.player) if request.player in room.members else None
    if kicked is None or request.player == room.master:
        raise Refused("no_such_player", "No one else of that id is in the room.")
    if room.match and room.seats_of(request.player):
        raise Refused("match_running", "A player cannot be removed from a running match.")
    if asker.visit.ticket:
        raise Refused("already_queued", "Leave the queue first.")
    await depart(desk, kicked, "kicked")
    if kicked.route:
        desk.save_visit(kicked)
    else:
        forget(desk, kicked)


async def start(desk: Desk, asker: Asker, request: requests.StartMatch) -> None:
    room = await _waiting_room(desk, asker, as_master=True)
    await count_opening(desk, asker)
    await _save_and_start(desk, asker, room)


HANDLERS: dict[type, Handler] = {
    requests.CreateRoom: create_room,
    requests.JoinRoom: join_room,
    requests.Observe: observe,
    requests.LeaveRoom: leave_room,
    requests.ConfigureRoom: configure_room,
    requests.Sit: sit,
    requests.Stand: stand,
    requests.SetBot: set_bot,
    requests.Kick: kick,
    requests.StartMatch: start,
}
