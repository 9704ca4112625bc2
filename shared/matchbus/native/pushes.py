"""What the server sends."""

from typing import Literal

from msgspec import Raw, Struct

from matchbus.model import ExitCause, Player, RoomSummary, RoomView
from matchbus.native.base import Push
from matchbus.runtime.records import Outcome


class Welcome(Struct, frozen=True):
    player: Player
    token: str
    """Give it to `resume`, on any gateway."""
    room: RoomView | None


class Reply(Push):
    """What the request changed has been pushed before this."""

    id: int
    result: Raw


class Refusal(Push):
    """`id` is null if the message was too broken to have one."""

    id: int | None
    code: str
    reason: str


class Room(Push):
    """The player's room, on joining it and after each change."""

    room: RoomView


class RoomLeft(Push):
    why: ExitCause


class ListedRoom(RoomSummary, frozen=True, kw_only=True):
    serial: int
    """The same as `number`."""
    cursor: str = ""
    """As the `after` of `list_rooms`, it gives the rooms that follow this one."""


class Rooms(Push):
    """Changes to the watched page. The more watchers there are, the more each one gathers."""

    changed: list[ListedRoom]
    removed: list[str]


class Chat(Push):
    sender: Player
    scope: Literal["hall", "room", "private"]
    text: str


class Invitation(Push):
    sender: Player
    room: str
    game: str
    name: str
    number: int
    """The room's, or 0 if it is unlisted."""


class Snapshot(Push):
    """The whole view after event `seq`. It starts a match, and follows any gap or reconnection.

    `seats` are this connection's; an observer has none. Commands up to `acked` are done, and the
    latest of those that were turned down are in `rejected`. A command up to `forgotten` may have
    been turned down too. `view` is the first seat's; if the seats' views differ, `views` has each.
    `version` is the game's. A snapshot also follows a migration to a later one.
    If `sync_rate` is not 0, patches keep the view current. `final` marks the view at the end.
    """

    match: str
    game: str
    seats: list[int]
    seq: int
    time: int
    acked: int
    rejected: list["Rejected"]
    view: Raw
    views: list[Raw] = []
    forgotten: int = 0
    version: int = 0
    sync_rate: int = 0
    final: bool = False


class Update(Push):
    """The events this connection may see, up to event `seq`, at `time` ms of match time."""

    seq: int
    time: int
    events: Raw


class Patch(Push):
    """The next view, and the commands that it includes. Over a WebSocket it is `data` alone."""

    data: bytes


class Probe(Push):
    """Follows patches once a second. Answer with `caught_up`, or the match's pushes stop."""


class Ack(Push):
    """Commands up to `n` are journaled and applied. Their events came first."""

    n: int


class Rejected(Push):
    n: int
    code: str
    reason: str


class Ended(Push):
    match: str
    outcome: Outcome


class Stalled(Push):
    """The match stands still, as its worker or Redis is away, until an `update` or `snapshot`."""


class Heartbeat(Push):
    """Keeps a balancer from closing a quiet TCP socket. It needs no answer."""


class Large(Push):
    """The next WebSocket message has this many `bytes`, so a slow link may seem silent."""

    bytes: int


class Goodbye(Push):
    """The server closes the connection next. If `retry`, connect again and `resume`."""

    code: str
    reason: str
    retry: bool
