"""Detaches those who have left a world, when their gateway has died before it could."""

from collections import defaultdict
from collections.abc import Iterable

from matchbus.bus import keys
from matchbus.bus.connection import Bus
from matchbus.bus.messages import Control, Detach, Post, to_shard
from matchbus_workers.shard import Shard
from matchbus_workers.world import World


async def detach_leavers(bus: Bus, shards: Iterable[Shard]) -> None:
    """It goes by the inbox, so that a recovery does the same. Raises Redis's errors."""
    owed: dict[tuple[str, str], list[Control]] = defaultdict(list)
    for shard in shards:
        for actor in shard.actors.values():
            for link in actor.record.links.values() if isinstance(actor, World) else ():
                if link.left_room and link.gateway:
                    owed[shard.id, link.gateway].append(Detach(actor.id, link.connection))
    for (id, gateway), controls in owed.items():
        if not await bus.shared().call("HEXISTS", keys.LEASES, gateway):
            await bus.shared(keys.shard_tag(id)).write([to_shard(id, Post(controls=controls))])
