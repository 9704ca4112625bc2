"""Patches at a gateway: gaps, slow clients and observers, driven directly."""

import math

import pytest

from matchbus.bus.messages import FinalViews, Patches, SeatSnapshot
from matchbus.runtime.records import Outcome
from tests.gateway.rig import ADA, BOB, MATCH, room, update

PLAYING = room(seats=(ADA,), others=(BOB,), match=MATCH)
FRAME = b"\x82\x02\x07P"


@pytest.fixture
async def ada(rig):
    peer = await rig.native(ADA, PLAYING)
    rig.snapshot(peer, sync_rate=20)
    peer.read()
    await rig.posted()
    return peer


def patch(peer, after, round=None, **more):
    return update(0, patches=Patches(after, round or after + 1, [(b"P", {peer.id: 7})]), **more)


async def test_a_patch_stands_for_its_ack(rig, ada):
    rig.show(patch(ada, 0, acks={ada.id: 7}))
    assert ada.read() == FRAME
    rig.show(update(0, patches=Patches(1, 1), acks={ada.id: 8}))
    assert ada.messages() == [{"type": "ack", "n": 8}]


@pytest.mark.parametrize("size", [32_768, 70_000])
async def test_a_large_snapshot_or_patch_is_announced(rig, ada, size):
    rig.snapshot(ada, b'"%b"' % (b"x" * size), sync_rate=20)
    assert ada.types() == ["large", "snapshot"]
    rig.show(update(0, patches=Patches(0, 1, [(bytes(size - 1), {ada.id: 7})])))
    assert b'{"type":"large","bytes":%d}\x82' % size in ada.read()


async def test_a_lost_round_brings_a_snapshot_but_a_new_owners_first_does_not(rig, ada):
    rig.show(patch(ada, 0), patch(ada, 1), patch(ada, 0, 500))
    assert (ada.read(), await rig.posted()) == (3 * FRAME, ([], []))
    rig.show(patch(ada, 501), patch(ada, 502))
    assert (ada.read(), await rig.posted()) == (b"", ([], ["Attach"]))


async def answer_after(rig, peer, seconds):
    """Whether a client that takes so long over a probe is sent for a snapshot."""
    rig.show(patch(peer, 0))
    for _ in range(1 + seconds):
        peer.connection.on_second()
    await peer.send(type="caught_up")
    return await rig.posted() == ([], ["Attach"])


@pytest.mark.parametrize("round_trip", [0, 1, 3])
async def test_a_steady_delay_brings_no_snapshot_but_a_growing_one_does(rig, ada, round_trip):
    for seconds in (round_trip, round_trip + 1, round_trip, round_trip + 1):
        assert not await answer_after(rig, ada, seconds)
    assert await answer_after(rig, ada, round_trip + 2)


async def test_a_slow_snapshot_brings_no_other_and_nor_does_a_shorter_stall(rig, ada):
    rig.snapshot(ada, b'"%b"' % (b"x" * 100_000), sync_rate=20)
    for seconds in (25, 0, 14, 0):
        assert not await answer_after(rig, ada, seconds)


async def test_a_link_that_slows_down_costs_one_snapshot(rig, ada):
    assert not await answer_after(rig, ada, 0)
    assert await answer_after(rig, ada, 3)
    rig.snapshot(ada, sync_rate=20)
    for _ in range(3):
        assert not await answer_after(rig, ada, 3)


async def test_a_client_that_falls_behind_skips_to_a_snapshot(rig, ada):
    for round in range(2):
        rig.show(patch(ada, round))
        assert ada.read() == FRAME
        ada.connection.on_second()
        assert ada.types() == ["probe"]
        if round == 0:
            await ada.send(type="caught_up")
    ada.connection.on_second()
    ada.connection.on_second()
    rig.show(patch(ada, 2), patch(ada, 3))
    assert (ada.read(), await rig.posted()) == (b"", ([], []))

    await ada.send(type="caught_up")
    assert await rig.posted() == ([], ["Attach"])
    rig.snapshot(ada, sync_rate=20)
    assert ada.types() == ["snapshot"]
    rig.show(patch(ada, 4))
    assert ada.read() == FRAME


async def test_a_client_that_is_behind_at_the_end_gets_the_final_view(rig, ada):
    rig.show(patch(ada, 0))
    for _ in range(6):
        ada.connection.on_second()
    ada.read()
    rig.show(patch(ada, 1, outcome=Outcome(ranks=[1]), final=FinalViews(b"1", {}, 20)))
    snapshot, ended = ada.messages()
    assert (snapshot["view"], snapshot["sync_rate"], ended["type"]) == (1, 20, "ended")


async def test_a_forbidden_observer_sees_only_that_the_match_has_ended(rig, ada):
    bob = await rig.native(BOB, PLAYING)
    rig.show(update(0, snapshots={bob.id: SeatSnapshot([], 0, [], b"", delay=math.inf)}))
    rig.show(update(0, "public"), update(1, outcome=Outcome(ranks=[1]), final=FinalViews(b"", {})))
    assert bob.types() == ["ended"]
