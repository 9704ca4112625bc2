"""Who sits where in a room that is waiting."""

from typing import Any

from matchbus import Refused
from matchbus.bus.rooms import Room
from matchbus.model import Player, RoomSeat
from matchbus_services.lobby.desk import Desk
from matchbus_services.lobby.membership import vacate


def seat_player(
    desk: Desk,
    room: Room,
    player: Player,
    number: int | None = None,
    *,
    team: int | None = None,
    choices: dict[str, Any] | None = None,
    extra: bool = False,
) -> None:
    own = room.seats_of(player.id)
    if extra and len(own) >= room.seating.local_seats:
        most = room.seating.local_seats
        raise Refused("too_many_seats", f"One connection may hold {most} of this game's seats.")
    seat = RoomSeat(player=player)
    if own and not extra:
        moved = number if number in own else own[0]
        assert moved is not None
        seat = room.seats[moved] or seat
        number = moved if number is None else number
        if number != moved:
            vacate(room, moved)
        room.seats[moved] = None
    if choices is not None or not seat.choices:
        seat.choices = desk.games.choices(room.game, choices or {})
    _place(room, seat, number, team)


def seat_bot(
    desk: Desk, room: Room, number: int | None, level: str, team: int | None = None
) -> None:
    levels = desk.games.find(room.game).game.bots
    if level not in levels:
        known = f"The bots are {', '.join(levels)}." if levels else "This game has no bots."
        raise Refused("no_such_bot", known)
    if number is not None and (seat := seat_at(room, number)) and seat.bot:
        seat.bot = level
    else:
        _place(room, RoomSeat(bot=level, choices=desk.games.choices(room.game, {})), number, team)


def seat_at(room: Room, number: int) -> RoomSeat | None:
    if number >= len(room.seats):
        raise Refused("no_such_seat", f"The seats are 0 to {len(room.seats) - 1}.")
    return room.seats[number]


def _place(room: Room, seat: RoomSeat, number: int | None, team: int | None) -> None:
    if number is None:
        if None not in room.seats:
            raise Refused("room_full", "Every seat is taken.")
        number = room.seats.index(None)
    elif seat_at(room, number):
        raise Refused("seat_taken", "That seat is taken.")
    if team is not None:
        if team >= room.seating.teams:
            raise Refused("no_such_team", "This room has no such team.")
        seat.team = team
    elif seat.team is None:
        seat.team = _smallest_team(room)
    room.seats[number] = seat


def _smallest_team(room: Room) -> int | None:
    taken = [seat.team for seat in room.seats if seat]
    return min(range(room.seating.teams), key=taken.count, default=None)


def fit_seats(room: Room) -> None:
    """Fit those seated to a changed `seating`. Raises Refused if they do not fit."""
    seating = room.seating
    seated = [seat for seat in room.seats if seat]
    if len(seated) > seating.most:
        raise Refused("too_many_players", f"Those options allow only {seating.most} players.")
    if any(len(room.seats_of(player)) > seating.local_seats for player in room.members):
        raise Refused("too_many_seats", "Someone holds more seats than those options allow.")
    kept: list[RoomSeat | None] = list(seated) if any(room.seats[seating.most :]) else room.seats
    room.seats = [*kept, *[None] * seating.most][: seating.most]
    for seat in seated:
        if seat.team is not None and seat.team >= seating.teams:
            seat.team = None
    for seat in seated:
        if seat.team is None:
            seat.team = _smallest_team(room)
