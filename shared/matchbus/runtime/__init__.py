"""Runs games, with no I/O: used by workers, replays and the test kit alike."""
