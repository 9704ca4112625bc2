"""Worms: turn-based artillery on pymunk."""

from matchbus_games.worms.game import Worms

__all__ = ["Worms"]
