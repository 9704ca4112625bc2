"""Patches at a gateway: gaps, slow clients and observers, driven directly."""

import math
from collections import deque

import pytest

from matchbus.bus.messages import FinalViews, Patches, SeatSnapshot
from matchbus.runtime.records import Outcome
from matchbus_gateway.protocols.native.pace import MAX_PROBES, Pace
from tests.gateway.rig import ADA, BOB, MATCH, room, update

PLAYING = room(seats=(ADA,), others=(BOB,), match=MATCH)
FRAME = b"\x82\x02\x07P"
PROBE = b'\x81\x10{"type":"probe"}'


@pytest.fixture
async def ada(rig):
    peer = await rig.native(ADA, PLAYING)
    rig.snapshot(peer, sync_rate=20)
    await peer.send(type="caught_up")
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
    assert ada.types() == ["large", "snapshot", "probe"]
    rig.show(update(0, patches=Patches(0, 1, [(bytes(size - 1), {ada.id: 7})])))
    assert b'{"type":"large","bytes":%d}\x82' % size in ada.read()


async def test_a_lost_round_brings_a_snapshot_but_a_new_owners_first_does_not(rig, ada):
    rig.show(patch(ada, 0), patch(ada, 1), patch(ada, 0, 500))
    assert (ada.read(), await rig.posted()) == (3 * FRAME, ([], []))
    rig.show(patch(ada, 501), patch(ada, 502))
    assert (ada.read(), await rig.posted()) == (b"", ([], ["Attach"]))


async def play_over_link(rig, peer, seconds, *, speed, round_trip=0, view=b"{}"):
    """Patches 100 bytes a second, over a link that carries `speed(second)` bytes in each.

    Returns how many snapshots were sent, and the longest that anything waited for the link.
    """
    waiting, answers, snapshots, longest, room = deque(), [], 0, 0, 0

    def take(now):
        for index, part in enumerate(peer.read().split(PROBE)):
            waiting.extend([(now, None)] * bool(index) + [(now, len(part))])

    def show(now, text):
        rig.show(update(0, patches=Patches(0, 1, [(text, {peer.id: 7})])))
        take(now)

    for now in range(seconds):
        if not now or await rig.posted() == ([], ["Attach"]):
            snapshots += 1
            rig.snapshot(peer, view, sync_rate=20)
            show(now, view)
        show(now, bytes(100))
        room = speed(now) + (room if waiting[0][0] < now else 0)
        while waiting and (waiting[0][1] or 0) <= room:
            sent, size = waiting.popleft()
            room -= size or 0
            answers += [now + round_trip] * (size is None)
            longest = max(longest, now - sent)
        for _ in range(answers.count(now)):
            await peer.send(type="caught_up")
        peer.connection.on_second()
        take(now + 1)
    return snapshots, longest


@pytest.mark.parametrize("round_trip", [0, 1, 3, 5])
async def test_a_steady_delay_brings_no_second_snapshot(rig, ada, round_trip):
    played = await play_over_link(rig, ada, 30, speed=lambda _: 1000, round_trip=round_trip)
    assert played == (1, 0)


async def test_a_slow_snapshot_brings_no_second_and_nor_does_a_shorter_stall(rig, ada):
    def speed(second):
        return 0 if 60 <= second < 74 else 4000

    view = b'"%b"' % (b"x" * 100_000)
    assert (await play_over_link(rig, ada, 90, speed=speed, view=view))[0] == 1


async def test_a_link_slower_than_the_patches_does_not_fall_ever_further_behind(rig, ada):
    def speed(second):
        return 60 if second else 1000

    snapshots, longest = await play_over_link(rig, ada, 200, speed=speed)
    assert snapshots > 1
    assert longest < 15


async def test_a_client_that_is_behind_gets_its_snapshot_when_it_has_read_everything(rig, ada):
    for round in range(3):
        rig.show(patch(ada, round))
        ada.connection.on_second()
    for _ in range(ada.read().count(PROBE)):
        assert await rig.posted() == ([], [])
        await ada.send(type="caught_up")
    assert await rig.posted() == ([], ["Attach"])


async def test_a_snapshot_keeps_its_time_when_an_earlier_probe_is_answered(rig, ada):
    rig.show(patch(ada, 0))
    ada.connection.on_second()
    rig.snapshot(ada, b'"%b"' % (b"x" * 100_000), sync_rate=20)
    await ada.send(type="caught_up")
    for round in range(1, 20):
        ada.read()
        rig.show(patch(ada, round))
        assert ada.read() == FRAME
        ada.connection.on_second()


async def test_patches_that_pile_up_behind_a_large_snapshot_stop_short_of_the_limit(rig, ada):
    view = b'"%b"' % (b"x" * 2_000_000)
    rig.snapshot(ada, view, sync_rate=20)
    for text in (view, *[bytes(600_000)] * 10):
        rig.show(update(0, patches=Patches(0, 1, [(text, {ada.id: 7})])))
        ada.connection.on_second()
    (limit,) = ada.transport.set_write_buffer_limits.call_args.args
    assert 2 * len(view) < ada.connection.unread() < limit
    for _ in range(ada.read().count(PROBE)):
        await ada.send(type="caught_up")
    assert await rig.posted() == ([], ["Attach"])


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
    assert ada.types() == ["snapshot", "probe"]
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


def test_the_probes_of_a_client_that_never_answers_are_bounded():
    pace = Pace()
    for _ in range(3 * MAX_PROBES):
        pace.note_snapshot(0)
    pace.count_second(unread=2**30)
    assert [pace.note_answer() for _ in range(MAX_PROBES)][-2:] == [False, True]
