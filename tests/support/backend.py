"""A server with the backend API, a client for it, and a game that uses all it offers."""

from typing import Annotated

import httpx
from msgspec import Meta, Struct

from matchbus import Message, Options, Refused, Table, signal
from tests.support import meadow, postal, race
from tests.support.gate import wait_at
from tests.support.stack import PATIENCE, Stack
from tests.support.tally import Added, Count

KEY = "the-key-of-these-tests"
GAMES = {
    **race.GAMES,
    **postal.GAMES,
    **meadow.GAMES,
    "derby": "tests.support.backend:Derby",
    "wagered": "tests.support.postal:Wagered",
}


class Stable(Struct):
    coins: Annotated[int, Meta(ge=0)] = 0
    lame: bool = False


class Tack(Options, frozen=True):
    gate: str = ""


class Tailwind(Message):
    amount: int


class Derby(race.Race):
    profile_type = Stable

    def make_loadout(self, profile: Stable, request: Tack):
        wait_at(request.gate)
        if profile.lame:
            raise Refused("lame", "Your horse is lame.")
        return profile.coins

    @signal
    def tailwind(self, count: Count, table: Table, wind: Tailwind):
        if wind.amount < 1:
            raise Refused("headwind", "That is no help.")
        count.total += wind.amount
        table.emit(Added(-1, count.total))


def api_stack(settings=None, **counts):
    return Stack({"api_key": KEY, **(settings or {})}, GAMES, **{"api": 1, **counts})


def api_url(stack):
    return f"http://127.0.0.1:{stack.all('api')[0].ports['api']}"


class Backend(httpx.AsyncClient):
    def __init__(self, url, key=KEY):
        headers = {"Authorization": f"Bearer {key}"}
        super().__init__(base_url=f"{url}/v1", headers=headers, timeout=PATIENCE, trust_env=False)

    async def call(self, method, path, body=None, status=(200, 204)):
        response = await self.request(method, path, json=body)
        assert response.status_code in status, (response.status_code, response.text)
        return response.json() if response.content else None

    async def read(self, path):
        return await self.call("GET", path)

    async def create(self, key, players, status=(200,), **fields):
        seats = [{"player": player.id} for player in players]
        body = {"game": "race", "seats": seats, **fields}
        return await self.call("PUT", f"/matches/{key}", body, status)
