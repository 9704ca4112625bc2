"""What a game is written against. Import these names from `matchbus`."""
