"""The routes for matches. `{key}` is the key that a match was made under, or any match's id."""

from typing import Any, Literal

import msgspec
from litestar import get, post, put
from litestar.params import JSONBody
from msgspec import Struct

from matchbus import Refused
from matchbus.bus.directory import Directory
from matchbus.bus.lobby import MatchAddress
from matchbus.model import RoomView
from matchbus.native.correspondence import CorrespondenceSummary
from matchbus.native.matchmaking import PastMatch
from matchbus.runtime.records import Outcome
from matchbus_services.admin import live, new_match
from matchbus_services.admin.context import Admin
from matchbus_services.api.types import AdminArg, Cursor, FetchArg, GamesArg, Key, NodeArg, Reason
from matchbus_services.storage import correspondence, match_keys, results


class CreatedMatch(Struct):
    match: str
    room: str


class MatchStatus(Struct):
    match: str
    state: Literal["running", "ended"]
    room: RoomView | None = None
    correspondence: CorrespondenceSummary | None = None
    outcome: Outcome | None = None
    result: PastMatch | None = None


class MatchState(Struct):
    seconds: float
    state: Any


class EndMatch(Struct, forbid_unknown_fields=True):
    reason: Reason = live.END_REASON


async def _match_id(admin: Admin, key: str) -> str:
    """Raises Refused if it has a result, since Redis soon forgets a match that has ended."""
    taken = await admin.database.read(match_keys.find_key, key)
    match = taken.match if taken else key
    if await admin.database.read(results.find_result, match):
        raise Refused("match_over", "The match is over.")
    return match


async def _running(admin: Admin, key: str) -> MatchAddress:
    match = await _match_id(admin, key)
    if await admin.database.read(correspondence.find_match, match):
        raise Refused("correspondence", "A correspondence match takes no signals.")
    return await live.find_running(admin.bus, match)


@get("/matches")
async def list_matches(admin: AdminArg, cursor: Cursor = 0) -> live.LiveMatches:
    """The rooms whose matches are running. Go on with `next` as the `cursor`, until it is null."""
    return await live.list_matches(admin.bus, cursor)


@put("/matches/{key:str}")
async def create_match(
    admin: AdminArg, games: GamesArg, node: NodeArg, key: Key, data: JSONBody[new_match.NewMatch]
) -> CreatedMatch:
    """Start a match with reserved seats. The same key and body always give the same match."""
    games.refresh()
    taken = await new_match.create(admin, games, key, data, node.registry.now)
    return CreatedMatch(taken.match, taken.room)


@get("/matches/{key:str}")
async def get_match(admin: AdminArg, key: Key) -> MatchStatus:
    """A running match with its room, or an ended one with its outcome and then its result."""
    database = admin.database
    taken = await database.read(match_keys.find_key, key)
    match = taken.match if taken else key
    # A key names the room, which an id leads to only once the match has a shard.
    address = await (
        Directory(admin.bus).match(match) if taken else live.find_match(admin.bus, key)
    )
    if result := await database.read(results.find_result, match):
        return MatchStatus(match, "ended", outcome=result.outcome, result=result)
    if isinstance(address, MatchAddress) and not taken:
        return MatchStatus(match, "running", await live.room_of(admin.bus, address))
    room = await live.find_room(admin.bus, taken.room) if taken else None
    if asleep := await database.read(correspondence.find_match, match):
        state: Literal["running", "ended"] = "ended" if asleep.outcome else "running"
        return MatchStatus(match, state, correspondence=asleep.summary(), outcome=asleep.outcome)
    if room and match in (room.match, room.correspondence):
        return MatchStatus(match, "running", room)
    if not (address or (taken and taken.started)):
        raise Refused("no_such_match", "There is no match of that `key` or id.")
    last = room.last_match if room else None
    outcome = last.outcome if last and last.match == match else None
    return MatchStatus(match, "ended", outcome=outcome)


@get("/matches/{key:str}/state")
async def get_state(admin: AdminArg, fetch: FetchArg, key: Key) -> MatchState:
    """The state of a running match, as its game saves it. It holds the match's secrets."""
    match = await _match_id(admin, key)
    if asleep := await admin.database.read(correspondence.find_match, match):
        checkpoint = asleep.checkpoint
    else:
        checkpoint = await fetch(
            admin.bus, (await live.find_running(admin.bus, match)).shard, match
        )
    if checkpoint is None:
        raise Refused("unavailable", "That match is just beginning or ending. Ask again.")
    return MatchState(checkpoint.time / 1000, msgspec.json.decode(checkpoint.state))


@put("/matches/{key:str}/signals/{signal:str}", status_code=204)
async def send_signal(
    admin: AdminArg, key: Key, signal: Key, data: JSONBody[dict[str, Any]]
) -> None:
    """Give a message to one of the game's `@signal` methods, once for each `signal` key."""
    await live.signal(admin, await _running(admin, key), signal, data)


@post("/matches/{key:str}/end", status_code=204)
async def end_match(admin: AdminArg, key: Key, data: JSONBody[EndMatch | None] = None) -> None:
    """End a running match, unrated."""
    match, reason = await _match_id(admin, key), (data or EndMatch()).reason
    if not await live.end(admin.bus, match, reason, admin.record):
        await live.end_correspondence(admin, match, reason)


ROUTES = [list_matches, create_match, get_match, get_state, send_signal, end_match]
