"""The database that `matchbus up` keeps for itself: a SQLite file in the data folder."""

from contextlib import closing
from pathlib import Path

import click

from matchbus.settings import Settings
from matchbus_cli.finding import DATABASE_FILE, sqlite_url


def private_database(data_dir: Path) -> str:
    """Its URL. It is made if it is not there."""
    if not (data_dir / DATABASE_FILE).exists():
        _create(sqlite_url(data_dir))
    return sqlite_url(data_dir)


def _create(url: str) -> None:
    """The roles would, but each with the cost of loading the migrations."""
    from matchbus_services.storage.database import Database, DatabaseUnavailable

    try:
        with closing(Database(Settings(database_url=url))) as database, database.read():
            pass
    except DatabaseUnavailable as error:
        raise click.ClickException(f"The database could not be made: {error}") from None
