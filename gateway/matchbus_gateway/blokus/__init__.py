"""The Blokus WebSocket protocol."""

from matchbus_gateway.wire import Opener


def opener(query: dict[str, list[str]]) -> Opener:
    raise NotImplementedError
