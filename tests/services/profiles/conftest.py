import itertools
from contextlib import AsyncExitStack

import pytest

from matchbus_client import Client
from tests.support import orchard, race
from tests.support.stack import Stack

_names = (f"member{number}" for number in itertools.count(1))


@pytest.fixture(scope="session")
def stack():
    settings = {
        "text_filter": "tests.support.orchard:text_filter",
        "sign_in_hook": "tests.support.orchard:vouch",
    }
    games = orchard.GAMES | race.GAMES | {"blighted": "tests.support.orchard:Blighted"}
    with Stack(settings, games) as running:
        yield running


@pytest.fixture
async def connect(stack):
    """`await connect()` gives a client that has not signed in."""
    async with AsyncExitStack() as clients:
        yield lambda: clients.enter_async_context(Client(stack.gateway.ws_url))


@pytest.fixture
def guests(stack, guest):
    async def several(count):
        return [await guest(stack.gateway.ws_url, next(_names)) for _ in range(count)]

    return several
