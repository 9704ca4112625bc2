"""The keys that other roles read, derived from the changes to a tag's documents."""

from collections.abc import Iterator
from typing import Final

from msgspec.structs import replace

from matchbus.bus import keys, room_list
from matchbus.bus.connection import Command
from matchbus.bus.directory import OnlineEntry
from matchbus.bus.lobby import Announcement, QueueEntry
from matchbus.bus.messages import encode
from matchbus.names import search_key
from matchbus_services import chat_log
from matchbus_services.lobby.documents import PlayerSession, QueueTicket, Room, ShardListing
from matchbus_services.lobby.transaction import Effects

ENDED_SECONDS: Final = 120


def update(tag: str, effects: Effects) -> Iterator[Command]:
    arrivals, relisted = set(), False
    for (_, kind, _), (before, after) in effects.changes.items():
        if kind is PlayerSession:
            yield from _online(tag, _online_entry(before), _online_entry(after))
        elif kind is Room:
            yield from _room(tag, before, after)
            if (was := _listing(before)) != (now := _listing(after)):
                relisted = True
                yield from room_list.update(tag, was, now)
        elif kind is QueueTicket and _is_waiting(before) != (waiting := _is_waiting(after)):
            yield _queue(tag, after or before, waiting=waiting)
            arrivals |= {after.ref.queue} if waiting else set()
        elif kind is ShardListing and (before and before.entry) != (after and after.entry):
            entry = replace((after or before).entry, retired=after is None)
            yield ("HSET", keys.SHARDS, entry.id, encode(entry))
            yield ("PUBLISH", keys.WORKERS_CHANNEL, "look")
    for line in effects.said:
        yield from chat_log.append(tag, line)
    yield from (("PUBLISH", keys.QUEUE_ARRIVALS, queue) for queue in arrivals)
    if relisted:
        yield room_list.mark_changed(tag)
    if effects.chat:
        yield ("PUBLISH", keys.HALL_CHAT, encode(Announcement(effects.chat)))


def _online_entry(session: PlayerSession | None) -> OnlineEntry | None:
    return OnlineEntry(session.player, session.room) if session and session.route else None


def _online(tag: str, before: OnlineEntry | None, after: OnlineEntry | None) -> Iterator[Command]:
    if before and (after is None or before.player != after.player):
        yield ("HDEL", keys.online(tag), before.player.number)
        yield ("ZREM", keys.online_names(tag), _name(before))
    if after and after != before:
        yield ("HSET", keys.online(tag), after.player.number, encode(after))
        if before is None or before.player != after.player:
            yield ("ZADD", keys.online_names(tag), 0, _name(after))


def _name(entry: OnlineEntry) -> str:
    return f"{search_key(entry.player.name)}\0{entry.player.number}"


def _room(tag: str, before: Room | None, after: Room | None) -> Iterator[Command]:
    if after and (before is None or before.version != after.version):
        yield ("HSET", keys.rooms(tag), after.id, encode(after.state()))
    elif before and after is None:
        yield ("HDEL", keys.rooms(tag), before.id)
    was, now = (room.match if room else None for room in (before, after))
    if after and now and not was:
        yield ("SADD", keys.playing(tag), after.id)
    elif before and was and not now:
        yield ("SREM", keys.playing(tag), before.id)
    if was and after and after.correspondence == was.id:  # It goes on, in the database.
        yield ("DEL", keys.match_address(tag, was.id))
    elif was and (now is None or now.id != was.id):
        yield ("SET", keys.match_address(tag, was.id), "", "EX", ENDED_SECONDS)
    if now and now != was:
        yield ("SET", keys.match_address(tag, now.id), encode(now))


def _listing(room: Room | None) -> room_list.Listing | None:
    return room_list.Listing(room.summary(), room.opened) if room and room.settings.listed else None


def _is_waiting(ticket: QueueTicket | None) -> bool:
    """One that a running match considers would only spoil the lineup that it was put in."""
    return ticket is not None and not ticket.offered_until


def _queue(tag: str, ticket: QueueTicket, *, waiting: bool) -> Command:
    key = keys.queue(tag, ticket.ref.queue)
    if not waiting:
        return ("HDEL", key, ticket.id)
    seats = [each.member.player.id for each in ticket.party for _ in each.seats]
    guests = [each.member.player.id for each in ticket.party if each.member.player.is_guest]
    blocked = [id for each in ticket.party for id in each.member.blocked]
    entry = QueueEntry(ticket.id, ticket.since, seats, guests, blocked)
    return ("HSET", key, ticket.id, encode(entry))
