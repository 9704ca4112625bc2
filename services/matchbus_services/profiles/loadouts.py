"""Reads the profiles of those who are about to play, and has the game make their loadouts."""

import asyncio
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec

from matchbus import Refused
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.logs import log
from matchbus.node import Node
from matchbus.runtime.rules import Rules, known_fields
from matchbus.runtime.values import sendable_refusal
from matchbus_services.games import Games
from matchbus_services.lobby.client import tell_partition
from matchbus_services.lobby.documents import PendingLoadouts
from matchbus_services.lobby.messages import LoadoutsMade
from matchbus_services.storage import profiles, results
from matchbus_services.storage.database import Database, DatabaseUnavailable
from matchbus_services.storage.threads import DatabaseThreads
from matchbus_services.time_limit import call_with_limit

RESULT_POLLS = 20
RESULT_POLL_SECONDS = 0.1
WAIT_SECONDS = 3
"""For one loadout, with its wait for a thread."""


def make_loadout(rules: Rules, stored: profiles.StoredProfile, request: str = "") -> bytes:
    """For the saved request, unless another is given. Raises Refused, also for a game's fault."""
    own = profiles.rules_of(rules)
    if own.request_type and not request:
        # Another version of the game may have accepted it.
        saved = known_fields(msgspec.json.decode(stored.request), own.request_type)
        request = msgspec.json.encode(saved).decode()
    try:
        return call_with_limit(own.loadout, stored.data, request)
    except Refused as refusal:
        raise sendable_refusal(refusal) from None
    except Exception:
        log.exception("loadout failed", game=rules.name)
        raise Refused("game_error", "The game failed to make that loadout.") from None


class LoadoutThreads:
    """Each game has its own, so that one which hangs holds up no other game and no query."""

    def __init__(self) -> None:
        self._threads = defaultdict[str, ThreadPoolExecutor](lambda: ThreadPoolExecutor(2))

    async def make(self, rules: Rules, stored: profiles.StoredProfile, request: str = "") -> bytes:
        """Raises Refused, or TimeoutError if the game's threads are busy."""
        made = self._threads[rules.name].submit(make_loadout, rules, stored, request)
        return await asyncio.wait_for(asyncio.wrap_future(made), WAIT_SECONDS)


class LoadoutMaker:
    def __init__(self, node: Node, games: Games) -> None:
        self._node = node
        self._games = games
        self._database = DatabaseThreads(Database(node.settings), 2)
        self._threads = LoadoutThreads()

    def take(self, pending: PendingLoadouts) -> None:
        self._node.spawn(self._answer(pending))

    async def _answer(self, pending: PendingLoadouts) -> None:
        # The partition asks again.
        with suppress(Refused, DatabaseUnavailable, TimeoutError, *REDIS_ERRORS):
            if pending.after:
                await self._wait_for_rewards(pending.after)
            await tell_partition(self._node.bus, pending.room, await self._make(pending))

    async def _wait_for_rewards(self, match: str) -> None:
        for _ in range(RESULT_POLLS):
            if await self._database.read(results.find_result, match):
                return
            await asyncio.sleep(RESULT_POLL_SECONDS)

    async def _make(self, pending: PendingLoadouts) -> LoadoutsMade:
        rules, players = self._games.find(pending.game), [seat.player for seat in pending.seats]
        humans = set(filter(None, players))
        stored = await self._database.read(profiles.read_profiles, humans, pending.game)
        made = LoadoutsMade(pending=pending.id)
        for number, player in enumerate(players):
            try:
                own = stored[player] if player else profiles.StoredProfile()
                made.loadouts.append(await self._threads.make(rules, own))
            except Refused as refused:
                refusal = refused.code, refused.reason
                return LoadoutsMade(pending=pending.id, refusal=refusal, refused_seat=number)
        return made
