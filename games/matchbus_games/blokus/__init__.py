"""Blokus Classic for four. See docs/games/blokus.md."""

from matchbus_games.blokus.game import Blokus

__all__ = ["Blokus"]
