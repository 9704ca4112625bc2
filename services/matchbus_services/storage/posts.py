"""The outbox of posts. A row is written with its result, and goes when it has been delivered.

A job only names a row, so whatever Redis loses or repeats, each attempt is made once.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, select, tuple_, update

from matchbus_services.storage.database import now_ms, upsert
from matchbus_services.storage.tables import posts

LEASE_MS = 15_000
"""A job that has not started, or shown progress, for this long is sent again."""


class Attempt(NamedTuple):
    match: str
    target: str
    number: int
    """How many came before it."""


# Building a statement costs several times as much as running it.
_KEY = posts.c["match", "target"]
_ROW = (posts.c.match == bindparam("of_match"), posts.c.target == bindparam("to_target"))
_UPDATE = update(posts).where(*_ROW)
_BEGIN = _UPDATE.where(posts.c.attempts == bindparam("number")).returning(posts.c.body)
_DELETE = delete(posts).where(*_ROW)
_DUE = (
    select(*_KEY)
    .where(posts.c.due_at <= bindparam("now"))
    .where(posts.c.target.in_(bindparam("targets", expanding=True)))
    .order_by(posts.c.due_at)
    .limit(bindparam("most"))
    .with_for_update(skip_locked=True)
)
_TAKE = update(posts).where(tuple_(*_KEY).in_(_DUE)).returning(*_KEY, posts.c.attempts)
_COUNT = select(func.count()).select_from(posts)


def _row(attempt: Attempt, **values: object) -> dict[str, object]:
    return {"of_match": attempt.match, "to_target": attempt.target, **values}


def add_posts(connection: Connection, bodies: Mapping[Attempt, bytes]) -> None:
    rows = [
        {"match": match, "target": target, "attempts": number, "due_at": 0, "body": body}
        for (match, target, number), body in bodies.items()
    ]
    upsert(connection, posts, rows, "keep")


def take_due(connection: Connection, targets: Collection[str], most: int) -> list[Attempt]:
    """The attempts to start jobs for."""
    values = {
        "now": now_ms(),
        "targets": list(targets),
        "most": most,
        "due_at": now_ms() + LEASE_MS,
    }
    return [Attempt(*row) for row in connection.execute(_TAKE, values)]


def begin_attempt(connection: Connection, attempt: Attempt) -> bytes | None:
    """The post's body, or None if this attempt has been made."""
    number, due_at = attempt.number, now_ms() + LEASE_MS
    values = _row(attempt, number=number, attempts=number + 1, due_at=due_at)
    body: bytes | None = connection.scalar(_BEGIN, values)
    return body


def save_progress(connection: Connection, attempt: Attempt, body: bytes) -> None:
    connection.execute(_UPDATE, _row(attempt, body=body, due_at=now_ms() + LEASE_MS))


def postpone(connection: Connection, attempt: Attempt, delay_ms: int) -> None:
    connection.execute(_UPDATE, _row(attempt, due_at=now_ms() + delay_ms))


def delete_post(connection: Connection, attempt: Attempt) -> None:
    connection.execute(_DELETE, _row(attempt))


def list_posts(connection: Connection, target: str) -> list[Attempt]:
    wanted = select(*posts.c["match", "target", "attempts"]).where(posts.c.target == target)
    return [Attempt(*row) for row in connection.execute(wanted)]


def count_posts(connection: Connection) -> int:
    return connection.execute(_COUNT).scalar_one()
