"""A process with a mistake in its image or settings, started beside good ones."""

import asyncio
import signal
from contextlib import suppress
from types import SimpleNamespace

import pytest

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import Bus
from matchbus.bus.messages import encode
from matchbus.bus.registry import PeerStatus, Process
from matchbus.rollout import other_processes
from matchbus.settings import Settings, flag_name
from matchbus_services.jobs import posting, recording
from matchbus_services.jobs.peers import storing_settings
from matchbus_services.storage import posts, tables
from matchbus_services.storage.database import DAY_MS
from tests.services.storage.made_up import ended, player
from tests.support.database import new_database, open_database, rows_of, stored_replay
from tests.support.relay import Run
from tests.support.stack import Stack, eventually, http_get

GAMES = {"relay": "tests.support.relay:Relay"}


@pytest.fixture(scope="module")
def stack(webhook):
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


async def record(stack):
    finished = ended([player(), player()]).finished
    stream = keys.finished(keys.HOME)
    stack.redis.xadd(stream, {"finished": encode(finished)})
    await eventually(lambda: not stack.redis.xlen(stream), "the result")
    return finished.match


@pytest.mark.database
async def test_a_jobs_process_keeps_posts_and_replays_while_another_wants_them(stack, webhook):
    old = ended([player(), player()], ago=10 * DAY_MS)
    recording.record(stack.database, Settings(), {}, [old])
    full = await stack.add("jobs", replay_days=30)
    bare = await stack.add("jobs", webhook_url="", replay_megabytes=0)
    matches = []
    while (
        'result="done",task="record_result"' not in http_get(bare.ports["metrics"], "/metrics")[1]
    ):
        matches.append(await record(stack))
    await eventually(lambda: not rows_of(stack.database, tables.posts), "the posts")
    assert set(webhook.posts) == set(matches)
    assert all(stored_replay(stack.database, id) for id in (old.finished.match, *matches))

    async def is_switched_off():
        return not stored_replay(stack.database, last := await record(stack)) and last

    full.signal(signal.SIGTERM)
    last = await eventually(is_switched_off)
    bare.kill()
    assert last not in [
        *webhook.posts,
        *(row.match for row in rows_of(stack.database, tables.posts)),
    ]


@pytest.mark.parametrize(("target", "setting"), posting.URL_SETTINGS.items())
@pytest.mark.parametrize(
    ("role", "draining", "kept"),
    [("jobs", False, True), ("jobs", True, False), ("api", False, False)],
)
def test_each_kind_of_post_is_kept_for_a_jobs_process_that_stays(
    target, setting, role, draining, kept
):
    own, flags = Process(id="own", role="jobs", hostname="", pid=0), [flag_name(setting)]
    peer = Process(id="peer", role=role, hostname="", pid=0, flags=flags, draining=draining)
    registry = SimpleNamespace(peers=[PeerStatus(peer, lease_left=-1, connected=False)])
    node = SimpleNamespace(settings=Settings(), process=own, registry=registry)
    assert posting.targets(storing_settings(node)) == [target] * kept


def test_a_process_leaves_a_post_for_which_it_has_no_url(tmp_path):
    attempt = posts.Attempt("match", "webhook", 0)
    with open_database(new_database(tmp_path)) as database:
        with database.write() as connection:
            posts.add_posts(connection, {attempt: b"{}"})
        posting.deliver(Settings(turn_webhook_url="set"), database, attempt)
        assert [row.attempts for row in rows_of(database, tables.posts)] == [0]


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
    await eventually(lambda: "shard adopted" in good.log.read_text())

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
