"""Deploys that change the rules, or matchbus itself. Each takes a `Trial`."""

import asyncio
import signal
import time

import msgspec

from matchbus_client import Reset
from tests.faults.crowd import insist
from tests.faults.games import GAMES
from tests.faults.rig import has_exited
from tests.support.relay import Legs, Ran, Run
from tests.support.stack import eventually, http_get

MIGRATED_GAMES = GAMES | {"relay": "tests.support.relay:Relay2"}
GOAL = 10**6


async def _drain(processes):
    for process in processes:
        process.signal(signal.SIGTERM)
    for process in processes:
        await has_exited(process)


async def _relay_with_a_bot(trial):
    client = await trial.guest()
    await insist(lambda: client.create_room("relay", {"goal": GOAL}, bots=["steady"], start=True))
    await client.next_match()
    return client


async def _play_across_the_migration(match, pace):
    """Until the new bot has answered. Returns the events, and the longest wait for an answer."""
    seen, longest, events, migrated = [Ran(0, 0)], 0, match.events(Ran), False
    while not (migrated and seen[-1].total - seen[-2].total == 10):
        await asyncio.sleep(pace)
        sent = time.monotonic()
        await match.play(Run())
        longest = max(longest, time.monotonic() - sent)
        async for event in events:
            if isinstance(event, Reset):
                migrated = event.snapshot.version == 2
                assert not migrated or sum(match.view(Legs).legs) == seen[-1].total
                continue
            assert event.total - seen[-1].total == (10 if migrated and event.seat else 1)
            seen.append(event)
            if event.seat == 1:
                break
    await match.play(Run(GOAL))
    seen += [event async for event in events]
    assert (await match.result()).ranks == [1, 2]
    return seen[1:], longest


async def rules_rolled_out(trial):
    rig = trial.rig
    clients = [await _relay_with_a_bot(trial) for _ in range(rig.matches)]
    pace = 0.5 if rig.long else 0.1
    playing = asyncio.gather(*(_play_across_the_migration(c.match, pace) for c in clients))
    old, roles = [*rig.all("worker"), *rig.all("jobs")], ("worker", "jobs")
    capacity = {"max_matches": 2 * rig.matches + 120}
    new = await asyncio.gather(*(rig.add(r, games=MIGRATED_GAMES, **capacity) for r in roles))
    await _drain(old)
    played = await asyncio.wait_for(playing, 60)
    trial.figures["pause"] = max(longest for _, longest in played)

    client, (seen, _) = clients[0], played[0]
    info = await client.replay(client.match.id)
    pages = [await client.replay_page(info.match, n) for n in range(len(info.pages))]
    assert (pages[0].version, pages[-1].version) == (1, 2)
    updates = [update for page in pages for update in page.updates]
    assert [e for u in updates for e in msgspec.json.decode(u.events, type=list[Ran])] == seen
    trial.assert_unnoticed()
    await asyncio.gather(*map(rig.add, roles))
    await _drain(new)


async def two_releases(trial):
    """Each of the next release's processes works beside one of this, and then hands back."""
    rig = trial.rig
    roles = ("worker", "lobby", "matchmaker", "jobs", "gateway")
    newer = await asyncio.gather(*(rig.add(r, module="tests.faults.next_release") for r in roles))
    await _drain([leaving := rig.owner_of("bomberman")])
    await asyncio.to_thread(rig.wait_until_ready, newer[-1])
    for url in (newer[-1].ws_url, rig.gateway.ws_url):
        client = await trial.solo("tally", url, goal=1)
        await client.match.play({"type": "add"})
        assert (await client.replay(client.match.id)).outcome.ranks == [1]
        await client.sign_out()
        await client.close()
    await trial.crowd.plays_on()

    def skipped_by(process):
        lines = http_get(process.ports["metrics"], "/metrics")[1].splitlines()
        counts = (line for line in lines if line.startswith("matchbus_messages_skipped_total"))
        return sum(float(line.split()[-1]) for line in counts)

    await eventually(lambda: skipped_by(rig.gateway) and skipped_by(rig.all("lobby")[0]))
    await rig.add(leaving.role)
    await _drain(newer)
    await trial.crowd.plays_on()
    trial.assert_unnoticed()
