"""Runs an operator's command against the server's Redis and database."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
import msgspec
from rich.cells import cell_len, set_cell_size

from matchbus import Refused
from matchbus.bus.connection import REDIS_ERRORS, Bus
from matchbus.bus.failures import describe
from matchbus.node import CannotStart
from matchbus.settings import Settings
from matchbus_cli.finding import find_database, find_redis

if TYPE_CHECKING:
    from matchbus_services.storage.database import Database

T = TypeVar("T")


def operate(redis_url: str, data_dir: Path, work: Callable[[Bus], Awaitable[T]]) -> T:
    """Give `work` the bus, and turn what goes wrong into a plain message."""

    async def run() -> T:
        try:
            bus = Bus(find_redis(redis_url, data_dir))
        except ValueError as error:
            raise click.UsageError(f"--redis-url: {error}") from None
        try:
            return await work(bus)
        except REDIS_ERRORS as error:
            raise click.ClickException(f"Redis at {bus.address}: {describe(error)}") from None
        finally:
            await bus.close()

    try:
        return asyncio.run(run())
    except Refused as refusal:
        raise click.ClickException(refusal.reason) from None


@contextmanager
def open_database(database_url: str, data_dir: Path, create: bool = False) -> Iterator["Database"]:
    """Turns what goes wrong in the block into a plain message."""
    # SQLAlchemy is slow to import, and `matchbus status` has no use for it.
    from sqlalchemy import make_url

    from matchbus_services.storage.database import Database, DatabaseUnavailable

    try:
        settings = Settings(database_url=find_database(database_url, data_dir))
        with closing(Database(settings, patient=True)) as database:
            # To connect would make an empty file, which would pass for a server with no data.
            url = make_url(settings.database_url)
            if url.drivername == "sqlite" and not os.access(url.database or "", os.F_OK):
                file = Path(url.database or "").absolute()
                if not create:
                    raise click.ClickException(f"There is no database at {file}.")
                click.echo(f"Making a new database at {file}.", err=True)
            yield database
    except CannotStart as error:
        raise click.UsageError(str(error)) from None
    except Refused as refusal:
        raise click.ClickException(refusal.reason) from None
    except UnicodeEncodeError:
        raise click.UsageError("An argument is not valid UTF-8.") from None
    except DatabaseUnavailable as error:
        raise click.ClickException(f"The database failed: {error}") from None


def print_table(rows: Sequence[msgspec.Struct], if_empty: str = "") -> None:
    """One line a row, never cut or wrapped, so that ids can be copied and searched for."""
    if not rows:
        click.echo(if_empty)
        return

    def cell(value: object) -> str:
        return ", ".join(value) if isinstance(value, list) else "-" if value is None else str(value)

    lines = [[name.upper() for name in rows[0].__struct_fields__]]
    lines += [list(map(cell, msgspec.structs.astuple(row))) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for cells in lines:
        click.echo("  ".join(map(set_cell_size, cells, widths)).rstrip())
