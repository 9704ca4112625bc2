"""Applies a match's rewards, in the transaction that records its result.

Rewards that cannot be applied, since the game fails, hangs or is not installed here, are kept as
owed in that same transaction. So each is applied once, and no game's fault loses a result.
"""

from collections.abc import Mapping

from msgspec.structs import replace
from sqlalchemy import Connection, delete, func, insert, select, update

from matchbus import Seat
from matchbus.bus.messages import Finished
from matchbus.logs import log
from matchbus.native.matchmaking import PastMatch
from matchbus.runtime.anonymous import DELETED_NAME
from matchbus.runtime.profiles import Ending, results_of
from matchbus.runtime.rules import Rules
from matchbus_services.storage import profiles, results
from matchbus_services.storage.database import lock_results, now_ms
from matchbus_services.storage.tables import owed_rewards
from matchbus_services.time_limit import TooSlow, call_with_limit

RETRY_MS = 60_000
BATCH = 100
PAUSE_MS = 20_000
"""A game that has hung is not called for this long, so it takes a tenth of the time at most."""

_paused_until: dict[str, int] = {}


def add_rewards(
    connection: Connection, games: Mapping[str, Rules], finished: Finished, past: PastMatch
) -> None:
    """For a result that is new. Needs `lock_results`."""
    assert finished.start is not None
    if not finished.earnings:
        return
    setup = finished.start.setup
    ending = Ending(
        match=past.match,
        options=setup.options,
        seats=_without_deleted(connection, finished, past),
        outcome=finished.outcome,
        details=finished.details,
        earnings=finished.earnings,
        time=finished.time,
        rated=past.rated,
        quitters=finished.earnings if finished.leaver else finished.quitters,
    )
    now = now_ms()
    undeleted = {seat.player for seat in past.seats} - {results.DELETED}
    for seat, result in results_of(ending).items():
        player = ending.seats[seat].player
        if not player or player not in undeleted:
            continue
        if due_at := _apply(connection, games, setup.game, player, result, now):
            row = {"match": finished.match, "seat": seat, "player": player, "game": setup.game}
            owed = {"result": result, "due_at": due_at}
            connection.execute(insert(owed_rewards), row | owed)


def _without_deleted(connection: Connection, finished: Finished, past: PastMatch) -> list[Seat]:
    assert finished.start is not None
    seats = finished.roster or finished.start.setup.seats
    if past.part:  # The result of a world's leaver lists no one else.
        others = {seat.player for seat in seats if seat.player} - {past.seats[0].player}
        deleted = results.deleted_among(connection, others, finished.start.started_at)
    else:
        deleted = {seats[number].player or "" for number in results.deleted_seats(past)}
    return [
        replace(seat, name=DELETED_NAME, player=results.DELETED) if seat.player in deleted else seat
        for seat in seats
    ]


def count_owed(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(owed_rewards)).scalar_one()


def apply_owed(connection: Connection, games: Mapping[str, Rules], now: int) -> bool:
    """Try those that are due. Returns whether there may be more."""
    lock_results(connection)
    due = select(owed_rewards).where(owed_rewards.c.due_at <= now).order_by(owed_rewards.c.due_at)
    rows = connection.execute(due.limit(BATCH)).all()
    for row in rows:
        own = (owed_rewards.c.match == row.match, owed_rewards.c.seat == row.seat)
        if due_at := _apply(connection, games, row.game, row.player, row.result, now):
            connection.execute(update(owed_rewards).where(*own).values(due_at=due_at))
        else:
            connection.execute(delete(owed_rewards).where(*own))
    return len(rows) == BATCH


def _apply(
    connection: Connection,
    games: Mapping[str, Rules],
    game: str,
    player: str,
    result: str,
    now: int,
) -> int | None:
    """Returns when to try again, if the reward is still owed."""
    if now < _paused_until.get(game, 0):
        # This falls due before the reward that hung, so that one cannot starve the rest.
        return _paused_until[game]
    stored = profiles.read_profile(connection, player, game)
    try:
        data = call_with_limit(profiles.rules_of(games[game]).reward, stored.data, result)
    except Exception as error:
        log.exception("rewards failed", game=game, player=player)
        if isinstance(error, TooSlow):
            _paused_until[game] = now + PAUSE_MS
        return now + RETRY_MS
    if data != stored.data:
        changed = stored._replace(version=stored.version + 1, data=data)
        profiles.write_profile(connection, player, game, changed)
    return None
