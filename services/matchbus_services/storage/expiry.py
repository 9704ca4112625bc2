"""Deletes what has expired and finishes deletions, in steps, so that no other writer waits long."""

from sqlalchemy import Connection, delete, select, tuple_

from matchbus.settings import Settings
from matchbus_services.storage import personal_data, replays
from matchbus_services.storage.database import Database, now_ms
from matchbus_services.storage.locks import lock_results
from matchbus_services.storage.tables import metadata, rendered_replays

BATCH = 1000

_EXPIRING = [t for t in metadata.sorted_tables if "expires_at" in t.c and t is not rendered_replays]


def delete_expired(database: Database, settings: Settings) -> bool:
    """Returns whether there may be more."""
    with database.write() as connection:
        lock_results(connection)
        more = personal_data.erase_next(connection)
        more |= replays.trim_replays(connection, settings)
    with database.write() as connection:
        replays.drop_expired_renderings(connection)
    with database.write() as connection:
        return _delete_rows(connection) or more


def _delete_rows(connection: Connection) -> bool:
    """It passes over rows that are in use, so it needs no lock and is in no deadlock."""
    more = False
    for table in _EXPIRING:
        is_expired = table.c.expires_at <= now_ms()
        some = select(*table.primary_key).where(is_expired).limit(BATCH)
        unused = tuple_(*table.primary_key).in_(some.with_for_update(skip_locked=True))
        more |= connection.execute(delete(table).where(unused, is_expired)).rowcount >= BATCH
    return more
