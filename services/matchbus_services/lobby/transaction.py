"""A partition in memory, and one message's changes to it, which happen whole or not at all."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, TypeVar

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.lobby import Notice, Route
from matchbus.bus.messages import Control, Finished, Start
from matchbus.bus.registry import Process
from matchbus.native.matchmaking import QueueStatus
from matchbus.native.pushes import Chat
from matchbus.runtime.table import NEVER
from matchbus.settings import Settings
from matchbus_services.chat_log import ChatLine
from matchbus_services.games import Games
from matchbus_services.lobby.documents import Caller, Document, Member, Room
from matchbus_services.lobby.messages import Due, Released
from matchbus_services.lobby.outages import Outages
from matchbus_services.lobby.placement import Placer
from matchbus_services.rate_limits import RateLimit

DocumentT = TypeVar("DocumentT", bound=Document)
Change = tuple[Any, Any]
"""A document before and after. None stands for one that is not there."""

HOME = 0
"""The partition under the home tag, where the list of shards is."""


@dataclass(frozen=True)
class Facts:
    """What the rules know of the world outside the partition."""

    settings: Settings
    games: Games
    now: int
    """Redis's time in ms."""
    placer: Placer
    outages: Outages
    running_matches: Callable[[], int]
    open_rooms: Callable[[], int]
    """In both, what other replicas hold is as old as their last heartbeat."""
    gateways: Sequence[Process] = ()
    """Those that take new players."""
    queues_elsewhere: Container[str] = ()
    """Those that the other replicas' games have, which in a deploy may be more."""
    after_outage: bool = False
    """Whether workers may still be finding Redis. The lobby's start counts as an outage."""
    memory_short: bool = False
    careful: bool = False
    """Whether to check that each step's results can be encoded, after a batch's could not."""


@dataclass
class Effects:
    """What steps have done, in order."""

    changes: dict[tuple[int, type, str], Change] = field(default_factory=dict)
    """By partition, kind and id."""
    messages: list[tuple[int, int, object]] = field(default_factory=list)
    """Each after the partition that it is from, and the one it is for."""
    notices: list[tuple[str, Notice]] = field(default_factory=list)
    """Each after its gateway."""
    posts: list[tuple[str, Control]] = field(default_factory=list)
    """Each after its shard."""
    chat: list[tuple[Chat, bytes]] = field(default_factory=list)
    """For the hall."""
    said: list[ChatLine] = field(default_factory=list)
    """All chat, for reports to quote."""
    finished: list[Finished | Start] = field(default_factory=list)
    """For the jobs."""
    ended: list[tuple[str, str]] = field(default_factory=list)
    """The game of each match that has ended, and how it did."""
    matched: list[QueueStatus] = field(default_factory=list)
    """The last status of each ticket that has got a match."""
    requests: int = 0
    """These three are counted after the commit, since a batch may be done again."""
    partitions: set[int] = field(default_factory=set)
    """Those that took a step."""


class Partition:
    def __init__(self, number: int, documents: Iterable[Document] = ()) -> None:
        self.number = number
        self.documents: dict[type, dict[str, Any]] = defaultdict(dict)
        self.counts: Counter[Hashable] = Counter()
        self.spent: dict[tuple[str, str], tuple[int, int]] = {}
        """When each limit is renewed, and how much is used. A failover renews them all."""
        self.serial = 0
        self._timers: list[tuple[int, int, Due]] = []
        self._live_timers = 0
        """As last counted. The others have been changed or cancelled since they were set."""
        for document in documents:
            self.apply(None, document)

    def apply(self, before: Document | None, after: Document | None) -> None:
        if before is not None:
            del self.documents[type(before)][before.id]
            for key in before.counted_as():
                self.counts[key] -= 1
                if not self.counts[key]:
                    del self.counts[key]
        if after is not None:
            self.documents[type(after)][after.id] = after
            for key in after.counted_as():
                self.counts[key] += 1
            if after.due and (before is None or before.due != after.due):
                self.serial += 1
                heapq.heappush(self._timers, (after.due, self.serial, Due(type(after), after.id)))
                if len(self._timers) > 2 * self._live_timers:
                    self._drop_stale_timers()

    def _drop_stale_timers(self) -> None:
        """Their time may be years off. A time that was changed and set again is there twice."""
        live = {due: (at, n, due) for at, n, due in self._timers if self._is_set(due, at)}
        self._timers, self._live_timers = sorted(live.values()), len(live)

    def _is_set(self, due: Due, at: int) -> bool:
        document = self.documents[due.kind].get(due.id)
        return document is not None and document.due == at

    def next_serial(self, now: int) -> int:
        """It follows the clock, so it keeps rising through a failover that loses writes."""
        self.serial = max(self.serial + 1, now * 1000)
        return self.serial

    @property
    def next_due(self) -> int:
        return self._timers[0][0] if self._timers else NEVER

    def take_due(self, now: int) -> Iterator[Due]:
        while self._timers and self._timers[0][0] <= now:
            at, _, due = heapq.heappop(self._timers)
            if self._is_set(due, at):
                yield due

    def forget_limits(self, now: int) -> None:
        self.spent = {key: spent for key, spent in self.spent.items() if spent[0] > now}


class Transaction:
    """`get` gives a copy to change. If the step raises, the copies and effects are dropped."""

    def __init__(self, partition: Partition, facts: Facts, commits_with_home: bool = False) -> None:
        self.partition = partition
        self.commits_with_home = commits_with_home
        self.facts = facts
        self.now = facts.now
        self.games = facts.games
        self.effects = Effects()
        self.entering: list[Member] = []
        """Those who get the room of this step, as it is when the step ends."""
        self.closing: list[tuple[Route, Notice]] = []
        """What ends a call. It goes out after everything else."""
        self._copies: dict[tuple[type, str], Any] = {}
        self._spent: dict[tuple[str, str], tuple[int, int]] = {}

    def get(self, kind: type[DocumentT], id: str) -> DocumentT | None:
        if (kind, id) not in self._copies:
            stored = self.partition.documents[kind].get(id)
            self._copies[kind, id] = stored and _working_copy(stored)
        document: DocumentT | None = self._copies[kind, id]
        return document

    def all(self, kind: type[DocumentT]) -> Iterable[DocumentT]:
        """As they were before this step, and not to be changed."""
        return self.partition.documents[kind].values()

    def add(self, document: DocumentT) -> DocumentT:
        added = self._copies[type(document), document.id] = _working_copy(document)
        return added

    def delete(self, document: Document) -> None:
        self._copies[type(document), document.id] = None

    def touched(self, kind: type[DocumentT]) -> Iterator[tuple[DocumentT | None, DocumentT | None]]:
        for (found, id), after in list(self._copies.items()):
            if issubclass(found, kind):
                yield self.partition.documents[found].get(id), after

    def next_serial(self, above: int = 0) -> int:
        self.partition.serial = max(self.partition.serial, above)
        return self.partition.next_serial(self.now)

    def send(self, to: str | int, message: object) -> None:
        """To a partition, or to the one that holds a player, room, queue or address."""
        number = keys.partition_of(to) if isinstance(to, str) else to
        self.effects.messages.append((self.partition.number, number, message))

    def notify(self, route: Route, notice: Notice) -> None:
        self.effects.notices.append((route.gateway, notice))

    def answer(self, caller: Caller | None) -> None:
        if caller:
            self.closing.append(caller.answer())

    def refuse(self, caller: Caller, code: str, reason: str) -> None:
        """A claim that was made for the call is released first."""
        answer, player = caller.answer(code, reason), caller.player
        if claim := caller.claim:
            was = caller.previous
            undo = Released(player=player, claim=claim, why=None, previous=was, closing=[answer])
            self.send(player, undo)
        else:
            self.closing.append(answer)

    def spend(self, limit: RateLimit, who: str, amount: int = 1) -> None:
        """Raises Refused if nothing is left. Signing in again renews nothing."""
        key = limit.name, who
        ends, spent = self.partition.spent.get(key, (0, 0))
        # A window that ends far too late began before the clock was set back.
        if not self.now < ends < self.now + 2 * limit.seconds * 1000:
            ends, spent = self.now + limit.seconds * 1000, 0
        if spent >= limit.most:
            raise Refused(limit.code, limit.reason)
        self._spent[key] = ends, spent + amount

    def check_memory(self) -> None:
        """Call before anything new is stored, so that what is running has room to finish."""
        if self.facts.memory_short:
            raise Refused("server_full", "The server is short of memory. Try again later.")

    def commit(self, batch: Effects) -> None:
        """Change the partition, and add to `batch` all but the messages."""
        partition, own = self.partition, self.effects
        partition.spent |= self._spent
        for (kind, id), after in self._copies.items():
            before = partition.documents[kind].get(id)
            if may_differ(before, after):
                partition.apply(before, after)
                key = partition.number, kind, id
                batch.changes[key] = batch.changes.get(key, (before,))[0], after
        batch.partitions.add(partition.number)
        batch.notices += own.notices
        batch.notices += [(route.gateway, notice) for route, notice in self.closing]
        batch.posts += own.posts
        batch.chat += own.chat
        batch.said += own.said
        batch.finished += own.finished
        batch.ended += own.ended
        batch.matched += own.matched
        batch.requests += own.requests


def may_differ(before: Document | None, after: Document | None) -> bool:
    """To compare a crowded room would cost more than the step that touched it."""
    return (isinstance(after, Room) and after.is_crowded) or before != after


def _working_copy(document: DocumentT) -> DocumentT:
    twin = copy(document)
    for name in document.__struct_fields__:
        value = getattr(document, name)
        if type(value) in (list, dict):
            setattr(twin, name, value.copy())
    return twin
