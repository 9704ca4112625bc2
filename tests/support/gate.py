"""Makes a game's code hang, in whichever process, for as long as a test wants."""

import os
import threading
import time
from contextlib import contextmanager
from pathlib import Path


def wait_at(gate: str) -> None:
    """The game's side. It hangs while that file exists."""
    if gate and Path(gate).exists():
        Path(f"{gate}.{os.getpid()}.{threading.get_native_id()}").touch()
        while Path(gate).exists():
            time.sleep(0.01)


@contextmanager
def closed(gate: Path):
    """Gives a function that counts the threads that have been stopped there."""
    gate.touch()
    try:
        yield lambda: len(list(gate.parent.glob(f"{gate.name}.*")))
    finally:
        gate.unlink()
