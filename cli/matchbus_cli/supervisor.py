"""Keeps child processes running, and leaves none behind."""

import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence

import click

STEADY_SECONDS = 10
STOP_SECONDS = 10
_PR_SET_PDEATHSIG = 1


class Child:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        environment: dict[str, str],
        files: Sequence[int] = (),
    ) -> None:
        self.name = name
        self._command = command
        self._environment = environment
        self._files = files
        self._quick_deaths = 0
        self._restart_at: float | None = None
        self._start()

    def _start(self) -> None:
        self._started_at = time.monotonic()
        # In a session of its own, so that Ctrl-C reaches us alone and we choose the order.
        self.process = subprocess.Popen(
            self._command,
            env=self._environment,
            pass_fds=self._files,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=_die_with_parent if sys.platform == "linux" else None,
        )

    def revive(self) -> None:
        """Start it again if it has died: at once, or after a growing pause if it keeps dying."""
        status, now = self.process.poll(), time.monotonic()
        if status is None:
            return
        if self._restart_at is None:
            self._quick_deaths = (
                self._quick_deaths + 1 if now - self._started_at < STEADY_SECONDS else 0
            )
            self._restart_at = now + min(5, 0.25 * max(0, self._quick_deaths - 3) ** 2)
            click.echo(f"{self.name} stopped (status {status}); starting it again", err=True)
        if now >= self._restart_at:
            self._restart_at = None
            self._start()


_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def _die_with_parent() -> None:
    assert _prctl is not None
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def stop(children: Iterable[Child], how: signal.Signals) -> None:
    processes = [child.process for child in children]
    for process in processes:
        process.send_signal(how)
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
