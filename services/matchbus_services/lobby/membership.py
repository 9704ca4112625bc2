"""Who is in a room: the steps that requests, drops and matchmaking all go through."""

import secrets
from typing import Any, Literal

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.lobby import RoomChanged, RoomExit
from matchbus.bus.messages import Abort, Control, PresenceChange, encode
from matchbus.bus.rooms import Member, Room
from matchbus.model import OnlinePlayer, Player, RoomSettings
from matchbus.runtime.records import Presence
from matchbus_services.lobby.desk import Desk
from matchbus_services.lobby.documents import AWAY, ROOM_COUNT, Deliver, Visit, visit_key


async def open_room(
    desk: Desk, creator: Visit, game: str, options: dict[str, Any], settings: RoomSettings
) -> Room:
    """A new room with no one in it yet. Raises Refused."""
    plan = desk.games.plan(game, options)
    desk.need_memory()
    limits = desk.node.settings
    if await _count(desk, ROOM_COUNT, 1) > limits.max_rooms:
        raise Refused("server_full", "The server has all the rooms it can hold.")
    address = creator.address
    if address and await _count(desk, _rooms_key(address), 1) > limits.max_rooms_per_address:
        raise Refused("too_many", "Too many rooms are open from your address.")
    return Room(
        id=secrets.token_hex(8),
        number=await _next_number(desk, f"room-number:{game}") if settings.listed else 0,
        serial=await _next_number(desk, f"room-serial:{game}"),
        game=game,
        name=settings.name or creator.player.name,
        settings=settings,
        options=plan.options,
        seating=plan.seating,
        master=creator.player.id,
        seats=[None] * plan.seating.most,
        address=address,
    )


async def number_room(desk: Desk, room: Room) -> None:
    room.number = room.number or await _next_number(desk, f"room-number:{room.game}")


def _rooms_key(address: str) -> str:
    return keys.home(f"rooms-from:{address}")


async def _count(desk: Desk, key: str, change: int) -> int:
    count = (await desk.ledger.get(key, int) or 0) + change
    if count > 0:
        desk.ledger.put(key, count)
    else:
        desk.ledger.delete(key)
    return count


async def _next_number(desk: Desk, name: str) -> int:
    """Legacy protocols carry these in 32 bits."""
    key = keys.home(name)
    number = (await desk.ledger.get(key, int) or 0) % (2**31 - 1) + 1
    desk.ledger.put(key, number)
    return number


def save_room(desk: Desk, room: Room, *, relist: bool = True) -> None:
    """Store the room and tell its members; with `relist`, the hall too."""
    room.version += 1
    desk.ledger.put(keys.room(room.id), room)
    for gateway in {member.route.gateway for member in room.members.values() if member.route}:
        desk.ledger.notify(gateway, RoomChanged(room))
    if relist and room.settings.listed:
        desk.ledger.announce(room.summary())


def list_online(desk: Desk, player: Player, *, playing: bool) -> None:
    desk.ledger.run("HSET", keys.ONLINE, player.number, encode(OnlinePlayer(player, playing)))


def admit(desk: Desk, room: Room, visit: Visit) -> None:
    """Make the player a member. The caller saves both."""
    if visit.ticket:
        raise Refused("already_queued", "Leave the queue first.")
    if visit.room:
        raise Refused("already_in_room", "Leave your room first.")
    if visit.player.id in room.kicked:
        raise Refused("kicked", "You were removed from that room.")
    if len(room.members) >= desk.node.settings.max_room_members:
        raise Refused("room_full", "That room holds all the people it can.")
    visit.room = room.id
    room.members[visit.player.id] = Member(
        visit.player, visit.route, visit.generation, visit.traits
    )
    if room.match:
        list_online(desk, visit.player, playing=True)


def vacate(room: Room, number: int) -> None:
    if seat := room.seats[number]:
        room.vacated[number] = seat.bot or room.vacated.get(number)
        room.seats[number] = None


def presence_change(room: Room, player: str, generation: int, presence: Presence) -> PresenceChange:
    assert room.match is not None
    return PresenceChange(room.match.id, player, presence, generation, room.version + 1)


def tell_match(desk: Desk, room: Room, *controls: Control) -> None:
    """A match that is still starting is told how things stand once it has started."""
    if room.match and room.phase == "playing":
        desk.ledger.owe(Deliver(room.match.shard, list(controls)))


async def depart(desk: Desk, visit: Visit, why: Literal["left", "kicked"] = "left") -> None:
    """Take the player out of their room, if any. The caller saves the visit."""
    room = await desk.room(visit.room)
    player, visit.room = visit.player.id, None
    if room is None or room.members.pop(player, None) is None:
        return
    if visit.route:
        desk.ledger.notify(visit.route.gateway, RoomExit(visit.route.connection, why))
        list_online(desk, visit.player, playing=False)
    if why == "kicked":
        room.kicked = [*room.kicked[-99:], player]

    seats = room.seats_of(player)
    for number in seats:
        seat = room.seats[number]
        if room.match and seat:
            seat.left = True
        else:
            vacate(room, number)
    if room.match:
        controls: list[Control] = [presence_change(room, player, visit.generation, "left")]
        if player == room.master and room.settings.on_master_loss == "end":
            controls.insert(0, Abort(room.match.id, "master_left", "The room's master has left."))
        if not room.members:
            controls.append(Abort(room.match.id, "abandoned", "Everyone has left."))
        tell_match(desk, room, *controls)

    if not room.members:
        await _close(desk, room)
        return
    if player == room.master:
        room.master = min(
            room.members, key=lambda id: (room.members[id].route is None, not room.seats_of(id))
        )
    save_room(desk, room, relist=bool(seats))


async def _close(desk: Desk, room: Room) -> None:
    desk.ledger.delete(keys.room(room.id))
    await _count(desk, ROOM_COUNT, -1)
    if room.address:
        await _count(desk, _rooms_key(room.address), -1)
    if room.settings.listed:
        desk.ledger.announce(room.id)


def forget(desk: Desk, visit: Visit) -> None:
    """End the visit of a player who has no connection and no room."""
    desk.ledger.delete(visit_key(visit.player.id))
    desk.ledger.run("ZREM", AWAY, visit.player.id)
