"""The least a Bomberman server can cost: a process that only reads and writes the sockets."""

import asyncio
import multiprocessing
import os
import select
import socket
import time
from random import Random
from typing import Any

from benchmarks.measure import cpu_ms

SEATS = 4
TICK = 1 / 30
INPUT, ACK, UPDATE = bytes(80), bytes(24), bytes(170)
"""The usual sizes of the real frames."""


def _serve(listener: socket.socket, matches: int, updates_per_second: float) -> None:
    sockets = [listener.accept()[0] for _ in range(SEATS * matches)]
    poller = select.epoll()
    for each in sockets:
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        poller.register(each, select.EPOLLIN)
    numbers = [each.fileno() for each in sockets]
    tables = [numbers[first : first + SEATS] for first in range(0, len(numbers), SEATS)]
    random, heard, next_tick = Random(0), set(), time.monotonic()
    while True:
        for number, _ in poller.poll(max(0, next_tick - time.monotonic())):
            os.read(number, 4096)
            heard.add(number)
        if time.monotonic() >= next_tick:
            next_tick += TICK
            for table in random.sample(tables, round(matches * updates_per_second * TICK)):
                heard.difference_update(table)
                for number in table:
                    os.write(number, UPDATE)
            for number in heard:
                os.write(number, ACK)
            heard.clear()


async def floor(matches: int, updates_per_second: float) -> dict[str, Any]:
    """`updates_per_second` is how often a real match writes to all four of its sockets."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    server = multiprocessing.get_context("spawn").Process(
        target=_serve, args=(listener, matches, updates_per_second)
    )
    server.start()
    assert server.pid is not None
    loop, random = asyncio.get_running_loop(), Random(0)
    address = listener.getsockname()
    players = [
        (await loop.create_connection(asyncio.Protocol, *address))[0]
        for _ in range(SEATS * matches)
    ]

    def press(player: asyncio.Transport) -> None:
        if not player.is_closing():
            player.write(INPUT)
            loop.call_later(random.uniform(0.08, 0.12), press, player)

    try:
        for player in players:
            loop.call_later(random.random() / 10, press, player)
        await asyncio.sleep(3)
        before = cpu_ms([("floor", server.pid)])
        await asyncio.sleep(10)
        return {"cpu": (cpu_ms([("floor", server.pid)]) - before).total() / 10 / matches}
    finally:
        server.kill()
        for player in players:
            player.close()
        listener.close()
