"""When players could not reach their matches, and how long that leaves them to come back."""

from typing import Final, NamedTuple

MIN_RETURN_MS: Final = 1000
"""Or a tiny wait would keep the lobby busy for as long as an outage lasts."""
MAX_RETURN_MS: Final = 600_000


class _Outage(NamedTuple):
    end: int
    length: int


class Outages:
    """A new lobby cannot know how long the server was down, so its start counts as a long one."""

    def __init__(self) -> None:
        self._is_open = False
        self._last_open = 0
        self._ended: list[_Outage] = []

    def note(self, now: int, *, is_open: bool) -> None:
        """The server is open while it has Redis, a gateway and a worker."""
        if is_open:
            self._ended = [each for each in self._recent(now) if each.end + each.length > now]
            self._last_open = now
        self._is_open = is_open

    def earliest_end(self, now: int, wait: int) -> int:
        """Of a wait for players. It starts again after an outage, for no longer than that lasted.

        So a server that stumbles now and then does not wait for ever.
        """
        wait = wait and max(wait, MIN_RETURN_MS)
        return max((each.end + min(wait, each.length) for each in self._recent(now)), default=0)

    def _recent(self, now: int) -> list[_Outage]:
        """One that goes on counts as ending now, and pauses the waits after earlier ones."""
        if self._is_open:
            return self._ended
        closed = max(now - self._last_open, 0)
        earlier = [_Outage(each.end + closed, each.length) for each in self._ended]
        return [*earlier, _Outage(now, min(max(closed, MIN_RETURN_MS), MAX_RETURN_MS))]
