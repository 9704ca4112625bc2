"""Those who are in step with a match: at once, or a fixed time behind it."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from typing import Protocol

from msgspec.structs import replace

from matchbus.bus.messages import MatchUpdate, SeatSnapshot
from matchbus.logs import log
from matchbus.runtime.records import Outcome
from matchbus_gateway.session.listener import Listener


class Follower(Protocol):
    id: int
    listener: Listener

    @property
    def player(self) -> str: ...

    def take_seats(self, snapshot: SeatSnapshot) -> None: ...

    def end(self, outcome: Outcome) -> None: ...


def dismiss_after_fault(followers: Iterable[Follower], match: str) -> None:
    """Any of them may have missed an update. They get a snapshot when they resume."""
    log.exception("presenting a match failed", match=match)
    for each in followers:
        each.listener.connection.dismiss("server_error", "The server failed.", retry=True)


class Audiences(dict[Callable[..., None], dict[int, Listener]]):
    """Those who have had a snapshot and all since, by their protocol's `present` and connection."""

    def welcome(self, to: Follower, snapshot: SeatSnapshot, update: MatchUpdate) -> None:
        audience = self.setdefault(to.listener.present, {})
        peer = next(iter(audience.values()), None)
        audience[to.id] = to.listener
        to.take_seats(snapshot)
        to.listener.on_snapshot(snapshot, update, peer)

    def remove(self, follower: Follower) -> None:
        audience = self.get(follower.listener.present, {})
        if audience.pop(follower.id, None) and not audience:
            del self[follower.listener.present]

    def end(self, follower: Follower, update: MatchUpdate, outcome: Outcome) -> None:
        """One who has missed something sees the final view first."""
        if update.final and follower.id not in self.get(follower.listener.present, ()):
            snapshot = update.final.snapshot_for(follower.player)
            if snapshot.view:
                self.welcome(follower, snapshot, update)
        follower.end(outcome)


class DelayedObservers:
    """Shows them each update some seconds after it came, their snapshots and the end included."""

    def __init__(self) -> None:
        self.followers: dict[int, Follower] = {}
        self.audiences = Audiences()
        self._seconds = 0.0
        self._held: deque[tuple[MatchUpdate, bool]] = deque()
        self._shown = 0
        self._first: dict[int, int] = {}
        """The number of each follower's first update. Snapshots before it are from other stays."""

    def add(self, follower: Follower, seconds: float) -> None:
        """A deploy may change the delay. It never shrinks here, so updates stay in order."""
        self.followers[follower.id], self._seconds = follower, max(self._seconds, seconds)
        self._first.setdefault(follower.id, self._shown + len(self._held) + 1)

    def remove(self, follower: Follower) -> None:
        self.followers.pop(follower.id, None)
        self._first.pop(follower.id, None)
        self.audiences.remove(follower)

    def hold(self, update: MatchUpdate, *, follows_last: bool) -> None:
        if not self.followers:
            return
        if patches := update.patches:
            # Most are the players', and would be kept for nothing.
            own = [each for each in patches.shared if not self.followers.keys().isdisjoint(each[1])]
            update = replace(update, patches=replace(patches, shared=own))
        self._held.append((update, follows_last))
        asyncio.get_running_loop().call_later(self._seconds, self._show_oldest)

    def _show_oldest(self) -> None:
        update, follows_last = self._held.popleft()
        self._shown += 1
        try:
            self._show(update, follows_last=follows_last)
        except Exception:
            dismiss_after_fault(self.followers.values(), update.match)

    def _show(self, update: MatchUpdate, *, follows_last: bool) -> None:
        if not follows_last:
            self.audiences.clear()
        for present, audience in self.audiences.items():
            present(audience, update)
        for connection, snapshot in (update.snapshots or {}).items():
            if connection in self.followers and self._shown >= self._first[connection]:
                self.audiences.welcome(self.followers[connection], snapshot, update)
        if update.outcome:
            for follower in list(self.followers.values()):
                self.audiences.end(follower, update, update.outcome)
