"""Who sits where in a room that is waiting."""

from functools import partial
from typing import Any

from msgspec.structs import replace

from matchbus import Refused, Seating
from matchbus.model import Player, RoomSeat
from matchbus.runtime.seats import check_bot, check_seat
from matchbus_services.games import Games
from matchbus_services.lobby.correspondence import check_accounts, check_clients
from matchbus_services.lobby.documents import Room


def seat_player(
    games: Games,
    room: Room,
    player: Player,
    number: int | None = None,
    *,
    team: int | None = None,
    choices: dict[str, Any] | None = None,
    extra: bool = False,
) -> None:
    check_accounts(room.seating, [player])
    own = room.seats_of(player.id)
    if extra and len(own) >= room.seating.local_seats:
        most = room.seating.local_seats
        raise Refused("too_many_seats", f"One connection may hold {most} of this game's seats.")
    seat = RoomSeat(player=player)
    if own and not extra:
        moved = number if number is not None and number in own else own[0]
        seat, room.seats[moved] = room.seats[moved] or seat, None
        number = moved if number is None else number
    if choices is not None or not seat.choices:
        seat = replace(seat, choices=games.choices(room.game, choices or {}))
    _place(room, seat, number, team)


def seat_bot(
    games: Games, room: Room, number: int | None, level: str, team: int | None = None
) -> None:
    check_bot(games.find(room.game), level)
    if number is not None and (seat := seat_at(room, number)) and seat.bot:
        room.seats[number] = replace(seat, bot=level)
    else:
        _place(room, RoomSeat(bot=level, choices=games.choices(room.game, {})), number, team)


def check_seats(games: Games, room: Room) -> None:
    """Raises Refused for a bot or a choice that the game no longer offers."""
    for seat in filter(None, room.seats):
        check_seat(games.find(room.game), seat.bot, seat.choices, partial(games.choices, room.game))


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
    if team is None:
        team = _smallest_team(room) if seat.team is None else seat.team
    elif team >= room.seating.teams:
        raise Refused("no_such_team", "This room has no such team.")
    room.seats[number] = replace(seat, team=team)


def _smallest_team(room: Room) -> int | None:
    taken = [seat.team for seat in room.seats if seat]
    return min(range(room.seating.teams), key=taken.count, default=None)


def follow_seat_count(games: Games, room: Room) -> bool:
    """Add or remove free seats, as a deploy has. Returns whether it did."""
    try:
        seating = games.seating(room.game, room.options)
        if seating.most == room.seating.most:
            return False
        fit_seats(room, seating)
    except Refused:
        return False
    return True


def fit_seats(room: Room, seating: Seating) -> None:
    """Give the room this seating. Raises Refused, with nothing changed, if it does not fit."""
    check_clients(seating, room.members.values())
    check_accounts(seating, (member.player for member in room.seated()))
    seated = [seat for seat in room.seats if seat]
    if len(seated) > seating.most:
        raise Refused("too_many_players", f"Those options allow only {seating.most} players.")
    if any(len(room.seats_of(each.player.id)) > seating.local_seats for each in room.seated()):
        raise Refused("too_many_seats", "Someone holds more seats than those options allow.")
    room.seating = seating if room.auto_start else replace(seating, starts_when_full=False)
    kept: list[RoomSeat | None] = list(seated) if any(room.seats[seating.most :]) else room.seats
    room.seats = [*kept, *[None] * seating.most][: seating.most]
    for number, seat in enumerate(room.seats):
        if seat and seat.team not in range(seating.teams):
            room.seats[number] = replace(seat, team=_smallest_team(room))
