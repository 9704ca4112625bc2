"""Data that an earlier run stored still opens, and data of another format is refused."""

import asyncio
from random import Random

from matchbus.bus import keys
from matchbus.bus.messages import FORMAT_VERSION
from matchbus.runtime.replay import unpack
from matchbus_client import Client
from matchbus_services.replays.shelves import ARCHIVES, MAIN
from tests.faults import stored_data
from tests.faults.crowd import STYLES
from tests.faults.games import GAMES
from tests.faults.servers import Single
from tests.support.stack import Stack, eventually


async def plays_on(url, seated):
    async with Client(url) as client:
        await client.resume(seated.token)
        match = await client.next_match()
        assert match.id == seated.match
        assert match.seq >= seated.seq
        answer = match.play(Random(1).choice(STYLES[match.game].commands))
        await asyncio.wait([answer])
        assert match.running
        return match.game


async def test_stored_data_opens():
    sample = stored_data.load()
    with Single() as servers:
        for command in sample.commands:
            servers.server.call(*command)
        with Stack(games=GAMES, redis_url=servers.url, matchmaker=0) as stack:
            url = stack.gateway.ws_url
            games = await asyncio.gather(*(plays_on(url, seated) for seated in sample.players))
            assert set(games) == STYLES.keys()
            async with Client(url) as ada, Client(url) as bob:
                await bob.resume(sample.waiting)
                assert [room.name for room in await bob.rooms()].count(bob.room.name) == 1
                await ada.sign_in("Ada", stored_data.PASSWORD)
                await eventually(lambda: stack.redis.exists(ARCHIVES.key(sample.owed_match)))

                async def both_rated():
                    standings = await ada.leaderboard("race", "duel")
                    return [standing.matches for standing in standings] == [2, 2]

                await eventually(both_rated, "the job that was owed")
                history = [past.match for past in await ada.history()]
                assert history == [sample.owed_match, sample.recorded_match]
            replay = unpack(stack.redis.hget(ARCHIVES.key(sample.recorded_match), MAIN))
            assert replay.outcome.ranks and len(replay.inputs) == 1
            assert stack.logged_errors() == []


def test_another_format_is_refused():
    with Stack(gateway=0, worker=0, lobby=0, matchmaker=0, jobs=0) as stack:
        stack.redis.set(keys.FORMAT, FORMAT_VERSION + 1)
        refused = stack.run("worker")
        assert refused.returncode == 1
        assert f"data in format {FORMAT_VERSION + 1}" in refused.stderr
