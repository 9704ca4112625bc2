"""The maps and rooms that one client has been told of."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

from matchbus.bus.room_list import RoomFilter
from matchbus.model import RoomSummary
from matchbus.native.pushes import Rooms
from matchbus_gateway.protocols.worms import wire
from matchbus_gateway.protocols.worms.wire import Dialect

GAME = "worms"
OPEN_ROOMS = RoomFilter(GAME, "open", 1000)
MAX_REMEMBERED = 2000


class ShownRoom(NamedTuple):
    number: int
    label: str
    players: int
    details: tuple[str, int, str]
    """Its name, capacity and map, which no message can change."""


def map_label(file_name: str) -> str:
    """A name that fits on the wire and stands for one map, on any gateway."""
    if wire.cut(file_name) == file_name:
        return file_name
    return wire.cut(file_name, f"~{zlib.crc32(file_name.encode()) & 0xFFFFFF:06x}")


def readable(sent: bytes, most: int, otherwise: str) -> str:
    """A name as the lobby takes it. The protocol has no way to ask for another."""
    text = "".join(filter(str.isprintable, sent.decode(errors="replace")))
    return text.strip()[:most] or otherwise


class ShownRooms:
    """Follows the page `OPEN_ROOMS`, which a room leaves when it fills or starts."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._listed: dict[str, ShownRoom] = {}
        self._labels: set[str] = set()
        self._first_labels: dict[int, str] = {}
        """By number. The original client forgets no room, and keeps the first name of each."""

    def meant_by(self, number: int) -> int:
        """Of the rooms with the chosen name, the original client may ask for one that is closed."""
        label = self._first_labels.get(number)
        namesakes = (room.number for room in self._listed.values() if room.label == label)
        return max(namesakes, default=number)

    def change(self, changes: Rooms) -> bytes:
        return b"".join([*map(self._remove, changes.removed), *map(self._show, changes.changed)])

    def catch_up(self, rooms: Iterable[RoomSummary], *, anew: bool) -> bytes:
        """Bring the client's list up to date; with `anew`, add every open room again."""
        open_rooms = {room.id: room for room in rooms}
        parts = [self._remove(id) for id in list(self._listed) if id not in open_rooms]
        if anew:
            self._listed.clear()
            self._labels.clear()
        return b"".join([*parts, *map(self._show, open_rooms.values())])

    def _show(self, room: RoomSummary) -> bytes:
        players, map = len(room.players), map_label(room.options["map"])
        known, details = self._listed.get(room.id), (room.name, room.capacity, map)
        if known is None or (known.details != details and self._dialect.updates_rooms):
            removal, label = self._remove(room.id), self._new_label(room)
            self._listed[room.id] = ShownRoom(room.number, label, players, details)
            return removal + wire.room_add(room.number, label, players, room.capacity, map)
        self._listed[room.id] = known._replace(players=players)
        if self._dialect.updates_rooms and players != known.players:
            return wire.room_count(room.number, players)
        return b""

    def _remove(self, room_id: str) -> bytes:
        known = self._listed.pop(room_id, None)
        if known is None:
            return b""
        self._labels.discard(known.label)
        return wire.room_remove(known.number) if self._dialect.updates_rooms else b""

    def _new_label(self, room: RoomSummary) -> str:
        """The original client finds a room by its name, so open rooms must not share one."""
        label = wire.cut(room.name)
        if label in self._labels:
            label = wire.cut(room.name, f" #{room.number}")
        if not self._dialect.updates_rooms:
            label = self._first_labels.setdefault(room.number, label)
            if len(self._first_labels) > MAX_REMEMBERED:
                del self._first_labels[next(iter(self._first_labels))]
        self._labels.add(label)
        return label
