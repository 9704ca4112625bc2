"""What travels between gateways and the lobby."""

import hashlib

from matchbus.bus.messages import Tagged
from matchbus.bus.rooms import Room, Route
from matchbus.model import ExitCause, Player, RoomSummary
from matchbus.native.pushes import Chat
from matchbus.runtime.records import Outcome

REQUEST_SECONDS = 8


def token_hash(token: str) -> str:
    """Tokens leave a gateway only in this form, so Redis never stores one."""
    return hashlib.sha256(token.encode()).hexdigest()


class Identity(Tagged):
    """Who a password, credentials or a token stands for."""

    player: Player
    stamp: str = ""
    """A built-in account's, at the time. A new stamp revokes the account's tokens."""


class Verify(Tagged):
    """Sent by pub/sub, which keeps passwords off Redis's disk. Answered by `Verdict`."""

    route: Route
    number: int
    address: str
    request: bytes
    """JSON of a `SignIn` or `SignInCredentials`."""


class Verdict(Tagged):
    connection: int
    number: int
    identity: Identity | None
    code: str = ""
    reason: str = ""


class Call(Tagged, kw_only=True):
    """A connection's request. Each has one call under way, numbered so that a repeat is seen."""

    route: Route = Route("", 0)
    number: int = 0
    deadline: int = 0


class Enter(Call, kw_only=True):
    """Sign in as `identity`, as a new guest named `guest`, or with neither, by `token` alone."""

    token: str
    """Hashed."""
    identity: Identity | None = None
    guest: str | None = None
    address: str
    """Empty for loopback."""
    resumable: bool
    traits: tuple[str, ...]
    keep_token: bool = True
    """False if the protocol never shows the token to its client."""


class Ask(Call, kw_only=True):
    player: str
    request: bytes
    """JSON of a native request."""
    relay: str = ""
    finished: tuple[str, Outcome] | None = None
    """A match whose end this connection has seen, which the lobby may not have yet."""


class FetchGames(Call, kw_only=True):
    """The lobby knows the maps, so it describes the games."""


class Rejoin(Tagged):
    """After an outage: this connection is still there, and may have missed something."""

    player: Player
    generation: int
    entry: Enter


class Dropped(Tagged):
    route: Route
    player: str


class Answer(Tagged):
    connection: int
    number: int
    result: bytes = b"null"
    """JSON."""
    code: str | None = None
    reason: str = ""


class Entered(Tagged):
    """Comes before the `Answer` to `Enter`."""

    connection: int
    player: Player
    generation: int


class RoomChanged(Tagged):
    """For those members whose routes lead to this gateway."""

    room: Room
    only: int | None = None


class RoomExit(Tagged):
    connection: int
    why: ExitCause


class Pushed(Tagged):
    connections: list[int]
    push: bytes
    """JSON of a native push."""


class Dismissed(Tagged):
    """The connection is signed in no longer."""

    connection: int
    code: str
    reason: str


Notice = Answer | Entered | RoomChanged | RoomExit | Pushed | Dismissed


class HallNews(Tagged):
    """Published with a version, so that a gateway which missed some reads the hall again."""

    listed: list[RoomSummary] = []
    unlisted: list[str] = []
    chat: list[Chat] = []
