"""A gateway's requests for snapshots of one match."""

import time
from collections import OrderedDict

from matchbus.bus.messages import Attach
from matchbus_gateway.session.posting import ShardPoster

SNAPSHOT_SECONDS = 4
MAX_ASKING = 64
"""Observers of a match wait their turn while so many snapshots of it are on their way."""


class SnapshotRequests:
    __slots__ = ("_in_line", "_poster", "_shard", "asked_at")

    def __init__(self, poster: ShardPoster, shard: str) -> None:
        self.asked_at: dict[int, float] = {}
        """By connection: when it asked for the snapshot that it still waits for."""
        self._in_line: OrderedDict[int, Attach] = OrderedDict()
        """Observers who have yet to ask, so that a crowd holds up no other match."""
        self._poster, self._shard = poster, shard

    def add(self, request: Attach, *, observing: bool) -> None:
        if observing and request.connection not in self.asked_at:
            self._in_line[request.connection] = request
            self.move_line()
        else:
            self._ask(request)

    def move_line(self) -> None:
        while self._in_line and len(self.asked_at) < MAX_ASKING:
            self._ask(self._in_line.popitem(last=False)[1])

    def _ask(self, request: Attach) -> None:
        self.asked_at[request.connection] = time.monotonic()
        self._poster.post_for(self._shard).controls.append(request)

    def remove(self, connection: int) -> None:
        self.asked_at.pop(connection, None)
        self._in_line.pop(connection, None)

    def restart_waits(self) -> None:
        self.asked_at = dict.fromkeys(self.asked_at, time.monotonic())

    def overdue(self) -> list[int]:
        """A request, or its answer, can be lost with Redis's last writes."""
        oldest = time.monotonic() - SNAPSHOT_SECONDS
        return [connection for connection, at in self.asked_at.items() if at < oldest]
