"""Bans, mutes and reports. Each change writes SQL, and then tells the lobby."""

from sqlalchemy import Connection

from matchbus import Refused
from matchbus.addresses import client_address
from matchbus.model import is_outside
from matchbus_services.admin import players
from matchbus_services.admin.context import Admin
from matchbus_services.lobby.client import evict
from matchbus_services.queries import restrictions
from matchbus_services.storage import bans, mutes, reports
from matchbus_services.storage.database import DAY_MS, now_ms


def _expiry(days: float | None) -> int | None:
    return now_ms() + int(days * DAY_MS) if days else None


async def ban_subject(admin: Admin, who: str) -> str:
    """What a ban of a player's id or an address is stored under. A guest's is their address."""
    if is_outside(who):
        return who  # They need not have signed in yet.
    if who.startswith(("guest:", "account:")):
        if await admin.database.read(bans.find_ban, who):
            return who  # The account may have been deleted.
        if not (await players.find(admin, who)).is_guest:
            return who
        session = await players.session_of(admin, who)
        address = session.address if session else ""
    else:
        try:
            address = client_address(who.removesuffix("/64"))
        except ValueError:
            reason = "A ban's `subject` is a player's id or one IP address."
            raise Refused("bad_address", reason) from None
    if not address:
        raise Refused(
            "loopback",
            "Loopback cannot be banned. If every player comes from there, see --trusted-proxies.",
        )
    return address


async def ban(admin: Admin, subject: str, reason: str, days: float | None) -> bans.Ban:
    """`subject` is from `ban_subject`, as for `unban`."""
    new = bans.Ban(subject, reason, _expiry(days))
    await admin.change("ban", subject, lambda c: bans.add_ban(c, new), reason=reason, days=days)
    await evict(admin.bus, subject, new.refusal)
    return new


async def unban(admin: Admin, subject: str) -> None:
    def lift(connection: Connection) -> None:
        if not bans.remove_ban(connection, subject):
            raise Refused("not_banned", f"{subject} is not banned.")

    await admin.change("unban", subject, lift)


async def mute(admin: Admin, player: str, reason: str, days: float | None) -> mutes.Mute:
    await players.require(admin, player)
    new = mutes.Mute(player, reason, _expiry(days))
    await admin.change("mute", player, lambda c: mutes.add_mute(c, new), reason=reason, days=days)
    await restrictions.announce(admin.bus, admin.database, player)
    return new


async def unmute(admin: Admin, player: str) -> None:
    def lift(connection: Connection) -> None:
        if not mutes.remove_mute(connection, player):
            raise Refused("not_muted", f"{player} is not muted.")

    try:
        await admin.change("unmute", player, lift)
    finally:  # An earlier try may have changed the database, and not reached the lobby.
        await restrictions.announce(admin.bus, admin.database, player)


async def close_report(admin: Admin, id: str) -> None:
    def close(connection: Connection) -> None:
        if not reports.close_report(connection, id):
            raise Refused("no_such_report", "There is no such `report`.")

    await admin.change("close_report", id, close)
