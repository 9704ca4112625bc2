"""Correspondence matches, played to the end while the jobs processes and Redis are killed."""

import asyncio
import random
from contextlib import AsyncExitStack, suppress

from matchbus_client import Client, Refused
from tests.support.postal import Count, Purse
from tests.support.stack import Stack, eventually
from tests.support.webhook import Webhook

GOAL = 12
MOST_MATCHES = 30
GAMES = {"wagered": "tests.support.postal:Wagered"}


async def _play(match, chance):
    """Returns how many moves were made. Each is sent until it is answered."""
    moves = 0
    while not match.outcome:
        await asyncio.sleep(chance.uniform(0, 0.6))
        with suppress(Refused):
            await match.refresh()
        if match.is_my_turn:
            moves += 1
            await _insist(match)
    return moves


async def _insist(match):
    before = match.summary.revision
    while match.summary.revision == before:
        with suppress(Refused):
            await match.play(Count())


async def _keep_killing(stack, chance, kills):
    while True:
        await asyncio.sleep(chance.uniform(0.2, 1))
        chance.choice(stack.all("jobs")).kill()
        kills.append("jobs")
        if len(kills) == 3:
            stack.redis_process.kill()
            stack.redis_process.wait()
            await asyncio.to_thread(stack.start_redis)
        await stack.add("jobs")


async def _seat_pair(stack, clients, number):
    ada, bob = [await clients.enter_async_context(Client(stack.gateway.ws_url)) for _ in "ab"]
    await ada.sign_in(f"ada{number}", "long enough", register=True)
    await bob.sign_in(f"bob{number}", "long enough", register=True)
    await bob.join_room((await ada.create_room("wagered", {"goal": GOAL})).id)
    return (ada, bob), (await ada.start_correspondence(), await bob.next_correspondence())


async def correspondence_counts_once(matches, seed):
    chance, kills = random.Random(seed), []
    async with AsyncExitStack() as exits:
        webhook = exits.enter_context(Webhook())
        settings = {"turn_webhook_url": webhook.url, "webhook_secret": "sesame"}
        stack = exits.enter_context(Stack(settings, GAMES, jobs=2))
        tables = [await _seat_pair(stack, exits, n) for n in range(min(matches, MOST_MATCHES))]
        killing = asyncio.create_task(_keep_killing(stack, chance, kills))
        moves = await asyncio.gather(*(_play(one, chance) for _, seats in tables for one in seats))
        killing.cancel()

        assert moves == [GOAL, GOAL - 1] * len(tables)
        for pair, (match, _) in tables:
            assert match.outcome.scores == [GOAL, GOAL - 1]
            for client, score in zip(pair, match.outcome.scores, strict=True):
                assert [past.match for past in await client.history()] == [match.id]
                assert (await client.profile("wagered", Purse)).coins == 5 + 5 * score
            assert (await pair[0].replay(match.id, seat=0)).outcome == match.outcome
        turns = {
            f"{match.id}:{revision}:{(revision - 1) % 2}"
            for _, (match, _) in tables
            for revision in range(1, 2 * GOAL)
        }
        await eventually(lambda: webhook.posts.keys() == turns, "a post for every turn")
    return {"matches": len(tables), "kills": len(kills)}
