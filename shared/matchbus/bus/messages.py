"""What travels between gateways and shards, as MessagePack."""

import msgspec
from msgspec import Struct

from matchbus.api.seating import Seat
from matchbus.bus import keys
from matchbus.bus.connection import Command
from matchbus.model import Player, RoomSeat, Unrated
from matchbus.native.matchmaking import PastSeat
from matchbus.runtime.recording import PackedSegment
from matchbus.runtime.records import Input, Outcome, Presence, Setup

FORMAT_VERSION = 2
"""Of everything stored in Redis or sent through it."""
UPGRADING = 0
"""Stands for the format from the start of `matchbus upgrade` to its end."""

encode = msgspec.msgpack.Encoder().encode


class Tagged(Struct, tag=True):
    pass


class ShardEntry(Struct, kw_only=True):
    """A shard, as the lobby lists it for workers to adopt."""

    id: str
    game: str
    version: int
    """It rises once a worker has migrated the shard's matches."""
    retired: bool = False
    """It gets no more matches. Any worker may erase it, and then removes this entry."""
    made_for: str = ""
    """The worker that is to have it first."""


class Start(Tagged, kw_only=True):
    match: str
    room: str
    setup: Setup
    players: list[Player | None]
    """By seat; None for a bot."""
    expected: list[str]
    """The players whose gateways the match waits for, briefly, before its clock starts."""
    mode: str | None
    """The queue whose ratings the match counts for."""
    unrated: Unrated | None = None
    """Why there is no `mode`."""
    queued: bool = False
    """A queue formed the match."""
    listed: bool = False
    """Anyone could see its room, so anyone may see it in a history."""
    started_at: int = 0
    """Unix ms at which its players were seated. Format 1 did not say."""


class Attach(Tagged):
    """A connection wants a snapshot and then the events."""

    match: str
    connection: int
    player: str
    generation: int
    ordered: bool
    """Whether its client sends lost commands again, so that none may be skipped."""
    observing: bool = False
    """Whether its player has no seat in the room. The match may not have heard yet."""


class Detach(Tagged):
    match: str
    connection: int


class PresenceChange(Tagged):
    match: str
    player: str
    presence: Presence
    generation: int
    room_version: int


class Join(Tagged):
    """Seats in a running drop-in match. With no `party`, it only asks for the `Roster`."""

    match: str
    id: int = 0
    party: list[tuple[Player, Seat]] = []
    seat: int | None = None
    team: int | None = None


class BotMove(Tagged):
    match: str
    seat: int
    request: int
    command: bytes


class BotFailed(Tagged):
    """`think` raised, hung or took its process down, or returned no command."""

    match: str
    seat: int
    missing_level: str | None = None
    """The bot's, if it is not among those of the game that the jobs process has."""


class Abort(Tagged):
    match: str
    code: str
    reason: str


class Signal(Tagged):
    """A backend's message to the game. The post's gateway gets an update with any rejection."""

    match: str
    key: bytes
    """A repeat has the same."""
    body: bytes


Control = Start | Attach | Detach | PresenceChange | Join | BotMove | BotFailed | Abort | Signal
Play = tuple[str, int, int, int, bytes]
"""Match, connection, the command's number, index among the connection's seats, and JSON."""


class Post(Struct, array_like=True):
    """One entry of a shard's inbox. `plays` are applied before `controls`."""

    gateway: str = ""
    plays: list[Play] = []
    controls: list[Control] = []


class Rejection(Struct, array_like=True, frozen=True):
    number: int
    code: str
    reason: str


class SeatSnapshot(Struct, array_like=True):
    seats: list[int]
    acked: int
    rejections: list[Rejection]
    view: bytes
    """Of the first seat, or an observer's."""
    views: list[bytes] = []
    """Of each of `seats`. Empty if they all equal `view`."""
    forgotten: int = 0
    """The last refused command that `rejections` no longer has room for."""
    version: int = 0
    """Of the game that made the views."""
    sync_rate: int = 0
    delay: float = 0
    """The seconds that this connection is kept behind. Infinite if it may see nothing."""


class FinalViews(Struct, array_like=True):
    """How a match looked at its end, for those who missed its last events."""

    public: bytes
    """Empty if the game allows no observers."""
    players: dict[str, SeatSnapshot]
    """By player id. An empty `view` stands for `public`."""
    sync_rate: int = 0

    def snapshot_for(self, player: str) -> SeatSnapshot:
        own = self.players.get(player) or SeatSnapshot([], 0, [], b"", sync_rate=self.sync_rate)
        return msgspec.structs.replace(own, view=own.view or self.public)


class Patches(Struct, array_like=True, gc=False):
    """What takes a gateway's connections from one round of view sync to the next, or the same."""

    after: int
    """0 if they follow on any round, as a new owner's first do."""
    round: int
    shared: list[tuple[bytes, dict[int, int]]] = []
    """A time and a patch, and for each connection that gets them, its last command included."""


class MatchUpdate(Struct, array_like=True, gc=False):
    """What happened to a match in one commit: events `after` + 1 to `seq`, then the rest.

    `after` is -1 in a stored ending, and in the answer to an `Attach` that came after the end,
    which has only the outcome.
    """

    match: str
    after: int
    seq: int
    time: int
    events: list[bytes]
    audiences: dict[int, int]
    acks: dict[int, int]
    """By connection, as are the next two."""
    rejections: dict[int, list[Rejection]] | None = None
    snapshots: dict[int, SeatSnapshot] | None = None
    outcome: Outcome | None = None
    final: FinalViews | None = None
    """With `outcome`, unless the game failed or the views were too large to keep."""
    patches: Patches | None = None


UPDATES = b"updates"
NOTICES = b"notices"
"""The field of an entry, and the gateway's stream, for a list of `MatchUpdate` or of `Notice`."""
GATEWAY_STREAM_ENTRIES = 4096
"""Past this the oldest go, which the gateway notices and repairs."""


LOST = Outcome(aborted="lost", reason="The server lost its record of this match.")


class Finished(Tagged, kw_only=True):
    """A shard tells the lobby that a match is over. The jobs that follow get this too."""

    match: str
    shard: str
    start: Start | None
    """None if Redis lost the match."""
    outcome: Outcome
    details: bytes = b"null"
    """JSON, from the game."""
    time: int = 0
    """The match's length in ms."""
    input_count: int = 0
    event_count: int = 0
    quitters: list[int] = []
    """The seats whose players left before the end, in order of leaving."""
    digest: int | None = None
    segments: int = 0
    """Of its recording. 0 if it has none that is whole."""
    seats: list[PastSeat] | None = None
    """Of a drop-in match, in place of those in `start`."""
    leaver: str | None = None
    """Set if only this player's part in a drop-in match is over. `match` then names the part."""
    earnings: dict[int, bytes] = {}
    """JSON, for each seat whose player is to be rewarded."""
    roster: list[Seat] | None = None
    """With `earnings`, a drop-in match's seats as they stand."""


class Roster(Tagged):
    """A shard tells a room who sits where in its drop-in match, and answers the `Join` named."""

    match: str
    room: str
    seats: list[RoomSeat | None]
    join: int = 0
    refusal: tuple[str, str] | None = None


class ShardReport(Tagged, kw_only=True):
    """A shard tells the lobby what it runs, so that no lost message leaves the two at odds."""

    shard: str
    matches: list[str]
    taken_at: int
    """Redis's time in ms."""
    after_outage: bool
    version: int = 0
    """Of the game that the matches run under."""


class LogChunk(Struct, array_like=True):
    """If Redis loses writes, chunks may overlap or leave a hole."""

    first: int
    """How many inputs came before these."""
    inputs: list[Input]
    segment: tuple[int, PackedSegment] | None = None
    """With its place in the match's recording."""


def entry_time(entry_id: bytes) -> int:
    """When Redis added a stream's entry, in Unix ms."""
    return int(entry_id.partition(b"-")[0])


def to_gateway(tag: str, gateway: str, field: bytes, items: object) -> Command:
    """A gateway makes its own streams and keeps them from expiring, so a dead one's go away."""
    stream = keys.gateway_stream(tag, gateway, field.decode())
    bound = ("MAXLEN", "~", GATEWAY_STREAM_ENTRIES)
    return ("XADD", stream, "NOMKSTREAM", *bound, "*", field, encode(items))


def to_shard(shard: str, post: Post) -> Command:
    """Only a start makes an inbox, so that a late message cannot bring back an erased one."""
    starts = any(isinstance(control, Start) for control in post.controls)
    making = () if starts else ("NOMKSTREAM",)
    inbox = keys.shard(shard).inbox
    return ("XADD", inbox, *making, "MAXLEN", "~", 10_000, "*", "post", encode(post))


def to_partition(tag: str, partition: int, messages: object) -> Command:
    return ("XADD", keys.partition(tag, partition).inbox, "*", "messages", encode(messages))


def to_lobby(tag: str, messages: object) -> Command:
    """For a shard's news."""
    return to_partition(tag, keys.tag_partition(tag), messages)
