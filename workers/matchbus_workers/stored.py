"""What a shard keeps in Redis."""

from msgspec import Struct, field

from matchbus.bus.messages import FORMAT_VERSION, Rejection, Start
from matchbus.model import Player
from matchbus.native.matchmaking import PastSeat
from matchbus.runtime.recorder import Recorded
from matchbus.runtime.records import Checkpoint, Input, Outcome, Presence
from matchbus.runtime.rules import Presentation
from matchbus_workers.budget import Usage

KEPT_REJECTIONS = 128
KEPT_REASONS = 16
KEPT_SIGNALS = 256
REVISION = 1
"""Of the engine's rules. A match keeps to the revision it began under, so that it replays exactly.

Revision 1 added the checks on numbers, `1.0` for an integer, and the seats' budgets.
"""


class Head(Struct, array_like=True, frozen=True):
    """Where the last commit left the shard."""

    serial: int = 0
    compacted: int = 0
    """The serial of the commit that last wrote the records and emptied the journal."""
    clock: int = 0
    cursor: str = "0-0"
    """The last inbox entry applied."""
    written_at: int = 0
    version: int = 0
    """Of the game that its matches run under, if it has any."""
    digests: list[int] | None = None
    """Each match's, to check a recovery by. None if the shard was sealed."""
    presentation: Presentation | None = None
    """Of that game."""


class JournalEntry(Struct, array_like=True):
    """Inbox entries, applied when the shard's clock read `at`; then it ran on to `clock`."""

    at: int
    clock: int
    posts: list[bytes]
    revision: int = 0
    """Of the matches that start in it."""
    reseated: dict[str, list[PastSeat]] = {}
    """The `Record.seats` that it gave each world, for a successor that cannot run it again."""


class Link(Struct, array_like=True):
    """A player's standing with a match. `gateway` is empty while no connection is attached."""

    seats: list[int]
    gateway: str = ""
    connection: int = 0
    generation: int = 0
    ordered: bool = True
    acked: int = 0
    gap_after: int = -1
    """The value of `acked` when a skipped number last brought a snapshot."""
    rejections: list[Rejection] = []
    presence: Presence = "here"
    presence_as_of: tuple[int, int] = (0, 0)
    """The generation and room version of that news. A failover can turn only the second back."""
    parted_from: str = ""
    """The gateway that the lobby gave up for dead while this connection was attached."""
    forgotten: int = 0
    """The last refused command that `rejections` no longer has room for."""
    left_room: bool = False
    """The player has left a world's room, and their gateway has yet to detach them."""
    came_to_watch: bool = False

    def keep_rejection(self, rejection: Rejection) -> None:
        """Only the newest keep their reasons, which are most of their size."""
        kept = self.rejections
        kept.append(rejection)
        if len(kept) > KEPT_REASONS:
            older = kept[-1 - KEPT_REASONS]
            kept[-1 - KEPT_REASONS] = Rejection(older.number, older.code, "")
        if len(kept) > KEPT_REJECTIONS:
            self.forgotten = kept.pop(0).number


class Stay(Struct, array_like=True):
    """A player's hold on a seat of a drop-in match."""

    player: Player
    id: int
    """Of their `Join`, or 0 if they were there at the start."""
    since: int


class Record(Struct, kw_only=True):
    """Everything about one match, as of the last compaction."""

    format: int = FORMAT_VERSION
    start: Start
    offset: int
    """The shard's clock at match time 0."""
    awaited: list[str]
    links: dict[str, Link]
    checkpoint: Checkpoint | None = None
    tail: list[Input] = []
    time: int = 0
    inputs_logged: int = 0
    bytes_logged: int = 0
    quitters: list[int] = []
    revision: int = 0
    usage: list[Usage] = []
    """By seat."""
    bot_failures: dict[int, int] = {}
    """By seat, since its bot last made a move."""
    recorded: Recorded = field(default_factory=Recorded)
    stays: dict[int, Stay] | None = None
    """By seat."""
    seats: list[PastSeat] = []
    """Of a drop-in match, as its result is to list them."""
    signals: dict[bytes, int] = {}
    """The checksum of each of the latest that the game accepted, by key."""
    unreadable: bool = False
    """Its checkpoint was stored with a value of the wrong type, which revision 0 let through."""

    def seats_left(self) -> list[int]:
        """For a record that has no list of quitters. The room's version gives their order."""
        links = [self.links.get(player.id) if player else None for player in self.start.players]
        left = [
            (link.presence_as_of[1], seat)
            for seat, link in enumerate(links)
            if link and link.presence == "left"
        ]
        return [seat for _, seat in sorted(left)]


class Tombstone(Struct, array_like=True):
    match: str
    outcome: Outcome
