"""A correspondence match as it is stored, and what each player is shown of it. Times are ms."""

import zlib
from typing import Final, Self

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from matchbus import Refused
from matchbus.bus.messages import Finished, Start
from matchbus.model import Player, RoomSeat
from matchbus.native.correspondence import (
    CorrespondenceSnapshot,
    CorrespondenceSummary,
    CorrespondenceUpdate,
    PlayCorrespondence,
)
from matchbus.runtime.anonymous import DELETED_NAME, name_remover
from matchbus.runtime.recorder import Recorded
from matchbus.runtime.recording import PackedSegment
from matchbus.runtime.records import ABANDONED, Checkpoint, Input, Outcome, Setup
from matchbus.runtime.table import seat_mask, visible
from matchbus.runtime.waking import Step, Stepped
from matchbus_services.storage.database import DAY_MS

IDLE_MS: Final = 90 * DAY_MS
"""A match in which no player has moved for this long is given up."""
IDLE: Final = Outcome(
    aborted=ABANDONED.aborted, reason=f"No one has moved for {IDLE_MS // DAY_MS} days."
)
LISTED_AFTER_END_MS: Final = 7 * DAY_MS
BOT_RETRY_MS: Final = 10_000
SEAT_BYTES: Final = 512 * 1024
"""Of one seat's accepted commands."""
PUSHED_BYTES: Final = 64 * 1024
"""Of the events in one update."""


class StoredMatch(Struct, kw_only=True):
    start: Start
    version: int
    """Of the game that last ran it."""
    started_at: int
    moved_at: int
    """When a player last moved."""
    ended_at: int = 0
    revision: int = 0
    checkpoint: Checkpoint | None = None
    """Of the last step, so nothing is ever run again. None until the game has started."""
    time: int = 0
    inputs: list[Input] = []
    event_count: int = 0
    digest: int | None = None
    recorded: Recorded = msgspec.field(default_factory=Recorded)
    recording: list[PackedSegment] = []
    turn: list[int] = []
    timer_due: int | None = None
    wants_bot: bool = False
    acked: dict[str, tuple[int, int]] = {}
    """By player: the number of their last accepted command, and its checksum."""
    quitters: list[int] = []
    deleted: list[int] = []
    """The seats whose players have deleted their accounts."""
    ending: Outcome | None = None
    """An end that has been ordered, as by an operator. The next wake carries it out."""
    outcome: Outcome | None = None
    final_views: dict[int | None, bytes] = {}

    @classmethod
    def new(cls, start: Start, now: int) -> Self:
        return cls(start=start, version=start.setup.version, started_at=now, moved_at=now)

    @classmethod
    def unpack(cls, record: bytes) -> Self:
        return msgspec.msgpack.decode(zlib.decompress(record), type=cls)

    def pack(self) -> bytes:
        """Once it is over, the replay has its history."""
        kept = self._as_ended() if self.outcome else self
        return zlib.compress(msgspec.msgpack.encode(kept), 1)

    def _as_ended(self) -> Self:
        held = zip(self.setup.seats, self.start.players, strict=True)
        seats = [replace(seat, player=each.id if each else None) for seat, each in held]
        start = replace(self.start, setup=replace(self.setup, seats=seats))
        return replace(self, start=start, inputs=[], recording=[])

    @property
    def id(self) -> str:
        return self.start.match

    @property
    def setup(self) -> Setup:
        """As the game is to see it."""
        setup = self.start.setup
        seats = [
            replace(seat, name=DELETED_NAME) if number in self.deleted else seat
            for number, seat in enumerate(setup.seats)
        ]
        return replace(setup, seats=seats)

    @property
    def _leaving(self) -> list[int]:
        return [seat for seat in self.deleted if seat not in self.quitters]

    @property
    def players(self) -> set[str]:
        """Those who have not left."""
        seats, gone = enumerate(self.start.players), {*self.quitters, *self.deleted}
        return {player.id for seat, player in seats if player and seat not in gone}

    def seats_of(self, player: str) -> list[int]:
        seats = enumerate(self.start.players)
        return [n for n, each in seats if each and each.id == player and n not in self.quitters]

    def due_at(self, now: int) -> int:
        """When it must next be woken, or once it is over, deleted."""
        if self.outcome:
            return self.ended_at + LISTED_AFTER_END_MS
        if self.checkpoint is None or self._leaving or self.ending:
            return now
        times = [self.moved_at + IDLE_MS]
        if self.timer_due is not None:
            times.append(self.started_at + self.timer_due)
        if self.wants_bot:
            times.append(now + BOT_RETRY_MS)
        return min(times)

    # Changes

    def step(self, now: int) -> Step:
        """A step that only lets time pass. It never goes back, though this clock may be behind."""
        time = max(self.time, now - self.started_at)
        return Step(
            setup=self.setup,
            checkpoint=self.checkpoint,
            recorded=self.recorded,
            time=time,
            leaving=self._leaving,
        )

    def is_repeat(self, player: str, play: PlayCorrespondence) -> bool:
        return self.acked.get(player) == (play.n, _checksum(play))

    def accept(self, player: str, play: PlayCorrespondence, now: int) -> tuple[int, bytes]:
        """Count a command, and return it after its seat. Raises Refused."""
        seats = self.seats_of(player)
        if play.local >= len(seats):
            raise Refused("no_seat", "You have no such seat in this match.")
        if self.outcome or self.ending:
            raise Refused("match_over", "The match is over.")
        if play.n != self.acked.get(player, (0, 0))[0] + 1:
            raise Refused("out_of_date", "You have moved elsewhere since. Look at the match again.")
        self.check_budget(seats[play.local])
        self.acked[player], self.moved_at = (play.n, _checksum(play)), now
        return seats[play.local], bytes(play.command)

    def check_budget(self, seat: int) -> None:
        if sum(len(body) for _, sender, body in self.inputs if sender == seat) > SEAT_BYTES:
            raise Refused("too_long", "You have sent this match all that it can keep.")

    def take(self, stepped: Stepped, now: int) -> None:
        if stepped.setup:
            seats = self.start.setup.seats
            self.start = replace(self.start, setup=replace(stepped.setup, seats=seats))
        self.version, self.checkpoint, self.time = stepped.version, stepped.checkpoint, stepped.time
        self.event_count, self.digest, self.turn = stepped.event_count, stepped.digest, stepped.turn
        self.timer_due, self.wants_bot = stepped.timer_due, stepped.bot is not None
        self.inputs += stepped.inputs
        self.quitters += [seat for _, seat, body in stepped.inputs if body == b"left"]
        self.recorded = stepped.recorded
        self.recording += filter(None, [stepped.segment])
        if self.recorded.given_up:
            self.recording = []
        if stepped.outcome:
            self.end(stepped.outcome, now)
            public = stepped.views[None]
            own = {seat: view for seat, view in stepped.views.items() if view != public}
            self.final_views = own | {None: public}
            self._remove_names()
        elif not self.players:
            self.end(ABANDONED, now)

    def end(self, outcome: Outcome, now: int) -> None:
        self.outcome, self.ended_at = outcome, now
        self.checkpoint, self.turn, self.timer_due = None, [], None

    def forget(self, player: str) -> None:
        """For a deleted account. The setup keeps the name until the replay can be rid of it."""
        players = list(self.start.players)
        seats = [seat for seat, each in enumerate(players) if each and each.id == player]
        for seat in seats:
            # No account has this id, so the result takes its player for deleted.
            players[seat] = Player(f"account:deleted-{seats[0]}", 1, DELETED_NAME)
        self.start = replace(self.start, players=players, expected=[])
        self.acked.pop(player, None)
        self.deleted += seats
        self._remove_names()

    def _remove_names(self) -> None:
        if seats := [self.start.setup.seats[number] for number in self.deleted]:
            clean = name_remover([word for s in seats for word in (s.name, s.player) if word])
            self.final_views = {seat: clean(view) for seat, view in self.final_views.items()}

    def finished(self, stepped: Stepped | None) -> Finished:
        assert self.outcome is not None
        return Finished(
            match=self.id,
            shard="",
            start=self.start,
            outcome=self.outcome,
            details=stepped.details if stepped else b"null",
            time=self.time,
            input_count=len(self.inputs),
            event_count=self.event_count,
            quitters=self.quitters,
            digest=self.digest,
            earnings=stepped.earnings if stepped else {},
        )

    # What is shown

    def summary(self) -> CorrespondenceSummary:
        start, due = self.start, self.timer_due
        seats = [
            RoomSeat(
                player=player,
                bot=seat.bot,
                team=seat.team,
                choices=seat.choices,
                left=number in self.quitters or number in self.deleted,
            )
            for number, (seat, player) in enumerate(
                zip(start.setup.seats, start.players, strict=True)
            )
        ]
        return CorrespondenceSummary(
            match=self.id,
            game=start.setup.game,
            version=self.version,
            revision=self.revision,
            options=start.setup.options,
            seats=seats,
            turn=self.turn,
            deadline=None if due is None else (self.started_at + due) / 1000,
            started_at=self.started_at / 1000,
            unrated=start.unrated,
            outcome=self.outcome,
        )

    def snapshot(self, player: str, stepped: Stepped | None, now: int) -> CorrespondenceSnapshot:
        seats = self.seats_of(player)
        known = stepped.views if stepped and not self.outcome else self.final_views
        public = known.get(None, b"null")
        views = [known.get(seat, public) for seat in seats] or [public]
        return CorrespondenceSnapshot(
            summary=self.summary(),
            seats=seats,
            time=self.time if self.outcome else max(self.time, now - self.started_at),
            acked=self.acked.get(player, (0, 0))[0],
            view=Raw(views[0]),
            views=list(map(Raw, views)) if len(set(views)) > 1 else [],
        )

    def update(self, player: str, stepped: Stepped | None) -> CorrespondenceUpdate:
        events = b"null"
        if stepped and sum(map(len, stepped.events)) <= PUSHED_BYTES:
            seen = visible(stepped.events, stepped.audiences, seat_mask(self.seats_of(player)))
            events = b"[%b]" % b",".join(seen)
        return CorrespondenceUpdate(self.summary(), self.time, Raw(events))

    def turn_notices(self, stepped: Stepped) -> dict[str, bytes]:
        """The body of each `your_turn` post, by its id."""
        summary = msgspec.structs.asdict(self.summary())
        return {
            f"{self.id}:{self.revision}:{seat}": msgspec.json.encode(
                {"type": "your_turn", "player": player, "seat": seat, **summary}
            )
            for seat in stepped.new_turn
            if seat in self.turn and seat not in self.quitters
            if (player := self.start.players[seat])
        }


def _checksum(play: PlayCorrespondence) -> int:
    return zlib.crc32(play.command, play.local)
