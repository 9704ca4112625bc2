"""Results, ratings and webhooks."""
