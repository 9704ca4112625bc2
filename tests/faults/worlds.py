"""Players come and go in worlds with view sync, while workers, lobbies and gateways are killed."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack
from random import Random

from matchbus_client import Client, Disconnected, Refused
from tests.support.drift import GAMES, Current, Move, Sight
from tests.support.stack import Stack, eventually

WORLDS = 5
VISITORS = 4
"""For each world, which has three free seats."""
HISTORY = 100


class Visitor:
    """Its place in a world is the sum of its own moves, so one lost or misplaced would show."""

    def __init__(self, client, rooms, seed):
        self.client, self.moves = client, 0
        self.stays = []
        """Each is a match and the tick that the player saw last."""
        self.given_up = 0
        """Joins that were cut off, for which the world may have given a seat for a moment."""
        self._rooms, self._random = rooms, Random(seed)

    async def keep_visiting(self, over):
        while not over.is_set():
            await asyncio.sleep(self._random.uniform(0, 0.5))
            try:
                await self.client.join_room(self._random.choice(self._rooms))
            except Refused as refusal:
                assert refusal.code in ("room_full", "unavailable", "too_fast"), refusal
                self.given_up += refusal.code == "unavailable"
            except Disconnected:
                await self.client.rooms()  # Once it has resumed, it knows whether it got in.
                self.given_up += not self.client.room
            if self.client.room:
                await self._stay()

    async def _stay(self):
        match, place = await self.client.next_match(), 0
        (seat,), secret = match.seats, match.view(Sight).secret
        for _ in range(self._random.randint(1, 30)):
            place += (step := self._random.randint(1, 40))
            await match.play(Move(step))
            view = match.view(Sight)
            assert (view.places[seat], view.secret) == (place, secret)
            self.moves += 1
        await eventually(self._leave, "the player to leave")
        self.stays.append((match.id, view.ticks))

    async def _leave(self):
        try:
            await self.client.leave_room()
        except Refused as refusal:
            assert refusal.code in ("unavailable", "not_in_room"), refusal
        except Disconnected:
            return False
        return self.client.room is None

    async def has_each_stay_in_history(self):
        history = await self.client.history(limit=HISTORY)
        recorded = len({(entry.match, entry.seats[0].joined) for entry in history})
        assert recorded == len(history), "a stay is there twice"
        assert recorded <= len(self.stays) + self.given_up
        newest = self.stays[self.given_up - HISTORY :]
        return all(any(_covers(entry, *stay) for entry in history) for stay in newest)


def _covers(entry, match, tick):
    """Whether the stay in `entry` lasted into that tick."""
    began, ended = entry.seats[0].joined * Current.tick_rate, entry.seconds * Current.tick_rate
    return entry.match == match and int(began) <= tick + 1 and tick <= round(ended)


async def _kill(stack, role, random):
    victim = random.choice(stack.all(role))
    if role == "worker":
        owners = {process.pid for process in stack.registered() if process.shards}
        victim = next((each for each in stack.all(role) if each.popen.pid in owners), victim)
    victim.kill()
    ports = {f"{name}_port": port for name, port in victim.ports.items()}
    await stack.add(role, **(ports if role == "gateway" else {}))


async def worlds_stay_in_step(_, seed, *, rounds=4):
    random, over, kills = Random(seed), asyncio.Event(), Counter()
    async with AsyncExitStack() as exits:
        stack = exits.enter_context(Stack(games=GAMES, gateway=2, worker=2, matchmaker=0))
        urls = [url for each in stack.all("gateway") for url in (each.ws_url, each.tcp_url)]

        async def guest():
            client = await exits.enter_async_context(Client(random.sample(urls, len(urls))))
            await client.sign_in_guest("Visitor")
            return client

        founders = [await guest() for _ in range(WORLDS)]
        rooms = [(await each.create_room("current", start=True)).id for each in founders]
        worlds = [await each.next_match() for each in founders]
        visitors = [
            Visitor(await guest(), rooms, random.random()) for _ in range(WORLDS * VISITORS)
        ]
        async with asyncio.TaskGroup() as tasks:
            for visitor in visitors:
                tasks.create_task(visitor.keep_visiting(over))
            for role in ("worker", "lobby", "gateway") * rounds:
                await asyncio.sleep(random.uniform(1, 3))
                await _kill(stack, role, random)
                kills[f"{role} kills"] += 1
            over.set()

        for visitor in visitors:
            await eventually(visitor.has_each_stay_in_history, "each stay to be recorded")
        for founder, world in zip(founders, worlds, strict=True):
            await world.play(Move(1))
            assert world.view(Sight).places == {0: 1}
            assert sum(seat is not None for seat in founder.room.seats) == 1
        return {
            "stays": sum(len(each.stays) for each in visitors),
            "given_up": sum(each.given_up for each in visitors),
            "moves": sum(each.moves for each in visitors),
        } | kills
