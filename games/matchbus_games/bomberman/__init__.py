"""Bomberman. The rules and messages are in docs/games/bomberman.md."""

from matchbus_games.bomberman.game import Bomberman

__all__ = ["Bomberman"]
