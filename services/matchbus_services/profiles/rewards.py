"""Applies a match's rewards, in the transaction that records its result.

Rewards that cannot be applied, since the game fails, hangs or is not installed here, are kept as
owed in that same transaction. So each is applied once, and no game's fault loses a result.
"""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, delete, func, select

from matchbus import Seat
from matchbus.bus.messages import Finished
from matchbus.logs import log, warn_once
from matchbus.native.matchmaking import PastMatch
from matchbus.runtime.anonymous import DELETED_NAME
from matchbus.runtime.profiles import Ending, ProfileRules, results_of
from matchbus.runtime.rules import Rules
from matchbus_services.profiles.processes import GameBusy, call_in_child
from matchbus_services.storage import profiles
from matchbus_services.storage.anonymising import DELETED, deleted_seats
from matchbus_services.storage.database import now_ms, upsert
from matchbus_services.storage.locks import lock_results
from matchbus_services.storage.statuses import Statuses
from matchbus_services.storage.tables import owed_rewards

RETRY_MS = 60_000
BATCH = 100
BATCH_SECONDS = 2.0
"""For one game. Its other rewards are then owed, since PostgreSQL ends a silent transaction."""
BATCH_BYTES = 32 * 2**20
"""Rewards are applied once they fill this much, since each has a copy of its match's details."""
PAUSE_MS = 20_000
"""A game that hangs or crashes is not called for this long, so it takes little of the time."""

_paused_until: dict[str, int] = {}

_SETTLE = delete(owed_rewards).where(
    owed_rewards.c.match == bindparam("match"), owed_rewards.c.seat == bindparam("seat")
)


class Reward(NamedTuple):
    """A row of `owed_rewards`."""

    match: str
    seat: int
    player: str
    game: str
    result: str
    due_at: int = 0


def add_rewards(
    connection: Connection, games: Mapping[str, Rules], new: Collection[tuple[Finished, PastMatch]]
) -> None:
    """For results that are new. Needs `lock_results` with their players."""
    earning = [(finished, past) for finished, past in new if finished.earnings]
    # The result of a world's leaver lists no one else, and so does not say who has been deleted.
    others = {id for finished, past in earning if past.part for id in _others(finished, past)}
    statuses = Statuses(connection, others)
    rewards: list[Reward] = []
    for finished, past in earning:
        assert finished.start is not None
        if past.part:
            deleted = statuses.deleted_among(_others(finished, past), finished.start.started_at)
        else:
            deleted = {_seats(finished)[n].player or "" for n in deleted_seats(past)}
        rewards += _rewards_of(finished, past, deleted)
        if sum(len(reward.result) for reward in rewards) >= BATCH_BYTES:
            _apply(connection, games, rewards, now_ms())
            rewards = []
    _apply(connection, games, rewards, now_ms())


def _seats(finished: Finished) -> list[Seat]:
    assert finished.start is not None
    return finished.roster or finished.start.setup.seats


def _others(finished: Finished, part: PastMatch) -> set[str]:
    return {seat.player for seat in _seats(finished) if seat.player} - {part.seats[0].player}


def _rewards_of(finished: Finished, past: PastMatch, deleted: set[str]) -> Iterator[Reward]:
    assert finished.start is not None
    setup = finished.start.setup
    seats = [
        replace(seat, name=DELETED_NAME, player=DELETED) if seat.player in deleted else seat
        for seat in _seats(finished)
    ]
    ending = Ending(
        match=past.match,
        options=setup.options,
        seats=seats,
        outcome=finished.outcome,
        details=finished.details,
        earnings=finished.earnings,
        time=finished.time,
        rated=past.rated,
        quitters=finished.earnings if finished.leaver else finished.quitters,
    )
    undeleted = {seat.player for seat in past.seats} - {DELETED}
    for seat, result in results_of(ending).items():
        if (player := seats[seat].player) and player in undeleted:
            yield Reward(finished.match, seat, player, setup.game, result)


def count_owed(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(owed_rewards)).scalar_one()


def apply_owed(connection: Connection, games: Mapping[str, Rules], now: int) -> bool:
    """Try those that are due. Returns whether there may be more."""
    lock_results(connection)
    due = select(owed_rewards).where(owed_rewards.c.due_at <= now).order_by(owed_rewards.c.due_at)
    # Another game's would be put off again each time, before a process that has it could look.
    due = due.where(owed_rewards.c.game.in_([name for name in games if games[name].profiles]))
    rewards = [Reward(*row) for row in connection.execute(due.limit(BATCH))]
    if rewards:
        lock_results(connection, [reward.player for reward in rewards])
        connection.execute(_SETTLE, [reward._asdict() for reward in rewards])
    owed = _apply(connection, games, rewards, now)
    return len(rewards) == BATCH or any(reward.due_at <= now for reward in owed)


def _apply(
    connection: Connection, games: Mapping[str, Rules], rewards: Sequence[Reward], now: int
) -> list[Reward]:
    """Each game's in order. Stores those that are still owed, and returns them."""
    owed = []
    for game in dict.fromkeys(reward.game for reward in rewards):
        own = [reward for reward in rewards if reward.game == game]
        players = {reward.player for reward in own}
        stored = profiles.read_profiles(connection, players, game, hold=True)
        changed: dict[str, profiles.StoredProfile] = {}
        deadline, late = time.monotonic() + BATCH_SECONDS, False
        for reward in own:
            before = changed.get(reward.player, stored[reward.player])
            if late or now < _paused_until.get(game, 0):
                # This falls due before a reward that hung, so that one cannot starve the rest.
                owed.append(reward._replace(due_at=max(now, _paused_until.get(game, 0))))
                continue
            if (data := _rewarded(games, reward, before.data, now)) is None:
                owed.append(reward._replace(due_at=now + RETRY_MS))
            elif data != before.data:
                changed[reward.player] = before._replace(version=before.version + 1, data=data)
            late = time.monotonic() >= deadline
        if changed:
            profiles.write_profiles(connection, game, changed)
    upsert(connection, owed_rewards, [reward._asdict() for reward in owed], "keep")
    return owed


def _rewarded(games: Mapping[str, Rules], reward: Reward, data: str, now: int) -> str | None:
    """The profile's new JSON, or None if the game fails or is not here."""
    rules = games.get(reward.game)
    if not (rules and rules.profiles):  # As in a deploy that adds it. Another process will pay.
        warn_once(f"the rewards of {reward.game} are left to a process that has its profiles")
        return None
    try:
        return call_in_child(rules, ProfileRules.reward, data, reward.result)
    except Exception as error:
        log.exception("rewards failed", game=reward.game, player=reward.player)
        if isinstance(error, ChildProcessError | GameBusy):
            _paused_until[reward.game] = now + PAUSE_MS
        return None
