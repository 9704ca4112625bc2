"""Gateways: sockets and protocols, and no truth."""
