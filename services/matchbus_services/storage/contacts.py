"""Friends, requests for friendship and blocks. Each side of a pair has a row of its own."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, or_, select, update

from matchbus import Refused
from matchbus.model import is_outside
from matchbus.native.social import Contact, Relation
from matchbus.runtime.anonymous import DELETED_NAME
from matchbus_services.storage import results
from matchbus_services.storage.database import now_ms, upsert
from matchbus_services.storage.locks import lock_players
from matchbus_services.storage.statuses import Statuses, with_accounts
from matchbus_services.storage.tables import contacts

MAX_FRIENDS = 200
"""With the requests that the player has sent."""
MAX_RECEIVED = 100
MAX_BLOCKED = 200


class Named(NamedTuple):
    id: str
    name: str


_OWN = contacts.c.player == bindparam("player")
_BETWEEN = or_(
    _OWN & (contacts.c.other == bindparam("other")),
    (contacts.c.player == bindparam("other")) & (contacts.c.other == bindparam("player")),
)
_BLOCKED = select(contacts.c.other).where(_OWN, contacts.c.relation == "blocked")
_LIST = select(*contacts.c["other", "name", "relation"]).where(_OWN).order_by(contacts.c.name)
_COUNT = select(func.count()).where(
    _OWN, contacts.c.relation.in_(bindparam("relations", expanding=True))
)
_RELATIONS = select(*contacts.c["player", "relation"]).where(_BETWEEN)
_UNFRIEND = delete(contacts).where(_BETWEEN, contacts.c.relation != "blocked")


def blocked_by(connection: Connection, player: str) -> tuple[str, ...]:
    return tuple(connection.scalars(_BLOCKED, {"player": player}))


def list_contacts(connection: Connection, player: str) -> list[Contact]:
    return [Contact(*row) for row in connection.execute(_LIST, {"player": player})]


def add_friend(connection: Connection, own: Named, other: Named) -> Relation | None:
    """Returns what `own` has just become to `other`, if they are to be told."""
    lock_players(connection, [own.id, other.id])
    ours, theirs = _relations(connection, own.id, other.id)
    if ours == "blocked":
        raise Refused("blocked", "You have blocked that player.")
    if ours == "friend" or (ours == "sent" and theirs):
        return None
    if ours != "sent" and _count(connection, own.id, "friend", "sent") >= MAX_FRIENDS:
        raise Refused("too_many_friends", f"You can have {MAX_FRIENDS} friends and requests.")
    if theirs == "sent":
        _set(connection, own, other, "friend", "friend")
        return "friend"
    # To its sender, a request that is not delivered looks like one that is not answered.
    hidden = theirs == "blocked" or _count(connection, other.id, "received") >= MAX_RECEIVED
    told: Relation | None = None if hidden else "received"
    _set(connection, own, other, "sent", told)
    return told


def remove_friend(connection: Connection, player: str, other: str) -> None:
    lock_players(connection, [player, other])
    connection.execute(_UNFRIEND, {"player": player, "other": other})


def block(connection: Connection, own: Named, other: Named) -> None:
    remove_friend(connection, own.id, other.id)
    blocked = blocked_by(connection, own.id)
    if other.id not in blocked and len(blocked) >= MAX_BLOCKED:
        raise Refused("too_many_blocks", f"You can block {MAX_BLOCKED} players.")
    _set(connection, own, other, "blocked")


def unblock(connection: Connection, player: str, other: str) -> None:
    pair = (contacts.c.player == player, contacts.c.other == other)
    connection.execute(delete(contacts).where(*pair, contacts.c.relation == "blocked"))


def keep_contacts(connection: Connection, player: str, name: str) -> None:
    """A guest has become an account of that name. Needs `lock_players`."""
    connection.execute(update(contacts).where(contacts.c.other == player).values(name=name))
    for own, other in (contacts.c["player", "other"], contacts.c["other", "player"]):
        if not (others := connection.scalars(select(other).where(own == player)).all()):
            continue
        lasting = other.in_(list(with_accounts(connection, others)))
        connection.execute(update(contacts).where(own == player, lasting).values(expires_at=None))


def delete_contacts(connection: Connection, player: str) -> None:
    """An outside id comes back with the next sign-in, so others' blocks of it stay."""
    theirs = contacts.c.other == player
    if is_outside(player):
        connection.execute(update(contacts).where(theirs).values(name=DELETED_NAME))
        theirs &= contacts.c.relation != "blocked"
    connection.execute(delete(contacts).where(or_(contacts.c.player == player, theirs)))


def _relations(connection: Connection, player: str, other: str) -> tuple[str | None, str | None]:
    rows = connection.execute(_RELATIONS, {"player": player, "other": other})
    found = {row.player: row.relation for row in rows}
    return found.get(player), found.get(other)


def _count(connection: Connection, player: str, *relations: Relation) -> int:
    return connection.execute(_COUNT, {"player": player, "relations": relations}).scalar_one()


def _set(
    connection: Connection, own: Named, other: Named, ours: Relation, theirs: Relation | None = None
) -> None:
    """The other's side is left alone unless `theirs` is given."""
    ids = [own.id, other.id]
    statuses = Statuses(connection, ids)
    statuses.require_undeleted(*ids)
    lasting = all(id in statuses.lasting for id in ids)
    expires_at = None if lasting else now_ms() + results.GUEST_HISTORY_MS
    rows = [
        {
            "player": one.id,
            "other": two.id,
            # A guest may have made an account since their name was looked up.
            "name": statuses.lasting.get(two.id) or two.name,
            "relation": relation,
            "expires_at": expires_at,
        }
        for one, two, relation in ((own, other, ours), (other, own, theirs))
        if relation
    ]
    upsert(connection, contacts, rows, "replace")
