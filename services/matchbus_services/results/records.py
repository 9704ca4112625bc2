"""Recording a finished match, exactly once."""

import time
from typing import Any, Final

import msgspec
from redis import Redis

from matchbus.bus import keys
from matchbus.bus.connection import Argument, Script
from matchbus.bus.messages import Finished, Start, encode
from matchbus.model import Player
from matchbus.native.matchmaking import PastMatch, PastSeat
from matchbus_services.ledger import Ledger
from matchbus_services.results.ratings import (
    Ratings,
    Skill,
    leaderboard_key,
    queue_name,
    rate,
    ratings_key,
)

DAY: Final = 86_400
RECORD_SECONDS: Final = 3 * DAY
"""How long a repeated job is recognised. Its retries end within a day."""
HISTORY_LENGTH: Final = 100
HISTORY_SECONDS: Final = 365 * DAY

_RECORD: Final = Script("matchbus_services.results", "record")

decode_record = msgspec.msgpack.Decoder(PastMatch).decode
decode_ratings = msgspec.msgpack.Decoder(Ratings).decode


def history_key(player: str) -> str:
    """List of `PastMatch`, newest first."""
    return keys.home(f"history:{player}")


def erased_key(player: str) -> str:
    return keys.home(f"erased:{player}")


LASTING_KEYS: Final = (ratings_key("*"), leaderboard_key("*"), history_key("*"))
"""Patterns of what a backup holds."""


def record(redis: Redis, finished: Finished) -> PastMatch:
    """Store the result and change the ratings, unless that is done. Returns what was stored."""
    while True:
        if stored := _try_to_record(redis, finished):
            return decode_record(stored)


def _try_to_record(redis: Any, finished: Finished) -> bytes | None:
    start = finished.start
    assert start is not None
    queue = queue_name(start.setup.game, start.mode or "")
    rated = _rated_seats(start) if finished.outcome.ranks else {}
    documents = redis.mget([ratings_key(player.id) for player in rated.values()]) if rated else []
    read = dict(zip(rated, documents, strict=True))
    ratings = {
        seat: decode_ratings(raw) if raw else Ratings(rated[seat]) for seat, raw in read.items()
    }
    before = {seat: own.skills.get(queue, Skill()) for seat, own in ratings.items()}
    teams = [seat.team for seat in start.setup.seats]
    after = rate([before.get(seat) for seat in range(len(teams))], teams, finished.outcome.ranks)
    changes = {seat: round(new.rating - before[seat].rating, 1) for seat, new in after.items()}

    names = [keys.home(f"result:{finished.match}"), leaderboard_key(queue)]
    past = encode(_describe(finished, start, changes))
    arguments: list[Argument] = [past, RECORD_SECONDS, HISTORY_LENGTH]
    for player, seat in {p: seat for seat, p in enumerate(start.players) if p}.items():
        names += history_key(player.id), ratings_key(player.id), erased_key(player.id)
        arguments += player.id, DAY if player.is_guest else HISTORY_SECONDS
        if seat in after:
            new = Ratings(player, ratings[seat].skills | {queue: after[seat]})
            arguments += read[seat] or b"", encode(new), after[seat].rating
        else:
            arguments += b"", b"", 0
    stored: bytes | None = redis.eval(_RECORD.source, len(names), *names, *arguments)
    return stored


def _rated_seats(start: Start) -> dict[int, Player]:
    """Local players share a sign-in, so none of their seats is known to be its owner's."""
    if start.mode is None or None in start.players:
        return {}
    return {
        seat: player
        for seat, player in enumerate(start.players)
        if player and not player.is_guest and start.players.count(player) == 1
    }


def _describe(finished: Finished, start: Start, changes: dict[int, float]) -> PastMatch:
    seats = enumerate(zip(start.setup.seats, start.players, strict=True))
    return PastMatch(
        match=finished.match,
        game=start.setup.game,
        mode=start.mode,
        ended_at=round(time.time(), 3),
        seconds=finished.time / 1000,
        seats=[
            PastSeat(seat.name, player.id if player else None, seat.team, changes.get(number))
            for number, (seat, player) in seats
        ],
        outcome=finished.outcome,
        rated=bool(changes),
    )


async def erase_player(ledger: Ledger, player: str) -> None:
    """Remove a player's ratings, leaderboard places and history. Late results add none."""
    ratings = await ledger.get(ratings_key(player), Ratings)
    for queue in ratings.skills if ratings else ():
        ledger.run("ZREM", leaderboard_key(queue), player)
    ledger.delete(ratings_key(player))
    ledger.delete(history_key(player))
    ledger.put(erased_key(player), True, seconds=30 * DAY)
