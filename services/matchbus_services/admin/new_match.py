"""Makes a match for given players, once for each key."""

import asyncio
import hashlib
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from sqlalchemy import Connection

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.directory import Directory
from matchbus.bus.lobby import REQUEST_SECONDS, MatchAddress
from matchbus.model import MAX_SEATS, Id, Player, RoomName, RoomSettings, SeatNumber
from matchbus.names import check_name
from matchbus.runtime.rules import Rules
from matchbus_services.admin import live, players
from matchbus_services.admin.context import Admin, InvalidField
from matchbus_services.games import Games
from matchbus_services.lobby.client import find_sessions, read_document, tell_partition
from matchbus_services.lobby.documents import Member, Receipt, Room
from matchbus_services.lobby.matches import check_table, why_table_is_unrated
from matchbus_services.lobby.messages import OpenReserved
from matchbus_services.lobby.seats import fit_seats, seat_bot, seat_player
from matchbus_services.profiles.processes import GameBusy
from matchbus_services.storage import audit, bans, correspondence, match_keys, profiles, results
from matchbus_services.storage.match_keys import MatchKey

NO_ANSWER = "The lobby has not answered. Send the same request again."

PlayerId = Annotated[str, Meta(max_length=64, pattern=r"^[!-~]+(?![\s\S])")]


class NewSeat(Struct, forbid_unknown_fields=True):
    """It has a `player` or a `bot`."""

    player: PlayerId | None = None
    bot: Id | None = None
    team: SeatNumber | None = None
    choices: dict[str, Any] = {}


class NewMatch(Struct, kw_only=True, forbid_unknown_fields=True):
    game: Id
    seats: Annotated[list[NewSeat], Meta(min_length=1, max_length=MAX_SEATS)]
    mode: Id | None = None
    options: dict[str, Any] = {}
    rated: bool = False
    name: RoomName | None = None
    seat_hold_seconds: Annotated[float, Meta(ge=1, le=3600)] = 120


async def create(
    admin: Admin, games: Games, key: str, request: NewMatch, clock: Callable[[], int]
) -> MatchKey:
    """`clock` gives Redis's time in ms."""
    digest = hashlib.sha256(msgspec.json.encode(request, order="sorted")).hexdigest()
    taken = _check_same(await admin.database.read(match_keys.find_key, key), digest)
    if taken and taken.started:
        return taken
    receipt = await _receipt(admin, taken.room, taken.match) if taken else None
    room, details = None, {"key": key, "game": request.game, "rated": request.rated}
    if not (taken and ((receipt and not receipt.code) or await _is_stored(admin, taken.match))):
        room = await _draft(admin, games, request)
        taken = await admin.database.write(match_keys.take_key, key, digest)
        _check_same(taken, digest)
        room.id = taken.room
        await _wait_for_last_round(admin, room)
    async with live.auditing_silence(partial(admin.record, "create_match", taken.match, **details)):
        if room:
            receipt = await _open(admin, room, taken.match, clock())
        if receipt and receipt.correspondence:
            await _wait_until_stored(admin, taken)

    def confirm(connection: Connection) -> None:
        if match_keys.mark_started(connection, key):
            audit.add_entry(connection, admin.actor, "create_match", taken.match, details)

    await admin.database.write(confirm)
    return taken


def _check_same(taken: MatchKey | None, digest: str) -> MatchKey | None:
    if taken and taken.request != digest:
        raise Refused("key_reused", "That `key` was used for a different match.")
    return taken


async def _is_stored(admin: Admin, match: str) -> bool:
    read = admin.database.read
    return bool(
        await read(correspondence.find_match, match) or await read(results.find_result, match)
    )


async def _receipt(admin: Admin, room: str, match: str) -> Receipt | None:
    return await read_document(admin.bus, keys.partition_of(room), Receipt, match)


async def _wait_for_last_round(admin: Admin, room: Room) -> None:
    """A room keeps its players until it hears of its match's end, which they may hear sooner."""
    directory, sessions = Directory(admin.bus), await find_sessions(admin.bus, room.members)

    async def is_behind() -> bool:
        rooms = (await directory.rooms({each.room for each in sessions if each.room})).values()
        return any([await directory.has_ended(each.match) for each in rooms if each.match])

    await live.wait_while(is_behind, NO_ANSWER)


async def _open(admin: Admin, room: Room, match: str, now: int) -> Receipt:
    attempt, deadline = secrets.token_hex(8), now + REQUEST_SECONDS * 1000
    order = OpenReserved(room=room, match=match, attempt=attempt, deadline=deadline)
    await tell_partition(admin.bus, room.id, order)
    waited, pause = 0.0, 0.002
    while waited < REQUEST_SECONDS:
        await asyncio.sleep(pause)
        waited, pause = waited + pause, min(2 * pause, 0.1)
        if receipt := await _receipt(admin, room.id, match):
            if not receipt.code:
                return receipt
            if receipt.attempt == attempt:
                raise Refused(receipt.code, receipt.reason)
    raise live.NoAnswer("timeout", NO_ANSWER)


async def _wait_until_stored(admin: Admin, taken: MatchKey) -> None:
    """No request finds a correspondence match until the jobs role has taken it from the lobby."""

    async def is_on_its_way() -> bool:
        if isinstance(await Directory(admin.bus).match(taken.match), MatchAddress):
            return True  # Its loadouts are being made.
        receipt = await _receipt(admin, taken.room, taken.match)
        return bool(receipt and receipt.handed_over and not await _is_stored(admin, taken.match))

    await live.wait_while(is_on_its_way, "The match is not stored yet. Send the request again.")


@contextmanager
def _field(name: str) -> Iterator[None]:
    try:
        yield
    except GameBusy:  # No field is at fault.
        raise
    except Refused as refusal:
        raise InvalidField(refusal.code, f"`{name}`: {refusal.reason}") from None


async def _draft(admin: Admin, games: Games, request: NewMatch) -> Room:
    game = request.game
    with _field("game"):
        rules = games.find(game)
    with _field("mode"):
        preset = rules.game.modes[games.find_mode(game, request.mode)] if request.mode else {}
    with _field("options"):
        plan = games.plan(game, {**preset, **request.options})
    with _field("name"):
        check_name(name := request.name or rules.title)
    room = Room(
        id="",
        game=game,
        name=name,
        settings=RoomSettings(listed=False, seat_hold_seconds=request.seat_hold_seconds),
        options=plan.options,
        seating=plan.seating,
        auto_start=False,
        master="",
        seats=[],
        from_queue=True,
        reserved=True,
        unrated="unlisted",
    )
    fit_seats(room, plan.seating)
    for number, seat in enumerate(request.seats):
        with _field(f"seats[{number}]"):
            await _seat(admin, games, room, seat)
    seated = {seat.player.id: seat.player for seat in room.seats if seat and seat.player}
    with _field("seats"):
        check_table(room)
        if not seated:
            raise Refused("not_enough_players", "A match needs a player.")
    room.members = {id: Member(player=one, route=None, generation=0) for id, one in seated.items()}
    room.master = next(iter(seated))
    if request.rated:
        with _field("rated"):
            room.mode, room.unrated = _rated_mode(games, room, request.mode), None
    return room


async def _seat(admin: Admin, games: Games, room: Room, seat: NewSeat) -> None:
    if seat.player and seat.bot is None:
        player = await _player(admin, seat.player)
        await _check_loadout(admin, games.find(room.game), player)
        seat_player(games, room, player, team=seat.team, choices=seat.choices, extra=True)
    elif seat.bot is not None and not (seat.player or seat.choices):
        seat_bot(games, room, None, seat.bot, seat.team)
    else:
        raise Refused("bad_request", "A seat has a `player`, or a `bot` with no `choices`.")


async def _player(admin: Admin, id: str) -> Player:
    if await admin.database.read(bans.find_ban, id):
        raise Refused("banned", "That player is banned.")
    return await players.find(admin, id)


async def _check_loadout(admin: Admin, rules: Rules, player: Player) -> None:
    """The lobby makes the real one, but by then the key would be spent."""
    if rules.profiles:
        stored = await admin.database.read(profiles.read_profile, player.id, rules.name)
        await players.profile_threads.make_loadout(rules, stored)


def _rated_mode(games: Games, room: Room, asked: str | None) -> str:
    if room.seating.drop_in:
        raise Refused("cannot_be_rated", "A drop-in match is never rated.")
    mode = asked or games.mode_of(room.game, room.options)
    if mode is None or not games.is_mode(room.game, mode, room.options):
        raise Refused("cannot_be_rated", "Only a match with the options of a mode is rated.")
    if why_table_is_unrated(room):
        reason = "A rated match has no bot, and accounts with one seat each on two sides."
        raise Refused("cannot_be_rated", reason)
    return mode
