"""What many scenarios do with a client."""

import asyncio

import pytest

from matchbus import Refused


async def sign_in(client, url):
    await client.connect(url)
    return await client.request("sign_in_guest", name=client.name)


async def begin(client, url, game, **options):
    welcome = await sign_in(client, url)
    await client.request("create_room", game=game, options=options, start=True)
    await client.until(lambda: client.seen["views"], "the first view")
    return welcome


async def refusal(answer):
    with pytest.raises(Refused) as refused:
        await answer
    return refused.value.code


def add(client, count):
    return asyncio.gather(*(client.play("add") for _ in range(count)))


def totals(client):
    return [event["total"] for event in client.seen["event"] if "total" in event]


async def assert_total(client, total):
    """One more command shows how many came before it."""
    await client.play("add")
    await client.until(lambda: totals(client) and totals(client)[-1] > total, "the last event")
    assert totals(client)[-1] == total + 1
    assert totals(client) == sorted(set(totals(client)))
