"""Worms: turn-based artillery on pymunk."""
