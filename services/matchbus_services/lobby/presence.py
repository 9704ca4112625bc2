"""Players arriving, dropping and coming back."""

import secrets

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.lobby import Dismissed, Enter, Entered, Identity, Rejoin, RoomChanged, RoomExit
from matchbus.bus.rooms import Member, Route
from matchbus.model import Player
from matchbus_services.accounts.builtin import check_standing
from matchbus_services.lobby.allowances import RETURNS
from matchbus_services.lobby.desk import Desk
from matchbus_services.lobby.documents import (
    AWAY,
    GUEST_COUNT,
    Visit,
    token_key,
)
from matchbus_services.lobby.membership import (
    depart,
    forget,
    list_online,
    presence_change,
    save_room,
    tell_match,
)
from matchbus_services.matchmaker.tickets import withdraw

DAY = 86_400
WAITING_HOLD_SECONDS = 30
FIRST_GUEST_NUMBER = 2_000_000_000
"""Accounts are numbered below this, and guests from here to the top of 32 bits."""


async def enter(desk: Desk, call: Enter) -> None:
    identity = await _identify(desk, call)
    visit = await desk.visit(identity.player.id)
    if visit and visit.route == call.route and visit.last_call >= call.number:
        return
    await check_standing(desk.ledger, identity, call.address)
    if visit and visit.room:
        await desk.spend(RETURNS, identity.player.id)
    _store_token(desk, call, identity)
    generation = max(desk.now, visit.generation + 1 if visit else 0)
    desk.ledger.notify(
        call.route.gateway, Entered(call.route.connection, identity.player, generation)
    )
    await _connect(desk, visit, identity.player, call, generation)


def _store_token(desk: Desk, entry: Enter, identity: Identity) -> None:
    if entry.keep_token:
        days = 1 if identity.player.is_guest else desk.node.settings.token_days
        desk.ledger.put(token_key(entry.token), identity, seconds=days * DAY)


async def _identify(desk: Desk, call: Enter) -> Identity:
    # Looking first also makes a repeated call find the guest it made.
    identity = call.identity or await desk.ledger.get(token_key(call.token), Identity)
    if identity:
        return identity
    if call.guest is None:
        raise Refused("bad_token", "That token is unknown or has expired. Sign in again.")
    desk.need_memory()
    limits = desk.node.settings
    await desk.count_hourly("guests", limits.max_guests, "The server takes no more guests for now.")
    if call.address:
        reason = "Too many guests have come from your address."
        await desk.count_hourly(f"guests:{call.address}", limits.max_guests_per_address, reason)
    count = await desk.ledger.get(GUEST_COUNT, int) or 0
    desk.ledger.put(GUEST_COUNT, count + 1)
    number = FIRST_GUEST_NUMBER + count % (2**31 - FIRST_GUEST_NUMBER)
    return Identity(Player(f"guest:{secrets.token_hex(8)}", number, call.guest))


async def rejoin(desk: Desk, call: Rejoin) -> None:
    visit = await desk.visit(call.player.id)
    route = call.entry.route
    if visit and visit.generation > call.generation:
        _replace(desk, route)
        return
    if visit is None and call.entry.guest is not None:
        # Redis may have lost the sign-in, and a guest has no other way back than the token.
        _store_token(desk, call.entry, Identity(call.player))
    if visit is None or visit.room is None:
        desk.ledger.notify(route.gateway, RoomExit(route.connection, "gone"))
    await _connect(desk, visit, call.player, call.entry, call.generation)


async def _connect(
    desk: Desk, earlier: Visit | None, player: Player, entry: Enter, generation: int
) -> None:
    route = entry.route
    same = earlier is not None and earlier.route == route
    if earlier and earlier.route and not same:
        await withdraw(desk, earlier)
        _replace(desk, earlier.route)
        desk.ledger.run("HDEL", keys.players_at(earlier.route.gateway), player.id)
        desk.ledger.run("ZREM", keys.ONLINE_NAMES, _name_entry(earlier.player))
    visit = Visit(
        player=player,
        route=route,
        generation=generation,
        token=entry.token,
        address=entry.address,
        resumable=entry.resumable,
        traits=entry.traits,
        last_call=entry.number,
    )
    if earlier:
        visit.room, visit.ticket = earlier.room, earlier.ticket
        visit.last_call = max(visit.last_call, earlier.last_call if same else 0)
        desk.ledger.run("ZREM", AWAY, player.id)
    room = await desk.room(visit.room)
    if room is None:
        visit.room = None
    elif same:
        desk.ledger.notify(route.gateway, RoomChanged(room, only=route.connection))
    else:
        room.members[player.id] = Member(player, route, generation, entry.traits)
        if room.match:
            tell_match(desk, room, presence_change(room, player.id, generation, "here"))
        save_room(desk, room, relist=False)
    desk.save_visit(visit)
    desk.ledger.run("HSET", keys.players_at(route.gateway), player.id, route.connection)
    desk.ledger.run("ZADD", keys.ONLINE_NAMES, 0, _name_entry(player))
    list_online(desk, player, playing=bool(room and room.match))


def _name_entry(player: Player) -> str:
    return f"{player.name.casefold()}\0{player.number}"


def _replace(desk: Desk, route: Route) -> None:
    reason = "You have signed in somewhere else."
    desk.ledger.notify(route.gateway, Dismissed(route.connection, "replaced", reason))


async def drop(desk: Desk, player: str, route: Route) -> None:
    """The connection is gone. One that can be resumed keeps its place for a while."""
    visit = await desk.visit(player)
    if visit is None or visit.route != route:
        return
    await withdraw(desk, visit)
    room = await desk.room(visit.room)
    if room is None or not visit.resumable:
        await end_visit(desk, visit)
        return
    _disconnect(desk, visit)
    hold = room.settings.seat_hold_seconds
    if not (room.match and room.seats_of(player)):
        hold = min(hold, WAITING_HOLD_SECONDS)
    visit.away_until = desk.now + int(hold * 1000)
    desk.save_visit(visit)
    desk.ledger.run("ZADD", AWAY, visit.away_until, player)
    room.members[player].route = None
    if room.match:
        tell_match(desk, room, presence_change(room, player, visit.generation, "away"))
    save_room(desk, room, relist=False)


async def expire(desk: Desk, player: str) -> None:
    visit = await desk.visit(player)
    if visit is None:
        desk.ledger.run("ZREM", AWAY, player)
    elif visit.route is None and visit.away_until <= desk.now:
        await end_visit(desk, visit)


async def end_visit(desk: Desk, visit: Visit) -> None:
    await withdraw(desk, visit)
    await depart(desk, visit)
    _disconnect(desk, visit)
    forget(desk, visit)


def _disconnect(desk: Desk, visit: Visit) -> None:
    if visit.route:
        desk.ledger.run("HDEL", keys.players_at(visit.route.gateway), visit.player.id)
        desk.ledger.run("HDEL", keys.ONLINE, visit.player.number)
        desk.ledger.run("ZREM", keys.ONLINE_NAMES, _name_entry(visit.player))
        visit.route = None
