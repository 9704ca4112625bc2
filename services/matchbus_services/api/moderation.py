"""The routes for bans, mutes and reports. `expires_at` and `created_at` are Unix time in ms."""

from litestar import delete, get, post, put
from litestar.params import JSONBody
from msgspec import Struct

from matchbus_services.admin import sanctions
from matchbus_services.api.types import AdminArg, Days, Flag, Key, Limit, Offset, Reason
from matchbus_services.storage import bans, mutes, reports


class Sanction(Struct, forbid_unknown_fields=True):
    reason: Reason = ""
    days: Days | None = None
    """For good if null."""


@get("/bans")
async def list_bans(admin: AdminArg, offset: Offset = 0, limit: Limit = 100) -> list[bans.Ban]:
    """The bans in force."""
    return await admin.database.read(bans.list_bans, offset, limit)


@put("/bans/{subject:str}")
async def ban(admin: AdminArg, subject: Key, data: JSONBody[Sanction]) -> bans.Ban:
    """Ban a player's id, or the guests of an IP address, and put them out now."""
    subject = await sanctions.ban_subject(admin, subject)
    return await sanctions.ban(admin, subject, data.reason, data.days)


@delete("/bans/{subject:str}")
async def unban(admin: AdminArg, subject: Key) -> None:
    """Lift a ban."""
    await sanctions.unban(admin, await sanctions.ban_subject(admin, subject))


@get("/mutes")
async def list_mutes(admin: AdminArg, offset: Offset = 0, limit: Limit = 100) -> list[mutes.Mute]:
    """The mutes in force."""
    return await admin.database.read(mutes.list_mutes, offset, limit)


@put("/mutes/{player:str}")
async def mute(admin: AdminArg, player: Key, data: JSONBody[Sanction]) -> mutes.Mute:
    """Keep a player from chatting."""
    return await sanctions.mute(admin, player, data.reason, data.days)


@delete("/mutes/{player:str}")
async def unmute(admin: AdminArg, player: Key) -> None:
    """Lift a mute."""
    await sanctions.unmute(admin, player)


@get("/reports")
async def list_reports(
    admin: AdminArg, closed: Flag = False, offset: Offset = 0, limit: Limit = 50
) -> list[reports.StoredReport]:
    """Players' open or closed reports of each other, newest first."""
    page = {"offset": offset, "limit": limit}
    return await admin.database.read(reports.list_reports, closed=closed, **page)


@post("/reports/{report:str}/close", status_code=204)
async def close_report(admin: AdminArg, report: Key) -> None:
    """Mark a report as dealt with. Its replay then expires like any other."""
    await sanctions.close_report(admin, report)


ROUTES = [list_bans, ban, unban, list_mutes, mute, unmute, list_reports, close_report]
