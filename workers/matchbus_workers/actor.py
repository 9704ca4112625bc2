"""The players of one match in a shard: who is attached, what they send, and what they are owed."""

from collections.abc import Collection, Iterable

from matchbus import Refused
from matchbus.bus.messages import (
    Attach,
    FinalViews,
    MatchUpdate,
    Patches,
    PresenceChange,
    Rejection,
    SeatSnapshot,
    encode,
)
from matchbus.logs import log
from matchbus.runtime.records import GAME_ERROR
from matchbus.runtime.rules import Rules
from matchbus.runtime.table import NEVER
from matchbus_workers.attachments import Attachments
from matchbus_workers.budget import ALWAYS_ALLOWED, ENTRY_BYTES, Usage, may_send
from matchbus_workers.hosted_match import DIVERGED, GAME_FAULTS, HostedMatch
from matchbus_workers.snapshots import take_final_views, take_snapshot
from matchbus_workers.stored import Link, Record
from matchbus_workers.view_sync import ViewSync

MAX_FINAL_BYTES = 256 * 1024
"""Of one match's final views."""

_NO_EVENTS: list[bytes] = []
_NO_AUDIENCES: dict[int, int] = {}


class Actor(HostedMatch):
    """Call `run` after any other call, to pass on what came of it."""

    def __init__(self, record: Record, *, recovering: bool = False) -> None:
        super().__init__(record, recovering=recovering)
        self.ending = b""
        """Once it has ended: the encoded `MatchUpdate` for whoever missed the end."""
        self.earnings: dict[int, bytes] = {}
        """Once it has ended: for each seat that is to be rewarded."""
        self._acks: dict[int, int] = {}
        self._rejections: dict[int, list[Rejection]] = {}
        self._owed_snapshots: set[int] = set()
        self._sync: ViewSync | None = None
        self._index_links()
        record.usage = record.usage or [Usage() for _ in record.start.players]
        if not record.revision:
            record.quitters = record.quitters or record.seats_left()
        if record.awaited:
            self.owe_snapshots()

    def load(self, rules: Rules) -> None:
        super().load(rules)
        if self.loaded and rules.game.sync_rate:
            self._sync = ViewSync(self.match)

    def owe_snapshots(self) -> None:
        self._owed_snapshots.update(self._attached.links)

    def play(self, clock: int, connection: int, number: int, local: int, command: bytes) -> None:
        link = self._attached.links.get(connection)
        if link is None or number <= link.acked or self.aborted:
            return
        if number != link.acked + 1 and link.ordered:
            if link.gap_after != link.acked:
                link.gap_after = link.acked
                self._owed_snapshots.add(connection)
            return
        record, inputs = self.record, self.match.inputs
        time, logged = clock - record.offset, len(inputs)
        if time < 0:
            time = 0
        try:
            if not 0 <= local < len(link.seats):
                raise Refused("no_seat", "You have no such seat in this match.")
            seat = link.seats[local]
            usage = record.usage[seat]
            if usage.logged > ALWAYS_ALLOWED and record.revision:
                self._check_budget(link, usage, time)
            self.match.play((time, seat, command))
            usage.logged += len(inputs[-1][2]) + ENTRY_BYTES
        except Refused as refusal:
            rejection = Rejection(number, refusal.code, refusal.reason)
            self._rejections.setdefault(connection, []).append(rejection)
            link.keep_rejection(rejection)
            if len(inputs) > logged:
                usage.logged += (size := len(inputs[-1][2]) + ENTRY_BYTES)
                usage.refused += size
        except GAME_FAULTS:
            self._fail()
            return
        link.acked = self._acks[connection] = number

    def _rivals(self, own: Link) -> Iterable[Usage]:
        links, everyone = self.record.links.values(), self.record.usage
        return (everyone[seat] for link in links if link is not own for seat in link.seats)

    def _check_budget(self, own: Link, usage: Usage, time: int) -> None:
        if not may_send(usage, self.record.usage, self._rivals(own), time):
            raise Refused("too_fast", "You have sent this match too much. Wait a little.")

    def attach(self, gateway: str, attach: Attach, next_start: int) -> None:
        """`next_start` is when the clock starts if this is the last player awaited."""
        record = self.record
        link = record.links.setdefault(attach.player, Link(seats=[]))
        if attach.generation < link.generation:
            return
        self._attached.remove(link)
        link.gateway, link.connection = gateway, attach.connection
        link.generation, link.ordered, link.gap_after = attach.generation, attach.ordered, -1
        link.parted_from = ""
        link.came_to_watch |= attach.observing
        self._attached.add(attach.player, link)
        self._owed_snapshots.add(link.connection)
        self._stop_awaiting(attach.player, next_start)

    def detach(self, connection: int) -> None:
        if link := self._attached.links.get(connection):
            player = self._attached.players[connection]
            self._attached.remove(link)
            link.gateway = ""
            if player not in self._seated():
                del self.record.links[player]

    def note_presence(self, clock: int, change: PresenceChange, next_start: int) -> None:
        link = self.record.links.get(change.player)
        if change.presence != "here":
            self._stop_awaiting(change.player, next_start)
        if link is None:
            return
        # Leaving is final, so it counts even if it overtakes or trails other news.
        as_of = change.generation, change.room_version
        if as_of <= link.presence_as_of and change.presence != "left":
            return
        link.presence_as_of = max(as_of, link.presence_as_of)
        seats = link.seats if change.presence != link.presence else []
        link.presence = change.presence
        if change.presence == "left":
            link.seats = []
            if link.gateway and (self._sync or link.came_to_watch):
                # If it is back to watch already, its gateway must learn that it has no seat.
                self._owed_snapshots.add(link.connection)
        # One who left may be back to watch; their own gateway detaches them.
        if change.presence == "away" and link.generation <= change.generation:
            link.parted_from = link.gateway or link.parted_from
            self.detach(link.connection)
        elif change.presence == "here" and link.parted_from and link.generation == as_of[0]:
            # The gateway was only frozen, and its own `Attach` may have come before the "away".
            again = Attach(self.id, link.connection, change.player, link.generation, link.ordered)
            self.attach(link.parted_from, again, next_start)
        self.advance(clock)
        # To leave after the end is not to quit, except for one who never attached.
        if change.presence == "left" and not (self.outcome and link.generation):
            self.record.quitters += seats
        try:
            for seat in seats if self.aborted is None else ():
                self.match.note_presence(self._match_time(clock), seat, change.presence)
        except GAME_FAULTS:
            self._fail()

    def count_no_shows(self) -> None:
        """At the end. The first of them to be given up on may have ended it for the others."""
        for link in self.record.links.values():
            if link.presence == "away" and not link.generation:
                self.record.quitters += link.seats

    def _stop_awaiting(self, player: str, next_start: int) -> None:
        record = self.record
        if player in record.awaited:
            record.awaited.remove(player)
            if not record.awaited:
                record.offset = min(record.offset, next_start)

    def _seated(self) -> set[str]:
        return {player.id for player in self.record.start.players if player}

    def _index_links(self) -> None:
        record, seated = self.record, self._seated()
        record.links = {
            player: link
            for player, link in record.links.items()
            if link.gateway or player in seated
        }
        self._attached = Attachments(record.links)

    def run(self, clock: int, updates: dict[str, list[MatchUpdate]]) -> None:
        """Advance, and add what has happened since the last run to each attached gateway's list."""
        record = self.record
        # This is `advance`, written out because it runs for every match at every tick.
        if self.aborted is None:
            match = self.match
            try:
                match.advance(clock - record.offset)
            except GAME_FAULTS:
                self._fail()
        if self._owed_snapshots or record.awaited or self.aborted or match.outcome or self._sync:
            if clock >= record.offset:
                record.awaited = []
            self._report_in_full(updates)
            return
        self.due = match.due + record.offset
        acks, after, time = self._acks, match.events_taken, match.time
        gateways: Collection[str] = self._attached.gateways
        if match.events:
            events, audiences = match.take_events()
            update = MatchUpdate(self.id, after, match.events_taken, time, events, audiences, acks)
            self._recorder.add(update.seq, time, events, audiences)
            if self._recorder.wants_keyframe:
                self._record_view()
        elif acks:
            update = MatchUpdate(self.id, after, after, time, _NO_EVENTS, _NO_AUDIENCES, acks)
            if len(gateways) > 1:
                links = self._attached.links
                gateways = {links[each].gateway for each in acks if each in links}
        else:
            return
        self._acks = {}
        if self._rejections:
            update.rejections, self._rejections = self._rejections, {}
        for gateway in gateways:
            updates[gateway].append(update)

    def _report_in_full(self, updates: dict[str, list[MatchUpdate]]) -> None:
        # An ending is committed with its cause, so a live match cannot have had one.
        if self._recovering and not self.aborted and self.match.outcome:
            self._diverge()
        if self.outcome and self._is_rewarded():
            self.earnings = self._earnings_of(range(len(self.match.roster)))
        # All first see the match at the same moment, so no one can miss its first move.
        holding = bool(self.record.awaited) and not self.outcome
        sync = None if holding or self._recovering else self._sync
        patches = self._take_patches(sync) if sync else {}
        snapshots = {} if holding else self._take_snapshots()
        events, audiences = self.match.take_events() if self.loaded else ([], {})
        seq, time = (self.match.event_count, self.match.time) if self.loaded else (0, 0)
        self._recorder.add(seq, time, events, audiences)
        if sync and not self.aborted and sync.recording.take_turn():
            self._record_view()
        outcome, acks = self.outcome, {}
        final = self._keep_ending(seq, time) if outcome else None
        # With view sync, an ack promises that the client's view includes the command.
        if not sync or sync.patching.is_current or outcome:
            acks, self._acks = self._acks, {}
        news = acks or self._rejections or outcome or any(each.shared for each in patches.values())
        # A gateway shows an update that has nothing in it to everyone, as it follows a failover.
        for gateway in self._attached.gateways if events or (news and not holding) else snapshots:
            update = MatchUpdate(self.id, seq - len(events), seq, time, events, audiences, acks)
            update.rejections = self._rejections
            update.snapshots, update.patches = snapshots.get(gateway), patches.get(gateway)
            update.outcome, update.final = outcome, final
            updates[gateway].append(update)
        self._rejections = {}
        if outcome:
            self.due = NEVER
        else:
            due = 0 if holding else min(self.match.due, sync.due if sync else NEVER)
            self.due = due + self.record.offset

    def _take_patches(self, sync: ViewSync) -> dict[str, Patches]:
        if self.aborted not in (GAME_ERROR, DIVERGED):
            if self.aborted:
                sync.hurry()
            try:
                return sync.take_patches(
                    self._attached.links, self._attached.gateways, self._owed_snapshots
                )
            except GAME_FAULTS:
                self._note_failed_view()
        return {}

    def _take_snapshots(self) -> dict[str, dict[int, SeatSnapshot]]:
        snapshots: dict[str, dict[int, SeatSnapshot]] = {}
        views: dict[int | None, bytes] = {}
        owed, self._owed_snapshots = self._owed_snapshots, set()
        try:
            for connection in owed if self.aborted is None else ():
                if link := self._attached.links.get(connection):
                    snapshot = take_snapshot(self.match, link, views)
                    snapshots.setdefault(link.gateway, {})[connection] = snapshot
        except GAME_FAULTS:
            self._note_failed_view()
            return {}
        return snapshots

    def _note_failed_view(self) -> None:
        if self.outcome:  # The result stands, and the clients go without the last view.
            log.warning("game has no final view", match=self.id, exc_info=True)
        else:
            self._fail()

    def _keep_ending(self, seq: int, time: int) -> FinalViews | None:
        """Returns the final views, if there are any and they are small enough to keep."""
        final = self._take_final_views()
        ending = MatchUpdate(self.id, -1, seq, time, [], {}, {}, outcome=self.outcome, final=final)
        self.ending = encode(ending)
        if len(self.ending) > MAX_FINAL_BYTES:
            ending.final = None
            self.ending = encode(ending)
        return ending.final

    def _take_final_views(self) -> FinalViews | None:
        if not self.loaded or self.aborted in (GAME_ERROR, DIVERGED):
            return None
        try:
            return take_final_views(self.match, self.record.links)
        except GAME_FAULTS:
            self._note_failed_view()
            return None

    def announce(self, clock: int, updates: dict[str, list[MatchUpdate]]) -> None:
        """Tell each gateway where the match stands, so that one at another point resyncs."""
        if not self.outcome:
            seq, time = self.match.event_count, self._match_time(clock)
            for gateway in self._attached.gateways:
                updates[gateway].append(MatchUpdate(self.id, seq, seq, time, [], {}, {}))
