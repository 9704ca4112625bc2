"""Whether a client keeps up with its patches. Buffers on the way hide that from the socket."""

SNAPSHOT_SECONDS = 6
"""With a second more for each `SLOWEST_BYTES_PER_SECOND` of the view."""
SLOWEST_BYTES_PER_SECOND = 4000
BEHIND_SECONDS = 2
"""By which a probe may take longer than a new snapshot and its first patch would."""
BEHIND_BYTES = 1024 * 1024
"""The same for unread output, which must stop short of the limit that closes the socket."""
MAX_PROBES = 1000
"""A client that answers none can still ask for one snapshot after another."""


class Pace:
    __slots__ = (
        *("_clock", "_limit", "_probed_at", "_until_snapshot"),
        *("behind", "patched", "snapshot_bytes"),
    )

    def __init__(self) -> None:
        self.patched = False
        """Set it for each patch that is sent."""
        self.behind = False
        """It has left a probe unanswered for too long, and gets nothing until it answers all."""
        self.snapshot_bytes = 0
        """With the first patch, which repeats it."""
        self._clock = 0
        self._probed_at: list[int] = []
        """The second of each probe that awaits its answer."""
        self._until_snapshot = 0
        """The answers to come, up to that which shows the last snapshot to have been read."""
        self._limit = SNAPSHOT_SECONDS

    def note_snapshot(self, view_bytes: int) -> None:
        """Send a probe right after it, which times the link with no patches in the way."""
        self._probed_at = [*self._probed_at[1 - MAX_PROBES :], self._clock]
        self._until_snapshot, self.snapshot_bytes = len(self._probed_at), 2 * view_bytes
        self._limit = SNAPSHOT_SECONDS + view_bytes // SLOWEST_BYTES_PER_SECOND

    def count_second(self, unread: int) -> bool:
        """Returns whether to send a probe."""
        self._clock += 1
        patched, self.patched = self.patched, False
        if patched:
            self._probed_at.append(self._clock)
        if self._probed_at:
            late = self._clock - self._probed_at[0] >= self._limit
            self.behind |= late or unread > self.snapshot_bytes + BEHIND_BYTES
        return patched

    def note_answer(self) -> bool:
        """Returns whether it was behind and has now read everything, so that a snapshot is due."""
        if not self._probed_at:
            return False
        waited = self._clock - self._probed_at.pop(0)
        self._until_snapshot -= 1
        if not self._until_snapshot:
            self._limit = 2 * waited + BEHIND_SECONDS
        if self._probed_at or not self.behind:
            return False
        self.behind = False
        return True
