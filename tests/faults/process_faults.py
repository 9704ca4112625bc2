"""Killing, freezing and replacing each role. Every fault takes a `Trial`."""

import asyncio
import signal
import time
from contextlib import suppress

from matchbus.model import RoomSettings
from matchbus_client import Refused
from tests.faults.crowd import insist
from tests.faults.games import GAMES, NEXT_GAMES
from tests.faults.rig import has_exited, is_ready
from tests.gateway.blokus.wire import Wire, cells_of, start_game
from tests.gateway.worms import strict
from tests.gateway.worms.remote import Remote, start_match
from tests.support.stack import eventually
from tests.support.tally import Add, Added


async def worker_killed(trial):
    async with trial.pause():
        trial.rig.owner_of("bomberman").kill()
    trial.assert_unnoticed()


async def worker_frozen(trial):
    """A match is being made on it as it freezes."""
    rig = trial.rig
    earlier, creator = await trial.solo("tally"), await trial.guest()
    # The next match goes to the worker that has none of its game.
    frozen = next(w for w in rig.all("worker") if w is not rig.worker_of(earlier.room.id))
    async with trial.pause():
        frozen.signal(signal.SIGSTOP)
        await creator.create_room("tally", {"goal": 2}, start=True)
        match = await creator.next_match()
        await asyncio.gather(match.play(Add()), earlier.match.play(Add()))
    frozen.signal(signal.SIGCONT)
    await eventually(
        lambda: "shard taken" in frozen.log.read_text() or not frozen.running, "the fence"
    )
    await match.play(Add())
    assert [event.total async for event in match.events(Added)] == [1, 2]
    await trial.crowd.plays_on()
    trial.assert_unnoticed()
    await earlier.sign_out()
    if not frozen.running:
        rig.expect_errors("most recent call first")  # Its watchdog ended it.


async def worker_drained(trial):
    worker = trial.rig.owner_of("bomberman")
    async with trial.pause():
        worker.signal(signal.SIGTERM)
        await has_exited(worker)
    trial.assert_unnoticed()


async def all_replaced(trial):
    rig = trial.rig
    old = [process for process in rig.processes if process.running]
    singles = [process for process in old if process.role != "gateway"]
    await asyncio.gather(*map(rig.replace, singles))
    for process in old:
        async with trial.pause(process.role):
            process.signal(signal.SIGTERM)
            await has_exited(process)
        if process.role == "gateway":
            await rig.replace(process)


async def version_changed(trial):
    rig = trial.rig
    finishing, lingering = await trial.solo("tally", goal=2), await trial.solo("tally")
    old_workers, old_lobby = rig.all("worker"), rig.all("lobby")[0]
    new = await asyncio.gather(
        *(rig.add(role, games=NEXT_GAMES, grace_seconds=1) for role in ("worker", "lobby"))
    )
    holder, finisher = rig.worker_of(lingering.room.id), rig.worker_of(finishing.room.id)
    for worker in old_workers:
        worker.signal(signal.SIGTERM)
    for worker in old_workers:
        if worker not in (holder, finisher):
            await has_exited(worker)
    await trial.crowd.plays_on()

    # The old lobby is still there, and takes a moment to see that its version is going.
    async def starts_on_the_new_worker():
        with suppress(Refused):
            client = await trial.solo("tally", goal=1)
            if rig.worker_of(client.room.id) is new[0]:
                return client
            await client.sign_out()
        return None

    newcomer = await eventually(starts_on_the_new_worker, "a match on the new version")
    await finishing.match.play(Add(2))
    assert (await finishing.match.result()).ranks == [1]
    if finisher is not holder:
        await has_exited(finisher)
    assert holder.running and old_lobby.running
    holder.kill()
    assert (await lingering.match.result()).aborted == "version_retired"
    await newcomer.match.play(Add())
    trial.assert_unnoticed()
    await rig.add("worker")
    for process in new:
        process.signal(signal.SIGTERM)
    for process in new:
        await has_exited(process)


async def grace_ran_out(trial):
    rig = trial.rig
    added = await asyncio.gather(
        *(
            rig.add(role, games=GAMES | {"rare": NEXT_GAMES["tally"]}, grace_seconds=1)
            for role in ("worker", "lobby")
        )
    )
    player = await trial.guest()

    async def starts():
        with suppress(Refused):
            return await player.create_room("rare", start=True)

    await eventually(starts, "the new lobby to serve")
    match = await player.next_match()
    for process in added:
        process.signal(signal.SIGTERM)
    outcome = await match.result()
    assert (outcome.aborted, outcome.ranks) == ("server_stopped", [])
    assert "take over version 2 of the game rare" in added[0].log.read_text()
    for process in added:
        await has_exited(process)


async def _blokus_player(gateway, credentials):
    wire = await Wire.open(f"ws://127.0.0.1:{gateway.ports['http']}/")
    await wire.send("Authenticate", credentials)
    return wire


async def gateway_killed(trial):
    rig = trial.rig
    doomed, other = rig.all("gateway")
    credentials = await asyncio.to_thread(rig.new_account)
    legacy = await _blokus_player(doomed, credentials)
    board = await start_game([legacy])
    stayer = await trial.guest(other.ws_url)
    absentee, loner = [await trial.guest(doomed.ws_url, reconnect_seconds=0) for _ in range(2)]
    await absentee.join_room((await stayer.create_room("tally")).id)
    await stayer.start_match()
    ghost = await loner.create_room("tally", settings=RoomSettings(seat_hold_seconds=0), start=True)

    killed_at = time.monotonic()
    async with trial.pause():
        doomed.kill()
    legacy = await _blokus_player(other, credentials)
    assert (await legacy.ask("FetchClient"))["game_id"] == board["gameId"]
    await legacy.send("PlaceRandom")
    assert cells_of(await legacy.until("Refresh"), seat=0)
    await legacy.destroy()
    await stayer.until(lambda: stayer.room.members[1].away)
    trial.figures["away"] = time.monotonic() - killed_at
    await eventually(lambda: not rig.room(ghost.id), "the room to close")
    assert ghost.id not in [room.id for room in await stayer.rooms()]


async def gateway_frozen(trial):
    """For so long that the lobby gives its players up, who then come back on the same sockets."""
    frozen, other = trial.rig.all("gateway")
    stayer, sleeper = await trial.guest(other.ws_url), await trial.guest(frozen.tcp_url)
    await sleeper.join_room((await stayer.create_room("tally", {"goal": 1})).id)
    await stayer.start_match()
    match = await sleeper.next_match()
    async with trial.pause():
        frozen.signal(signal.SIGSTOP)
        await stayer.until(lambda: stayer.room.members[1].away)
        frozen.signal(signal.SIGCONT)
    await stayer.until(lambda: not stayer.room.members[1].away)
    await match.play(Add())
    assert (await match.result()).ranks == [2, 1]


async def gateway_drained(trial):
    leaving = trial.rig.gateway
    originals = [Remote(name, published=False) for name in ("one", "two")]
    for original in originals:
        await original.connect(leaving)
        await original.greet()
    mover, waiter = await start_match(originals, "islands.yaml", f"room {trial.rig.seed}")
    resumable = await trial.solo("tally", [leaving.ws_url, *trial.rig.urls[2:]])

    async with trial.pause():
        leaving.signal(signal.SIGTERM)
        await resumable.until(lambda: resumable.reconnections)
        assert not is_ready(leaving)
    await resumable.match.play(Add())
    await resumable.sign_out()
    seen = len(waiter.log)
    mover.send(strict.SELECT, 1)
    await waiter.until(lambda: any(each.name != "second" for each in waiter.log[seen:]))
    assert leaving.running
    await mover.close()
    await waiter.until(lambda: waiter.result == "won")
    await has_exited(leaving)
    await waiter.close()


async def services_killed(trial):
    """Each is killed with work in hand: rooms to make, tickets to match, results to record."""
    rig = trial.rig
    clients = [await trial.guest() for _ in range(40 if rig.long else 12)]
    victims = [rig.all(role)[0] for role in ("lobby", "matchmaker", "jobs")]
    await asyncio.gather(*map(rig.replace, victims))
    lobby, matchmaker, jobs = victims

    lobby.signal(signal.SIGSTOP)
    name = f"made {rig.seed}"
    making = asyncio.gather(
        *(each.create_room("tally", settings=RoomSettings(name=name)) for each in clients),
        return_exceptions=True,
    )
    await asyncio.wait([making], timeout=0.2)
    lobby.kill()
    made = [room.id for room in await making if not isinstance(room, Refused)]
    listed = [room.id for room in await insist(clients[0].rooms) if room.name == name]
    assert made and sorted(listed) == sorted(made)

    await asyncio.gather(*(insist(client.leave_room) for client in clients))
    for number, client in enumerate(clients):
        await client.join_queue("race", "duel")
        if number == len(clients) // 2:
            matchmaker.kill()
    matches = [await client.next_match() for client in clients]
    assert len({match.id for match in matches}) == len(clients) // 2

    jobs.signal(signal.SIGSTOP)
    for match in matches:
        match.play(Add())
    jobs.signal(signal.SIGCONT)
    await matches[0].result()
    jobs.kill()
    for client, match in zip(clients, matches, strict=True):
        history = await eventually(client.history, "the result")
        assert [past.match for past in history] == [match.id]
    trial.assert_unnoticed()
