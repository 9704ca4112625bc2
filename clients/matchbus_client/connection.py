"""Requests, pushes and reconnection: the part of the client that knows no lobby."""

import asyncio
import random
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

import msgspec

from matchbus import Message, Refused
from matchbus.model import Player, RoomView
from matchbus.native import ServerMessage, account, matchmaking, pushes, requests
from matchbus.native.base import MAX_MESSAGE_BYTES, Push, Request
from matchbus.native.profiles import NO_LOADOUT
from matchbus.runtime.records import Outcome
from matchbus.sync.format import BadPatch
from matchbus_client.match import Match
from matchbus_client.transport import Disconnected, Transport, check_url, open_transport

T = TypeVar("T")
PushT = TypeVar("PushT", bound=Push)

KEPT_PUSHES = 1000
FINAL_VIEW_RETRY_SECONDS = 0.5
FINAL_REFUSALS = ("bad_token", "banned", "replaced", "bad_version")

_decode = msgspec.json.Decoder(ServerMessage).decode
_encode = msgspec.json.Encoder().encode


class Connection:
    """Once signed in, it resumes by itself, at each of `urls` in turn, for `reconnect_seconds`."""

    def __init__(self, urls: str | Sequence[str], *, reconnect_seconds: float = 120) -> None:
        self.player: Player | None = None
        self.token: str | None = None
        self.room: RoomView | None = None
        self.match: Match | None = None
        """The running match, or the last one."""
        self.reconnections = 0
        self.on_push: Callable[[Push], None] | None = None
        """Called with everything the server sends, as it arrives."""
        self._urls = deque([urls] if isinstance(urls, str) else urls)
        for url in self._urls:
            check_url(url)
        self._reconnect_seconds = reconnect_seconds
        self._transport: Transport | None = None
        self._opening = asyncio.Lock()
        self._resuming: asyncio.Task[None] | None = None
        self._error: Disconnected | None = None
        self._losses = 0
        self._last_id = 0
        self._waiting: dict[int, tuple[Request, asyncio.Future[msgspec.Raw]]] = {}
        self._awaits_welcome = False
        self._in_order = asyncio.Lock()
        """So that a new request cannot overtake those that have been held."""
        self._leave_id = 0
        """Requests wait for this one's answer, which ends the match. A command of it that came
        after a request to join the same world again would pass for the new stay's."""
        self._missed_end: tuple[Match, Outcome] | None = None
        """A match that ended while the connection was down, until its final view is fetched."""
        self._unseen: str | None = None
        """A match that ended with no snapshot, until `next_match` reports that."""
        self._queue_state: str | None = None
        """Of the player's ticket, until a match comes of it or `next_match` reports its end."""
        self._pushes: deque[Push] = deque(maxlen=KEPT_PUSHES)
        self._changed = asyncio.Event()

    async def open(self) -> None:
        """Connect to the first URL that answers, unless connected. Raises Disconnected."""
        async with self._opening:
            if self._transport is None and self._error is None:
                await self._connect()
        if self._error:
            if self._transport:
                self._transport.close()  # `close` came before there was a socket to close.
            raise self._error

    async def _connect(self) -> None:
        for remaining in reversed(range(len(self._urls))):
            try:
                losses = self._losses
                transport = await open_transport(self._urls[0], self._receive, self._lost)
                # A gateway that is draining can close the socket before this line runs.
                self._transport = transport if self._losses == losses else None
                return
            except Disconnected:
                self._urls.rotate(-1)
                if not remaining:
                    raise

    async def close(self) -> None:
        """Drop the connection. The player keeps their place for a while; `sign_out` gives it up."""
        self._give_up(Disconnected("the client was closed"))
        if self._resuming:
            self._resuming.cancel()
        if self._transport:
            self._transport.close()
        await asyncio.sleep(0)

    async def request(self, request: Request, result: type[T]) -> T:
        """Send any request. Raises Refused, or Disconnected if its answer is lost."""
        async with self._in_order:
            await self.until(lambda: self._resuming is None and self._leave_id not in self._waiting)
        return msgspec.json.decode(await self._call(request), type=result)

    async def until(self, condition: Callable[[], T | None]) -> T:
        """Wait until `condition()`, tried after each push, is true. Raises Disconnected."""
        while not (value := condition()):
            if self._error:
                raise self._error
            self._changed.clear()
            await self._changed.wait()
        return value

    async def receive(self, kind: type[PushT]) -> PushT:
        """Take the oldest unread push of a kind, such as `Chat`. The last 1,000 are kept."""
        push = await self.until(
            lambda: next((p for p in self._pushes if isinstance(p, kind)), None)
        )
        self._pushes.remove(push)
        return push

    async def _call(self, request: Request) -> msgspec.Raw:
        if self._transport is None or self._error:
            raise self._error or Disconnected("not connected")
        request.id = self._last_id = self._last_id + 1
        if _leaves_room(request):
            self._leave_id = request.id
        self._send(request)
        answer: asyncio.Future[msgspec.Raw] = asyncio.get_running_loop().create_future()
        self._waiting[request.id] = request, answer
        return await answer

    def _send(self, message: Message) -> None:
        encoded = _encode(message)
        if len(encoded) > MAX_MESSAGE_BYTES:
            raise Refused("too_long", f"A message is {MAX_MESSAGE_BYTES} bytes at most.")
        if self._transport:
            self._transport.send(encoded)

    def _play(self, play: Message) -> None:
        # While resuming it waits for the snapshot, after which the match sends it again.
        if not self._awaits_welcome:
            self._send(play)

    def _receive(self, data: bytes) -> None:
        try:
            push = _decode(data)
        except msgspec.ValidationError:
            return  # A newer server's push.
        if self.on_push:
            try:
                self.on_push(push)
            except Exception as error:
                report = {"message": "on_push failed", "exception": error}
                asyncio.get_running_loop().call_exception_handler(report)
        if isinstance(push, pushes.Update | pushes.Ack | pushes.Rejected):
            if self.match:
                self.match.receive(push)
            return
        self._changed.set()
        match push:
            case pushes.Reply() | pushes.Refusal():
                self._answer(push)
            case pushes.Patch():
                self._patch(push)
            case pushes.Probe():
                self._send(requests.CaughtUp())
            case pushes.Large():
                pass  # The transport sees its bytes arrive.
            case pushes.Snapshot() if self._follows(push.match) and self.match:
                self.match.receive(push)
            case pushes.Snapshot(final=True) if self._has_outcome(push.match):
                pass  # A resume repeats the end until the room has heard of it.
            case pushes.Snapshot():
                self.match, self._queue_state = Match(push, self._play), None
            case pushes.Ended() if self._follows(push.match) and self.match:
                self.match.end(push.outcome)
            case pushes.Ended() if not (self.match and self.match.id == push.match):
                self._unseen = push.match
                self._pushes.append(push)
            case pushes.Room():
                self._room_changed(push.room)
            case matchmaking.QueueStatus():
                self._queue_state = push.state
                self._pushes.append(push)
            case pushes.RoomLeft():
                self._set_room(None)
                self._pushes.append(push)
            case pushes.Goodbye(retry=False):
                self._give_up(Disconnected(f"{push.reason} ({push.code})"))
            case _:
                self._pushes.append(push)

    def _room_changed(self, room: RoomView) -> None:
        before = self.room if self.room and self.room.id == room.id else None
        was_starting = before.phase == "starting" if before else self._queue_state == "matched"
        if before is None or room.match:
            self._queue_state = None
        last = None if room.match else room.last_match
        if was_starting and last and last.outcome.aborted == NO_LOADOUT:
            self._queue_state = NO_LOADOUT
        self.room = room

    def _patch(self, push: pushes.Patch) -> None:
        try:
            if self.match and self.match.running:
                self.match.receive_patch(push.data)
        except BadPatch:
            if self._transport:
                self._transport.close()  # Resuming brings a snapshot.

    def _follows(self, match: str) -> bool:
        return self.match is not None and self.match.id == match and self.match.running

    def _has_outcome(self, match: str) -> bool:
        return self.match is not None and self.match.id == match and self.match.outcome is not None

    def _answer(self, push: pushes.Reply | pushes.Refusal) -> None:
        if not push.id or push.id not in self._waiting:
            return  # A transport's own ping.
        request, answer = self._waiting.pop(push.id)
        if isinstance(push, pushes.Reply):
            self._note_player(request, push.result)
        if answer.cancelled():
            return
        if isinstance(push, pushes.Reply):
            answer.set_result(push.result)
        else:
            answer.set_exception(Refused(push.code, push.reason))

    def _note_player(self, request: Request, result: msgspec.Raw) -> None:
        """Not left to the caller, who may have stopped waiting."""
        if isinstance(request, requests.SignOut | account.DeleteAccount):
            self.player = self.token = None
            self._set_room(None)
        elif isinstance(request, requests.Greeting | account.AccountChange):
            welcome = msgspec.json.decode(result, type=pushes.Welcome)
            self.player, self.token, self._awaits_welcome = welcome.player, welcome.token, False
            self._set_room(welcome.room)

    def _set_room(self, room: RoomView | None) -> None:
        """A match that is not this room's any more will send no `ended`."""
        before, self.room, last = self.room, room, room.last_match if room else None
        is_news = before and room and before.id == room.id and before.last_match != last
        if last and is_news and not (self.match and self.match.id == last.match):
            self._unseen = last.match
        if self.match and (room is None or room.match != self.match.id):
            if not (last and last.match == self.match.id):
                self._end_missed_match()
                self.match.end(Refused("not_in_match", "You are no longer in the match."))
            elif self.match.running:
                if self._missed_end and self._missed_end[0] is not self.match:
                    self._end_missed_match()  # Only the last match's final view can be had.
                self._missed_end = self.match, last.outcome

    async def _fetch_final_view(self, deadline: float) -> None:
        """Raises Disconnected."""
        while self._missed_end:
            match, _ = self._missed_end
            try:
                final = await self._call(requests.GetFinalView(match.id))
                if match.running:
                    match.receive_final(msgspec.json.decode(final, type=pushes.Snapshot))
            except Refused as refusal:
                if refusal.code == "unavailable" and time.monotonic() < deadline:
                    await asyncio.sleep(FINAL_VIEW_RETRY_SECONDS)
                    continue
            self._end_missed_match()

    def _end_missed_match(self) -> None:
        if self._missed_end:
            (match, outcome), self._missed_end = self._missed_end, None
            match.end(outcome)

    def _lost(self) -> None:
        self._transport, self._awaits_welcome = None, True
        self._losses += 1
        if self._queue_state == "waiting":
            # The server cancels the ticket of a player who drops, and cannot say so.
            self._queue_state = "cancelled"
        self._fail_requests(self._error or Disconnected("the connection was lost"))
        if self.token is None or not self._reconnect_seconds:
            self._give_up(Disconnected("the connection was lost"))
        elif self._error is None and self._resuming is None:
            self._resuming = asyncio.create_task(self._resume(self.token))

    async def _resume(self, token: str) -> None:
        deadline, pause = time.monotonic() + self._reconnect_seconds, 0.05
        untried = len(self._urls)
        while self._error is None:
            self._urls.rotate(-1)
            try:
                await self.open()
                await self._call(requests.Resume(token))
                await self._fetch_final_view(deadline)
                if self._transport is not None:
                    self.reconnections += 1
                    break
            except (Disconnected, Refused) as error:
                final = isinstance(error, Refused) and error.code in FINAL_REFUSALS
                if final or time.monotonic() > deadline:
                    self._give_up(Disconnected(f"could not resume: {error}"))
                if self._transport:
                    self._transport.close()
                elif (untried := untried - 1) > 0:
                    continue  # A gateway that is draining says nothing about the next.
            await asyncio.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, 1)
        self._resuming = None
        self._changed.set()

    def _fail_requests(self, error: Disconnected) -> None:
        waiting, self._waiting = self._waiting, {}
        for _, answer in waiting.values():
            if not answer.done():
                answer.set_exception(error)

    def _give_up(self, error: Disconnected) -> None:
        self._error = self._error or error
        self._fail_requests(self._error)
        self._end_missed_match()
        if self.match:
            self.match.end(self._error)
        self._changed.set()


def _leaves_room(request: Request) -> bool:
    if isinstance(request, requests.RoomEntry):
        return request.leave
    return isinstance(request, requests.LeaveRoom | requests.SignOut | account.DeleteAccount)
