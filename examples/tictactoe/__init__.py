"""A whole turn-based game, with a clock and a bot."""
