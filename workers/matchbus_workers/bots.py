"""Bots think in jobs, and their moves come back through the shard's inbox."""

import asyncio
import time
from random import Random

import msgspec

from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS, write_blocking
from matchbus.bus.jobs import Job, JobBroker, JobContext
from matchbus.bus.messages import BotMove, Post, to_shard
from matchbus.runtime.catalog import installed_games
from matchbus_workers.shard import Shard

FIRST_WAIT_SECONDS = 2.0
LONGEST_WAIT_SECONDS = 30.0


class Question(msgspec.Struct, kw_only=True):
    shard: str
    match: str
    game: str
    seat: int
    level: str
    request: int
    expires: float
    """Unix time, after which it will have been asked again."""
    view: msgspec.Raw


class BotDesk:
    """Asks for the moves that one shard's matches want, and again when one is overdue."""

    def __init__(self, shard: Shard, broker: JobBroker) -> None:
        self._shard = shard
        self._broker = broker
        self._asked: dict[tuple[str, int, int], tuple[float, float]] = {}
        """By match, seat and request: when to ask again, and how long the last wait was."""

    def ask(self) -> None:
        shard, now = self._shard, time.monotonic()
        asked, self._asked = self._asked, {}
        questions = []
        for actor in list(shard.wanting_bots):
            wanted = actor.wanted_bots()
            if not wanted:
                shard.wanting_bots.discard(actor)
            for seat, request in wanted.items() if not actor.record.awaited else ():
                key = (actor.id, seat, request)
                again_at, wait = asked.get(key, (now, FIRST_WAIT_SECONDS / 2))
                if again_at <= now:
                    wait = min(2 * wait, LONGEST_WAIT_SECONDS)
                    again_at = now + wait
                    question = Question(
                        shard=shard.id,
                        match=actor.id,
                        game=actor.record.start.setup.game,
                        seat=seat,
                        level=actor.match.bot_requests[seat],
                        request=request,
                        expires=time.time() + LONGEST_WAIT_SECONDS,
                        view=msgspec.Raw(actor.view(seat)),
                    )
                    questions.append(question)
                self._asked[key] = again_at, wait
            if actor.aborted:
                actor.due = shard.due = 0
        if questions:
            asyncio.get_running_loop().run_in_executor(None, self._send, questions)

    def _send(self, questions: list[Question]) -> None:
        try:
            self._broker.send(THINK, *questions)
        except REDIS_ERRORS:
            return  # They will be overdue, and asked again.


def think(context: JobContext, payload: str) -> None:
    question = msgspec.json.decode(payload, type=Question)
    rules = installed_games().get(question.game)
    if rules is None or question.expires < time.time():
        return
    view = rules.decode_view(question.view)
    command = rules.game.think(view, question.seat, question.level, Random())
    move = BotMove(question.match, question.seat, question.request, msgspec.json.encode(command))
    post = to_shard(question.shard, Post(controls=[move]))
    write_blocking(context.redis, keys.shard_tag(question.shard), post)


THINK = Job("think", "bots", think, retries=0)
