"""What wakes a correspondence match: a player's request, or its time."""

import asyncio
from contextlib import suppress
from typing import Final

import msgspec

from matchbus import Refused
from matchbus.bus.queries import CorrespondenceQuery, QueryAnswer
from matchbus.bus.tolerant import decode_one
from matchbus.logs import log
from matchbus.model import seats_held
from matchbus.native import correspondence as native
from matchbus.node import Node
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.records import Outcome
from matchbus.runtime.table import NEVER
from matchbus.runtime.waking import Step
from matchbus_services.correspondence.matches import Matches, pass_time
from matchbus_services.jobs.posting import ResultFormats
from matchbus_services.queries.answering import QueryRunner
from matchbus_services.rate_limits import RateLimit
from matchbus_services.storage import correspondence as storage
from matchbus_services.storage.database import Database, DatabaseUnavailable, now_ms
from matchbus_services.storage.stored_match import StoredMatch
from matchbus_services.storage.threads import DatabaseThreads

POLL_MS: Final = 5000
"""How soon a replica finds the timers that one which has died was watching."""
WAKES_AT_ONCE: Final = 16
SLOW_WAKE_MS: Final = 1000
"""A wake that takes longer may have hung, and from then on counts only towards MAX_WAKES."""
MAX_WAKES: Final = 128
STARTING_SECONDS: Final = 5
WAKES: Final = RateLimit("wakes", 200, "You are asking too much. Wait a few seconds.")

_decode_query = decode_one(CorrespondenceQuery, "queries")
_decode_request = msgspec.json.Decoder(native.AnyRequest).decode


def _is_open_to_observers(match: StoredMatch) -> bool:
    """No past views are kept, so where observers must see it late, they see only the end."""
    rules = installed_games().get(match.start.setup.game)
    return bool(rules and rules.game.observers and (match.outcome or not rules.game.observer_delay))


class CorrespondenceService:
    def __init__(self, node: Node, database: Database, formats: ResultFormats) -> None:
        self._node = node
        self._database = DatabaseThreads(database, 4)
        self.matches = Matches(node, self._database, formats)
        self.matches.on_due = self._poll_by
        self._queries = QueryRunner(node, self._fill_in)
        self._waking: list[int] = []
        """When each wake in hand began."""
        self._next_poll = 0
        self._sooner = asyncio.Event()

    async def warm_up(self) -> None:
        """If any match is asleep, start a game process, so that no wake waits for one."""
        with suppress(DatabaseUnavailable, Refused):
            if await self._database.read(storage.next_due) is not None:
                await self.matches.warm_up()

    def receive(self, payload: bytes) -> None:
        if query := _decode_query(payload):
            self._queries.take(query)

    async def serve(self) -> None:
        """Returns once the process has drained."""
        timers = self._node.spawn(self._keep_waking())
        await self._node.draining.wait()
        timers.cancel()
        while self._queries.busy or self._waking:
            await asyncio.sleep(0.02)

    # Requests

    async def _fill_in(self, query: CorrespondenceQuery, answer: QueryAnswer) -> None:
        request, player = _decode_request(query.request), query.player.id
        await WAKES.spend(self._node.bus, player)
        if isinstance(request, native.ListCorrespondence):
            answer.result = msgspec.json.encode(await self._list(player))
            return
        if not request.match.isprintable():
            raise Refused("no_such_match", "There is no such match.")
        if query.starting == request.match:
            await self._wait_until_stored(request.match)
        match request:
            case native.GetCorrespondence():
                answer.result = msgspec.json.encode(await self._snapshot(player, request.match))
            case native.PlayCorrespondence():
                answer.result = msgspec.json.encode(await self._play(player, request))
            case native.LeaveCorrespondence():
                await self._leave(player, request.match)

    async def _wait_until_stored(self, id: str) -> None:
        for _ in range(STARTING_SECONDS * 50):
            if await self._database.read(storage.find_match, id):
                return
            await asyncio.sleep(1 / 50)
        raise Refused("unavailable", "The match is about to start. Try again.")

    async def _list(self, player: str) -> list[native.CorrespondenceSummary]:
        def urgency(summary: native.CorrespondenceSummary) -> tuple[bool, bool, float]:
            is_mine = any(seat in summary.turn for seat in seats_held(summary.seats, player))
            return summary.outcome is not None, not is_mine, summary.deadline or NEVER

        return sorted(await self._database.read(storage.list_matches, player), key=urgency)

    async def _snapshot(self, player: str, id: str) -> native.CorrespondenceSnapshot:
        def plan(match: StoredMatch, now: int) -> Step | Outcome | None:
            if isinstance(step := pass_time(match, now), Step):
                step.viewers = [*match.seats_of(player)] or [None]
            return step

        match, stepped, now = await self.matches.change(id, plan)
        snapshot = match.snapshot(player, stepped, now)
        if snapshot.seats or _is_open_to_observers(match):
            return snapshot
        return msgspec.structs.replace(snapshot, view=msgspec.Raw(b"null"))

    async def _play(
        self, player: str, play: native.PlayCorrespondence
    ) -> native.CorrespondenceUpdate:
        def plan(match: StoredMatch, now: int) -> Step | None:
            if match.is_repeat(player, play):
                return None
            return msgspec.structs.replace(match.step(now), command=match.accept(player, play, now))

        match, stepped, _ = await self.matches.change(play.match, plan)
        return match.update(player, stepped)

    async def _leave(self, player: str, id: str) -> None:
        def plan(match: StoredMatch, now: int) -> Step | Outcome | None:
            step = pass_time(match, now) if match.seats_of(player) else None
            if isinstance(step, Step):
                step.leaving += match.seats_of(player)
            return step

        await self.matches.change(id, plan)

    # Timers

    def _poll_by(self, due_at: int) -> None:
        if due_at < self._next_poll:
            self._next_poll = due_at
            self._sooner.set()

    async def _keep_waking(self) -> None:
        while True:
            self._next_poll = now_ms() + POLL_MS
            with suppress(DatabaseUnavailable, Refused):
                await self._wake_due()
            while (ms := self._next_poll - now_ms()) > 0:
                self._sooner.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(ms / 1000):
                        await self._sooner.wait()

    async def _wake_due(self) -> None:
        due_at = await self._database.read(storage.next_due)
        if due_at is None or self.matches.has_newer_replica():
            return
        await self.matches.warm_up()
        now = now_ms()
        recent = sum(now - began < SLOW_WAKE_MS for began in self._waking)
        room = min(WAKES_AT_ONCE - recent, MAX_WAKES - len(self._waking))
        if due_at > now:
            self._poll_by(due_at)
        elif room < WAKES_AT_ONCE // 2:
            self._poll_by(now + SLOW_WAKE_MS)
        else:
            # One may have fallen due again before its last wake has quite returned.
            for id in await self._database.write(storage.take_due, room):
                self._waking.append(now)
                self._node.spawn(self._wake(id, now))
            self._poll_by(now_ms() + 10)

    async def _wake(self, id: str, began: int) -> None:
        """A match that this fails to wake falls due again."""
        try:
            with suppress(DatabaseUnavailable, Refused):
                await self.matches.wake(id)
        except Exception:
            log.exception("job failed", job="wake_match", match=id)
        finally:
            self._waking.remove(began)
            self._poll_by(now_ms())
