"""The installed games."""

import sys
import traceback
from functools import cache
from importlib.metadata import entry_points

from matchbus.runtime.rules import Rules

ENTRY_POINT_GROUP = "matchbus.games"


def load_game(name: str) -> Rules:
    """One game, without importing the others."""
    return Rules(name, entry_points(group=ENTRY_POINT_GROUP)[name].load())


@cache
def installed_games() -> dict[str, Rules]:
    """Every game that loads, by name. One that does not is logged and costs the others nothing."""
    games = {}
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            games[entry.name] = Rules(entry.name, entry.load())
        except Exception:
            _report_failure(entry.name)
    return games


def _report_failure(game: str) -> None:
    # A bot process starts faster without these.
    import structlog

    from matchbus.logs import log

    if structlog.is_configured():
        log.exception("game not loaded", game=game)
    else:
        # structlog would write to standard output, and so into the file that a command makes.
        print(f"The game {game} does not load:\n{traceback.format_exc()}", file=sys.stderr)
