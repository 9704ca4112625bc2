"""A world over real sockets, through the death of its worker and of its lobby."""

import asyncio
import time

import pytest

from matchbus import Refused
from matchbus.bus.registry import SETTLING_SECONDS
from tests.support.meadow import GAMES, Baskets, Close, Pick
from tests.support.stack import Stack, eventually


async def history_of(client, length):
    async def recorded():
        found = await client.history()
        return found if len(found) == length else None

    return await eventually(recorded, "the history")


async def test_an_empty_world_waits_again_after_an_outage_of_redis(guest):
    with Stack(games=GAMES, redis_options=("--appendfsync", "always"), jobs=0) as stack:
        ada = await guest(stack.gateway.ws_url, "Ada")
        room = await ada.create_room("meadow", {"empty_seconds": 3}, start=True)
        await ada.next_match()
        await ada.leave_room()
        stack.redis_process.kill()
        await asyncio.sleep(3)  # The outage outlasts the world's wait.
        back = time.monotonic()
        stack.start_redis()
        await eventually(lambda: stack.room(room.id) is None, "the world's end")
        assert time.monotonic() - back > SETTLING_SECONDS + 2


async def test_players_come_and_go_while_servers_die(guest):
    with Stack(games=GAMES, worker=2) as stack:
        url = stack.gateway.ws_url
        ada, bo, cy, wolf = [await guest(url, name) for name in ("Ada", "Bo", "Cy", "Wolf")]
        await ada.join_queue("meadow")
        first = await ada.next_match()
        room = ada.room.id
        await first.play(Pick())
        with pytest.raises(Refused, match="no_wolves"):
            await wolf.join_room(room)
        await ada.leave_room()
        assert not (await history_of(ada, 1))[0].has_replay

        stack.worker_of(room).kill()
        stack.all("lobby")[0].kill()
        await stack.add("lobby")
        stack.wait_until_ready(stack.gateway)
        await bo.join_queue("meadow")
        second = await bo.next_match()
        assert (second.id, second.seats, second.view(Baskets).names) == (first.id, [0], {0: "Bo"})
        assert [listed.open_seats for listed in await wolf.rooms()] != [0]

        await ada.join_room(room)
        again = await ada.next_match()
        await again.play(Pick())
        await cy.observe(room)
        third = await cy.next_match()
        await cy.sit()
        await eventually(lambda: third.seats == [2], "the watcher's seat")
        await bo.leave_room()
        await third.play(Close())
        assert (await again.result()).ranks == [3, 1, 2]

        whole, part = await history_of(ada, 2)
        assert {(past.match, past.unrated) for past in (whole, part)} == {(first.id, "drop_in")}
        assert (part.outcome.aborted, [seat.name for seat in part.seats]) == ("left", ["Ada"])
        assert whole.has_replay and part.has_replay
        assert [seat.name for seat in whole.seats] == ["", "Ada", "Cy"]
        assert part.seconds <= whole.seats[1].joined <= whole.seconds
        (own,) = await history_of(bo, 1)
        assert own.outcome.aborted == "left"
        replay = await bo.replay(first.id)
        assert replay.outcome == whole.outcome
        assert [seat.name for seat in replay.seats] == ["", "Ada", "Cy"]
