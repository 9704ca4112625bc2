"""Workers: shards, match actors and bot jobs."""
