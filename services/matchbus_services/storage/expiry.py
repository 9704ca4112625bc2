"""Deletes what has expired and finishes deletions, in steps, so that no other writer waits long."""

from sqlalchemy import delete, select, tuple_

from matchbus.settings import Settings
from matchbus_services.storage import personal_data, replays
from matchbus_services.storage.database import Database, lock_results, now_ms
from matchbus_services.storage.tables import metadata, rendered_replays

BATCH = 1000

_EXPIRING = [t for t in metadata.sorted_tables if "expires_at" in t.c and t is not rendered_replays]


def delete_expired(database: Database, settings: Settings) -> bool:
    """Returns whether there may be more."""
    with database.write() as connection:
        lock_results(connection)
        replays.drop_expired_renderings(connection)
        more = replays.trim_replays(connection, settings)
        more |= personal_data.erase_next(connection)
        for table in _EXPIRING:
            is_expired = table.c.expires_at <= now_ms()
            some = select(*table.primary_key).where(is_expired).limit(BATCH)
            gone = delete(table).where(tuple_(*table.primary_key).in_(some), is_expired)
            more |= connection.execute(gone).rowcount == BATCH
    return more
