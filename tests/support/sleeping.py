"""Begins a stack's correspondence matches, and reaches them in its database."""

from matchbus_services.storage import correspondence as storage
from matchbus_services.storage.database import now_ms


async def begin(ada, bob, game="postal", **options):
    room = await ada.create_room(game, options)
    await bob.join_room(room.id)
    return await ada.start_correspondence(), await bob.next_correspondence()


def load(stack, id):
    with stack.database.read() as connection:
        return storage.find_match(connection, id)


def age(stack, id, ms):
    """As if everything in the match had happened that much earlier."""
    match = load(stack, id)
    match.started_at -= ms
    match.moved_at -= ms
    match.ended_at -= ms
    with stack.database.write() as connection:
        assert storage.replace_match(connection, match, now_ms())
