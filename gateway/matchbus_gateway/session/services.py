"""What all of a gateway's sessions share, and the loops that keep it going."""

import asyncio
from contextlib import suppress

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.bus.directory import Directory
from matchbus.bus.lobby import Announcement, MatchAddress
from matchbus.bus.tolerant import decode_one
from matchbus.load import LoadMeter
from matchbus.node import Node
from matchbus.periodic import HEARTBEAT_SECONDS, sleep_until_next
from matchbus.text_filter import TextFilter
from matchbus_gateway.session.directory import RoomDirectory
from matchbus_gateway.session.lobby import LobbyLink
from matchbus_gateway.session.posting import ShardPoster
from matchbus_gateway.session.queries import QueryClient
from matchbus_gateway.session.streams import StreamReader
from matchbus_gateway.session.subscription import Feeds

CHECK_SECONDS = HEARTBEAT_SECONDS / 2

_decode_announcement = decode_one(Announcement, "announcements")


class Services:
    def __init__(self, node: Node) -> None:
        self.lobby = LobbyLink(node.bus, node.registry, TextFilter(node.settings))
        self.queries = QueryClient(node.bus, node.registry)
        self.rooms = RoomDirectory(node.bus, node.registry)
        self.directory = Directory(node.bus)
        self.feeds = Feeds(node, self._poster_for)
        self._node = node
        self._posters: dict[tuple[str, int], ShardPoster] = {}
        self._needs_repair = asyncio.Event()
        self._hears_hall = False

    async def start(self) -> None:
        node, on_gap = self._node, self._needs_repair.set
        node.registry.on_message, node.registry.on_return = self.queries.receive, on_gap
        meter = LoadMeter(node.process, node.settings.max_lag_ms)
        readers = [
            StreamReader(node, tag, meter, self.feeds.receive, self.lobby.receive, on_gap)
            for tag in node.bus.tags
        ]
        for reader in readers:
            await reader.keep_streams()
            node.spawn(reader.replicas.run())
            node.spawn(reader.run())
        await node.join()
        node.spawn(meter.run(node.registry))
        for poster in self.lobby.posters.values():
            node.spawn(poster.run())
        node.spawn(self._keep_hearing_hall())
        node.spawn(self.rooms.keep_watchers_told())
        node.spawn(self._keep_repairing(readers))
        node.spawn(self._keep_checking_matches())

    def is_ready(self) -> bool:
        registry = self._node.registry
        can_play = self.lobby.available() and any(not w.draining for w in registry.alive("worker"))
        return can_play and registry.healthy and self._hears_hall and not registry.own.draining

    async def online_player(self, number: int) -> str:
        """The id of the player with that number. Raises Refused."""
        with suppress(*REDIS_ERRORS):
            if player := await self.directory.player(number):
                return player.id
        raise Refused("no_such_player")

    def _poster_for(self, match: MatchAddress) -> ShardPoster:
        tag, rate = kind = keys.shard_tag(match.shard), match.post_rate
        if kind not in self._posters:
            node = self._node
            self._posters[kind] = ShardPoster(node.bus.connection(tag), node.id, rate)
            node.spawn(self._posters[kind].run())
        return self._posters[kind]

    async def _keep_hearing_hall(self) -> None:
        async for payload in self._node.bus.connection().listen(keys.HALL_CHAT):
            self._hears_hall = True
            if payload is not None and (news := _decode_announcement(payload)):
                for chat, attachment in news.chat:
                    self.lobby.tell_hall(chat, attachment)

    async def _keep_repairing(self, readers: list[StreamReader]) -> None:
        while await self._needs_repair.wait():
            # The answers need somewhere to go, and the lobby must see this gateway alive.
            await asyncio.gather(*(reader.keep_streams() for reader in readers))
            await self._node.registry.beat()
            self._needs_repair.clear()
            self.lobby.repair()
            await asyncio.sleep(1)

    async def _keep_checking_matches(self) -> None:
        registry = self._node.registry
        while True:
            await sleep_until_next(HEARTBEAT_SECONDS if self.feeds.empty else CHECK_SECONDS)
            workers = registry.alive("worker") if registry.connected else ()
            self.feeds.check({shard for worker in workers for shard in worker.shards})
