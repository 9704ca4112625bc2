"""The job that makes a replay's pages for those who want to watch it.

It runs the match again, which gives each event its exact time. Where the installed rules cannot do
that, it uses what the worker recorded.
"""

import asyncio
from concurrent.futures import CancelledError

import msgspec
from msgspec.structs import replace

from matchbus import Refused
from matchbus.children.pool import ProcessPool
from matchbus.logs import log
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.replay import Replay, unpack
from matchbus.settings import Settings
from matchbus_services.jobs import replay_pages
from matchbus_services.jobs.replay_pages import (
    FAILED,
    NO_SEAT_VIEW,
    TOO_LONG,
    Declined,
    Rendered,
    RenderTask,
)
from matchbus_services.locks import Busy, KeyedLocks
from matchbus_services.storage import replays
from matchbus_services.storage.database import Database

RUN_SECONDS = 50
TURN_WAIT_SECONDS = 1

_decode = msgspec.msgpack.Decoder[Rendered | Declined](Rendered | Declined).decode


class Renderer:
    """The game runs in a child process, so that its crash or endless loop costs only that run."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._pool = ProcessPool(replay_pages.__name__, keep=0)
        self._turns = KeyedLocks(TURN_WAIT_SECONDS)
        """A game has one run at a time."""
        self._loop = asyncio.get_running_loop()

    def render(self, match: str, seat: int | None) -> None:
        """For any thread but the event loop's."""
        settings, database = self._settings, self._database
        with database.read() as connection:
            found = replays.find_rendered(connection, settings, match, seat=seat)
            packed = replays.find_replay(connection, match)
        if packed is None or found is None or found.info or found.code:
            return
        task = RenderTask(packed, seat, replays.rendered_budget(settings))
        try:
            run = self._run_in_turn(unpack(packed), task)
            made = asyncio.run_coroutine_threadsafe(run, self._loop).result()
        except (Busy, CancelledError):  # It is cancelled when this process stops.
            # Whoever still wants it orders it again, and until then it takes no other's place.
            with database.write() as connection:
                replays.cancel_order(connection, match, seat)
        except Refused as refusal:
            log.warning("replay refused", match=match, why=str(refusal))
            with database.write() as connection:
                replays.save_refusal(connection, match, seat, refusal)
        else:
            with database.write() as connection:
                if replays.is_unchanged(connection, match, packed):
                    replays.save_rendered(connection, settings, match, made.info, made.pages, seat)

    async def _run_in_turn(self, replay: Replay, task: RenderTask) -> Rendered:
        async with self._turns.hold(replay.setup.game):
            return await self._run(replay, task)

    async def _run(self, replay: Replay, task: RenderTask) -> Rendered:
        check_shown(replay.setup.game, task.seat)
        answer: Rendered | Declined
        if replay.outcome.aborted == "game_error":
            # What crashed or hung a worker would do the same here.
            answer = Declined("replay_failed", "The game hit an error in this match.")
        else:
            answer = await self._ask(replay.match, task)
        if isinstance(answer, Declined) and task.seat is None and replay.recording:
            log.info("replay plays from its recording", match=replay.match, why=answer.code)
            answer = await self._ask(replay.match, replace(task, from_recording=True))
        if isinstance(answer, Declined):
            raise Refused(answer.code if task.seat is None else "no_seat_view", answer.reason)
        return answer

    async def _ask(self, match: str, task: RenderTask) -> Rendered | Declined:
        """Raises Refused if no process can be started."""
        try:
            async with self._pool.borrow() as process, asyncio.timeout(RUN_SECONDS):
                answer = _decode(await process.ask(msgspec.msgpack.encode(task)))
        except TimeoutError:
            answer = Declined(*TOO_LONG)
        except ChildProcessError as error:
            answer = Declined(*FAILED, str(error))
        if isinstance(answer, Declined) and answer.error:
            log.warning("replay failed", match=match, exception=answer.error)
        return answer


def check_shown(game: str, seat: int | None) -> None:
    """Raises Refused if the game as it is now forbids that view, whatever it allowed before."""
    rules = installed_games().get(game)
    if rules and not rules.shows_replays:
        raise Refused("no_replays", "This game's matches cannot be watched.")
    if seat is not None and not (rules and rules.game.replay_seats):
        raise Refused(*NO_SEAT_VIEW)
