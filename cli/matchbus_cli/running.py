"""Where each running `matchbus up` has its Redis and database, for the operator's commands.

Each keeps a note in its data folder. A note counts only while it is locked, which leaves out one
that a killed server left, or that was copied with the folder.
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
ELSEWHERE = "database-elsewhere"
"""An empty file, there if the last server did not use the folder's own database."""


class Urls(msgspec.Struct):
    redis: str
    database: str
    """Empty for the data folder's own, which a command may reach by another path."""


@contextmanager
def noting(urls: Urls, data_dir: Path) -> Iterator[None]:
    """Raises OSError."""
    folder = data_dir / FOLDER
    folder.mkdir(0o700, exist_ok=True)
    for old in folder.glob("*.urls"):
        if _read_if_locked(old) is None:
            old.unlink(missing_ok=True)
    # Renamed, so that others see it only whole and locked.
    draft = folder / secrets.token_hex(8)
    note = draft.with_suffix(".urls")
    draft.touch(0o600)  # The URLs may hold passwords.
    try:
        with draft.open("wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(msgspec.json.encode(Urls(urls.redis, _absolute(urls.database))))
            file.flush()
            draft.rename(note)
            yield
    finally:
        draft.unlink(missing_ok=True)
        note.unlink(missing_ok=True)


@contextmanager
def serving(urls: Urls, data_dir: Path) -> Iterator[None]:
    """Make this the folder's last server."""
    _mark(urls, data_dir / ELSEWHERE)
    try:
        yield
    finally:
        if urls.database:  # Another may have started since, and removed the mark.
            _mark(urls, data_dir / ELSEWHERE)


def _mark(urls: Urls, marker: Path) -> None:
    with suppress(OSError):  # A server with both URLs needs no folder.
        if urls.database:
            marker.touch()
        else:
            marker.unlink()


def running_servers(data_dir: Path) -> list[Urls]:
    notes = map(_read_if_locked, (data_dir / FOLDER).glob("*.urls"))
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
