"""A match as one client follows it."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from matchbus import Message, Refused
from matchbus.native import pushes, requests
from matchbus.native.base import MAX_MESSAGE_BYTES
from matchbus.runtime.records import Outcome
from matchbus.sync.format import apply_patch, read_message

T = TypeVar("T")

MAX_UNREAD = 10_000
PLAY_BYTES = 96
"""The most that a message adds to its command."""
WINDOW_SECONDS = 0.25
COST_PER_WINDOW = 150
"""A burst of commands, as after an outage, must stay under the gateway's limit on input."""

_split = msgspec.json.Decoder(list[msgspec.Raw]).decode


@dataclass(frozen=True)
class Reset:
    """Stands among the events where some were missed. Take the state from `Match.view` again."""

    snapshot: pushes.Snapshot


class _Reader(AsyncIterator[T]):
    """A generator would end for good when a wait for it is cancelled, as by a time-out."""

    def __init__(self, read: Callable[[], Awaitable[T]]) -> None:
        self._read = read

    def __anext__(self) -> Awaitable[T]:
        return self._read()


class Match:
    def __init__(self, snapshot: pushes.Snapshot, send: Callable[[Message], None]) -> None:
        self.id = snapshot.match
        self.game = snapshot.game
        self.seats = snapshot.seats
        self.seq = snapshot.seq
        self.outcome: Outcome | None = None
        self.time = snapshot.time
        """The match time, in ms, of the view."""
        self._snapshot = snapshot
        self._patched = b""
        """The JSON that the patches since the last snapshot have made."""
        self._send = send
        self._number = snapshot.acked
        self._pending: dict[int, tuple[requests.Play, asyncio.Future[None]]] = {}
        self._unsent: deque[requests.Play] = deque()
        self._spent = 0
        """On what was sent in the present window, which the first command sent opens."""
        self._unread: deque[pushes.Update | pushes.Snapshot] = deque()
        self._events: deque[msgspec.Raw] = deque()
        """The rest of the update that is being read."""
        self._overrun = False
        self._changed = asyncio.Event()
        self._error: Exception | None = None

    @property
    def running(self) -> bool:
        return self.outcome is None and self._error is None

    def view(self, kind: type[T], local: int = 0) -> T:
        """The view that the events read next apply to: the first, or that of the last `Reset`.

        For a game with a `sync_rate` it is always the current view. `local` picks among the
        connection's own seats.
        """
        snapshot = self._snapshot
        views = snapshot.views or [snapshot.view] * max(1, len(snapshot.seats))
        if self._patched:
            json = self._patched if len(views) > 1 else b"[%b]" % self._patched
            views = msgspec.json.decode(json, type=list[msgspec.Raw])
        return msgspec.json.decode(views[local], type=kind)

    def views(self, kind: type[T], local: int = 0) -> AsyncIterator[T]:
        """For a game with a `sync_rate`: yield the view now and after each change, until the end.

        A reader that is slower than the changes gets only the newest.
        """
        seen: object = None

        async def read() -> T:
            nonlocal seen
            while seen is (current := self._patched or self._snapshot):
                if self.outcome:
                    raise StopAsyncIteration
                await self._wait()
            seen = current
            return self.view(kind, local)

        return _Reader(read)

    def play(self, command: Message | Mapping[str, Any], local: int = 0) -> "asyncio.Future[None]":
        """Send a command. It is applied exactly once, whatever connections drop meanwhile.

        The future is done once the command is journaled, or raises Refused.
        """
        done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        if not self.running:
            _fail(done, self._error or Refused("match_over", "The match is over."))
            return done
        if local not in range(max(1, len(self.seats))):
            _fail(done, Refused("no_seat", "You have no such seat in this match."))
            return done
        play = requests.Play(0, msgspec.Raw(msgspec.json.encode(command)), int(local))
        if len(play.command) + PLAY_BYTES > MAX_MESSAGE_BYTES:
            raise Refused("too_long", f"A message is {MAX_MESSAGE_BYTES} bytes at most.")
        self._add_pending(play, done)
        self._flush()
        return done

    def _add_pending(self, play: requests.Play, done: "asyncio.Future[None]") -> None:
        self._number = play.n = self._number + 1
        play.match = self.id if play.n == 1 else None
        self._pending[play.n] = play, done
        self._unsent.append(play)

    def events(self, kind: Any = Any) -> AsyncIterator[Any]:
        """Yield each event, decoded as `kind` (a union of `Message` types), until the end."""
        decode = msgspec.json.Decoder(kind).decode
        return _Reader(lambda: self._next_event(decode))

    async def _next_event(self, decode: Callable[[msgspec.Raw], Any]) -> Any:
        while not self._events:
            if self._overrun:
                raise RuntimeError(f"more than {MAX_UNREAD} updates went unread, and were dropped")
            if self._unread:
                push = self._unread.popleft()
                if isinstance(push, pushes.Snapshot):
                    if not push.sync_rate:
                        self._show(push)
                    return Reset(push)
                self._events.extend(_split(push.events))
            elif self.outcome:
                raise StopAsyncIteration
            else:
                await self._wait()
        return decode(self._events.popleft())

    async def result(self) -> Outcome:
        """Wait for the end. Raises Disconnected, or Refused if the player leaves first."""
        while self.outcome is None:
            await self._wait()
        return self.outcome

    async def _wait(self) -> None:
        if self._error:
            raise self._error
        self._changed.clear()
        await self._changed.wait()

    def receive(self, push: pushes.Update | pushes.Snapshot | pushes.Ack | pushes.Rejected) -> None:
        if isinstance(push, pushes.Ack):
            self._acknowledge(push.n)
        elif isinstance(push, pushes.Rejected):
            if pending := self._pending.pop(push.n, None):
                _fail(pending[1], Refused(push.code, push.reason))
        else:
            self.seq = push.seq
            self._overrun = self._overrun or len(self._unread) >= MAX_UNREAD
            if not self._overrun:
                self._unread.append(push)
            self._changed.set()
            if isinstance(push, pushes.Snapshot):
                self._resync(push)

    def receive_patch(self, message: bytes) -> None:
        """Raises BadPatch, and then changes nothing."""
        acked, time, patch = read_message(message)
        self._patched, self.time = apply_patch(self._patched, patch), time
        self._acknowledge(acked)
        self._changed.set()

    def _show(self, snapshot: pushes.Snapshot) -> None:
        self._snapshot, self._patched, self.time = snapshot, b"", snapshot.time

    def receive_final(self, snapshot: pushes.Snapshot) -> None:
        """The view at the end. No command is sent again."""
        self._settle(snapshot)
        self.seq = snapshot.seq
        self._unread.append(snapshot)

    def _settle(self, snapshot: pushes.Snapshot) -> None:
        self.seats = snapshot.seats
        if snapshot.sync_rate:
            self._show(snapshot)
        for rejected in snapshot.rejected:
            self.receive(rejected)
        for number in [number for number in self._pending if number <= snapshot.forgotten]:
            unknown = Refused("result_unknown", "The command is done, but may have been refused.")
            _fail(self._pending.pop(number)[1], unknown)
        self._acknowledge(snapshot.acked)

    def _resync(self, snapshot: pushes.Snapshot) -> None:
        self._settle(snapshot)
        # If Redis lost commands that it had acknowledged, the numbers go back with it.
        waiting, self._pending, self._number = self._pending.values(), {}, snapshot.acked
        self._unsent.clear()
        for play, done in waiting:
            self._add_pending(play, done)
        self._flush()

    def _flush(self) -> None:
        while self._unsent:
            cost = 1 + (len(self._unsent[0].command) + PLAY_BYTES >> 8)
            if self._spent + cost > COST_PER_WINDOW:
                return
            if (play := self._unsent.popleft()).n in self._pending:
                if not self._spent:
                    asyncio.get_running_loop().call_later(WINDOW_SECONDS, self._end_window)
                self._spent += cost
                self._send(play)

    def _end_window(self) -> None:
        self._spent = 0
        self._flush()

    def _acknowledge(self, number: int) -> None:
        while self._pending and (first := next(iter(self._pending))) <= number:
            done = self._pending.pop(first)[1]
            if not done.done():
                done.set_result(None)

    def end(self, ending: Outcome | Exception) -> None:
        if not self.running:
            return
        if isinstance(ending, Outcome):
            self.outcome = ending
        else:
            self._error = ending
        for _, done in self._pending.values():
            _fail(done, self._error or Refused("match_over", "The match is over."))
        self._pending.clear()
        self._changed.set()


def _fail(future: "asyncio.Future[None]", error: Exception) -> None:
    if not future.done():
        future.set_exception(error)
        future.exception()  # A caller need not wait for each command, so this is not an oversight.
