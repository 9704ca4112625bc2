import pytest

from tests.browser.conftest import visit
from tests.browser.visitor import HOSTILE_NAME

__all__ = ["visit"]


@pytest.fixture
def seat_two(visit):
    """`await seat_two(game)` gives two browsers at the start of a match."""

    async def start(game, **options):
        ada = await visit("Ada")
        other = await visit(HOSTILE_NAME, await ada.create_room(game, **options))
        await ada.start()
        return ada, other

    return start
