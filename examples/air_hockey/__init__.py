"""A real-time game on pymunk."""
