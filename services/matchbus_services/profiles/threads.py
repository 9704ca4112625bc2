"""Runs a game's code for profiles and loadouts, off the event loop and in a child process.

Even reading a profile is such code, since its type may have a `__post_init__`.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import msgspec

from matchbus import Refused
from matchbus.logs import log
from matchbus.runtime.profiles import ProfileRules
from matchbus.runtime.rules import Rules, known_fields
from matchbus_services.profiles.child import check_json, read_as_data
from matchbus_services.profiles.processes import GameBusy, call_in_child
from matchbus_services.storage.profiles import StoredProfile, rules_of

WAIT_SECONDS = 3
"""For one call, with its wait for a thread."""

T = TypeVar("T")


class ProfileThreads:
    """Each game has its own, so that one which hangs holds up no other game and no query.

    Each method raises Refused, also for a game's fault.
    """

    def __init__(self) -> None:
        self._threads = defaultdict[str, ThreadPoolExecutor](lambda: ThreadPoolExecutor(2))

    async def read(self, rules: Rules, player: str, data: str) -> Any:
        """The stored profile with its defaults, as JSON data."""
        return await self._call(
            rules,
            lambda: call_in_child(rules, read_as_data, data),
            "read that profile",
            "profile unreadable",
            player=player,
        )

    async def check(self, rules: Rules, given: object, stored: StoredProfile) -> str:
        """What to store for a profile from outside."""
        return await self._call(
            rules,
            lambda: call_in_child(rules, check_json, msgspec.json.encode(given), stored.data),
            "check that profile",
            "profile check failed",
        )

    async def make_loadout(self, rules: Rules, stored: StoredProfile, request: str = "") -> bytes:
        """For the saved request, unless another is given."""
        own = rules_of(rules)
        if own.request_type and not request:
            # Another version of the game may have accepted it.
            saved = known_fields(msgspec.json.decode(stored.request), own.request_type)
            request = msgspec.json.encode(saved).decode()
        return await self._call(
            rules,
            lambda: call_in_child(rules, ProfileRules.loadout, stored.data, request),
            "make that loadout",
            "loadout failed",
        )

    async def _call(
        self, rules: Rules, work: Callable[[], T], purpose: str, event: str, **details: str
    ) -> T:
        """If `work` fails, the refusal names its `purpose`, and the log has `event`."""

        def refusing() -> T:
            try:
                return work()
            except Refused:
                raise
            except Exception:
                log.exception(event, game=rules.name, **details)
                raise Refused("game_error", f"The game failed to {purpose}.") from None

        done = asyncio.wrap_future(self._threads[rules.name].submit(refusing))
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                return await done
        except TimeoutError:
            raise GameBusy("unavailable", f"The game is slow to {purpose}. Try again.") from None
