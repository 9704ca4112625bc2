"""Whether a client keeps up with its patches. Buffers on the way hide that from the socket."""

FIRST_PROBE_SECONDS = 5
"""With a second more for each `SLOWEST_VIEW_BYTES` of the view, which comes before it."""
SLOWEST_VIEW_BYTES = 2000
"""A second's worth at 32 kbit/s, since the first patch repeats the snapshot."""
BEHIND_SECONDS = 2
"""By which a probe may take longer than the first, whose wait is what a new snapshot would cost."""


class Pace:
    __slots__ = ("_first", "_limit", "_waited", "behind", "patched")

    def __init__(self) -> None:
        self.patched = False
        """Set it for each patch that is sent."""
        self.behind = False
        """It has left a probe unanswered for too long, and gets nothing until it answers."""
        self._waited: int | None = None
        """Seconds, for the answer to a probe."""
        self._first, self._limit = True, FIRST_PROBE_SECONDS

    def note_snapshot(self, view_bytes: int) -> None:
        self._first, self._limit = True, FIRST_PROBE_SECONDS + view_bytes // SLOWEST_VIEW_BYTES

    def count_second(self) -> bool:
        """Returns whether to send a probe."""
        if self._waited is None:
            self._waited = 0 if self.patched else None
            return self.patched
        self._waited += 1
        self.behind |= self._waited >= self._limit
        return False

    def note_answer(self) -> None:
        if self._first and self._waited is not None and not self.behind:
            self._first, self._limit = False, self._waited + BEHIND_SECONDS
        self._waited, self.patched, self.behind = None, False, False
