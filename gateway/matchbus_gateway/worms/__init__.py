"""The Worms binary protocol."""

from matchbus_gateway.gateway import Gateway
from matchbus_gateway.session import Session
from matchbus_gateway.wire import Wire


def open_original(gateway: Gateway, wire: Wire) -> Session:
    raise NotImplementedError


def open_published(gateway: Gateway, wire: Wire) -> Session:
    raise NotImplementedError
