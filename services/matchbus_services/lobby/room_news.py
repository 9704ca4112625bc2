"""Tells gateways of a room's changes. An observer's coming or going does not visit the crowd."""

from typing import Final

from msgspec.structs import replace

from matchbus.bus.lobby import RoomChanged, RoomEntered, RoomState
from matchbus_services.lobby import matches
from matchbus_services.lobby.documents import Room
from matchbus_services.lobby.transaction import Transaction, may_differ

CROWD_NEWS_MS: Final = 1000
"""A crowd hears of observers who have come or gone this long afterwards, all together."""


def publish(tx: Transaction, before: Room | None, room: Room) -> None:
    """End a step that has touched the room: derive what follows from it, and tell the gateways."""
    changed = may_differ(before, room)
    if changed:
        matches.update_next_match(tx, room)
    elif not tx.entering:
        return
    state, was = room.state(), before.state() if before else None
    announce = 0 < room.news_due <= tx.now
    if state != was:
        room.version = tx.next_serial()
        state = replace(state, version=room.version)
        if was and room.is_crowded and _without_observers(state) == _without_observers(was):
            room.news_due = room.news_due or tx.now + CROWD_NEWS_MS
        else:
            announce = True
    if before and announce:
        room.news_due = 0
        tx.effects.notices += [(gateway, RoomChanged(state)) for gateway in before.gateways()]
    if changed:
        room.due = _next_due(tx, before, room)
    for member in tx.entering:
        if route := member.route:
            tx.notify(route, RoomEntered(route.connection, state, member.claim))


def _without_observers(state: RoomState) -> RoomState:
    view = state.view
    named = {view.master, *(seat.player.id for seat in view.seats if seat and seat.player)}
    members = [member for member in view.members if member.player.id in named]
    return replace(state, version=0, view=replace(view, members=members, member_count=0))


def _next_due(tx: Transaction, before: Room | None, room: Room) -> int:
    """A crowded room keeps a time that may no longer be needed, until it has come."""
    if before and room.is_crowded and not 0 < before.due <= tx.now:
        times = [room.due]
    else:
        times = [member.away_until for member in room.members.values()]
    times += [arrival.until for arrival in room.arrivals.values()] or [room.empty_until]
    if room.phase == "starting":
        times.append(room.started_at + matches.PLACING_MS)
    return min(filter(None, [*times, room.news_due]), default=0)
