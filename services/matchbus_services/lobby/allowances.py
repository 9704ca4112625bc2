"""How much work one player or address may ask of the lobby."""

from typing import Final

from matchbus.bus.rooms import Room
from matchbus_services.lobby.desk import Allowance, Asker, Desk

CHAT: Final = Allowance("chat", 50, "You are sending too many messages. Wait a few seconds.")
ROWS: Final = Allowance("rows", 5000, "You are looking up too much. Wait a few seconds.")
"""Rows asked for, of players, a leaderboard or a history."""
RETURNS: Final = Allowance("returns", 50, "You are reconnecting too often. Wait a few seconds.")
"""Each is news to the player's whole room."""
REPLAY_BYTES: Final = Allowance(
    "replay-bytes", 4 * 1024 * 1024, "You are fetching replays too fast. Wait a few seconds."
)
"""Replays pass through the gateway's stream, which live matches share."""
_ROOM_NEWS: Final = Allowance(
    "room-news", 4000, "You are changing a crowded room too often. Wait a few seconds."
)
"""Members told of a change."""
CROWD: Final = 16
OPENINGS_PER_ROOM: Final = 60
"""Per hour, for each room that an address may have open."""


async def count_room_change(desk: Desk, asker: Asker, room: Room) -> None:
    if len(room.members) >= CROWD:
        await desk.spend(_ROOM_NEWS, asker.visit.player.id, len(room.members))


async def count_opening(desk: Desk, asker: Asker) -> None:
    """A new room is news to the whole hall, and each match leaves a result and a replay."""
    if address := asker.visit.address:
        most = OPENINGS_PER_ROOM * desk.node.settings.max_rooms_per_address
        reason = "Too many rooms and matches have been asked for from your address this hour."
        await desk.count_hourly(f"openings:{address}", most, reason)
