"""The native protocol, over WebSocket and TCP."""
