"""How the processes talk: Redis connections, keys and messages."""
