"""Where each running `matchbus up` has its Redis and database, for the operator's commands.

Each keeps a note in its data folder. A note counts only while it is locked, so one that a killed
server left, or that was copied with the folder, misleads no command.
"""

import fcntl
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import msgspec

FOLDER = "running"


class Urls(msgspec.Struct):
    redis: str
    database: str
    """Empty for the data folder's own, which a command may reach by another path."""


@contextmanager
def noting(urls: Urls, data_dir: Path) -> Iterator[None]:
    """Raises OSError."""
    folder = data_dir / FOLDER
    folder.mkdir(0o700, exist_ok=True)  # The URLs may hold passwords.
    for old in folder.glob("*.json"):
        if _read_if_locked(old) is None:
            old.unlink(missing_ok=True)
    note = folder / secrets.token_hex(8)
    try:
        with note.open("wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(msgspec.json.encode(Urls(urls.redis, _absolute(urls.database))))
            file.flush()
            note = note.rename(note.with_suffix(".json"))  # Others see it only whole and locked.
            yield
    finally:
        note.unlink(missing_ok=True)


def running_servers(data_dir: Path) -> list[Urls]:
    notes = map(_read_if_locked, (data_dir / FOLDER).glob("*.json"))
    return [msgspec.json.decode(note, type=Urls) for note in notes if note]


def _absolute(url: str) -> str:
    """A command may be run from another folder."""
    return re.sub("^sqlite:///(?!/)", lambda _: f"sqlite:///{quote(str(Path.cwd()))}/", url)


def _read_if_locked(note: Path) -> bytes | None:
    with suppress(FileNotFoundError), note.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read()
    return None
