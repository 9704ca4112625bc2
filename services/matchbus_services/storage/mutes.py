"""Players who may not chat. After a change, call `restrictions.announce`."""

import math

from msgspec import Struct
from msgspec.structs import asdict, replace
from sqlalchemy import Connection, bindparam, delete, or_, select

from matchbus_services.storage.database import now_ms, upsert
from matchbus_services.storage.tables import mutes


class Mute(Struct):
    player: str
    reason: str
    expires_at: int | None
    """Unix ms, or None for never."""


_MUTES = select(mutes).where(
    or_(mutes.c.expires_at.is_(None), mutes.c.expires_at > bindparam("now"))
)
_MUTE = _MUTES.where(mutes.c.player == bindparam("player"))


def add_mute(connection: Connection, mute: Mute) -> None:
    upsert(connection, mutes, [asdict(mute)], "replace")


def remove_mute(connection: Connection, player: str) -> bool:
    """Returns whether one was in force."""
    in_force = find_mute(connection, player) is not None
    connection.execute(delete(mutes).where(mutes.c.player == player))
    return in_force


def move_mute(connection: Connection, player: str, heir: str) -> None:
    """If both are muted, the longer mute holds."""
    if mute := find_mute(connection, player):
        remove_mute(connection, player)
        both = (mute, find_mute(connection, heir) or mute)
        longer = max(both, key=lambda each: each.expires_at or math.inf)
        add_mute(connection, replace(longer, player=heir))


def list_mutes(connection: Connection, offset: int, limit: int) -> list[Mute]:
    page = _MUTES.order_by(mutes.c.player).offset(offset).limit(limit)
    return [Mute(*row) for row in connection.execute(page, {"now": now_ms()})]


def find_mute(connection: Connection, player: str) -> Mute | None:
    row = connection.execute(_MUTE, {"player": player, "now": now_ms()}).first()
    return Mute(*row) if row else None
