"""Players' reports of each other. An open one keeps its match's replay."""

import secrets
from typing import Any

import msgspec
from sqlalchemy import Connection, delete, insert, select, update

from matchbus.runtime.anonymous import DELETED_NAME
from matchbus_services.chat_log import ChatLine
from matchbus_services.storage.anonymising import DELETED
from matchbus_services.storage.contacts import Named
from matchbus_services.storage.database import DAY_MS, now_ms
from matchbus_services.storage.locks import lock_players
from matchbus_services.storage.statuses import Statuses
from matchbus_services.storage.tables import reports

REPORT_MS = 90 * DAY_MS


class StoredReport(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    created_at: int
    """Unix ms."""
    reporter: str
    reporter_name: str
    reported: str
    reported_name: str
    reason: str
    match: str | None
    chat: list[ChatLine]
    closed: bool


_decode_chat = msgspec.json.Decoder(list[ChatLine]).decode


def add_report(
    connection: Connection,
    reporter: Named,
    reported: Named,
    reason: str,
    match: str | None,
    chat: list[ChatLine],
    named_at: int | None = None,
) -> None:
    """`named_at` is when `match` took down the name of `reported`."""
    lock_players(connection, [reporter.id, reported.id])
    statuses = Statuses(connection, [reporter.id, reported.id])
    statuses.require_undeleted(reporter.id)
    statuses.require_undeleted(reported.id, named_at=named_at)
    row = {
        "id": secrets.token_hex(8),
        "created_at": now_ms(),
        "reporter": reporter.id,
        "reporter_name": reporter.name,
        "reported": reported.id,
        "reported_name": reported.name,
        "reason": reason,
        "match": match,
        "chat": msgspec.json.encode(chat).decode(),
        "closed": False,
        "expires_at": now_ms() + REPORT_MS,
    }
    connection.execute(insert(reports), row)


def list_reports(
    connection: Connection, *, closed: bool = False, offset: int = 0, limit: int = 50
) -> list[StoredReport]:
    """Newest first."""
    wanted = select(*reports.c[StoredReport.__struct_fields__]).where(reports.c.closed == closed)
    page = wanted.order_by(reports.c.created_at.desc(), reports.c.id).offset(offset).limit(limit)
    rows: list[dict[str, Any]] = [row._asdict() for row in connection.execute(page)]
    for row in rows:
        row["chat"] = _decode_chat(row["chat"])
    return [StoredReport(**row) for row in rows]


def close_report(connection: Connection, id: str) -> bool:
    """Returns whether there is such a report."""
    closing = update(reports).where(reports.c.id == id).values(closed=True)
    return bool(connection.execute(closing).rowcount)


def export_reports(connection: Connection, player: str) -> list[dict[str, Any]]:
    """Those that the player has made. Others' reports of them would give the reporters away."""
    own = select(*reports.c["created_at", "reported", "reason", "match"])
    return [row._asdict() for row in connection.execute(own.where(reports.c.reporter == player))]


def erase_from_reports(connection: Connection, player: str) -> None:
    """Reports of the player go. Those that they made stay, without their name or their lines."""
    connection.execute(delete(reports).where(reports.c.reported == player))
    made = select(*reports.c["id", "chat"]).where(reports.c.reporter == player)
    for id, chat in connection.execute(made).all():
        lines = (line for line in _decode_chat(chat) if line.player != player)
        kept = [msgspec.structs.replace(line, to=line.to and DELETED) for line in lines]
        nameless = {"reporter": DELETED, "reporter_name": DELETED_NAME}
        change = update(reports).values(**nameless, chat=msgspec.json.encode(kept).decode())
        connection.execute(change.where(reports.c.id == id))
