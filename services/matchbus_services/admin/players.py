"""Finding, changing and deleting players."""

import asyncio
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.directory import Directory
from matchbus.model import Player, is_outside
from matchbus.native.account import AccountInfo, Export
from matchbus.runtime.rules import Rules
from matchbus_services.admin.context import Admin
from matchbus_services.auth.passwords import hash_password
from matchbus_services.lobby.client import DELETED, evict, find_sessions
from matchbus_services.lobby.documents import PlayerSession
from matchbus_services.profiles.threads import ProfileThreads
from matchbus_services.storage import accounts, bans, mutes, personal_data, profiles
from matchbus_services.storage.ratings import QueueRating, ratings_of

profile_threads = ProfileThreads()


class PlayerDetails(Struct, kw_only=True):
    player: Player
    account: AccountInfo
    ratings: list[QueueRating]
    ban: bans.Ban | None
    mute: mutes.Mute | None
    online: bool
    room: str | None
    address: str | None


class Profile(Struct, forbid_unknown_fields=True):
    version: int
    profile: dict[str, Any]


async def session_of(admin: Admin, id: str) -> PlayerSession | None:
    return next(iter(await find_sessions(admin.bus, [id])), None)


async def find(admin: Admin, id: str) -> Player:
    """One with no account here is known only while the lobby has their session."""
    if account := await admin.database.read(accounts.account_of, id):
        return account.player
    if session := await session_of(admin, id):
        return session.player
    raise Refused("no_such_player", f"No such player is known or online: {id}.")


async def require(admin: Admin, id: str) -> None:
    """Any id of the account service will do, since it need not have signed in lately."""
    if not (is_outside(id) or await admin.database.read(personal_data.has_traces, id)):
        await find(admin, id)


async def search(admin: Admin, name: str, subject: str | None) -> list[Player]:
    """The accounts of `subject`, or else the account `name`, and online names that start so."""
    if subject is not None:
        return await admin.database.read(accounts.players_of_subject, subject)
    account = await admin.database.read(accounts.find_account, name)
    online = [each.player for each in await Directory(admin.bus).find_players(name)]
    return list(dict.fromkeys([account.player, *online] if account else online))


async def describe(admin: Admin, id: str) -> PlayerDetails:
    player, session = await find(admin, id), await session_of(admin, id)

    def read(connection: Connection) -> PlayerDetails:
        return PlayerDetails(
            player=player,
            account=personal_data.describe(connection, player),
            ratings=ratings_of(connection, id),
            ban=bans.find_ban(connection, id),
            mute=mutes.find_mute(connection, id),
            online=bool(session and session.route),
            room=session.room if session else None,
            address=session.address if session and session.route else None,
        )

    return await admin.database.read(read)


async def export(admin: Admin, id: str, offset: int) -> Export:
    try:
        player = await find(admin, id)
    except Refused:
        await require(admin, id)
        player = None
    return await admin.database.snapshot(personal_data.export, id, player, offset)


async def read_profile(admin: Admin, id: str, rules: Rules) -> Profile:
    await require(admin, id)
    stored = await admin.database.read(profiles.read_profile, id, rules.name)
    return Profile(stored.version, await profile_threads.read(rules, id, stored.data))


async def replace_profile(admin: Admin, id: str, rules: Rules, new: Profile) -> Profile:
    """The game's code runs before the write, so no result waits for it."""
    await require(admin, id)
    stored = await admin.database.read(profiles.read_profile, id, rules.name)
    data = await profile_threads.check(rules, new.profile, stored)
    profiles.require_version(stored, new.version)  # `data` keeps unknown fields of this one.
    replaced = Profile(new.version + 1, await profile_threads.read(rules, id, data))

    def replace(connection: Connection) -> None:
        profiles.replace_profile(connection, id, rules.name, data, new.version)

    await admin.change("replace_profile", id, replace, game=rules.name, version=replaced.version)
    return replaced


async def reset_password(admin: Admin, name: str, password: str) -> None:
    hashed = await asyncio.to_thread(hash_password, password)
    account = await admin.database.read(accounts.require_account, name)
    if not account.password_hash:
        raise Refused("no_password", "That account signs in with an issuer's token.")
    id = account.player.id
    await admin.change("reset_password", id, lambda c: accounts.set_password(c, id, hashed))
    await evict(admin.bus, id, Refused("bad_token", "Your password has been reset."))


async def delete(admin: Admin, id: str) -> None:
    await require(admin, id)
    session = await session_of(admin, id)
    await admin.change("delete_player", id, lambda c: personal_data.erase(c, id))
    if session and session.token:
        tag = keys.tag_of(admin.bus.tags, session.token)
        await admin.bus.shared(tag).call("DEL", keys.guest_token(tag, session.token))
    await evict(admin.bus, id, DELETED)
