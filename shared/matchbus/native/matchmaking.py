"""Messages for queues, ratings and past matches."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from matchbus.model import Id, Player, Unrated
from matchbus.native.base import Push, Request
from matchbus.runtime.records import Outcome

PageSize = Annotated[int, Meta(ge=1, le=100)]
Offset = Annotated[int, Meta(ge=0, le=1_000_000)]
TicketState = Literal["waiting", "matched", "cancelled", "timed_out"]


class JoinQueue(Request):
    """Wait for a match. A room's master queues its members as one party.

    `local_seats` counts the players at this connection, and `choices` holds each one's picks.
    """

    game: Id
    mode: Id | None = None
    local_seats: Annotated[int, Meta(ge=1, le=8)] = 1
    choices: Annotated[list[dict[str, Any]], Meta(max_length=8)] = []
    timeout_seconds: Annotated[float, Meta(gt=0, le=600)] = 120


class LeaveQueue(Request):
    pass


class GetLeaderboard(Request):
    """The result is a list of `Standing`."""

    game: Id
    mode: Id | None = None
    offset: Offset = 0
    limit: PageSize = 50


class GetHistory(Request):
    """The result is a list of `HistoryEntry`, newest first: one's own, or `player`'s."""

    player: Id | None = None
    offset: Offset = 0
    limit: PageSize = 20


class QueueStatus(Push):
    """After `matched`, the room and its match follow."""

    state: TicketState
    game: str
    mode: str
    waited_seconds: float
    waiting: int
    """Tickets in this queue, or 0 once this one has left it."""


class Standing(Struct, frozen=True):
    rank: int
    player: Player
    rating: float
    matches: int


class PastSeat(Struct, frozen=True):
    name: str
    player: str | None
    """The player's id, or None for a bot."""
    team: int | None
    rating_change: float | None
    joined: float = 0
    """Seconds into a drop-in match. A vacant seat of one has no name."""


class PastMatch(Struct, frozen=True):
    match: str
    game: str
    mode: str | None
    """The queue whose ratings the match counts for, if any."""
    ended_at: float
    """Unix time."""
    seconds: float
    seats: list[PastSeat]
    outcome: Outcome
    rated: bool
    unrated: Unrated | None = None
    part: str | None = None
    """Tells apart the times that players left a drop-in match. `seconds` is when they did."""


class HistoryEntry(PastMatch, frozen=True):
    has_replay: bool = True
    """False while a drop-in match that the player left runs on, and once its replay is gone."""


REQUESTS = (JoinQueue, LeaveQueue, GetLeaderboard, GetHistory)
PUSHES = (QueueStatus,)
