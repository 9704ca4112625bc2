"""The data folder of `matchbus up`: making it, locking it, and noting its servers there."""

import fcntl
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import click

from matchbus.settings import Settings
from matchbus_cli.flags import DATABASE_URL_FILE, REDIS_URL_FILE


@contextmanager
def writing_to(data_dir: Path) -> Iterator[None]:
    """Make the folder. What fails there is blamed on `--data-dir`."""
    try:
        data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        yield
    except OSError as error:
        raise click.ClickException(f"--data-dir {data_dir}: {error.strerror}") from None


def lock_file(path: Path, stack: ExitStack, seconds: float = 0) -> int | None:
    """The descriptor that holds the lock, or None if another process has it."""
    file = stack.enter_context(path.open("w"))
    deadline = time.monotonic() + seconds
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file.fileno()
        if time.monotonic() >= deadline:
            return None
        time.sleep(0.02)


def note_urls(settings: Settings, data_dir: Path) -> ExitStack:
    """The operator's commands find these servers until the result is closed.

    Both URLs are those of the first `matchbus up` on the folder, so no command mixes two servers.
    """
    # A command may be run from another folder.
    here = f"sqlite:///{quote(str(Path.cwd()))}/"
    urls = {
        data_dir / REDIS_URL_FILE: settings.redis_url,
        data_dir / DATABASE_URL_FILE: re.sub("^sqlite:///(?!/)", here, settings.database_url),
    }
    with writing_to(data_dir), ExitStack() as stack:
        if lock_file(data_dir / "urls-lock", stack) is None:
            return ExitStack()
        for note in urls:
            note.unlink(missing_ok=True)
            stack.callback(note.unlink, missing_ok=True)
        for note, url in urls.items():
            note.touch(0o600)
            note.write_text(url)
        return stack.pop_all()
