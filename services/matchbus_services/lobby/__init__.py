"""The lobby role: players, rooms, chat, and the start and end of matches."""
