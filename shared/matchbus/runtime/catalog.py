"""The installed games."""

from functools import cache
from importlib.metadata import entry_points

import structlog

from matchbus.runtime.rules import Rules

ENTRY_POINT_GROUP = "matchbus.games"


@cache
def installed_games() -> dict[str, Rules]:
    """Every game that loads, by name. One that does not is logged and costs the others nothing."""
    games = {}
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            games[entry.name] = Rules(entry.name, entry.load())
        except Exception:
            structlog.get_logger().exception("game not loaded", game=entry.name)
    return games
