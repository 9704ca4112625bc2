"""A player's requests about friends, blocks and reports."""

import msgspec

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import Bus
from matchbus.bus.directory import Directory
from matchbus.model import Player, RoomView
from matchbus.native import social
from matchbus_services import chat_log
from matchbus_services.lobby.client import find_sessions, read_document, tell_partition
from matchbus_services.lobby.documents import Room
from matchbus_services.lobby.messages import Tell
from matchbus_services.queries.look_ups import ROWS
from matchbus_services.queries.restrictions import announce
from matchbus_services.rate_limits import RateLimit, hourly
from matchbus_services.storage import (
    accounts,
    anonymising,
    contacts,
    correspondence,
    reports,
    results,
)
from matchbus_services.storage.contacts import Named
from matchbus_services.storage.threads import DatabaseThreads

CHANGES = RateLimit("contacts", 30, "You are changing your contacts too often.", seconds=60)
REPORTS = hourly("reports", 10, "You have made too many reports this hour.")
REPORTS_FROM = hourly("reports-from", 50, "Too many reports have come from your address.")
MIN_ROWS = 50


class Social:
    def __init__(self, bus: Bus, database: DatabaseThreads) -> None:
        self._bus = bus
        self._database = database
        self._directory = Directory(bus)

    async def answer(self, player: Player, address: str, request: object) -> bytes:
        """The result's JSON."""
        database, own = self._database, Named(player.id, player.name)
        if isinstance(request, social.ListContacts):
            return msgspec.json.encode(await self._list(player.id))
        await CHANGES.spend(self._bus, player.id)
        match request:
            case social.AddFriend():
                await self._add_friend(player, request)
            case social.RemoveFriend():
                await database.write(contacts.remove_friend, own.id, _checked(request.player))
            case social.Block():
                await database.write(contacts.block, own, await self._other(own, request.player))
                await announce(self._bus, database, own.id)
            case social.Unblock():
                await database.write(contacts.unblock, own.id, _checked(request.player))
                await announce(self._bus, database, own.id)
            case social.Report():
                await self._report(own, address, request)
        return b"null"

    async def _list(self, player: str) -> list[social.Contact]:
        await ROWS.spend(self._bus, player, MIN_ROWS)
        found = await self._database.read(contacts.list_contacts, player)
        await ROWS.add(self._bus, player, len(found))
        friends = [contact.player for contact in found if contact.relation == "friend"]
        online = [session for session in await find_sessions(self._bus, friends) if session.route]
        rooms = await self._directory.rooms({session.room for session in online if session.room})
        playing = {id for id, room in rooms.items() if room.match}
        statuses: dict[str, social.FriendStatus] = dict.fromkeys(friends, "offline")
        for session in online:
            statuses[session.id] = "playing" if session.room in playing else "online"
        return [msgspec.structs.replace(one, status=statuses.get(one.player)) for one in found]

    async def _add_friend(self, player: Player, request: social.AddFriend) -> None:
        own, id = Named(player.id, player.name), request.player or ""
        if (request.player is None) == (request.name is None):
            raise Refused("bad_message", "Give either `player` or `name`.")
        if request.name is not None:
            id = (await self._database.read(accounts.require_account, request.name)).player.id
        other = await self._other(own, id)
        if relation := await self._database.write(contacts.add_friend, own, other):
            push = msgspec.json.encode(social.FriendNews(player, relation))
            await tell_partition(self._bus, id, Tell(player=id, push=push, attachment=b""))

    async def _report(self, own: Named, address: str, request: social.Report) -> None:
        match = _checked(request.match) if request.match else None
        met, at = await self._players_of(own.id, match) if match else ({}, None)
        if match and request.player not in met:
            part = await self._database.read(results.find_part, match, _checked(request.player))
            if part is None and at is None and await self._directory.match(match) == "ended":
                raise Refused("unavailable", "That `match` is being recorded. Try again.")
            if part is None:
                raise Refused("no_such_match", "That player has no seat in that `match`.")
            met, at = {request.player: part.seats[0].name}, round(part.ended_at * 1000)
        other = await self._other(own, request.player, met)
        bus = self._bus
        async with REPORTS.spend_if_done(bus, own.id), REPORTS_FROM.spend_if_done(bus, address):
            chat = await chat_log.between(bus, own.id, other.id)
            report = (own, other, request.reason, match, chat, at)
            await self._database.write(reports.add_report, *report)

    async def _players_of(self, asker: str, match: str) -> tuple[dict[str, str], int | None]:
        """Names by id, for a recorded or sleeping match, or for that of the asker's room.

        With them comes their Unix ms, if they may be those of players who were deleted since.
        """
        if result := await self._database.read(results.find_result, match):
            names = {seat.player: seat.name for seat in result.seats if seat.player}
            return names, round(result.ended_at * 1000)
        if asleep := await self._database.read(correspondence.find_match, match):
            return {each.id: each.name for each in asleep.start.players if each}, None
        sessions = await find_sessions(self._bus, [asker])
        for room in (await self._directory.rooms(s.room for s in sessions if s.room)).values():
            if match in (room.view.match, room.view.last_match and room.view.last_match.match):
                names = {s.player.id: s.name for s in room.view.seats if s and s.player}
                return names, await self._seated_at(room.view)
        return {}, None

    async def _seated_at(self, view: RoomView) -> int | None:
        """A running match keeps the names of those who have left, unless it is drop-in."""
        if not view.match or view.seating.drop_in:
            return None
        room = await read_document(self._bus, keys.partition_of(view.id), Room, view.id)
        return room.started_at if room else None

    async def _other(self, own: Named, id: str, met: dict[str, str] | None = None) -> Named:
        """One with no account here is known offline by a match, as a contact, or by chat."""
        if _checked(id) == own.id or id == anonymising.DELETED:
            raise Refused("no_such_player", "That `player` must be someone else.")
        if met:
            return Named(id, met[id])
        if sessions := await find_sessions(self._bus, [id]):
            return Named(id, sessions[0].player.name)
        if account := await self._database.read(accounts.account_of, id):
            return Named(id, account.player.name)
        if name := await self._database.read(results.last_name, id):
            return Named(id, name)
        for contact in await self._database.read(contacts.list_contacts, own.id):
            if contact.player == id:
                return Named(id, contact.name)
        if not id.startswith("account:") and (lines := await chat_log.lines_of(self._bus, id)):
            return Named(id, lines[-1].name)
        raise Refused("no_such_player", "There is no such `player`.")


def _checked(id: str) -> str:
    """PostgreSQL's text has no NUL, and nor has any id."""
    if "\0" in id:
        raise Refused("bad_message", "An id has no NUL.")
    return id
