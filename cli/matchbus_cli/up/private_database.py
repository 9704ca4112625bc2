"""The database that `matchbus up` keeps for itself: a SQLite file in the data folder."""

from contextlib import closing

import click

from matchbus.settings import Settings


def create_database(settings: Settings) -> None:
    """The roles would, but each with the cost of loading the migrations."""
    from matchbus_services.storage.database import Database, DatabaseUnavailable

    try:
        with closing(Database(settings)) as database, database.read():
            pass
    except DatabaseUnavailable as error:
        raise click.ClickException(f"The database could not be made: {error}") from None
