"""The pages of the room list that this gateway's clients read and watch.

No change is sent to gateways. One that has watchers reads their pages again when the list has
changed, at a pace that falls with the size of the page and of its audience.
"""

import asyncio
import time
from contextlib import suppress

from matchbus import Refused
from matchbus.bus.connection import REDIS_ERRORS, Bus
from matchbus.bus.registry import Registry
from matchbus.bus.room_list import RoomFilter, RoomList, oldest_first
from matchbus.model import RoomSummary
from matchbus.native.pushes import ListedRoom, Rooms
from matchbus_gateway.session.listener import Listener
from matchbus_gateway.session.waiting import refusing_in_outage

POLL_SECONDS = 0.1
POLL_SECONDS_PER_TAG = 0.0125
SECONDS_PER_WATCHER = 0.0002
"""The more watchers, the more changes each message to them gathers."""
SECONDS_PER_ROOM = 0.0002
KEPT_SECONDS = 5
"""A page that no one watches, after it was last read."""
ROOMS_PER_MESSAGE = 100
"""So many rooms listed count as one more message from the client."""


class _FirstPage:
    """Shared by all who ask for it, so that a crowd costs Redis no more than one client does."""

    def __init__(self, wanted: RoomFilter) -> None:
        self.wanted = wanted
        self.rooms: dict[str, ListedRoom] = {}
        self.watchers: set[Listener] = set()
        self.version: list[bytes | None] | None = None
        self.lock = asyncio.Lock()
        self.checked_at = self.rests_until = 0.0

    async def read(self, source: RoomList, version: list[bytes | None]) -> None:
        before, self.rooms = self.rooms, {room.id: room for room in await source.page(self.wanted)}
        self.version = version
        rest = len(self.rooms) * SECONDS_PER_ROOM + min(1, len(self.watchers) * SECONDS_PER_WATCHER)
        self.rests_until = time.monotonic() + rest
        if not self.watchers:
            return
        changed = [room for id, room in self.rooms.items() if room != before.get(id)]
        removed = [id for id in before if id not in self.rooms]
        if changed or removed:
            changes = Rooms(oldest_first(changed), removed)
            for watcher in list(self.watchers):
                watcher.connection.guard(watcher.on_list, changes)


class RoomDirectory:
    def __init__(self, bus: Bus, registry: Registry) -> None:
        self._list = RoomList(bus)
        self._registry = registry
        self._poll_seconds = POLL_SECONDS + POLL_SECONDS_PER_TAG * len(bus.tags)
        self._pages: dict[RoomFilter, _FirstPage] = {}
        self._watched: dict[Listener, _FirstPage] = {}
        self._in_use = asyncio.Event()

    async def find(self, game: str, number: int) -> RoomSummary:
        """Raises Refused."""
        with refusing_in_outage():
            room = await self._list.find(game, number)
        if room is None:
            raise Refused("no_such_room")
        return room

    async def read(self, listener: Listener, wanted: RoomFilter) -> list[ListedRoom]:
        """It holds every change made so far. Raises Refused."""
        with refusing_in_outage():
            rooms = await self.page(wanted)
        listener.connection.charge(len(rooms) // ROOMS_PER_MESSAGE)
        return rooms

    async def watch(self, listener: Listener, wanted: RoomFilter) -> list[ListedRoom]:
        """The listener hears of every later change. In an outage it gets the last page known."""
        with suppress(Refused):
            await self.read(listener, wanted)
        self.unwatch(listener)
        page = self._first_page(wanted)
        if listener.connection.open:
            self._watched[listener] = page
            page.watchers.add(listener)
        return list(page.rooms.values())

    def unwatch(self, listener: Listener) -> None:
        if page := self._watched.pop(listener, None):
            page.watchers.discard(listener)

    async def page(self, wanted: RoomFilter) -> list[ListedRoom]:
        """Raises Redis's errors."""
        if wanted.after or wanted.name is not None:
            return await self._list.page(wanted)
        page, asked_at = self._first_page(wanted), time.monotonic()
        async with page.lock:
            if page.checked_at <= asked_at:
                await asyncio.sleep(max(0, page.rests_until - time.monotonic()))
                began, version = time.monotonic(), await self._list.version()
                if version != page.version:
                    await page.read(self._list, version)
                page.checked_at = began
        if not (page.rooms or page.watchers):
            self._forget(page)
        return list(page.rooms.values())

    def _first_page(self, wanted: RoomFilter) -> _FirstPage:
        self._in_use.set()
        return self._pages.get(wanted) or self._pages.setdefault(wanted, _FirstPage(wanted))

    def _forget(self, page: _FirstPage) -> None:
        if self._pages.get(page.wanted) is page and not page.lock.locked():
            del self._pages[page.wanted]

    async def keep_watchers_told(self) -> None:
        while await self._in_use.wait():
            await asyncio.sleep(self._poll_seconds)
            for page in list(self._pages.values()):
                if not page.watchers and time.monotonic() > page.checked_at + KEPT_SECONDS:
                    self._forget(page)
            if not self._pages:
                self._in_use.clear()
            elif self._watched:
                with suppress(*REDIS_ERRORS):
                    await self._read_watched_pages()

    async def _read_watched_pages(self) -> None:
        games = {None, *(game for lobby in self._registry.alive("lobby") for game in lobby.games)}
        version = await self._list.version()
        for page in list(self._pages.values()):
            ready = not page.lock.locked() and time.monotonic() > page.rests_until
            can_change = page.rooms or page.wanted.game in games
            if page.watchers and page.version != version and ready and can_change:
                async with page.lock:
                    await page.read(self._list, version)
