"""What the lobby's players, rooms, queues and shards tell each other."""

from typing import Any, Union

import msgspec
from msgspec import Struct

from matchbus import native
from matchbus.bus import lobby
from matchbus.bus.lobby import Answer, Route, SignedIn
from matchbus.bus.messages import Control, Finished, Roster, ShardEntry, ShardReport, Start, Tagged
from matchbus.model import ExitCause, Player
from matchbus.native import requests
from matchbus.native.matchmaking import QueueStatus
from matchbus.runtime.records import Outcome
from matchbus_services.lobby.documents import (
    Caller,
    Claim,
    Document,
    Member,
    PartyMember,
    QueueTicket,
    Room,
    TicketRef,
)

_request_type: Any = Union[native.REQUESTS]  # noqa: UP007
decode_request = msgspec.json.Decoder(_request_type).decode

RoomRequest = (
    requests.ConfigureRoom
    | requests.Sit
    | requests.Stand
    | requests.SetBot
    | requests.Kick
    | requests.Rematch
)


class LobbyMessage(Tagged, kw_only=True):
    caller: Caller | None = None


# To a player


class Released(LobbyMessage, kw_only=True):
    """The room does not hold the player under this claim."""

    player: str
    claim: Claim
    why: ExitCause | None
    """None if they never got in."""
    previous: Claim | None = None
    closing: list[tuple[Route, SignedIn | Answer]] = []
    """How the call ends. The session sends it, so that the player is free by then."""


class Recall(LobbyMessage, kw_only=True):
    """The room holds the player under this claim, and wants a `MemberChanged` or a `Leave`."""

    player: str
    claim: Claim
    show: bool = False
    queue: str | None = None
    """If the session lacks the claim, it may still be on its way from this queue."""
    check_move: bool = False
    """If the session has another claim, that claim's room may yet refuse the player."""


class Queued(LobbyMessage, kw_only=True):
    """The ticket is new, or still waiting."""

    member: Member
    ticket: TicketRef
    status: QueueStatus
    room: str | None = None


class TicketEnded(LobbyMessage, kw_only=True):
    player: str
    ticket: str
    status: QueueStatus
    claim: Claim | None = None
    """On the room that the ticket has led to."""


class Unqueue(LobbyMessage, kw_only=True):
    """The room's match began before the room had heard of the player's ticket."""

    player: str


class Continue(LobbyMessage, kw_only=True):
    """A call that had to wait for the queue to end or confirm the player's ticket."""

    ask: lobby.Ask


class Tell(LobbyMessage, kw_only=True):
    player: str
    push: bytes
    attachment: bytes
    sender: str = ""


class Reserve(LobbyMessage, kw_only=True):
    player: str
    room: str
    until: int
    invitation: bytes
    """For a player who is busy elsewhere."""


class RoundEnded(LobbyMessage, kw_only=True):
    """The match of a reserved room is over. The player is in that room, or was awaited."""

    player: str
    room: str


class InviteIfWaiting(LobbyMessage, kw_only=True):
    """The answer to `Vacate`. One who was given up may have gone to a third room meanwhile."""

    player: str
    room: str


# To a room


class OpenRoom(LobbyMessage, kw_only=True):
    room: Room
    start: bool = False
    queue: str | None = None
    """That formed it."""


class OpenReserved(LobbyMessage, kw_only=True):
    """A backend's match. It is answered by a `Receipt`, and may come any number of times."""

    room: Room
    match: str
    attempt: str
    deadline: int


class Vacate(LobbyMessage, kw_only=True):
    """A reserved seat in `room` waits for this member."""

    player: str
    claim: Claim
    room: str


class Admit(LobbyMessage, kw_only=True):
    request: requests.JoinRoom | requests.Observe
    member: Member


class MemberChanged(LobbyMessage, kw_only=True):
    claim: Claim
    member: Member
    show: bool = False
    """Send the room even if this connection should have it."""
    signed_in: SignedIn | None = None


class CheckMove(LobbyMessage, kw_only=True):
    """The claim's room sends the recall back, unless its answer to the player will settle it."""

    claim: Claim
    recall: Recall


class Leave(LobbyMessage, kw_only=True):
    claim: Claim
    player: str


class InRoom(LobbyMessage, kw_only=True):
    room: str
    member: Member
    ask: lobby.Ask
    """Its request stays JSON, which can hold numbers that MessagePack cannot."""


class MatchPlaced(LobbyMessage, kw_only=True):
    """The start is in the shard's inbox, so whatever gateways send next will find the match."""

    room: str
    match: str
    shard: str
    expected: list[str] | None
    """Those whom the match waits for. None after an outage, when it needs everyone's presence."""


class MatchEnded(LobbyMessage, kw_only=True):
    room: str
    match: str
    outcome: Outcome
    relayed: bool = False
    """From a player's gateway, which may have seen it long ago."""


class LoadoutsMade(LobbyMessage, kw_only=True):
    pending: str
    loadouts: list[bytes] = []
    refusal: tuple[str, str] | None = None
    """Its code and reason."""
    refused_seat: int = 0


class Offer(LobbyMessage, kw_only=True):
    room: str
    ticket: TicketRef
    party: list[PartyMember]


class CountSeats(LobbyMessage, kw_only=True):
    room: str
    queue: str


# To a queue


class OpenSeats(LobbyMessage, kw_only=True):
    room: str
    queue: str
    free: int


class OfferAnswered(LobbyMessage, kw_only=True):
    ticket: str
    room: str
    claims: dict[str, int] = {}
    """The serial of each player's claim on the room. There are none after a refusal."""


class Enqueue(LobbyMessage, kw_only=True):
    ticket: QueueTicket


class AccountMade(LobbyMessage, kw_only=True):
    """By a guest who is waiting with this ticket."""

    ticket: str
    player: Player


class Withdraw(LobbyMessage, kw_only=True):
    ticket: TicketRef
    player: str
    only_if_lost: bool = False
    then: lobby.Ask | None = None


# To the home partition


class NumberRoom(LobbyMessage, kw_only=True):
    opening: OpenRoom | OpenReserved


class ListShard(LobbyMessage, kw_only=True):
    """It is new, has another version, or is retired."""

    entry: ShardEntry


# To the partition of a shard's tag


class PlaceMatch(LobbyMessage, kw_only=True):
    start: Start
    tag: str
    workers: list[str]
    """Those that may get it. Of two with as many matches, the earlier does."""


class Deliver(LobbyMessage, kw_only=True):
    shard: str
    control: Control


class CheckShard(LobbyMessage, kw_only=True):
    entry: ShardEntry


class CheckMatch(LobbyMessage, kw_only=True):
    shard: str
    match: str
    room: str


# To any partition


class Forward(LobbyMessage, kw_only=True):
    """Pass `step` on, behind whatever this partition has sent there."""

    to: str | int
    step: "OpenRoom | InRoom | Enqueue | Recall | Forward"
    opener: str = ""
    """An address that this counts against. If it has asked for too much, the step is refused."""


# From a partition's own process


class Due(Struct, frozen=True):
    kind: type[Document]
    id: str


class GatewayGone(Tagged):
    gateway: str


_FROM_OUTSIDE = (
    *(lobby.Enter, lobby.Reenter, lobby.Ask, lobby.Dropped, lobby.Rejoin, lobby.RollCall),
    *(lobby.Evict, lobby.Restrict, lobby.SeatLineup, Finished, Roster, ShardReport),
)
AnyMessage: Any = Union[(*_FROM_OUTSIDE, *LobbyMessage.__subclasses__(), GatewayGone)]
"""Whatever an inbox can hold."""
