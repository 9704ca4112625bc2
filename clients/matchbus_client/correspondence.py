"""A correspondence match, as one player last saw it."""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import NoneType
from typing import Any, TypeVar

import msgspec

from matchbus import Message, Refused
from matchbus.native import correspondence as native
from matchbus.native.base import Push, Request
from matchbus.runtime.records import Outcome
from matchbus_client.connection import Connection
from matchbus_client.transport import Disconnected

T = TypeVar("T")

TRIES = 10
RETRY_SECONDS = 0.5
LOOK_SECONDS = 30
"""A push can be lost, and an observer gets none."""


class CorrespondenceMatch:
    """Each method may raise Refused or Disconnected."""

    _snapshot: native.CorrespondenceSnapshot

    def __init__(self, id: str, connection: Connection, unread: Iterable[Push]) -> None:
        self.id = id
        self._connection = connection
        self._unread = unread
        self._playing = asyncio.Lock()
        self._move_in_doubt = False
        """A move was cancelled, so only the server knows whether its number is used up."""

    @property
    def summary(self) -> native.CorrespondenceSummary:
        return self._snapshot.summary

    @property
    def seats(self) -> list[int]:
        return self._snapshot.seats

    @property
    def outcome(self) -> Outcome | None:
        return self.summary.outcome

    @property
    def is_my_turn(self) -> bool:
        return any(seat in self.summary.turn for seat in self.seats)

    def view(self, kind: type[T], local: int = 0) -> T:
        views = self._snapshot.views or [self._snapshot.view] * max(1, len(self.seats))
        return msgspec.json.decode(views[local], type=kind)

    async def refresh(self) -> None:
        request = native.GetCorrespondence(self.id)
        self._snapshot = await self._ask(request, native.CorrespondenceSnapshot)

    async def play(self, command: Message | Mapping[str, Any], local: int = 0) -> None:
        """Send a command, which applies once whatever connections drop, and `refresh`.

        After a refusal, playing it again with no `refresh` between cannot apply it twice.
        """
        async with self._playing:
            if self._move_in_doubt:
                await self.refresh()
                self._move_in_doubt = False
            encoded = msgspec.Raw(msgspec.json.encode(command))
            request = native.PlayCorrespondence(self.id, self._snapshot.acked + 1, encoded, local)
            try:
                await self._ask(request, native.CorrespondenceUpdate)
            except asyncio.CancelledError:
                self._move_in_doubt = True
                raise
            self._snapshot = msgspec.structs.replace(self._snapshot, acked=request.n)
            await self._refresh_after_move()

    async def leave(self) -> None:
        """Give up one's seats for good."""
        await self._ask(native.LeaveCorrespondence(self.id), NoneType)
        await self._refresh_after_move()

    async def next_turn(self) -> bool:
        """Wait until it is this player's turn. False if the match has ended instead."""
        while True:
            reconnections, earlier = self._connection.reconnections, self._updates()
            await self.refresh()
            if self.is_my_turn or self.outcome:
                return self.is_my_turn
            await self._wait_for_news(reconnections, earlier)

    async def _refresh_after_move(self) -> None:
        with suppress(Disconnected, Refused):  # Either would pass for the move's own failure.
            await self.refresh()

    def _updates(self) -> list[native.CorrespondenceSummary]:
        updates = (push for push in self._unread if isinstance(push, native.CorrespondenceUpdate))
        return [push.summary for push in updates if push.summary.match == self.id]

    async def _wait_for_news(
        self, reconnections: int, earlier: list[native.CorrespondenceSummary]
    ) -> None:
        """A push from before the last look is no news, even if a restore has put revisions back."""
        known = set(map(id, earlier))  # A move that is played again may give an equal summary.

        def has_news() -> bool:
            return self._connection.reconnections != reconnections or any(
                each.revision > self.summary.revision and id(each) not in known
                for each in self._updates()
            )

        with suppress(TimeoutError):
            async with asyncio.timeout(LOOK_SECONDS):
                await self._connection.until(has_news)

    async def _ask(self, request: Request, result: type[T]) -> T:
        """All of these requests are safe to repeat."""
        tries_left, in_doubt = TRIES, False
        while True:
            tries_left -= 1
            try:
                return await self._connection.request(request, result)
            except Refused as refusal:
                if tries_left and refusal.code in ("unavailable", "timeout"):
                    in_doubt |= refusal.code == "timeout"
                    await asyncio.sleep(RETRY_SECONDS)
                elif in_doubt and refusal.code == "unavailable":
                    raise Refused("timeout", "An earlier try may still take effect.") from refusal
                else:
                    raise
            except Disconnected:  # The next request waits for the connection, or fails at once.
                in_doubt = True
                if not tries_left:
                    raise
