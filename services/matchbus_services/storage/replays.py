"""Packed replays, and the pages rendered from them. Each kind has a share of the size budget."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, exists, func, insert, select, update

from matchbus import Refused
from matchbus.runtime.anonymous import without_names
from matchbus.runtime.replay import pack, unpack
from matchbus.settings import Settings
from matchbus_services.storage.database import DAY_MS, count, now_ms, padded, upsert
from matchbus_services.storage.locks import lock_renderings
from matchbus_services.storage.tables import rendered_replays, replay_pages, replays, reports

OVERHEAD_BYTES = 200
"""What the database spends on a row besides its content, with its index entries."""
RENDERED_MS = 3_600_000
REFUSAL_MS = 60_000
"""A refusal is kept only briefly, since a deploy may bring the version that it lacked."""
ORDER_MS = 15_000
"""A replay that is still not rendered after this long is ordered again when asked for."""
MAX_ORDERED = 32
TRIM_BATCH = 100


def packed_budget(settings: Settings) -> int:
    """In bytes. 0 if replays are off."""
    megabytes = min(settings.replay_megabytes, 2**30) if settings.replay_days else 0
    return int(megabytes * 2**20 * 0.75)


def rendered_budget(settings: Settings) -> int:
    return packed_budget(settings) // 3


def _oldest_kept(settings: Settings) -> int:
    return now_ms() - int(settings.replay_days * DAY_MS)


def with_replays(connection: Connection, settings: Settings, matches: Collection[str]) -> set[str]:
    """Not those whose replay has expired and is yet to be deleted."""
    wanted = {"matches": padded(matches), "oldest": _oldest_kept(settings)}
    return set(connection.scalars(_UNEXPIRED, wanted) if matches else ())


def add_replays(
    connection: Connection, settings: Settings, added: Mapping[str, tuple[int, bytes]]
) -> None:
    """By match, when it ended and its packed `Replay`. Needs `lock_results`."""
    known = connection.scalars(_KNOWN, {"matches": list(added)}).all() if added else ()
    rows: list[dict[str, Any]] = [
        {"match": match, "ended_at": at, "size": len(packed) + OVERHEAD_BYTES, "packed": packed}
        for match, (at, packed) in added.items()
        if match not in known
    ]
    if rows:
        connection.execute(_ADD, rows)
        total = count(connection, "replay_bytes", sum(row["size"] for row in rows))
        if total > packed_budget(settings):
            trim_replays(connection, settings)


_KNOWN = select(replays.c.match).where(replays.c.match.in_(bindparam("matches", expanding=True)))
_PACKED = _KNOWN.add_columns(replays.c.packed)
_ADD = insert(replays)
_REWRITE = update(replays).where(replays.c.match == bindparam("id"))
_OLDEST = select(replays.c.match, replays.c.ended_at, replays.c.size).order_by(replays.c.ended_at)
_IS_REPORTED = exists().where(reports.c.match == replays.c.match, ~reports.c.closed)
_IS_UNEXPIRED = (replays.c.ended_at >= bindparam("oldest")) | _IS_REPORTED
_UNEXPIRED = _KNOWN.where(_IS_UNEXPIRED)
_REPORTED_BYTES = select(func.sum(replays.c.size)).where(
    replays.c.match.in_(select(reports.c.match).where(~reports.c.closed))
)
_DROP = {
    table: delete(table).where(table.c.match.in_(bindparam("matches", expanding=True)))
    for table in (replays, rendered_replays, replay_pages)
}


def trim_replays(connection: Connection, settings: Settings) -> bool:
    """Delete some that are too old or over budget. Returns whether there may be more.

    Needs `lock_results`. Their renderings can no longer be found, and are left to expire.
    """
    excess = count(connection, "replay_bytes", 0) - packed_budget(settings)
    oldest_kept, freed, matches = _oldest_kept(settings), 0, []
    # An open report keeps its replay, unless reports would crowd out all others.
    crowded = (connection.scalar(_REPORTED_BYTES) or 0) > packed_budget(settings) // 2
    oldest = _OLDEST if crowded else _OLDEST.where(~_IS_REPORTED)
    for match, ended_at, size in connection.execute(oldest.limit(TRIM_BATCH)).all():
        if freed >= excess and ended_at >= oldest_kept:
            break
        matches.append(match)
        freed += size
    if matches:
        connection.execute(_DROP[replays], {"matches": matches})
        count(connection, "replay_bytes", -freed)
    return len(matches) == TRIM_BATCH


def find_replay(connection: Connection, match: str) -> bytes | None:
    packed: bytes | None = connection.scalar(
        select(replays.c.packed).where(replays.c.match == match)
    )
    return packed


def sizes_of(connection: Connection, matches: Collection[str]) -> dict[str, int]:
    rows = connection.execute(_KNOWN.add_columns(replays.c.size), {"matches": padded(matches)})
    return {row.match: row.size for row in rows}


def anonymise(
    connection: Connection, seats: Mapping[str, Sequence[int]], players: Collection[str] = ()
) -> None:
    """Take those seats' names, by match, and `players`, out of replays. Needs `lock_results`."""
    if not seats:
        return
    rows, growth = [], 0
    for match, old in connection.execute(_PACKED, {"matches": padded(seats)}).all():
        try:
            new = pack(without_names(unpack(old), seats[match], players))
        except Refused:
            new = b""  # What cannot be read cannot be kept with the name in it.
        rows.append({"id": match, "packed": new, "size": len(new) + OVERHEAD_BYTES})
        growth += len(new) - len(old)
    if rows:
        connection.execute(_REWRITE, rows)
        count(connection, "replay_bytes", growth)
    _drop_all_renderings(connection, seats)


def delete_replays(connection: Connection, matches: Collection[str]) -> None:
    """Needs `lock_results`."""
    count(connection, "replay_bytes", -sum(sizes_of(connection, matches).values()))
    connection.execute(_DROP[replays], {"matches": padded(matches)})
    _drop_all_renderings(connection, matches)


def _drop_all_renderings(connection: Connection, matches: Collection[str]) -> None:
    lock_renderings(connection)
    for table in (rendered_replays, replay_pages):
        connection.execute(_DROP[table], {"matches": padded(matches)})


def newest_matches(connection: Connection, limit: int) -> Sequence[str]:
    newest = select(replays.c.match).order_by(replays.c.ended_at.desc()).limit(limit)
    return connection.scalars(newest).all()


class RenderedReplay(NamedTuple):
    """With no `info` and no `code`, it is not made yet."""

    ordered: bool
    code: str | None
    reason: str
    info: bytes | None
    """JSON of a `ReplayInfo`."""
    page: bytes | None
    """The one asked for, compressed."""


_RENDERED = (
    select(
        rendered_replays.c.match.is_not(None),
        *rendered_replays.c["code", "reason", "info"],
        replay_pages.c.content,
    )
    .select_from(replays)
    .outerjoin(
        rendered_replays,
        (rendered_replays.c.match == replays.c.match)
        & (rendered_replays.c.seat == bindparam("seat"))
        & (rendered_replays.c.expires_at > bindparam("now")),
    )
    .outerjoin(
        replay_pages,
        (replay_pages.c.match == replays.c.match)
        & (replay_pages.c.seat == bindparam("seat"))
        & (replay_pages.c.page == bindparam("page")),
    )
    .where(replays.c.match == bindparam("match"))
    .where(_IS_UNEXPIRED)
)


_KEYS = select(*rendered_replays.c["match", "seat"])


def _key(match: str, seat: int | None) -> dict[str, Any]:
    return {"match": match, "seat": -1 if seat is None else seat}


def find_rendered(
    connection: Connection, settings: Settings, match: str, page: int = 0, seat: int | None = None
) -> RenderedReplay | None:
    """None if the match has no replay."""
    wanted = {**_key(match, seat), "page": min(page, 2**31 - 1), "now": now_ms()}
    row = connection.execute(_RENDERED, {**wanted, "oldest": _oldest_kept(settings)}).first()
    return RenderedReplay._make(row) if row else None


def count_ordered(connection: Connection) -> int:
    waiting = (rendered_replays.c.size == 0, rendered_replays.c.expires_at > now_ms())
    return connection.execute(select(func.count()).where(*waiting)).scalar_one()


def order_rendering(connection: Connection, match: str, seat: int | None = None) -> bool:
    """Whether the caller is to start the job. If not, it has been started or too many have."""
    drop_expired_renderings(connection)  # It takes the lock.
    key = _key(match, seat)
    known = select(rendered_replays.c.match).filter_by(**key)
    if connection.scalar(known) or count_ordered(connection) >= MAX_ORDERED:
        return False
    connection.execute(
        insert(rendered_replays), {**key, "expires_at": now_ms() + ORDER_MS, "size": 0}
    )
    return True


def cancel_order(connection: Connection, match: str, seat: int | None) -> None:
    connection.execute(delete(rendered_replays).filter_by(**_key(match, seat), size=0))


def drop_expired_renderings(connection: Connection) -> None:
    lock_renderings(connection)
    expired = _KEYS.where(rendered_replays.c.expires_at <= now_ms()).limit(10_000)
    _drop_renderings(connection, [row._asdict() for row in connection.execute(expired)])


def _drop_renderings(connection: Connection, keys: Sequence[dict[str, Any]]) -> None:
    if not keys:
        return
    for table in (rendered_replays, replay_pages):
        own = table.c.match == bindparam("match"), table.c.seat == bindparam("seat")
        connection.execute(delete(table).where(*own), keys)


def is_unchanged(connection: Connection, match: str, packed: bytes) -> bool:
    """Before saving what was rendered from `packed`. A change has taken out a deleted name."""
    lock_renderings(connection)
    return find_replay(connection, match) == packed


def save_rendered(
    connection: Connection,
    settings: Settings,
    match: str,
    info: bytes,
    pages: list[bytes],
    seat: int | None = None,
) -> None:
    lock_renderings(connection)
    key, size = _key(match, seat), len(info) + sum(map(len, pages)) + OVERHEAD_BYTES
    _drop_renderings(connection, [key])
    room, dropped = rendered_budget(settings) - size, []
    others = _KEYS.add_columns(rendered_replays.c.size)
    for *other, used in connection.execute(others.order_by(rendered_replays.c.expires_at.desc())):
        room -= used
        if used and room < 0:
            dropped.append(_key(*other))
    _drop_renderings(connection, dropped)
    row = {**key, "expires_at": now_ms() + RENDERED_MS, "size": size, "info": info}
    connection.execute(insert(rendered_replays), row)
    rows = [{**key, "page": n, "content": page} for n, page in enumerate(pages)]
    connection.execute(insert(replay_pages), rows)


def save_refusal(connection: Connection, match: str, seat: int | None, refusal: Refused) -> None:
    lock_renderings(connection)
    row = {**_key(match, seat), "expires_at": now_ms() + REFUSAL_MS, "size": OVERHEAD_BYTES}
    why = {"code": refusal.code, "reason": refusal.reason, "info": None}
    upsert(connection, rendered_replays, [row | why], "replace")
