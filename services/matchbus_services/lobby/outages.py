"""When players could not reach their matches, and how long that leaves them to come back."""

from typing import Final

MIN_RETURN_MS: Final = 1000
"""Or a tiny wait would keep the lobby busy for as long as an outage lasts."""
MAX_RETURN_MS: Final = 600_000


class Outages:
    """A new lobby cannot know how long the server was down, so its start counts as a long one."""

    def __init__(self) -> None:
        self._open_since: int | None = None
        self._last_open = self._return_by = 0

    def note(self, now: int, *, is_open: bool) -> None:
        """The server is open while it has Redis, a gateway and a worker."""
        if not is_open:
            self._open_since = None
            return
        if self._open_since is None:
            self._open_since, self._return_by = now, self._return_by_if_open(now)
        self._last_open = now

    def earliest_end(self, now: int, wait: int) -> int:
        """Of a wait for players. It starts again after an outage, for no longer than that lasted.

        So a server that stumbles now and then does not wait for ever.
        """
        wait = wait and max(wait, MIN_RETURN_MS)
        if self._open_since is None:
            return min(now + wait, self._return_by_if_open(now))
        return min(self._open_since + wait, self._return_by)

    def _return_by_if_open(self, now: int) -> int:
        length = min(max(now - self._last_open, MIN_RETURN_MS), MAX_RETURN_MS)
        return max(self._return_by, now + length)
