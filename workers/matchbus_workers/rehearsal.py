"""Tries a shard's matches under the installed game, while their owner can still keep them."""

import asyncio
from collections.abc import Iterable

from matchbus.logs import log
from matchbus.runtime.match import Match
from matchbus.runtime.migration import check_setup
from matchbus.runtime.rules import Rules
from matchbus_workers.hosted_match import GAME_FAULTS
from matchbus_workers.stored import Record


class Declined(Exception):
    """Taking the shard over would end one of its matches."""


async def rehearse(rules: Rules, records: Iterable[Record]) -> None:
    """Raises Declined."""
    for record in records:
        setup = record.start.setup
        try:
            Match(rules, setup, record.checkpoint, strict=record.revision > 0).release()
            check_setup(rules, setup)
        except GAME_FAULTS:
            log.warning(
                "this worker cannot run a match, and leaves its shard to the old one",
                match=record.start.match,
                game=setup.game,
                exc_info=True,
            )
            raise Declined from None
        await asyncio.sleep(0)
