"""A player's requests about their own profiles and loadouts."""

from collections.abc import Sequence

import msgspec

from matchbus import Refused
from matchbus.bus.connection import Bus
from matchbus.model import Player
from matchbus.native.profiles import NO_LOADOUT, GetLoadout, GetProfile, ProfileInfo, SetLoadout
from matchbus.runtime.numbers import with_integers
from matchbus.runtime.rules import Rules
from matchbus_services.games import Games
from matchbus_services.lobby.loadouts import refused_loadout
from matchbus_services.profiles.processes import GameBusy
from matchbus_services.profiles.threads import ProfileThreads
from matchbus_services.rate_limits import RateLimit
from matchbus_services.storage import profiles
from matchbus_services.storage.threads import DatabaseThreads

REQUESTS = RateLimit("profiles", 100, "You are asking too often. Wait a few seconds.")


class OwnProfiles:
    def __init__(self, bus: Bus, games: Games, database: DatabaseThreads) -> None:
        self._bus = bus
        self._games = games
        self._database = database
        self._threads = ProfileThreads()

    async def answer(
        self, player: str, request: GetProfile | SetLoadout | GetLoadout, party: Sequence[Player]
    ) -> bytes:
        """The result's JSON."""
        rules = self._games.find(request.game)
        await REQUESTS.spend(self._bus, player)
        if isinstance(request, GetProfile):
            return await self._describe(rules, player)
        if profiles.rules_of(rules).request_type is None:
            raise Refused("no_loadouts", "This game has no loadouts.")
        if isinstance(request, GetLoadout):
            return await self._get_loadout(rules, player, party)
        return await self._set_loadout(rules, player, request)

    async def _describe(self, rules: Rules, player: str) -> bytes:
        stored = await self._database.read(profiles.read_profile, player, rules.name)
        profile = await self._threads.read(rules, player, stored.data)
        request = msgspec.json.decode(stored.request)
        return msgspec.json.encode(ProfileInfo(stored.version, profile, request))

    async def _get_loadout(self, rules: Rules, player: str, party: Sequence[Player]) -> bytes:
        everyone = [player, *(member.id for member in party)]
        stored = await self._database.read(profiles.read_profiles, everyone, rules.name)
        loadout = await self._threads.make_loadout(rules, stored[player])
        for member in party:
            try:
                await self._threads.make_loadout(rules, stored[member.id])
            except GameBusy:
                raise
            except Refused:
                raise Refused(NO_LOADOUT, refused_loadout(member.name)) from None
        return loadout

    async def _set_loadout(self, rules: Rules, player: str, request: SetLoadout) -> bytes:
        asked = with_integers(msgspec.json.encode(request.request)).decode()
        stored = await self._database.read(profiles.read_profile, player, rules.name)
        loadout = await self._threads.make_loadout(rules, stored, asked)
        await self._database.write(profiles.save_request, player, rules.name, asked)
        return loadout
