"""A card game with hidden hands."""
