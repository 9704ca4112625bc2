"""What travels between the lobby's partitions and the other roles."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import force_setattr

from matchbus.bus import keys
from matchbus.bus.connection import Command
from matchbus.bus.messages import Tagged, to_partition
from matchbus.model import ExitCause, Player, RoomView
from matchbus.native.matchmaking import QueueStatus
from matchbus.native.pushes import Chat
from matchbus.runtime.records import Outcome

REQUEST_SECONDS = 8


class Route(Struct, frozen=True, array_like=True, gc=False):
    gateway: str
    connection: int


class Restrictions(Struct, frozen=True, array_like=True, gc=False):
    blocked: tuple[str, ...] = ()
    """The players whom this one has blocked."""
    muted_until: int = 0
    """Unix ms."""


_UNRESTRICTED = Restrictions()


class Identity(Struct, frozen=True, kw_only=True, array_like=True, gc=False):
    """Who a sign-in stands for. Times are Redis's, in ms."""

    player: Player
    stamp: str = ""
    """A built-in account's, at the time. A new stamp revokes the account's tokens."""
    issued_at: int = 0
    """When the guest was made, or the password or credentials were given."""
    checked_at: int = 0
    """When the check for bans and revocation began."""
    expires_at: int = 0
    """Of the token."""
    restrictions: Restrictions = _UNRESTRICTED

    def __post_init__(self) -> None:
        if self.restrictions == _UNRESTRICTED:  # Or each that is decoded would keep a copy.
            force_setattr(self, "restrictions", _UNRESTRICTED)


class MatchAddress(Struct, frozen=True):
    id: str
    shard: str
    post_rate: int = 0
    """See `Rules.post_rate`."""


class RoomState(Struct, frozen=True):
    """A room as gateways get it. Its size does not depend on the number of observers."""

    view: RoomView
    number: int
    """An alias of 1 or more within the game, for protocols that need an integer."""
    version: int
    """Rises with each change."""
    match: MatchAddress | None
    """Set while the phase is `playing`: the shard has the match, and sessions may attach."""
    last_address: MatchAddress | None = None
    """Of the last match. Its final views are kept for a while, under its shard's tag."""


# From a gateway to a player's partition


class Call(Tagged, kw_only=True):
    """A connection has one call under way, numbered so that a repeat is seen. `Answer` ends it."""

    route: Route = Route("", 0)
    number: int = 0
    deadline: int = 0
    """Redis's time in ms, after which the call is refused."""


class Arrival(Call, kw_only=True):
    began: tuple[int, int] | None = None
    """Redis's time was between these when the client asked. None if it is signed in already."""


class Enter(Arrival, kw_only=True):
    """Sign in as someone whom the query service has just checked."""

    identity: Identity
    token: str
    """Hashed. Empty if the protocol never shows its client a token."""
    address: str
    """Empty for loopback."""
    resumable: bool
    traits: tuple[str, ...]
    generation: int = 0
    """After `SessionLost`, the one that the connection has, so that a newer sign-in still wins."""


class Reenter(Arrival, kw_only=True):
    """Take over a live session by its token. Refused as `no_session` if there is none."""

    player: str
    token: str
    """Hashed."""
    address: str


class Ask(Call, kw_only=True):
    player: str
    request: bytes
    """JSON of a native request about rooms, chat or queues, or of `sign_out` or `ping`."""
    attachment: bytes = b""
    """The lobby hands it on, unread, with the chat line or invitation that results."""
    finished: tuple[str, Outcome] | None = None
    """A match whose end the player may have seen, which the lobby may not have yet."""


class Dropped(Tagged):
    route: Route
    player: str


class Rejoin(Tagged):
    """After an outage or a gap in the notices: what a connection believes, to be put right."""

    route: Route
    player: str
    generation: int
    room: str | None
    queue: QueueStatus | None
    """The last status, if it was `waiting`."""
    stay: int = 0
    """That of the last `RoomEntered`."""


class RollCall(Tagged):
    """Sent to every partition after an outage. The gateway's other sessions there are dropped."""

    gateway: str
    connections: list[int]
    """Those that are signed in, or have sent `Enter` or `Reenter`, as this partition's players."""


# From an operator to every partition


class Evict(Tagged, kw_only=True):
    """End the session of a player, or of an address's guests, and hold no seat for a return."""

    subject: str
    """A player's id or an address."""
    code: str
    reason: str
    at: int
    """Redis's time in ms, after the database changed. A sign-in checked earlier is refused."""
    asked_by: Route | None = None
    """This connection is not dismissed, since it waits for an answer."""


class Restrict(Tagged):
    """For the player's own partition, once the database has changed."""

    player: str
    restrictions: Restrictions
    read_at: int
    """Redis's time in microseconds, before they were read. Of two, the later is right."""


# From a matchmaker to a queue's partition


class QueueEntry(Struct, array_like=True, gc=False):
    """What a matchmaker needs to know of a ticket. Times are Redis's, in ms."""

    id: str
    since: int
    seats: list[str]
    """The id of each seat's player."""
    guests: list[str] = []
    """Those of them who have no rating to look up."""
    blocked: list[str] = []
    """The players whom any of them has blocked."""


class SeatLineup(Tagged):
    queue: str
    teams: list[list[str]]
    """Tickets' ids."""
    bots: bool


# From the lobby to a gateway


class Answer(Tagged):
    """What the call changed has been sent before this."""

    connection: int
    number: int
    code: str | None = None
    """Set for a refusal."""
    reason: str = ""


class SignedIn(Tagged):
    """Comes before any `RoomEntered`, and the `Answer` to `Enter` or `Reenter`."""

    connection: int
    identity: Identity
    generation: int


class SessionLost(Tagged):
    """The answer to a `Rejoin` that the lobby cannot place: check the player again, and `Enter`."""

    connection: int


class Dismissed(Tagged):
    """The connection is signed in no longer. It may overtake that connection's `SignedIn`."""

    connection: int
    code: str
    reason: str


class Restricted(Tagged):
    connection: int
    restrictions: Restrictions


class RoomEntered(Tagged):
    """The connection is in this room, and has left any other. It may be told so again."""

    connection: int
    room: RoomState
    stay: int = 0
    """Rises from room to room. One below that of the connection's room is late, and is ignored."""


class RoomChanged(Tagged):
    """For the gateway's connections that are in the room."""

    room: RoomState


class RoomExit(Tagged):
    """It may trail the `RoomEntered` of another room, and then means nothing."""

    connection: int
    room: str
    why: ExitCause


class QueueChanged(Tagged):
    """After a `Rejoin`, a final status may come twice."""

    connection: int
    status: QueueStatus


class Pushed(Tagged):
    """Chat or an invitation, for one connection or for the gateway's connections in a room."""

    to: int | str
    push: bytes
    """JSON of a native push."""
    attachment: bytes
    sender: str = ""
    """Those who have blocked this player do not get it."""


Notice = (
    Answer
    | SignedIn
    | SessionLost
    | Dismissed
    | Restricted
    | RoomEntered
    | RoomChanged
    | RoomExit
    | QueueChanged
    | Pushed
)


class Announcement(Tagged):
    """Published to every gateway."""

    chat: list[tuple[Chat, bytes]] = []
    """Each line of hall chat, with its attachment."""


def to_every_partition(tags: Sequence[str], message: object) -> dict[str, list[Command]]:
    """The commands for each tag."""
    commands: dict[str, list[Command]] = {tag: [] for tag in tags}
    for partition in range(keys.PARTITIONS):
        tag = keys.partition_tag(tags, partition)
        commands[tag].append(to_partition(tag, partition, [message]))
    return commands
