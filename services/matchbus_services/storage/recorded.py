"""Players hear of a match's end before the jobs role has recorded it."""

import asyncio

from matchbus_services.storage import results
from matchbus_services.storage.threads import DatabaseThreads

POLLS = 20
POLL_SECONDS = 0.1


async def wait_for_result(database: DatabaseThreads, match: str) -> None:
    """Its ratings and rewards come with it. This gives up quietly, since jobs may be down."""
    for _ in range(POLLS):
        if await database.read(results.find_result, match):
            return
        await asyncio.sleep(POLL_SECONDS)
