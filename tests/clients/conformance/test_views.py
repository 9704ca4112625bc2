"""Each client's views: their patches and their generated types."""

import asyncio
import json

import msgspec
import pytest

from matchbus.sync.vectors import vectors
from tests.clients.conformance.steps import begin, sign_in
from tests.clients.conformance.zoo import HUGE, THINGS, Keep

pytestmark = pytest.mark.tools


async def test_patches_keep_each_seats_view_current_and_a_damaged_one_is_never_shown(
    for_each_client,
):
    async def scenario(client, link):
        def places():
            return [view["places"] for view in client.seen["views"][-1]]

        await sign_in(client, link.url)
        await client.request("create_room", game="current")
        await client.request("sit", extra=True)
        await client.request("start_match")
        await client.until(lambda: client.seen["views"])
        await client.play("move", local=1, by=1000)
        await client.until(lambda: places() == [{"0": 0}, {"1": 1000}], "two views")
        await client.until(lambda: len(link.sent_of_type("caught_up")) >= 2, "two probes")
        assert link.connections == 1

        link.tamper = lambda m: m if isinstance(m, str) else m[:-1] + bytes([m[-1] ^ 0x10])
        await client.until(lambda: link.connections > 1, "a new socket")
        await client.play("move", by=990)
        await client.until(lambda: places() == [{"0": 990, "1": 1000}] * 2, "the same view")
        ticks = [views[0]["ticks"] for views in client.seen["views"]]
        assert ticks == sorted(ticks)
        assert len({views[0]["secret"] for views in client.seen["views"]}) == 1

    await for_each_client(scenario)


async def test_the_patch_vectors(for_each_client):
    cases = vectors(chains=10)

    async def scenario(client, link):
        every = [*cases["sound"], *cases["damaged"]]
        orders = (client.order("patch", old=case["old"], message=case["message"]) for case in every)
        for case, result in zip(every, await asyncio.gather(*orders), strict=True):
            wanted = {key: case[key] for key in ("new", "acked", "time")} if "new" in case else None
            assert result == wanted

    await for_each_client(scenario)


async def test_generated_types_read_and_write_every_kind_of_field(for_each_client):
    async def scenario(client, link):
        await begin(client, link.url, "zoo")
        await client.play("keep", things=json.loads(msgspec.json.encode(THINGS)))
        link.cut()
        await client.until(lambda: client.view["things"], "a snapshot")
        await client.order("echo")
        echoed = link.sent_of_type("play")[-1]
        assert echoed["n"] == 2
        assert msgspec.json.decode(json.dumps(echoed["command"]), type=Keep).things == THINGS

    await for_each_client(scenario)


async def test_integers_at_the_edges_of_64_bits_reach_every_client(for_each_client):
    async def scenario(client, link):
        await begin(client, link.url, "zoo")
        await client.play("keep", things=json.loads(msgspec.json.encode(THINGS)))
        # Godot 3 prints an error for a key that its `int` cannot hold.
        key = 1 if client.name == "godot" else HUGE
        await client.play("inflate", key=str(key))
        await client.until(lambda: len(client.seen["event"]) == 2, "the event")
        link.cut()
        await client.until(lambda: client.view["things"], "a snapshot")
        if client.name == "csharp":
            await client.order("echo")
            echoed, wrapped = link.sent_of_type("play")[-1]["command"]["things"], HUGE - 2**64
            assert [echoed["large"], echoed["class"], echoed["point"][0]] == [wrapped] * 3
            assert echoed["byNumber"] == {str(wrapped): [-1, 2**63 - 1, -(2**63)]}
            assert [echoed["fraction"], echoed["either"]] == [HUGE] * 2
        await client.play("win")
        await client.until(lambda: client.seen["ended"], "the end")
        await client.request("leave_room")
        assert link.connections == 2

    await for_each_client(scenario)
