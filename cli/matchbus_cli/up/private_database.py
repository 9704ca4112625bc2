"""The database of `matchbus up`: the one it is given, or else a SQLite file in the data folder."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import click

from matchbus.settings import Settings
from matchbus_cli.flags import DATABASE_FILE, DATABASE_URL_FILE, sqlite_url


@contextmanager
def with_database(settings: Settings, data_dir: Path) -> Iterator[Settings]:
    """Settings that name a database, which the operator's commands find meanwhile."""
    note = data_dir / DATABASE_URL_FILE
    try:
        data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        note.unlink(missing_ok=True)
        if settings.database_url:
            note.touch(0o600)
            # A command may be run from another folder.
            here = f"sqlite:///{quote(str(Path.cwd()))}/"
            note.write_text(re.sub("^sqlite:///(?!/)", here, settings.database_url))
    except OSError as error:
        raise click.ClickException(f"--data-dir {data_dir}: {error.strerror}") from None
    if not settings.database_url:
        settings = replace(settings, database_url=sqlite_url(data_dir))
        if not (data_dir / DATABASE_FILE).exists():
            _create(settings)
    try:
        yield settings
    finally:
        note.unlink(missing_ok=True)


def _create(settings: Settings) -> None:
    """The roles would, but each with the cost of loading the migrations."""
    from matchbus_services.storage.database import Database, DatabaseUnavailable

    try:
        with closing(Database(settings)) as database, database.read():
            pass
    except DatabaseUnavailable as error:
        raise click.ClickException(f"The database could not be made: {error}") from None
