"""The maps and rooms that one client has been told of."""

import zlib
from collections.abc import Iterable

from matchbus.model import RoomSummary
from matchbus_games.worms.messages import WormsOptions
from matchbus_gateway.worms import wire
from matchbus_gateway.worms.dialect import Dialect


def map_label(file_name: str) -> str:
    """A name that fits on the wire and stands for one map, on any gateway."""
    if wire.cut(file_name) == file_name:
        return file_name
    return wire.cut(file_name, f"~{zlib.crc32(file_name.encode()) & 0xFFFFFF:06x}")


def readable(sent: bytes, most: int, otherwise: str) -> str:
    """A name as the lobby takes it. The protocol has no way to ask for another."""
    text = "".join(filter(str.isprintable, sent.decode(errors="replace")))
    return text.strip()[:most] or otherwise


class Hall:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._listed: dict[str, RoomSummary] = {}
        self._labels: dict[str, int] = {}
        """The number of the room behind each name in the client's list."""

    def room_id(self, number: int) -> str | None:
        return next((room.id for room in self._listed.values() if room.number == number), None)

    def change(self, changed: Iterable[RoomSummary], removed: Iterable[str]) -> bytes:
        return b"".join([*map(self._remove, removed), *map(self._show, changed)])

    def _show(self, room: RoomSummary) -> bytes:
        players = len(room.players)
        if room.phase != "waiting" or players >= room.capacity:
            return self._remove(room.id)
        known = self._listed.get(room.id)
        self._listed[room.id] = room
        if known is None:
            map = map_label(room.options.get("map", WormsOptions().map))
            return wire.room_add(room.number, self._label(room), players, room.capacity, map)
        if self._dialect.updates_rooms and players != len(known.players):
            return wire.room_count(room.number, players)
        return b""

    def _remove(self, room_id: str) -> bytes:
        room = self._listed.pop(room_id, None)
        if room is None:
            return b""
        self._labels = {label: n for label, n in self._labels.items() if n != room.number}
        return wire.room_remove(room.number) if self._dialect.updates_rooms else b""

    def _label(self, room: RoomSummary) -> str:
        """The original client finds a room by its name, so open rooms must not share one."""
        label = wire.cut(room.name)
        if label in self._labels:
            label = wire.cut(room.name, f" #{room.number}")
        self._labels[label] = room.number
        return label
