"""Which shard a new match goes to."""

import secrets

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.messages import ShardEntry, encode
from matchbus.bus.registry import Process, Registry
from matchbus_services.lobby.desk import Desk
from matchbus_services.lobby.documents import ShardPlace, shards_key

MATCHES_PER_SHARD = 100
EMPTY_SHARD_MS = 60_000


def placed_key(shard: str) -> str:
    """Sorted set of the shard's matches, by when a census first missed each, or 0."""
    return keys.home(f"placed:{shard}")


async def _places(desk: Desk, game: str, version: int) -> list[ShardPlace]:
    return await desk.ledger.get(shards_key(game, version), list[ShardPlace]) or []


def _takers(registry: Registry, game: str, version: int) -> list[Process]:
    workers = registry.alive("worker")
    return [each for each in workers if not each.draining and each.games.get(game) == version]


async def take_place(desk: Desk, game: str, version: int, match: str) -> str:
    """Count one more match into a shard, opening one if need be. Raises Refused."""
    registry = desk.node.registry
    if not _takers(registry, game, version):
        await registry.beat()  # A gateway that says it is ready may have seen a newer worker.
    able = _takers(registry, game, version)
    if not able:
        raise Refused("no_worker", "No server is available for this game. Try again shortly.")

    # Workers report their loads late, so count from our own books.
    hosted = {(name, number) for worker in able for name, number in worker.games.items()}
    await desk.ledger.fetch(shards_key(*pair) for pair in hosted)
    running = 0
    for pair in hosted:
        running += sum(place.matches for place in await _places(desk, *pair))
    if running >= sum(worker.capacity for worker in able) or all(w.overloaded for w in able):
        raise Refused("server_full", "The servers are full. Try again shortly.")

    places = await _places(desk, game, version)
    # Loads lag behind our books, so if all look full, a new shard would be no better off.
    full = [worker for worker in able if worker.full]
    crowded = {shard for worker in full for shard in worker.shards} if full != able else set()
    free = [p for p in places if p.matches < MATCHES_PER_SHARD and p.id not in crowded]
    if free:
        place = max(free, key=lambda place: place.matches)
    else:
        place = ShardPlace(f"{secrets.choice(desk.node.bus.tags)}.{secrets.token_hex(6)}", 0)
        places.append(place)
        entry = ShardEntry(id=place.id, game=game, version=version)
        desk.ledger.run("HSET", keys.SHARDS, place.id, encode(entry))
        desk.ledger.run("PUBLISH", keys.WORKERS_CHANNEL, "look")
    place.matches += 1
    desk.ledger.run("ZADD", placed_key(place.id), 0, match)
    desk.ledger.put(shards_key(game, version), places)
    return place.id


async def free_place(desk: Desk, game: str, version: int, shard: str, match: str) -> None:
    desk.ledger.run("ZREM", placed_key(shard), match)
    places = await _places(desk, game, version)
    for place in places:
        if place.id == shard:
            place.matches -= 1
            place.empty_since = desk.now
            desk.ledger.put(shards_key(game, version), places)


async def retire_empty_shards(desk: Desk, game: str, version: int) -> None:
    """Give them no more matches. A worker then erases them."""
    places = await _places(desk, game, version)
    old = [p for p in places if p.matches == 0 and desk.now - p.empty_since > EMPTY_SHARD_MS]
    if not old:
        return
    for place in old:
        entry = ShardEntry(id=place.id, game=game, version=version, retired=True)
        desk.ledger.run("HSET", keys.SHARDS, place.id, encode(entry))
    if kept := [place for place in places if place not in old]:
        desk.ledger.put(shards_key(game, version), kept)
    else:
        desk.ledger.delete(shards_key(game, version))
