"""The installed games."""

from functools import cache
from importlib.metadata import entry_points

from matchbus.runtime.rules import Rules

ENTRY_POINT_GROUP = "matchbus.games"


def load_game(name: str) -> Rules:
    """One game, without importing the others."""
    return Rules(name, entry_points(group=ENTRY_POINT_GROUP)[name].load())


@cache
def installed_games() -> dict[str, Rules]:
    """Every game that loads, by name. One that does not is logged."""
    from matchbus.logs import log  # A bot process starts faster without it.

    games = {}
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            games[entry.name] = Rules(entry.name, entry.load())
        except Exception:
            log.exception("game not loaded", game=entry.name)
    return games


def broken_games() -> list[str]:
    """Those that are installed and do not load."""
    return sorted(entry_points(group=ENTRY_POINT_GROUP).names - installed_games().keys())
