"""A process with a mistake in its image or settings, started beside good ones."""

import asyncio
import signal
from contextlib import suppress

import pytest

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import Bus
from matchbus.bus.messages import encode
from matchbus.rollout import other_processes
from tests.support.database import new_database
from tests.support.relay import Run
from tests.support.stack import Stack, eventually
from tests.support.webhook import Webhook

GAMES = {"relay": "tests.support.relay:Relay"}


@pytest.fixture(scope="module")
def stack():
    with Webhook() as webhook:
        settings = {"webhook_url": webhook.url, "webhook_secret": "sesame"}
        with Stack(settings, games=GAMES, matchmaker=0, jobs=0) as running:
            yield running


@pytest.mark.database
async def test_a_process_with_another_database_exits_before_it_joins(stack, tmp_path):
    stack.expect_errors("names another database")
    stray = stack.launch("jobs", database_url=new_database(tmp_path))
    await eventually(lambda: not stray.running or "started" in stray.log.read_text())
    assert "--database-url names another database than" in stray.log.read_text()
    assert "started" not in stray.log.read_text()
    assert stray.popen.returncode == 1


async def test_a_process_names_the_games_and_settings_that_it_alone_lacks(stack):
    renamed = {"relais": GAMES["relay"]}
    lobby = await stack.add("lobby", games=renamed, webhook_url="")
    lobby.kill()
    (line,) = [each for each in lobby.log.read_text().splitlines() if "lacks" in each]
    assert '["--webhook-url", "the game relay"]' in line


async def test_a_process_starts_beside_a_role_that_only_the_next_release_has(stack):
    voice = {"id": "voice-1", "role": "voice", "hostname": "", "pid": 0}
    own, bus = stack.registered()[0], Bus(stack.redis_url)
    stack.redis.hset(keys.PROCESSES, "voice-1", encode(voice))
    try:
        assert await other_processes(bus, own)
    finally:
        stack.redis.hdel(keys.PROCESSES, "voice-1")
        await bus.close()


async def test_a_match_stays_on_its_draining_worker_until_one_comes_that_can_run_it(stack, guest):
    (old,), player = stack.all("worker"), await guest(stack.gateway.ws_url)
    room = await player.create_room("relay", {"goal": 50})
    match = await player.start_match()
    await match.play(Run(5))
    bad = await stack.add("worker", games={"relay": "tests.support.relay:HastyRelay2"})
    old.signal(signal.SIGTERM)
    await eventually(lambda: "only a new match migrates" in bad.log.read_text())
    await match.play(Run(5))
    assert stack.worker_of(room.id) is old

    good = await stack.add("worker", module="tests.faults.next_release")
    await asyncio.to_thread(old.popen.wait, 60)
    assert "shard adopted" in good.log.read_text()

    # A rollback of matchbus itself, whose workers cannot read the next release's copies.
    bad.kill()
    earlier = await stack.add("worker")
    good.signal(signal.SIGTERM)
    await eventually(lambda: not (good.running and earlier.running))
    assert earlier.running
    await match.play(Run(40))
    assert (await match.result()).ranks == [1]


async def test_a_shard_whose_rehearsal_has_killed_a_worker_is_taken_untried(stack, guest):
    (old,), player = stack.all("worker"), await guest(stack.gateway.ws_url)
    room = await player.create_room("relay")

    async def start():
        with suppress(Refused):  # The lobby may not have heard of this worker yet.
            return await player.start_match()

    await eventually(start)
    old.signal(signal.SIGTERM)
    owner = keys.shard(stack.room(room.id).match.shard).owner
    for _ in range(3):  # A shard's troubles are forgotten once, when it has run for a while.
        fatal = stack.launch("worker", games={"relay": "tests.support.relay:FatalRelay2"})
        await asyncio.to_thread(fatal.popen.wait, 60)
        if not stack.redis.get(owner).startswith(old.id.encode()):
            return  # From here on its deaths are counted, until their cause is found.
    pytest.fail("every new worker dies before it takes the shard")
