"""Runs an operator's command against the server's Redis."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

import click

from matchbus import Refused
from matchbus.bus.connection import REDIS_ERRORS, Bus, Line
from matchbus_cli.flags import find_redis

T = TypeVar("T")


def operate(redis_url: str, data_dir: Path, work: Callable[[Line], Awaitable[T]]) -> T:
    """Give `work` a line to the lobby's keys, and turn what goes wrong into a plain message."""

    async def run() -> T:
        try:
            bus = Bus(find_redis(redis_url, data_dir))
        except ValueError as error:
            raise click.UsageError(f"--redis-url: {error}") from None
        line = bus.line()
        try:
            return await work(line)
        finally:
            await line.close()
            await bus.redis.aclose()

    try:
        return asyncio.run(run())
    except Refused as refusal:
        raise click.ClickException(refusal.reason) from None
    except REDIS_ERRORS as error:
        raise click.ClickException(f"Redis failed: {error or 'no answer'}") from None
