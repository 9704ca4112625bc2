"""Tries a shard's matches under the installed game, while their owner can still keep them."""

import asyncio
from functools import partial

from msgspec import ValidationError

from matchbus import Refused
from matchbus.bus import keys
from matchbus.logs import log
from matchbus.node import Node
from matchbus.runtime.lost_fields import refuse_renamed_field
from matchbus.runtime.match import Match
from matchbus.runtime.migration import check_setup
from matchbus.runtime.rules import Rules
from matchbus_workers.exports import LiveMatch, fetch
from matchbus_workers.hosted_match import GAME_FAULTS


class Declined(Exception):
    """Taking the shard over would end one of its matches."""


async def rehearse(node: Node, rules: Rules, shard: str, owner: str) -> None:
    """Raises Declined. `owner` is a worker's id. A shard that cannot be tried is let through."""
    alive = partial(node.registry.find_alive, "worker")
    redis, trouble = node.bus.shared(keys.shard_tag(shard)), keys.shard(shard).trouble
    # If a game kills each worker that tries it, only taking the shard finds the match and ends it.
    if (last := await redis.call("HGET", trouble, "rehearser")) and not alive(last.decode()):
        return
    try:
        # The stored checkpoints will not do: a slow game's is often still that of its start.
        matches = await fetch(node.bus, shard, give_up=lambda: not alive(owner))
    except (Refused, ValidationError):  # No answer, or one that only another release can read.
        return
    await redis.write([("HSET", trouble, "rehearser", node.id)])
    fit = await can_run(rules, matches)
    await redis.write([("HDEL", trouble, "rehearser")])
    if not fit:
        raise Declined


async def can_run(rules: Rules, matches: list[LiveMatch]) -> bool:
    for live in matches:
        try:
            refuse_renamed_field(rules, live.setup, live.checkpoint)
            match = Match(rules, live.setup, live.checkpoint, strict=live.revision > 0)
            match.release()
            check_setup(rules, live.setup, match.roster)
        except GAME_FAULTS:
            log.warning(
                "this worker cannot run a match, and leaves its shard to the old one",
                match=live.id,
                game=live.setup.game,
                exc_info=True,
            )
            return False
        await asyncio.sleep(0)
    return True
