"""What a client sends. A request's reply has a null result unless it says otherwise."""

from typing import Annotated, Any

from msgspec import Meta, Raw

from matchbus.api.message import Message
from matchbus.model import MAX_SEATS, Id, Name, RoomSettings, RoomStatus, SeatNumber
from matchbus.native.base import VERSION, Count, Request

Secret = Annotated[str, Meta(max_length=1024)]
IssuerToken = Annotated[str, Meta(max_length=8192)]


class Greeting(Request, kw_only=True):
    """A way to sign in. The result is a `Welcome`."""

    version: int = VERSION


class SignInGuest(Greeting):
    name: Name


class SignIn(Greeting):
    """Sign in to a built-in account, creating it first if `register` is set."""

    name: Name
    password: Secret
    register: bool = False


class SignInCredentials(Greeting):
    """Sign in with what the account service, or `matchbus accounts add`, gave out."""

    player_id: Count
    access_token: Secret
    client: Secret


class SignInToken(Greeting):
    """Sign in with a JWT, or whatever the server's hook takes. The first time makes an account.

    That account gets the name in the token, or else `name`.
    """

    token: IssuerToken
    name: Name | None = None


class Resume(Greeting):
    """Take over the token's player, room and seats from any earlier connection."""

    token: Secret


class SignOut(Request):
    """Leave any room or queue, and revoke this connection's token."""


class Ping(Request):
    """Needs no sign-in."""


class ListGames(Request):
    """The result is a list of `GameInfo`. Needs no sign-in."""


MAX_ROOMS_UNPAGED = 5000


class ListRooms(Request):
    """The result is a list of `ListedRoom`: open, then full, then playing, each newest first.

    With no `limit` it is the first 5,000 of those, oldest first.
    """

    game: Id | None = None
    watch: bool = False
    """`rooms` pushes then keep this page up to date. Only a first page can be watched."""
    status: RoomStatus | None = None
    name: Annotated[str, Meta(max_length=64)] | None = None
    """Only rooms whose names start so, in order of name."""
    limit: Annotated[int, Meta(ge=1, le=100)] | None = None
    after: Annotated[str, Meta(max_length=4096)] | None = None
    """The `cursor` of the last room of the page before."""

    def __post_init__(self) -> None:
        if self.name is not None and self.status:
            raise ValueError("`name` and `status` cannot be given together")
        if (self.name is not None or self.after) and (self.watch or not self.limit):
            raise ValueError("`name` and `after` need a `limit`, and cannot be watched")


class UnwatchRooms(Request):
    pass


class FindPlayers(Request):
    """The result is a list of up to 50 `OnlinePlayer` whose names start with `name`."""

    name: Annotated[str, Meta(max_length=32)] = ""


class RoomEntry(Request, kw_only=True):
    """A way into a room. With `leave`, the player's present room is left if this succeeds."""

    leave: bool = False


class CreateRoom(RoomEntry):
    """Create a room, as its master. `bots` lists the levels for the seats after the master's.

    Without `auto_start`, the room waits for the master even if its game starts full tables.
    """

    game: Id
    options: dict[str, Any] = {}
    settings: RoomSettings = RoomSettings()
    sit: bool = True
    bots: Annotated[list[Id], Meta(max_length=MAX_SEATS)] = []
    start: bool = False
    auto_start: bool = True


class JoinRoom(RoomEntry):
    """Join a room that is waiting for players. With `sit`, a room with no free seat refuses."""

    room: Id
    sit: bool = True


class Observe(RoomEntry):
    """Join a room without a seat, whether or not its match is running."""

    room: Id


class LeaveRoom(Request):
    """Leave the room. A seat in a running match is given up for good."""


class ConfigureRoom(Request):
    """The master replaces the options, the settings or both."""

    options: dict[str, Any] | None = None
    settings: RoomSettings | None = None


class Sit(Request):
    """Move to `seat` or the first free one, or change the team and choices of one's own.

    With `extra`, keep the seats already held and take one more for a local player.
    """

    seat: SeatNumber | None = None
    team: SeatNumber | None = None
    choices: dict[str, Any] | None = None
    extra: bool = False


class Stand(Request):
    """Give up `seat`, or all of one's seats."""

    seat: SeatNumber | None = None


class SetBot(Request):
    """The master seats a bot, changes its level or, with a null level, removes it."""

    seat: SeatNumber
    level: Id | None


class Kick(Request):
    """The master removes a member, until they invite them. A seat in a running match is safe."""

    player: Id


class StartMatch(Request):
    """The master starts a match, or another with the same table. Free seats are closed up."""


class Rematch(Request):
    """Agree to play again, or turn that down for all. Once everyone seated agrees, it starts."""

    agree: bool = True


class Say(Request):
    """Chat to one's room, or from outside a room to the hall; with `to`, to that player only."""

    text: Annotated[str, Meta(min_length=1, max_length=2000)]
    to: Id | None = None


class Invite(Request):
    """Invite a player to one's own room, or to `room`."""

    player: Id
    room: Id | None = None


class GetFinalView(Request):
    """The result is the last `snapshot` of the room's last match, for one who missed its end."""

    match: Id


class Play(Message, omit_defaults=True):
    """A game command, answered by `ack`, with `rejected` first if it was turned down.

    `n` counts a player's commands in a match from 1. After each `snapshot`, send again those
    above its `acked`. `local` picks among the connection's own seats. Give `match` when `n` is
    1, so that a command that arrives late is not taken for the first of the next match.
    """

    n: Count
    command: Raw
    local: SeatNumber = 0
    match: Id | None = None


class CaughtUp(Message):
    """The answer to a `probe`: all that came before it has been read."""
