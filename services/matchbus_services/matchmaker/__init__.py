"""The matchmaker role."""
