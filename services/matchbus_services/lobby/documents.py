"""What a partition holds. Times are Redis's, in ms."""

from collections.abc import Hashable, Iterable
from itertools import islice
from typing import Any, Union

from msgspec import Struct

from matchbus import Seat, Seating
from matchbus.bus.lobby import Answer, Identity, MatchAddress, Restrict, RoomState, Route
from matchbus.bus.messages import Join, ShardEntry, Start, Tagged
from matchbus.model import (
    LastMatch,
    MemberView,
    Phase,
    Player,
    RoomSeat,
    RoomSettings,
    RoomSummary,
    RoomView,
    Unrated,
    queue_name,
    seats_held,
)

LISTED_UNSEATED = 32


class Document(Tagged, kw_only=True, omit_defaults=True, gc=False):
    """A field holds a frozen value, or a list or dict of them, so that a copy is cheap."""

    id: str
    due: int = 0
    """When its `Due` message comes, or 0 for never."""

    def counted_as(self) -> Iterable[Hashable]:
        """The partition's counts that it adds one to."""
        return ()


class Claim(Struct, frozen=True, array_like=True):
    """One stay in a room. News of an earlier stay has another serial, and is ignored."""

    room: str
    serial: int


class Caller(Struct, frozen=True, array_like=True):
    """The call that a message continues. Whichever step ends the call answers it."""

    player: str
    route: Route
    number: int
    claim: Claim | None = None
    """Made for this call, and released if it is refused."""
    previous: Claim | None = None
    """Given up once this call succeeds."""

    def answer(self, code: str | None = None, reason: str = "") -> tuple[Route, Answer]:
        return self.route, Answer(self.route.connection, self.number, code, reason)


class Member(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A room's or a ticket's copy of a player's session."""

    player: Player
    route: Route | None
    """None while the player is away."""
    generation: int
    traits: tuple[str, ...] = ()
    address: str = ""
    issued_at: int = 0
    has_token: bool = False
    queued: bool = False
    claim: int = 0
    away_since: int = 0
    away_until: int = 0
    blocked: tuple[str, ...] = ()


class TicketRef(Struct, frozen=True, array_like=True):
    id: str
    game: str
    mode: str

    @property
    def queue(self) -> str:
        return queue_name(self.game, self.mode)


class PlayerSession(Document, kw_only=True):
    """The one home of a player's presence. It outlasts a connection that may be resumed."""

    identity: Identity
    route: Route | None = None
    generation: int = 0
    """Rises with each new connection."""
    began: int = 0
    """The client's sign-in began at this time or later."""
    token: str = ""
    address: str = ""
    resumable: bool = True
    traits: tuple[str, ...] = ()
    last_call: int = 0
    claim: Claim | None = None
    """Made before the room has admitted the player, and released if it does not."""
    ticket: TicketRef | None = None

    @property
    def player(self) -> Player:
        return self.identity.player

    @property
    def room(self) -> str | None:
        return self.claim.room if self.claim else None

    @property
    def can_be_led(self) -> bool:
        """Clients without a token speak protocols that enter a room only by asking."""
        return bool(self.token)

    def as_member(self) -> Member:
        return Member(
            player=self.player,
            route=self.route,
            generation=self.generation,
            traits=self.traits,
            address=self.address,
            issued_at=self.identity.issued_at,
            has_token=bool(self.token),
            queued=self.ticket is not None,
            claim=self.claim.serial if self.claim else 0,
            blocked=self.identity.restrictions.blocked,
        )

    def counted_as(self) -> Iterable[Hashable]:
        return ("players", ("gateway", self.route.gateway)) if self.route else ()


class PendingRecall(Document, kw_only=True):
    """Under a matched player's id, until the room asks for them. It may not be open before that.

    It has a `due` once news for the room has been held back.
    """

    claim: Claim


class Eviction(Document, kw_only=True):
    """Kept briefly under the player's id or address, for sign-ins that were already checked."""

    code: str
    reason: str
    at: int


class RecentRestrictions(Document, kw_only=True):
    """Kept briefly under the player's id, for sign-ins that were already checked."""

    order: Restrict


class Reservation(Struct, frozen=True, array_like=True):
    until: int
    invitation: bytes


class Reservations(Document, kw_only=True):
    """The seats that wait for a player, under the player's id."""

    seats: dict[str, Reservation] = {}
    """By room, oldest first."""

    def waiting(self, session: PlayerSession, now: int) -> dict[str, Reservation]:
        seats = self.seats.items()
        return {room: seat for room, seat in seats if seat.until > now and room != session.room}


class Receipt(Document, kw_only=True):
    """What became of a backend's order for a match, under the match's id."""

    attempt: str
    code: str = ""
    """Empty if the match began."""
    reason: str = ""
    correspondence: bool = False
    handed_over: bool = False
    """Whether such a match has gone to the jobs role."""


class Removal(Struct, frozen=True, array_like=True):
    player: str
    guest_address: str | None
    at: int


class PartyMember(Struct, frozen=True, array_like=True):
    member: Member
    seats: list[dict[str, Any]]
    """The choices for each of this connection's seats."""


def seats_wanted(party: Iterable[PartyMember]) -> int:
    return sum(len(each.seats) for each in party)


class Arrival(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A ticket's party or one caller, whom a drop-in match has been asked to seat."""

    party: list[PartyMember]
    until: int
    ticket: TicketRef | None = None
    seat: int | None = None
    team: int | None = None
    caller: Caller | None = None
    """With no ticket. It has a claim unless they are in the room already."""


class Room(Document, kw_only=True):
    number: int = 0
    opened: int = 0
    """Higher for a newer room."""
    version: int = 0
    game: str
    name: str
    settings: RoomSettings
    options: dict[str, Any]
    seating: Seating
    auto_start: bool = True
    master: str
    """Empty while a drop-in match has no one in its room."""
    members: dict[str, Member] = {}
    """By player id, in order of arrival. Each is stored apart from the room."""
    seats: list[RoomSeat | None]
    match: MatchAddress | None = None
    """Its shard is empty until it has been placed."""
    started_at: int = 0
    mode: str | None = None
    unrated: Unrated | None = None
    last_match: LastMatch | None = None
    only_failed_starts: bool = False
    """Whether every match so far has failed to start for a loadout."""
    last_address: MatchAddress | None = None
    correspondence: str | None = None
    """The match that it has handed over. Its phase is then `playing` for good."""
    rematch: list[str] = []
    removals: list[Removal] = []
    invited: list[str] = []
    """Those whom the master has invited since a removal."""
    address: str = ""
    """The creator's, for the cap on rooms."""
    from_queue: bool = False
    formed_by: str | None = None
    """That queue."""
    reserved: bool = False
    """A backend made it. It counts as `from_queue` too."""
    queue: str | None = None
    """That fills the seats of its drop-in match."""
    declared_options: bytes = b""
    """Of that queue's mode, when it formed the room. Empty if they are not known."""
    arrivals: dict[int, Arrival] = {}
    empty_until: int = 0
    news_due: int = 0
    """When a crowd will be told who has come and gone."""

    @property
    def phase(self) -> Phase:
        if self.match:
            return "playing" if self.match.shard else "starting"
        return "playing" if self.correspondence else "waiting"

    @property
    def is_world(self) -> bool:
        """Whether a drop-in match is starting or running."""
        return self.seating.drop_in and self.match is not None

    @property
    def has_played(self) -> bool:
        return self.last_match is not None and not self.only_failed_starts

    @property
    def is_crowded(self) -> bool:
        """Whether it has more members than its view is sure to list."""
        return len(self.members) > LISTED_UNSEATED + len(self.seats)

    @property
    def open_seats(self) -> int:
        return sum(not (seat and seat.player) for seat in self.seats) if self.is_world else 0

    def counted_as(self) -> Iterable[Hashable]:
        return ("rooms", ("rooms", self.address), *(["matches"] if self.match else []))

    def awaits(self, player: str) -> bool:
        """Whether the player has a reserved seat, and has not come yet."""
        return self.reserved and player in self.members and not self.members[player].claim

    def seats_of(self, player: str) -> list[int]:
        return seats_held(self.seats, player)

    def seat_names(self) -> list[str]:
        return [seat.name for seat in self.seats if seat]

    def seated(self) -> list[Member]:
        ids = {seat.player.id: None for seat in self.seats if seat and seat.player}
        return [self.members[id] for id in ids if id in self.members]

    def gateways(self) -> set[str]:
        return {member.route.gateway for member in self.members.values() if member.route}

    def summary(self) -> RoomSummary:
        return RoomSummary(
            id=self.id,
            number=self.number,
            game=self.game,
            name=self.name,
            options=self.options,
            phase=self.phase,
            players=self.seat_names(),
            capacity=len(self.seats),
            open_seats=self.open_seats,
        )

    def state(self) -> RoomState:
        seated = {member.player.id: member for member in self.seated()}
        others = (member for id, member in self.members.items() if id not in seated)
        shown = [*seated.values(), *islice(others, LISTED_UNSEATED)]
        shown.sort(key=lambda member: member.claim)
        view = RoomView(
            id=self.id,
            game=self.game,
            name=self.name,
            settings=self.settings,
            options=self.options,
            mode=self.mode,
            seating=self.seating,
            phase=self.phase,
            master=self.master,
            seats=self.seats,
            members=[MemberView(member.player, member.route is None) for member in shown],
            member_count=len(self.members),
            match=self.match.id if self.match else None,
            last_match=self.last_match,
            unrated=self.unrated,
            rematch=self.rematch,
            correspondence=self.correspondence,
        )
        playing = self.match if self.phase == "playing" else None
        return RoomState(view, self.number, self.version, playing, self.last_address)


class PendingLoadouts(Document, kw_only=True):
    """A start or an arrival that waits for its seats' loadouts."""

    room: str
    game: str
    order: Start | Join
    after: str = ""
    """The room's last match, whose rewards should be in the profiles first."""
    attempts: int = 1

    @property
    def seats(self) -> list[Seat]:
        order = self.order
        return order.setup.seats if isinstance(order, Start) else [seat for _, seat in order.party]


class QueueTicket(Document, kw_only=True):
    game: str
    mode: str
    party: list[PartyMember]
    since: int
    until: int
    room: str | None = None
    """Where the party waits."""
    offered_until: int = 0
    """Set while a running match considers it."""
    refused_by: list[str] = []

    @property
    def ref(self) -> TicketRef:
        return TicketRef(self.id, self.game, self.mode)

    def counted_as(self) -> Iterable[Hashable]:
        return (("tickets", self.ref.queue),)


class Vacancy(Document, kw_only=True):
    """A queue's note of the free seats in a room. It has a `due` while the room is opening."""

    queue: str
    free: int


class PendingRepair(Document, kw_only=True):
    """A document, since partitions often change hands after an outage, when a repair is due."""


class RoomNumbers(Document, kw_only=True):
    """The last that a partition gave."""

    low: dict[str, int] = {}
    """By game, in the home partition."""
    high: int = 0


class ShardListing(Document, kw_only=True):
    """The home partition's copy of a shard's entry, from which the workers' list is derived."""

    entry: ShardEntry


class PlacedMatch(Struct, frozen=True, array_like=True):
    room: str
    missed_at: int = 0
    """When the shard first reported without it."""


class ShardMatches(Document, kw_only=True):
    """A shard's matches, from their start until their end is dealt with, so that happens once.

    It has a `due` while there are none.
    """

    entry: ShardEntry
    matches: dict[str, PlacedMatch] = {}


AnyDocument: Any = Union[tuple(Document.__subclasses__())]  # noqa: UP007
