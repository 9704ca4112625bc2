"""A worker dies with shells in the air, and binary clients never notice."""

import asyncio
import itertools

import msgspec

from matchbus_games.worms import messages as m
from matchbus_gateway.protocols.worms.wire import ORIGINAL, PUBLISHED
from tests.games.worms.arena import MAPS, Arena
from tests.gateway.worms.remote import start_match
from tests.gateway.worms.strict import AIM, CHARGE, FIRE, SELECT, TARGET
from tests.gateway.worms.viewer import Viewer
from tests.support.stack import Stack

# Each as binary messages, and as the commands they stand for. Both fly for 2 s or more.
SHOTS = [
    (
        [(SELECT, 2), *[(AIM, 1)] * 15, *[(CHARGE,)] * 42],
        [m.Select("mortar"), *[m.Aim(1)] * 15, *[m.Charge()] * 42],
    ),
    (
        [(SELECT, 9), (TARGET, 64_000, 50_000), (FIRE,)],
        [m.Select("air_strike"), m.Target(64_000, -50_000), m.Fire()],
    ),
]


def split_at_launch(client):
    """What came before the shot, and all from there to the next turn but the random wind."""
    names = [received.name for received in client.log]
    launch = names.index("shot_create")
    end = [*names, "turn_start"].index("turn_start", launch)
    return client.log[:launch], [it for it in client.log[launch:end] if it.name != "wind"]


def undisturbed_runs(client, commands):
    """What the client gets from the same deal, wind and shot when nothing crashes.

    It knows only the second in which the shot was fired, so there is a run for each moment of it.
    """
    before, _ = split_at_launch(client)
    second = sum(it.name == "second" for it in before) - 1
    (wind,) = [it.fields for it in before if it.name == "wind"][-1]
    _, seat, x, *_ = client.seen("worm_create")[0]
    worms = (Arena(MAPS["duel.yaml"], seed=seed).worm() for seed in itertools.count())
    seed = next(seed for seed, worm in enumerate(worms) if (worm.x, worm.seat) == (x, seat))
    for moment in (*range(0, 1000, 16), *range(1000)):
        arena = Arena(MAPS["duel.yaml"], seed=seed)
        arena.wait(second + moment / 1000)
        arena.rest()
        arena.state.wind = wind
        viewer = Viewer(arena, PUBLISHED if client.published else ORIGINAL, client.id)
        for command in commands:
            arena.match.play((arena.match.time, seat, msgspec.json.encode(command)))
        while arena.state.turn == 1 and arena.match.outcome is None:
            arena.match.advance(arena.match.due)
        viewer.receive(*arena.match.take_events())
        yield split_at_launch(viewer.client)[1]


async def test_sigkill_with_shells_in_the_air(dial):
    with Stack(matchmaker=0, jobs=0) as stack:
        (doomed,) = stack.all("worker")
        tables = []
        for number in range(len(SHOTS)):
            players = [await dial(stack.gateway), await dial(stack.gateway, published=True)]
            tables.append(await start_match(players, "duel.yaml", f"room {number}"))
        clients = [client for players in tables for client in players]
        await stack.add("worker", clock_speed=5)  # Once the kill is done, nothing needs time.

        for (shooter, _), (messages, _) in zip(tables, SHOTS, strict=True):
            for message in messages:
                shooter.send(*message)
        for client in clients:
            await client.until(lambda: len(client.seen("shot_pos")) > 10)  # noqa: B023
        doomed.kill()
        assert not any(client.seen("shot_explode") for client in clients)

        await asyncio.gather(*(it.until(lambda it=it: it.turns > 1 or it.result) for it in clients))
        for players, (_, commands) in zip(tables, SHOTS, strict=True):
            for client in players:
                assert not client.closed
                assert split_at_launch(client)[1] in undisturbed_runs(client, commands)
        assert not stack.logged_errors()
