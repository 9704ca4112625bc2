"""Each player's profile in each game, and their request for a loadout."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import BigInteger, Connection, bindparam, case, delete, select, update

from matchbus import Refused
from matchbus.runtime.anonymous import DELETED_NAME
from matchbus.runtime.profiles import UNSET, ProfileRules
from matchbus.runtime.rules import Rules
from matchbus_services.storage import anonymising, results, statuses
from matchbus_services.storage.database import now_ms, upsert
from matchbus_services.storage.locks import lock_players
from matchbus_services.storage.tables import owed_rewards, profiles


class StoredProfile(NamedTuple):
    version: int = 0
    data: str = UNSET
    """JSON, as is `request`."""
    request: str = UNSET


_OF_PLAYERS = select(*profiles.c["player", "version", "data", "request"]).where(
    profiles.c.game == bindparam("game"),
    profiles.c.player.in_(bindparam("players", expanding=True)),
)
_HELD = _OF_PLAYERS.with_for_update()
_SET_REQUEST = (
    update(profiles)
    .where(profiles.c.player == bindparam("of_player"), profiles.c.game == bindparam("of_game"))
    .values(
        expires_at=case((profiles.c.expires_at.is_not(None), bindparam("soon", type_=BigInteger)))
    )
)


def rules_of(rules: Rules) -> ProfileRules:
    if rules.profiles is None:
        raise Refused("no_profiles", "This game has no profiles.")
    return rules.profiles


def read_profiles(
    connection: Connection, players: Collection[str], game: str, *, hold: bool = False
) -> dict[str, StoredProfile]:
    query = _HELD if hold else _OF_PLAYERS
    rows = connection.execute(query, {"game": game, "players": list(players)})
    return dict.fromkeys(players, StoredProfile()) | {r[0]: StoredProfile(*r[1:]) for r in rows}


def read_profile(
    connection: Connection, player: str, game: str, *, hold: bool = False
) -> StoredProfile:
    return read_profiles(connection, [player], game, hold=hold)[player]


def all_profiles(connection: Connection, game: str) -> Iterable[tuple[str, str]]:
    """Each player's id and profile."""
    query = select(profiles.c.player, profiles.c.data).where(profiles.c.game == game)
    return connection.execute(query.execution_options(yield_per=100))


def write_profiles(connection: Connection, game: str, changed: Mapping[str, StoredProfile]) -> None:
    """By player. Needs `lock_players`, from before the profiles were read with `hold`."""
    lasting = statuses.with_accounts(connection, changed)
    soon = now_ms() + results.GUEST_HISTORY_MS
    rows = [
        {"player": id, "game": game, "expires_at": None if id in lasting else soon, **new._asdict()}
        for id, new in changed.items()
    ]
    upsert(connection, profiles, rows, "replace")


def write_profile(connection: Connection, player: str, game: str, profile: StoredProfile) -> None:
    write_profiles(connection, game, {player: profile})


def require_version(stored: StoredProfile, version: int) -> None:
    if stored.version != version:
        raise Refused("version_conflict", f"The profile's `version` is now {stored.version}.")


def replace_profile(
    connection: Connection, player: str, game: str, data: str, version: int
) -> None:
    """`data` has been checked. Raises Refused if the profile is no longer at `version`."""
    lock_players(connection, [player])
    statuses.require_undeleted(connection, player)
    stored = read_profile(connection, player, game, hold=True)
    require_version(stored, version)
    write_profile(connection, player, game, stored._replace(version=version + 1, data=data))


def save_request(connection: Connection, player: str, game: str, request: str) -> None:
    """Only a player's first needs the lock: a deletion would have taken their row with it."""
    own = {"of_player": player, "of_game": game, "soon": now_ms() + results.GUEST_HISTORY_MS}
    if connection.execute(_SET_REQUEST, own | {"request": request}).rowcount:
        return
    lock_players(connection, [player])
    statuses.require_undeleted(connection, player)
    stored = read_profile(connection, player, game, hold=True)
    write_profile(connection, player, game, stored._replace(request=request))


def erase_from_rewards(connection: Connection, player: str) -> None:
    """The player's owed rewards go, and others' lose their name. Needs `lock_everything`."""
    connection.execute(delete(owed_rewards).where(owed_rewards.c.player == player))
    # A scan, since the table is empty unless a game fails, and no history lists all who are named.
    quoted = msgspec.json.encode(player).decode()
    naming = select(owed_rewards).where(owed_rewards.c.result.contains(quoted, autoescape=True))
    for row in connection.execute(naming).all():
        result = msgspec.json.decode(row.result)
        for seat in result["seats"]:
            if seat.get("player") == player:
                seat.update(name=DELETED_NAME, player=anonymising.DELETED)
        own = update(owed_rewards).filter_by(match=row.match, seat=row.seat)
        connection.execute(own.values(result=msgspec.json.encode(result).decode()))


def export_profiles(connection: Connection, player: str) -> dict[str, Any]:
    return {
        row.game: {
            "version": row.version,
            "profile": msgspec.json.decode(row.data),
            "request": msgspec.json.decode(row.request),
        }
        for row in connection.execute(select(profiles).where(profiles.c.player == player))
    }
