"""Friends, requests for friendship and blocks. Each side of a pair has a row of its own."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, or_, select, update

from matchbus import Refused
from matchbus.model import is_outside
from matchbus.native.social import Contact, Relation
from matchbus.runtime.anonymous import DELETED_NAME
from matchbus_services.storage import accounts, results
from matchbus_services.storage.database import lock_results, upsert
from matchbus_services.storage.tables import contacts

MAX_FRIENDS = 200
"""With the requests that the player has sent."""
MAX_RECEIVED = 100
MAX_BLOCKED = 200


class Named(NamedTuple):
    id: str
    name: str


_BLOCKED = select(contacts.c.other).where(
    contacts.c.player == bindparam("player"), contacts.c.relation == "blocked"
)


def blocked_by(connection: Connection, player: str) -> tuple[str, ...]:
    return tuple(connection.scalars(_BLOCKED, {"player": player}))


def list_contacts(connection: Connection, player: str) -> list[Contact]:
    own = select(*contacts.c["other", "name", "relation"]).where(contacts.c.player == player)
    return [Contact(*row) for row in connection.execute(own.order_by(contacts.c.name))]


def add_friend(connection: Connection, own: Named, other: Named) -> Relation | None:
    """Returns what `own` has just become to `other`, if they are to be told."""
    lock_results(connection)
    ours, theirs = _relation(connection, own.id, other.id), _relation(connection, other.id, own.id)
    if ours == "blocked":
        raise Refused("blocked", "You have blocked that player.")
    if ours == "friend" or (ours == "sent" and theirs):
        return None
    if ours != "sent" and _count(connection, own.id, "friend", "sent") >= MAX_FRIENDS:
        raise Refused("too_many_friends", f"You can have {MAX_FRIENDS} friends and requests.")
    if theirs == "sent":
        _set(connection, own, other, "friend")
        _set(connection, other, own, "friend")
        return "friend"
    # To its sender, a request that is not delivered looks like one that is not answered.
    _set(connection, own, other, "sent")
    if theirs == "blocked" or _count(connection, other.id, "received") >= MAX_RECEIVED:
        return None
    _set(connection, other, own, "received")
    return "received"


def remove_friend(connection: Connection, player: str, other: str) -> None:
    lock_results(connection)
    for one, two in ((player, other), (other, player)):
        pair = (contacts.c.player == one, contacts.c.other == two)
        connection.execute(delete(contacts).where(*pair, contacts.c.relation != "blocked"))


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
    """A guest has become an account of that name. Needs `lock_results`."""
    connection.execute(update(contacts).where(contacts.c.other == player).values(name=name))
    for own, other in (contacts.c["player", "other"], contacts.c["other", "player"]):
        others = connection.scalars(select(other).where(own == player)).all()
        lasting = other.in_(results.with_accounts(connection, others))
        connection.execute(update(contacts).where(own == player, lasting).values(expires_at=None))


def delete_contacts(connection: Connection, player: str) -> None:
    """An outside id comes back with the next sign-in, so others' blocks of it stay."""
    theirs = contacts.c.other == player
    if is_outside(player):
        connection.execute(update(contacts).where(theirs).values(name=DELETED_NAME))
        theirs &= contacts.c.relation != "blocked"
    connection.execute(delete(contacts).where(or_(contacts.c.player == player, theirs)))


def _relation(connection: Connection, player: str, other: str) -> str | None:
    pair = (contacts.c.player == player, contacts.c.other == other)
    relation: str | None = connection.scalar(select(contacts.c.relation).where(*pair))
    return relation


def _count(connection: Connection, player: str, *relations: Relation) -> int:
    own = (contacts.c.player == player, contacts.c.relation.in_(relations))
    return connection.execute(select(func.count()).where(*own)).scalar_one()


def _set(connection: Connection, own: Named, other: Named, relation: Relation) -> None:
    results.require_undeleted(connection, own.id, other.id)
    expires_at = results.expiry_for(connection, [own.id, other.id])
    # A guest may have made an account since their name was looked up.
    account = accounts.account_of(connection, other.id)
    name = account.player.name if account else other.name
    row = {"player": own.id, "other": other.id, "name": name, "relation": relation}
    upsert(connection, contacts, [row | {"expires_at": expires_at}], "replace")
