"""The original Blokus server's WebSocket protocol. See docs/protocols/blokus.md."""

from functools import partial

from matchbus_gateway.blokus.session import BlokusSession
from matchbus_gateway.wire import Opener


def opener(query: dict[str, list[str]]) -> Opener:
    return partial(BlokusSession, published="published" in query.get("dialect", ()))
