"""A connection's place in a match: its commands go to the shard, and the events come back."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence

from matchbus import metrics
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.bus.directory import Directory
from matchbus.bus.lobby import MatchAddress, RoomState
from matchbus.bus.messages import LOST, Attach, Detach, MatchUpdate, SeatSnapshot
from matchbus.model import seats_held
from matchbus.node import Node
from matchbus.runtime.records import Outcome
from matchbus.runtime.table import seat_mask
from matchbus_gateway.session.audiences import Audiences, DelayedObservers, dismiss_after_fault
from matchbus_gateway.session.listener import Listener
from matchbus_gateway.session.posting import ShardPoster
from matchbus_gateway.session.snapshots import SnapshotRequests
from matchbus_gateway.session.waiting import Waiter, refusing_in_outage

LOADING_SECONDS = 30
"""A worker lists a shard before it has loaded it, which takes seconds while a crash is traced."""
LAST_UPDATE_SECONDS = 1
"""How long a match's last update may trail the lobby's news of its end."""
ACK_SECONDS = 2
"""How long a change of seats waits for earlier commands. One may never be answered."""
CHECKS_TO_STALL = 4
TIME_EVERY = 16
TIMED_SECONDS = 30
"""Then a timed command is taken to be lost. Giving up sooner would time only the quick ones."""
ENDS_KEPT = 4
"""Enough for the matches that can pass in the last writes that Redis may lose."""


def _do_nothing() -> None:
    pass


class MatchSubscription:
    __slots__ = (
        *("_acked", "_ended", "_feeds", "_last_number", "_sent", "_waiter", "feed", "finished"),
        *("id", "listener", "observing", "on_free", "request", "seat_mask", "seats", "unrecorded"),
    )

    def __init__(self, feeds: "Feeds", listener: Listener) -> None:
        self.listener = listener
        self.id = listener.connection.id
        self.feed: Feed | None = None
        self.seats: Sequence[int] = ()
        self.seat_mask = 0
        self.observing = False
        self.finished: tuple[str, Outcome] | None = None
        """The match that was followed last, once this connection has seen its end."""
        self.unrecorded = ""
        """The last match that it played to the end, until a query has waited for its result."""
        self.request: Attach | None = None
        """For the match that is followed, or was last in this room."""
        self.on_free: Callable[[], None] = _do_nothing
        """Called when the match is followed no longer, or turns out to be shown with a delay."""
        self._feeds = feeds
        self._last_number = self._sent = self._acked = 0
        self._waiter: Waiter | None = None
        self._ended: tuple[str, ...] = ()
        """A room can go back to one of these matches, whose end is not to be shown again."""

    def follow(self, room: RoomState, player: str, generation: int) -> bool:
        """False if the room has no match, or none that is new."""
        if room.match is None or room.match.id in self._ended:
            return False
        if self.request and self.request.match == room.match.id:
            if self.observing and seats_held(room.view.seats, player):
                # A world that heard late of an earlier leave drops this link as it gives the seat.
                self.attach()
            return False
        self.stop()
        self.finished = None
        self.observing = not seats_held(room.view.seats, player)
        self.request = Attach(
            room.match.id, self.id, player, generation, self.listener.resumes, self.observing
        )
        self.feed = self._feeds.open(room.match, room.view.game)
        self._last_number = self._sent = self._acked = 0
        self.attach()
        return True

    def attach(self) -> None:
        """Ask for a snapshot."""
        if self.feed and self.request:
            self.feed.attach(self, self.request)

    def pause(self) -> None:
        """Show nothing more until the next snapshot."""
        if self.feed:
            self.feed.pause(self)

    @property
    def player(self) -> str:
        return self.request.player if self.request else ""

    def take_seats(self, snapshot: SeatSnapshot) -> None:
        self.seats, self.seat_mask = snapshot.seats, seat_mask(snapshot.seats)
        self.observing = not snapshot.seats
        self._last_number = max(self._last_number, snapshot.acked)

    def play(self, command: bytes, local: int = 0, number: int | None = None) -> int:
        """Send a command's JSON to the match that `feed` follows, and return its number."""
        feed = self.feed
        assert feed is not None
        if number is None:
            number = self._last_number = self._last_number + 1
        if number > self._sent:
            self._sent = number
        post = feed.poster.posts.get(feed.shard) or feed.poster.post_for(feed.shard)
        post.plays.append((feed.match, self.id, number, local, command))
        if number % TIME_EVERY == 1:
            now = time.monotonic()
            if feed.timed is None or now - feed.timed[2] > TIMED_SECONDS:
                feed.timed = (self.id, number, now)
        return number

    def note_ack(self, number: int) -> None:
        if number < self._acked:  # The client will number its commands from here again.
            self._sent = number
        self._acked = number
        if self._waiter:
            self._waiter.wake()

    async def wait_for_acks(self) -> None:
        """Commands wait for a beat, so a request that goes by the lobby would overtake them."""
        feed, last = self.feed, self._sent
        if feed:
            self._waiter = Waiter()
            await self._waiter.until(lambda: self._acked >= last or self.feed != feed, ACK_SECONDS)
            self._waiter = None

    def must_end_before(self, room: RoomState) -> bool:
        """Whether `room` is past this match, whose end is then to be shown first.

        The lobby's news and the shard's come by different streams, so either may be ahead.
        """
        feed, last = self.feed, room.view.last_match
        if feed is None or room.view.match == feed.match:
            return False
        if last and last.match == feed.match:
            outcome = last.outcome
        elif room.match:
            outcome = LOST
        else:
            return False  # Redis has lost the start, and the shard will end the match.
        if room.view.match:
            feed.stop_delaying(self)
        if feed.ending:
            feed.show_end(self)
        else:
            self._feeds.finish(feed, outcome, LAST_UPDATE_SECONDS)
        return self.feed is not None and not feed.delays(self)

    def end(self, outcome: Outcome) -> None:
        if feed := self.feed:
            self.feed, self.finished = None, (feed.match, outcome)
            if outcome.aborted != LOST.aborted:  # A backend's retry may start that one again.
                self._ended = (*self._ended, feed.match)[-ENDS_KEPT:]
                self.unrecorded = "" if self.observing else feed.match
            self._leave(feed)
            self.listener.on_match_end(feed.match, outcome)
            self.on_free()

    async def read_end(self, match: MatchAddress) -> tuple[str, Outcome] | None:
        """The match's id and outcome, if its shard has stored its ending. Raises Refused."""
        stored = await self._feeds.ending_of(match)
        return (match.id, stored.outcome) if stored and stored.outcome else None

    def stop(self) -> None:
        feed, self.feed, self.request = self.feed, None, None
        if feed:
            self._leave(feed)
            feed.poster.post_for(feed.shard).controls.append(Detach(feed.match, self.id))
            self.on_free()

    def _leave(self, feed: "Feed") -> None:
        self._feeds.leave(feed, self)
        if self._waiter:
            self._waiter.wake()


class Feed:
    """One match's events, for all of this gateway's subscriptions to it."""

    __slots__ = (
        *("_audiences", "_checks_unowned", "_delayed", "_round", "_seq", "_snapshots"),
        *("_stalled_at", "ending", "finish_at", "game", "match", "poster", "settled", "shard"),
        *("subscriptions", "timed"),
    )

    def __init__(self, address: MatchAddress, game: str, poster: ShardPoster) -> None:
        self.match, self.shard, self.game = address.id, address.shard, game
        self.poster = poster
        self.subscriptions: dict[int, MatchSubscription] = {}
        self.timed: tuple[int, int, float] | None = None
        """The connection, number and arrival time of a command that is being timed."""
        self.settled = False
        """While it is, and a worker runs the shard, `check` has nothing to do."""
        self.ending: MatchUpdate | None = None
        """The last update, once it has come."""
        self.finish_at = math.inf
        """When the stored ending is to be read instead."""
        self._seq = -1
        self._round = 0
        """Of view sync."""
        self._snapshots = SnapshotRequests(poster, address.shard)
        self._audiences = Audiences()
        self._delayed: DelayedObservers | None = None
        self._checks_unowned = 0
        self._stalled_at = math.inf
        """When a stall was last seen, if no update has come since."""

    def attach(self, subscription: MatchSubscription, request: Attach) -> None:
        self.subscriptions[subscription.id], self.settled = subscription, False
        self._snapshots.add(request, observing=subscription.observing)

    def check(self, owned: bool) -> None:
        """`owned` says whether a worker runs the shard, as far as this gateway can see."""
        self._snapshots.move_line()
        self._track_stall(owned)
        self.settled = False
        if self._stalled_at < math.inf:
            self._snapshots.restart_waits()  # The requests wait in the shard's inbox.
        elif owned:
            for connection in self._snapshots.overdue():
                self.subscriptions[connection].attach()
            self.settled = not self._snapshots.asked_at

    def _track_stall(self, owned: bool) -> None:
        now = time.monotonic()
        self._checks_unowned = 0 if owned else self._checks_unowned + 1
        if self._checks_unowned >= CHECKS_TO_STALL:
            self._stalled_at = now
        if self._checks_unowned == CHECKS_TO_STALL:
            for each in self.subscriptions.values():
                each.listener.on_stall()
        elif owned and now - self._stalled_at > LOADING_SECONDS:
            # A worker ends a stall by saying where its matches stand. That word has not come.
            self._stalled_at = math.inf
            for each in self.subscriptions.values():
                if each.listener.resumes:
                    each.attach()

    def remove(self, subscription: MatchSubscription) -> None:
        del self.subscriptions[subscription.id]
        self._snapshots.remove(subscription.id)
        self._audiences.remove(subscription)
        self.stop_delaying(subscription)

    def delays(self, subscription: MatchSubscription) -> bool:
        return self._delayed is not None and subscription.id in self._delayed.followers

    def stop_delaying(self, subscription: MatchSubscription) -> None:
        if self._delayed:
            self._delayed.remove(subscription)

    def pause(self, subscription: MatchSubscription) -> None:
        self._audiences.remove(subscription)
        if self._delayed:
            self._delayed.audiences.remove(subscription)

    def apply(self, update: MatchUpdate) -> None:
        if update.outcome is not None:
            self.ending = update
        try:
            follows_last = update.after == self._seq
            if update.patches:
                follows_last &= update.patches.after in (0, self._round)
                self._round = update.patches.round
            if follows_last:
                for present, audience in self._audiences.items():
                    present(audience, update)
            elif self._audiences or self._delayed:
                self._resync(update)
            self._seq, self._checks_unowned, self._stalled_at = update.seq, 0, math.inf
            for connection, number in update.acks.items():
                if subscription := self.subscriptions.get(connection):
                    subscription.note_ack(number)
            if self.timed is not None and update.acks.get(self.timed[0], 0) >= self.timed[1]:
                metrics.COMMAND_LATENCY.labels(self.game).observe(time.monotonic() - self.timed[2])
                self.timed = None
            if update.snapshots:
                for connection, snapshot in update.snapshots.items():
                    if subscription := self.subscriptions.get(connection):
                        self._welcome(subscription, snapshot, update)
                self._snapshots.move_line()
            if self._delayed:
                self._delayed.hold(update, follows_last=follows_last)
            if update.outcome is not None:
                self.show_end(*self.subscriptions.values())
        except Exception:
            dismiss_after_fault(self.subscriptions.values(), self.match)

    def _resync(self, update: MatchUpdate) -> None:
        self._audiences.clear()
        if update.outcome is None:
            metrics.RESYNCS.inc()
            for subscription in self.subscriptions.values():
                subscription.attach()

    def _welcome(self, to: MatchSubscription, snapshot: SeatSnapshot, update: MatchUpdate) -> None:
        self._snapshots.asked_at.pop(to.id, None)
        to.note_ack(snapshot.acked)
        if not snapshot.delay:
            self.stop_delaying(to)
            self._audiences.welcome(to, snapshot, update)
        elif snapshot.delay < math.inf:
            self._audiences.remove(to)
            self._delayed = self._delayed or DelayedObservers()
            self._delayed.add(to, snapshot.delay)
            to.on_free()
        else:  # They may see nothing but the end.
            self._audiences.remove(to)
            self.stop_delaying(to)

    def show_end(self, *subscriptions: MatchSubscription) -> None:
        ending = self.ending
        assert ending and ending.outcome
        for each in subscriptions:
            if not self.delays(each):
                each.listener.connection.guard(self._audiences.end, each, ending, ending.outcome)


class Feeds:
    """The matches that this gateway follows."""

    def __init__(self, node: Node, poster_for: Callable[[MatchAddress], ShardPoster]) -> None:
        self._node = node
        self._poster_for = poster_for
        self._feeds: dict[str, Feed] = {}

    @property
    def empty(self) -> bool:
        return not self._feeds

    def open(self, match: MatchAddress, game: str) -> Feed:
        if match.id not in self._feeds:
            self._feeds[match.id] = Feed(match, game, self._poster_for(match))
        return self._feeds[match.id]

    def leave(self, feed: Feed, subscription: MatchSubscription) -> None:
        feed.remove(subscription)
        if not feed.subscriptions:
            del self._feeds[feed.match]

    def receive(self, updates: list[MatchUpdate]) -> None:
        feeds = self._feeds
        for update in updates:
            if feed := feeds.get(update.match):
                if update.outcome and update.after < 0:
                    self.finish(feed, update.outcome, 0)
                else:
                    feed.apply(update)

    def check(self, running_shards: set[str]) -> None:
        for feed in self._feeds.values():
            owned = feed.shard in running_shards
            if not (owned and feed.settled):
                feed.check(owned)

    def finish(self, feed: Feed, outcome: Outcome, patience: float) -> None:
        """The match is over. Unless its last update comes in time, show the stored ending."""
        due = time.monotonic() + patience
        if feed.ending:
            feed.show_end(*feed.subscriptions.values())
        elif due < feed.finish_at:
            feed.finish_at = due
            self._node.spawn(self._finish(feed, outcome, patience))

    async def _finish(self, feed: Feed, outcome: Outcome, patience: float) -> None:
        await asyncio.sleep(patience)
        while feed.subscriptions and not feed.ending:
            try:
                stored = await Directory(self._node.bus).ending(feed.shard, feed.match)
            except REDIS_ERRORS as error:
                await self._node.bus.back_off(error)
            else:
                if not feed.ending:
                    bare = MatchUpdate(feed.match, -1, 0, 0, [], {}, {}, outcome=outcome)
                    feed.apply(stored or bare)

    async def ending_of(self, match: MatchAddress) -> MatchUpdate | None:
        """None if the match is running, or its ending is no longer kept. Raises Refused."""
        with refusing_in_outage():
            return await Directory(self._node.bus).ending(match.shard, match.id)
