"""Each stage has some processes real, simulates the others, and measures the real ones' CPU."""

import asyncio
import gc
import multiprocessing
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from multiprocessing.synchronize import Event
from random import Random
from statistics import quantiles
from typing import Any

import uvloop

from benchmarks.measure import Processes, cpu_ms, measure_load
from benchmarks.players import GAME, SEATS, start_of
from benchmarks.slice.gateways import Gateways
from benchmarks.slice.layout import JOBS_PROCESSES, MATCH_SECONDS, Layout, simulate
from benchmarks.slice.workers import run_workers
from benchmarks.workloads import bomberman_plan, guests, in_batches
from matchbus.bus import keys
from matchbus.bus.messages import Post, ShardEntry, encode, to_shard
from matchbus.node import Node
from matchbus_cli.loadtest.meter import Meter
from matchbus_cli.loadtest.native import PLAYERS
from matchbus_client import Client, Match
from matchbus_gateway.net.listeners import allow_open_files
from tests.faults.servers import Cluster
from tests.support.stack import Stack, eventually

Figures = dict[str, Any]
WARM_UP_SECONDS = 3
SECONDS = 9
BASELINE_MATCHES = 200
BEHIND_SECONDS = 0.2
"""A process that is behind works in larger batches, and would seem cheaper than it is."""
NO_ROLES: dict[str, Any] = dict.fromkeys(("gateway", "worker", "lobby", "matchmaker", "jobs"), 0)


class OnePrimary(Cluster):
    size = 1
    replicated = False
    options = (*Cluster.options, "--appendonly", "yes")  # type: ignore[assignment]


async def _cores(processes: Processes, seconds: float = SECONDS) -> Counter[str]:
    """By role."""
    before, began = cpu_ms(processes), time.monotonic()
    await asyncio.sleep(seconds)
    used, ms = cpu_ms(processes) - before, 1000 * (time.monotonic() - began)
    cores: dict[str, Any] = {role: round(used[role] / ms, 3) for role in before}
    return Counter(cores)


def _latency(waits: Any) -> Figures:
    cuts = quantiles(waits, n=100)
    if cuts[49] > BEHIND_SECONDS:
        raise RuntimeError(f"This machine cannot carry the slice: commands took {cuts[49]:.1f} s.")
    return {"p50_ms": round(1000 * cuts[49]), "p99_ms": round(1000 * cuts[98])}


@contextmanager
def _deployment(**roles: Any) -> Iterator[tuple[Stack, tuple[str, int]]]:
    """On a cluster whose one primary has every tag. Also gives that primary's role and id."""
    with OnePrimary() as servers, Stack(redis_url=servers.url, **NO_ROLES | roles) as stack:
        yield stack, ("redis", servers.nodes[0].process.pid)


async def baseline() -> Figures:
    """Everything is real, with one gateway. It has only the roles that the other stages count."""
    with Stack(matchmaker=0, jobs=0) as stack:
        plan = replace(bomberman_plan(stack.gateway.ws_url, BASELINE_MATCHES), seconds=SECONDS)
        return await measure_load(plan, stack.pids(), WARM_UP_SECONDS)


async def workers_and_redis(layout: Layout, real: int) -> Figures:
    """`real` workers, each with its share of matches, on one tag of one primary."""
    share = layout.matches // layout.workers
    with _deployment(worker=real) as (stack, primary):
        url, tag = stack.redis_url, keys.CLUSTER_TAGS[1]
        others = await simulate("worker", layout.workers - real, url, share)
        await simulate("jobs", JOBS_PROCESSES, url)
        nodes = await simulate("gateway", layout.gateways, url)
        for other in others:
            other.process.shards = [f"mb.{other.id}-{n}" for n in range(layout.shards_per_worker)]
            await other.registry.beat()
            await _list_shards(other, other.id, other.process.shards)
        heartbeats = (await _cores([primary], 3))["redis"]

        gateways = Gateways(nodes, tag)
        for worker in stack.all("worker"):
            shards = [f"{tag}.{secrets.token_hex(6)}" for _ in range(layout.shards_per_worker)]
            await _list_shards(nodes[0], worker.id, shards)
            for number in range(share):
                shard, start = shards[number % len(shards)], start_of(secrets.token_hex(8))
                await nodes[0].bus.shared(tag).write([to_shard(shard, Post(controls=[start]))])
                for player in filter(None, start.players):
                    gateways.seat(shard, start.match, player.id)
        playing = asyncio.create_task(gateways.play())
        await asyncio.sleep(WARM_UP_SECONDS)
        gateways.sent, gateways.waits = 0, []
        cores = await _cores([*stack.pids(), primary])
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.wait([playing])
    return {
        "worker": round(cores["worker"] / real, 3),
        "redis": round(cores["redis"] - heartbeats, 3),
        "heartbeats": heartbeats,
        "commands_per_match_second": round(gateways.sent / SECONDS / share / real, 1),
        **_latency(gateways.waits),
    }


async def _list_shards(node: Node, worker: str, shards: list[str]) -> None:
    version = node.process.games[GAME]
    entries = [ShardEntry(id=id, game=GAME, version=version, made_for=worker) for id in shards]
    listing = [("HSET", keys.SHARDS, entry.id, encode(entry)) for entry in entries]
    await node.bus.shared().write([*listing, ("PUBLISH", keys.WORKERS_CHANNEL, "look")])


def _simulate_all_but_one_gateway(layout: Layout, url: str, ready: Event) -> None:
    async def run() -> None:
        await simulate("gateway", layout.gateways - 1, url)
        await simulate("jobs", JOBS_PROCESSES, url)
        await run_workers(await simulate("worker", layout.workers, url), ready.set)

    uvloop.run(run())


@asynccontextmanager
async def _one_gateway(
    layout: Layout, lobbies: int
) -> AsyncIterator[tuple[Stack, Processes, list[Match]]]:
    """A real gateway and lobbies. Each player has a match whose other players are elsewhere."""

    async def start(number: int) -> Match:
        await clients[number].create_room(GAME, bots=["easy"] * (SEATS - 1), start=True)
        return await clients[number].next_match()

    share = layout.players // layout.gateways
    shard_size = -(-share // (layout.workers * layout.shards_per_worker))
    spawning = multiprocessing.get_context("spawn")
    with _deployment(gateway=1) as (stack, primary):
        ready = spawning.Event()
        arguments = (layout, stack.redis_url, ready)
        others = spawning.Process(target=_simulate_all_but_one_gateway, args=arguments)
        others.start()
        try:
            spread = {"slice_shard_size": shard_size, "slice_primaries": layout.primaries}
            for _ in range(lobbies):
                await stack.add("lobby", module="benchmarks.slice.lobby", **spread)
            await eventually(ready.is_set, "the simulated workers")
            stack.wait_until_ready(stack.gateway)
            await asyncio.sleep(1)  # For the lobbies to have seen them all.
            async with guests(stack.gateway.ws_url, share) as clients:
                yield stack, [*stack.pids(), primary], await in_batches(share, start)
        finally:
            others.kill()
            others.join()


async def gateway(layout: Layout) -> Figures:
    meter = Meter()
    async with _one_gateway(layout, 1) as (stack, processes, matches):
        plan = bomberman_plan(stack.gateway.ws_url, len(matches))
        playing = [
            asyncio.ensure_future(PLAYERS[GAME]([match], plan, meter, Random(number)))
            for number, match in enumerate(matches)
        ]
        await asyncio.sleep(WARM_UP_SECONDS)
        meter.measuring = True
        cores = await _cores(processes)
        for task in playing:
            task.cancel()
        await asyncio.wait(playing)
    rate = meter.commands / SECONDS / len(matches) * SEATS
    figures = {"gateway": cores["gateway"], "commands_per_match_second": round(rate, 1)}
    return figures | _latency(meter.latencies)


async def lobby(layout: Layout) -> Figures:
    """Every replica is real, at the whole deployment's rate. Each match has four new players."""

    async def visit() -> None:
        async with guests(stack.gateway.ws_url, SEATS) as (master, *others):
            room = await master.create_room(GAME)
            for other in others:
                await other.join_room(room.id)
            await master.start_match()
            await asyncio.gather(*(other.next_match() for other in others))
            await asyncio.gather(*map(Client.sign_out, (master, *others)))

    rate = layout.matches / MATCH_SECONDS
    async with (
        _one_gateway(layout, layout.lobbies) as (stack, processes, _),
        asyncio.TaskGroup() as tasks,
    ):
        replicas = [(each.id, each.popen.pid) for each in stack.all("lobby")]
        processes = [*processes, *replicas]
        at_rest = await _cores(processes, 3)
        measuring, began = tasks.create_task(_cores(processes)), time.monotonic()
        for number in range(round(rate * SECONDS)):
            await asyncio.sleep(began + number / rate - time.monotonic())
            tasks.create_task(visit())
        cores = await measuring
    # The other stages count what these two use at rest.
    return {
        "lobby": max(cores[id] for id, _ in replicas),
        "all_lobbies": cores["lobby"],
        **{role: round(cores[role] - at_rest[role], 3) for role in ("gateway", "redis")},
    }


def run(stage: str, layout: Layout) -> Figures:
    allow_open_files(layout.players)
    # A collection in the simulator would read as the servers' delay.
    gc.disable()
    match stage:
        case "baseline":
            return uvloop.run(baseline())
        case "worker":
            return uvloop.run(workers_and_redis(layout, 1))
        case "redis":
            return uvloop.run(workers_and_redis(layout, layout.workers // layout.primaries))
    return uvloop.run({"gateway": gateway, "lobby": lobby}[stage](layout))
