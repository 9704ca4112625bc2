"""Every change to a match: load it, run one step, and save it unless another writer came first."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Final, NamedTuple

import msgspec
from sqlalchemy import Connection

from matchbus import Refused, metrics
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.bus.messages import Start
from matchbus.logs import game_log, log
from matchbus.node import Node
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.correspondence import suits_correspondence
from matchbus.runtime.records import GAME_ERROR, MAX_BOT_FAILURES, Outcome
from matchbus.runtime.waking import Step, Stepped, Think
from matchbus_services.correspondence.child import Declined, Failed, Thought, Unreadable
from matchbus_services.correspondence.pool import GameProcesses
from matchbus_services.jobs import posting, recording
from matchbus_services.jobs.peers import storing_settings
from matchbus_services.lobby.client import tell_partition
from matchbus_services.lobby.messages import Tell
from matchbus_services.locks import Busy, KeyedLocks
from matchbus_services.storage import correspondence as storage
from matchbus_services.storage import posts
from matchbus_services.storage.database import DatabaseUnavailable, now_ms
from matchbus_services.storage.stored_match import IDLE, IDLE_MS, StoredMatch
from matchbus_services.storage.threads import DatabaseThreads

MAX_CONFLICTS: Final = 8
BUSY_SECONDS: Final = 3
"""How long a step may keep the next in the same match waiting."""
STEP_PROCESSES: Final = 4
QUICK_STEP_SECONDS: Final = 0.5
BOT_PROCESSES: Final = 2
QUICK_BOT_SECONDS: Final = 5
UNREADABLE_RETRY_MS: Final = 60_000

Planner = Callable[[StoredMatch, int], Step | Outcome | None]
"""From a match and the time to a step, to its end, or to nothing. It may raise Refused."""


class Changed(NamedTuple):
    match: StoredMatch
    stepped: Stepped | None
    now: int


def pass_time(match: StoredMatch, now: int) -> Step | Outcome | None:
    if match.outcome:
        return None
    return match.ending or (IDLE if now >= match.moved_at + IDLE_MS else match.step(now))


class Matches:
    """Each method raises Refused or DatabaseUnavailable."""

    def __init__(
        self, node: Node, database: DatabaseThreads, formats: posting.ResultFormats
    ) -> None:
        self.on_due: Callable[[int], None] = lambda due_at: None
        """Called with each time at which a match has been set to wake."""
        self._node = node
        self._database = database
        self._formats = formats
        games = {
            name: r.version for name, r in installed_games().items() if suits_correspondence(r)
        }
        node.process.games |= games
        self._games = list(games)
        self._steppers = GameProcesses(self._games, STEP_PROCESSES, QUICK_STEP_SECONDS)
        self._thinkers = GameProcesses(self._games, BOT_PROCESSES, QUICK_BOT_SECONDS)
        self._next_bot: dict[str, Think | None] = {}
        """Of each match whose bots this process is playing."""
        self._locks = KeyedLocks(BUSY_SECONDS)
        """One step of a match at a time, or one that hangs would take every process."""

    async def warm_up(self) -> None:
        await self._steppers.pool.warm_up()

    def has_newer_replica(self) -> bool:
        """Gateways prefer such a one, and what it has migrated cannot wake here."""
        own, replicas = self._node.process, self._node.registry.alive("jobs")
        return any(each.newness > own.newness and not each.draining for each in replicas)

    async def open(self, start: Start, now: int) -> None:
        """Store a room's table, once however often it is given. Its first wake starts the game."""
        await self._database.write(storage.open_match, start, now)
        self.on_due(now)

    async def wake(self, id: str) -> None:
        """Do what has fallen due."""
        async with self._locks.hold(id):
            match = await self._load(id)
            if match.outcome:
                # It may have ended since it was taken.
                if match.due_at(now := now_ms()) <= now:
                    await self._database.write(storage.delete_match, match)
                return
            try:
                match, stepped, now = await self._change(match, pass_time)
                if match.outcome or (stepped and stepped.changed):
                    return
                self._want_bot(id, stepped)
                due_at = match.due_at(now)
            except Refused as refusal:
                if refusal.code != "no_version":
                    raise
                due_at = now_ms() + UNREADABLE_RETRY_MS
            await self._database.write(storage.set_due, match, due_at)
            self.on_due(due_at)

    async def change(self, id: str, plan: Planner) -> Changed:
        async with self._locks.hold(id):
            return await self._change(await self._load(id), plan)

    async def _load(self, id: str) -> StoredMatch:
        match = await self._database.read(storage.find_match, id)
        if match is None:
            raise Refused("no_such_match", "There is no such match.")
        return match

    async def _change(self, match: StoredMatch, plan: Planner) -> Changed:
        for _ in range(MAX_CONFLICTS):
            now, stepped, before = now_ms(), None, match.players
            planned = plan(match, now)
            if isinstance(planned, Step):
                stepped = await self._run(match, planned)
                planned = None if stepped else GAME_ERROR
            if planned:
                match.end(planned, now)
            elif stepped and stepped.changed:
                match.take(stepped, now)
            else:
                return Changed(match, stepped, now)
            # The game's rewards may take longer than a query is given.
            rewards = stepped and stepped.earnings
            write = self._database.write_patiently if rewards else self._database.write
            if await write(self._save, match, stepped, before - match.players, now):
                if match.outcome:
                    how = match.outcome.aborted or "finished"
                    metrics.MATCHES_ENDED.labels(match.setup.game, how).inc()
                await self._announce(match, stepped, now)
                return Changed(match, stepped, now)
            match = await self._load(match.id)
        raise Busy

    async def _run(self, match: StoredMatch, step: Step) -> Stepped | None:
        """None if the game failed."""
        game = step.setup.game
        with metrics.JOB_TIME.labels("wake_match").time():
            missing = Unreadable("The game is not installed, or has no correspondence play.")
            answer = await self._steppers.run(game, step) if game in self._games else missing
        failed = isinstance(answer, Failed | Unreadable)
        metrics.JOBS.labels("wake_match", "failed" if failed else "done").inc()
        match answer:
            case Stepped():
                return answer
            case Declined():
                raise Refused(answer.code, answer.reason)
            case Unreadable() if self.has_newer_replica():
                raise Refused("unavailable", "The server is being updated. Try again.")
            case Unreadable():
                # Weeks of play are not thrown away over a deploy that can be put right.
                log.error("match cannot wake", match=match.id, game=game, exception=answer.error)
                raise Refused("no_version", "The server cannot run this match for now. It is kept.")
            case Failed():
                log.error("game failed", match=match.id, game=game, exception=answer.error)
        return None

    def _save(
        self,
        connection: Connection,
        match: StoredMatch,
        stepped: Stepped | None,
        left: set[str],
        now: int,
    ) -> bool:
        """The match, its result and its posts are one transaction."""
        settings, ended = storing_settings(self._node), []
        if match.outcome:
            history = match.inputs, match.recording
            ended = [recording.EndedMatch(match.finished(stepped), match.start, now, *history)]
            recording.lock_for(connection, ended)
        if not storage.replace_match(connection, match, now):
            return False
        if left:
            storage.unseat(connection, match.id, left)
        if ended:
            replays = recording.pack_replays(settings, ended)
            recording.record_in(connection, settings, self._formats, ended, replays)
        elif stepped and settings.turn_webhook_url:
            notices = match.turn_notices(stepped).items()
            posts.add_posts(connection, {posts.Attempt(id, "your_turn", 0): b for id, b in notices})
        return True

    async def _announce(self, match: StoredMatch, stepped: Stepped | None, now: int) -> None:
        """After the commit. If a push is lost, its client finds the change at its next refresh."""
        self.on_due(match.due_at(now))
        self._want_bot(match.id, None if match.outcome else stepped)
        for at, text in stepped.log if stepped else ():
            game_log.info("table.log", match=match.id, game=match.setup.game, at=at, text=text)
        bus, writes = self._node.bus, []
        for player in match.players:
            # A first revision has no view before it for events to apply to.
            update = match.update(player, stepped if match.revision > 1 else None)
            tell = Tell(player=player, push=msgspec.json.encode(update), attachment=b"")
            writes.append(tell_partition(bus, player, tell))
        with suppress(*REDIS_ERRORS):
            await asyncio.gather(*writes)

    def _want_bot(self, id: str, stepped: Stepped | None) -> None:
        if stepped and stepped.bot:
            if id not in self._next_bot:
                self._node.spawn(self._play_bots(id))
            self._next_bot[id] = stepped.bot

    async def _play_bots(self, id: str) -> None:
        """If this is cut short, the match's next wake asks again."""
        try:
            with suppress(Refused, DatabaseUnavailable):
                while think := self._next_bot[id]:
                    self._next_bot[id] = None
                    await self._play_bot(id, think)
        except Exception:
            log.exception("job failed", job="think", match=id)
        finally:
            del self._next_bot[id]

    async def _play_bot(self, id: str, think: Think) -> None:
        error = ""
        for _ in range(MAX_BOT_FAILURES):
            with metrics.JOB_TIME.labels("think").time():
                answer = await self._thinkers.run(think.game, think)
            try:
                if isinstance(answer, Thought):
                    metrics.JOBS.labels("think", "done").inc()
                    await self.change(id, _bot_move(think, answer.command))
                    return
                metrics.JOBS.labels("think", "failed").inc()
                error = answer.error if isinstance(answer, Failed) else ""
            except Refused as refusal:
                if refusal.code in ("unavailable", "no_version", "no_such_match"):
                    raise
                # Others may have moved meanwhile, so it thinks again about a fresh view.
                error, fresh = str(refusal), (await self.change(id, pass_time)).stepped
                if not (fresh and fresh.bot == think):
                    self._want_bot(id, fresh)
                    return
        log.error("bot failed", game=think.game, match=id, bot=think.level, exception=error)
        await self.change(id, _bot_failure(think))


def _bot_failure(think: Think) -> Planner:
    """If a release has removed the seat's bot, the match is kept, and each wake asks again."""
    levels = (None, *installed_games()[think.game].game.bots)

    def plan(match: StoredMatch, now: int) -> Outcome | None:
        offered = match.setup.seats[think.seat].bot in levels
        return GAME_ERROR if offered and not match.outcome else None

    return plan


def _bot_move(think: Think, command: bytes) -> Planner:
    def plan(match: StoredMatch, now: int) -> Step | Outcome | None:
        step = pass_time(match, now)
        if isinstance(step, Step):
            match.check_budget(think.seat)
            step.command, step.bot_request = (think.seat, command), think.request
        return step

    return plan
