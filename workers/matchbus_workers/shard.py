"""The matches of one shard, in memory. Nothing here does I/O."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from math import gcd

import msgspec

from matchbus.bus.messages import (
    LOST,
    Abort,
    Attach,
    BotFailed,
    BotMove,
    Control,
    Detach,
    Finished,
    Join,
    MatchUpdate,
    Play,
    Post,
    PresenceChange,
    Roster,
    Signal,
    Start,
)
from matchbus.bus.tolerant import decode_one
from matchbus.logs import log
from matchbus.native.matchmaking import PastSeat
from matchbus.runtime.migration import with_tick_rate
from matchbus.runtime.rules import Presentation, Rules
from matchbus.runtime.table import NEVER
from matchbus.runtime.values import UNREADABLE
from matchbus_workers.actor import Actor
from matchbus_workers.stored import REVISION, Link, Record
from matchbus_workers.tombstones import Tombstones
from matchbus_workers.world import World

START_HOLD_MS = 2000


class _RawPost(msgspec.Struct, array_like=True):
    gateway: str = ""
    plays: list[msgspec.Raw] = []
    controls: list[msgspec.Raw] = []


_decode_post = msgspec.msgpack.Decoder(Post).decode
_split_post = decode_one(_RawPost, "inbox")
_decode_play = decode_one(Play, "inbox")
_decode_control = decode_one(Control, "inbox")


class Shard:
    """Call `run`, then commit and clear `updates`, `ended` and `finished`.

    With no `rules`, because no worker has the game's version any more, every match ends.
    """

    def __init__(self, shard_id: str, rules: Rules | None) -> None:
        self.id = shard_id
        self.rules = rules
        self.actors: dict[str, Actor] = {}
        self.tombstones = Tombstones({})
        self.clock = 0
        self.due = NEVER
        """No actor needs to run before this."""
        self.updates: dict[str, list[MatchUpdate]] = defaultdict(list)
        """By gateway."""
        self.ended: list[Actor] = []
        self.finished: list[Finished | Roster] = []
        """For the lobby."""
        self.reseated: dict[str, list[PastSeat]] = {}
        """The seats of each world that someone joined or left in the last run."""
        self.changed: set[Actor] = set()
        """Since the last compaction."""
        self.wanting_bots: set[Actor] = set()
        self.commands = 0
        self.endings = 0
        self.before_game: Callable[[str], None] | None = None
        """Called with a match's id before its game runs, while a crash is being traced."""
        self.culprit: str | None = None
        self.recovering = False
        self.journal_version = 0
        """Of the game that first ran what is being recovered. The first release did not say."""
        self.sealed = False
        self.tick_rate = rules.game.tick_rate if rules else 0
        self.send_rate = (rules.game.send_rate if rules else 0) or self.tick_rate or 1000

    def send_time(self, clock: int) -> int:
        """The first moment from `clock` on at which the shard's matches advance together."""
        return -(-clock * self.send_rate // 1000) * 1000 // self.send_rate

    def add(self, record: Record) -> Actor:
        if record.start.setup.seating:
            actor: Actor = World(record, self.id, recovering=self.recovering)
        else:
            actor = Actor(record, recovering=self.recovering)
        self.actors[actor.id] = actor
        if record.unreadable:
            log.error("ending a match whose checkpoint cannot be read", match=actor.id)
            actor.abort("game_error", "The game hit an error and has ended.")
        elif self.rules is None:
            log.warning(
                "no worker can run this match's version",
                match=actor.id,
                game=record.start.setup.game,
                remedy="Give the game a `migrate`, or let the old workers drain.",
            )
            actor.abort("version_retired", "The server no longer has this version of the game.")
        elif actor.id == self.culprit:
            log.error("ending a match that crashed its workers", match=actor.id)
            actor.abort("game_error", "The game crashed the server and has been ended.")
        else:
            if self.before_game:
                self.before_game(actor.id)
            actor.load(self.rules)
            began_under = record.start.setup.version
            if actor.loaded and not record.checkpoint and began_under != self.rules.version:
                # It has no state to migrate, but its players and its replay must be told.
                actor.match.migrated_from = began_under
        actor.due = self.due = 0
        return actor

    def restore(self, record: Record, clock: int) -> None:
        """Add a stored match. `clock` is where the last owner left the shard."""
        saved = record.checkpoint
        if not (saved and saved.tick_rate == 0 and self.tick_rate):
            self.add(record)
            return
        # Its game has begun to tick, and the checkpoint of an idle match may be hours old.
        since = max(saved.time, clock - record.offset)
        record.checkpoint = with_tick_rate(saved, self.tick_rate, since)
        if (actor := self.add(record)).loaded:
            # Like a migration, this must be stored before anything runs.
            actor.match.migrated_from = saved.version

    def run(self, at: int, clock: int, posts: Iterable[bytes], revision: int = REVISION) -> None:
        """Apply `posts` at `at`, then advance to `clock`. The same calls give the same state."""
        actors, before_game = self.actors, self.before_game
        touched: dict[Actor, None] = {}
        self.reseated = {}
        for raw in posts:
            try:
                post = _decode_post(raw)
            except UNREADABLE:
                post = _readable_part(raw)
            self.commands += len(post.plays)
            for match, connection, number, local, command in post.plays:
                if actor := actors.get(match):
                    if before_game:
                        before_game(match)
                    actor.play(at, connection, number, local, command)
                    touched[actor] = None
            for control in post.controls:
                if actor := self._control(at, post.gateway, control, revision):
                    touched[actor] = None

        self.clock = clock
        horizon = ((clock + 1) * self.send_rate - 1) // 1000 * 1000 // self.send_rate
        sweeping = self.due <= horizon
        self._advance(touched, clock)
        if sweeping:
            self._advance([actor for actor in actors.values() if actor.due <= horizon], horizon)
            self.due = min([actor.due for actor in actors.values()], default=NEVER)

    def digests(self) -> list[int] | None:
        """Call it after a run."""
        return None if self.sealed else [actor.match.digest for actor in self.actors.values()]

    def resume(self, digests: list[int] | None, presentation: Presentation | None) -> None:
        """End a recovery, and the matches that it has not brought back as they were shown."""
        self.recovering = False
        shown = None if digests is None else set(digests)
        self._each_actor(lambda actor: actor.resume(shown))
        shown_otherwise = self.rules and presentation not in (None, self.rules.presentation)
        # The snapshots go out with the commit that stores a migration, before any event of the
        # new rules, which a client could not apply to its old view.
        for actor in list(self.actors.values()):
            if shown_otherwise or actor.match.migrated_from is not None:
                actor.owe_snapshots()
                if not actor.record.awaited:
                    self._advance([actor], actor.record.offset + actor.match.time)

    def announce(self) -> None:
        """Tell each gateway where its matches stand. Call it after a run."""
        for actor in self.actors.values():
            actor.announce(self.clock, self.updates)

    def seal(self) -> None:
        """Call it after a run. Once that is compacted, the shard must not run again."""
        self.sealed = True
        # An idle match's time lags, and new rules that tick would make up for all of it.
        self._advance(list(self.actors.values()), self.clock)
        self._each_actor(Actor.seal)

    def _each_actor(self, step: Callable[[Actor], None]) -> None:
        actors = list(self.actors.values())
        for actor in actors:
            if self.before_game:
                self.before_game(actor.id)
            step(actor)
            if actor.aborted:
                self._advance([actor], self.clock)
            else:
                actor.due = self.due = 0
        self.changed.update(actors)

    def abort(self, actors: Iterable[Actor], code: str, reason: str) -> None:
        for actor in actors:
            actor.abort(code, reason)
            actor.due = self.due = 0

    def _advance(self, actors: Iterable[Actor], clock: int) -> None:
        updates, before_game = self.updates, self.before_game
        for actor in actors:
            if before_game:
                before_game(actor.id)
            actor.run(clock, updates)
            if actor.due < self.due:
                self.due = actor.due
            if actor.aborted or actor.match.outcome:
                self._end(actor)
            elif actor.match.bot_requests:
                self.wanting_bots.add(actor)
        self.changed.update(actors)

    def _control(self, at: int, gateway: str, control: Control, revision: int) -> Actor | None:
        actor = self.actors.get(control.match)
        if actor is None:
            if isinstance(control, Start) and control.match not in self.tombstones.outcomes:
                return self.add(self._new_record(control, at, revision))
            self._answer_for_absent(gateway, control)
            return None
        if self.before_game:
            self.before_game(actor.id)
        match control:
            case Attach():
                actor.attach(gateway, control, self._start_time(at))
            case Detach():
                actor.detach(control.connection)
            case PresenceChange():
                actor.note_presence(at, control, self._start_time(at))
            case Join() if isinstance(actor, World):
                actor.join(at, control, self.updates)
            case BotMove():
                actor.play_for_bot(at, control)
            case BotFailed():
                actor.note_bot_failure(control)
            case Signal():
                self.updates[gateway].append(actor.signal(at, control))
            case Abort():
                actor.abort(control.code, control.reason)
        if isinstance(actor, World) and (news := actor.take_news()):
            self.finished += news
            self.reseated[actor.id] = actor.record.seats
        return actor

    def _answer_for_absent(self, gateway: str, control: Control) -> None:
        if isinstance(control, Attach | Signal):
            updates = self.updates[gateway]
            # One answer serves all of a gateway's connections.
            if not any(sent.match == control.match for sent in updates):
                updates.append(self.tombstones.last_update(control.match))
        if isinstance(control, Attach | Abort) and control.match not in self.tombstones.outcomes:
            lost = Finished(match=control.match, shard=self.id, start=None, outcome=LOST)
            self.finished.append(lost)

    def _new_record(self, start: Start, at: int, revision: int) -> Record:
        version = self.journal_version if self.recovering else self.rules and self.rules.version
        if version and start.setup.version != version:
            # The lobby had not yet heard that the shard has been migrated.
            start.setup = msgspec.structs.replace(start.setup, version=version)
        links: dict[str, Link] = {}
        for seat, player in enumerate(start.players):
            if player:
                links.setdefault(player.id, Link(seats=[])).seats.append(seat)
        offset = self._start_time(at + START_HOLD_MS * bool(start.expected))
        awaited = list(start.expected)
        return Record(start=start, offset=offset, awaited=awaited, links=links, revision=revision)

    def _start_time(self, clock: int) -> int:
        """Starting on a common multiple makes all of a shard's matches tick at once."""
        step = 1000 // gcd(1000, self.send_rate)
        return -(-clock // step) * step

    def _end(self, actor: Actor) -> None:
        assert actor.outcome is not None
        actor.count_no_shows()
        del self.actors[actor.id]
        self.wanting_bots.discard(actor)
        self.ended.append(actor)
        self.endings += 1
        self.tombstones.add(actor.id, actor.outcome)
        if actor.loaded:
            actor.match.release()


def _readable_part(raw: bytes) -> Post:
    """What a newer release adds to a post is skipped alone."""
    post = _split_post(raw) or _RawPost()
    plays, controls = map(_decode_play, post.plays), map(_decode_control, post.controls)
    return Post(post.gateway, list(filter(None, plays)), list(filter(None, controls)))
