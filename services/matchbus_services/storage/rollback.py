"""Brings what a backup leaves out into line with the older data that a restore puts back."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Table, delete, select, union

from matchbus_services.storage import correspondence, posts, replays, tables
from matchbus_services.storage.database import now_ms

BATCH = 1000

_SOURCES = {
    tables.replays: [tables.results],
    tables.posts: [tables.results],
    tables.match_keys: [tables.results, tables.correspondence],
}
"""A row goes if the restore takes its match out of these. A live match was never in them."""
_REVISIONS = select(*tables.correspondence.c["match", "revision"])


@contextmanager
def rolling_back(connection: Connection) -> Iterator[None]:
    """Replace the data in this block. Needs `lock_everything`."""
    before = {table: _with_source(connection, table) for table in _SOURCES}
    revisions = dict[str, int](connection.execute(_REVISIONS).all())
    yield
    for table, known in before.items():
        undone = list(known - _with_source(connection, table))
        for batch in (undone[at : at + BATCH] for at in range(0, len(undone), BATCH)):
            if table is tables.replays:
                replays.delete_replays(connection, batch)
            else:
                connection.execute(delete(table).where(table.c.match.in_(batch)))
    restored = dict[str, int](connection.execute(_REVISIONS).all())
    for post in posts.list_posts(connection, "your_turn"):
        id, revision, _seat = post.match.rsplit(":", 2)
        if int(revision) > restored.get(id, 0):
            posts.delete_post(connection, post)
    for id, backed_up in restored.items():
        # Clients and backends take a revision that they have seen for old news.
        if backed_up < revisions.get(id, 0):
            correspondence.skip_revisions(connection, id, revisions[id], now_ms())


def _with_source(connection: Connection, table: Table) -> set[str]:
    joined = (
        select(table.c.match).join(source, source.c.match == table.c.match)
        for source in _SOURCES[table]
    )
    return set(connection.scalars(union(*joined)))
