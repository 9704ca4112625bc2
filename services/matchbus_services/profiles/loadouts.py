"""Reads the profiles of those who are about to play, and has the game make their loadouts."""

from contextlib import suppress

from matchbus import Refused
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.node import Node
from matchbus_services.games import Games
from matchbus_services.lobby.client import tell_partition
from matchbus_services.lobby.documents import PendingLoadouts
from matchbus_services.lobby.messages import LoadoutsMade
from matchbus_services.profiles.processes import GameBusy
from matchbus_services.profiles.threads import ProfileThreads
from matchbus_services.storage import profiles
from matchbus_services.storage.database import Database, DatabaseUnavailable
from matchbus_services.storage.recorded import ResultWaiter
from matchbus_services.storage.threads import DatabaseThreads


class LoadoutMaker:
    def __init__(self, node: Node, games: Games) -> None:
        self._node = node
        self._games = games
        self._database = DatabaseThreads(Database(node.settings), 2)
        self._results = ResultWaiter(self._database)
        self._threads = ProfileThreads()

    def take(self, pending: PendingLoadouts) -> None:
        self._node.spawn(self._answer(pending))

    async def _answer(self, pending: PendingLoadouts) -> None:
        # The partition asks again.
        with suppress(Refused, DatabaseUnavailable, *REDIS_ERRORS):
            if pending.after:
                await self._results.wait_for(pending.after)
            await tell_partition(self._node.bus, pending.room, await self._make(pending))

    async def _make(self, pending: PendingLoadouts) -> LoadoutsMade:
        rules, players = self._games.find(pending.game), [seat.player for seat in pending.seats]
        humans = set(filter(None, players))
        stored = await self._database.read(profiles.read_profiles, humans, pending.game)
        made = LoadoutsMade(pending=pending.id)
        for number, player in enumerate(players):
            try:
                own = stored[player] if player else profiles.StoredProfile()
                made.loadouts.append(await self._threads.make_loadout(rules, own))
            except GameBusy:
                raise
            except Refused as refused:
                refusal = refused.code, refused.reason
                return LoadoutsMade(pending=pending.id, refusal=refusal, refused_seat=number)
        return made
