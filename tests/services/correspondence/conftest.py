import itertools

import pytest

from matchbus_client import Client
from tests.support.postal import GAMES
from tests.support.stack import Stack

_names = (f"player{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def stack(webhook):
    settings = {"turn_webhook_url": webhook.url, "webhook_secret": "sesame"}
    games = {name.lower(): f"tests.support.postal:{name}" for name in ("Wagered", "Secret")}
    with Stack(settings, games=GAMES | games) as running:
        yield running


@pytest.fixture
async def pair(stack):
    """Two accounts, one on each transport."""
    async with Client(stack.gateway.ws_url) as ada, Client(stack.gateway.tcp_url) as bob:
        for client in (ada, bob):
            await client.sign_in(next(_names), "long enough", register=True)
        yield ada, bob
