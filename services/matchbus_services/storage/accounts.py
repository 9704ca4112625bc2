"""Accounts, and the tokens and credentials that stand for players."""

import hashlib
import secrets
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from msgspec import Struct, convert
from sqlalchemy import (
    Connection,
    Row,
    Table,
    bindparam,
    delete,
    func,
    insert,
    or_,
    select,
    update,
)

from matchbus import Refused
from matchbus.bus.lobby import Identity
from matchbus.model import Name, Player
from matchbus.names import check_name, search_key, skeletons
from matchbus.sign_in import VerifiedUser
from matchbus_services.storage.bans import find_ban
from matchbus_services.storage.database import DAY_MS, count, now_ms, padded, upsert
from matchbus_services.storage.mutes import move_mute
from matchbus_services.storage.statuses import require_undeleted
from matchbus_services.storage.tables import accounts, credentials, deletions, tokens

SESSION_ID_LENGTH = 16
DELETION_MS = 7 * DAY_MS
"""As long as a result may wait."""
# Curly apostrophes, the dotless i, the Persian yeh and kaf, and the selectors of an emoji's style.
_KEYBOARDS = str.maketrans("\u2018\u2019\u0131\u06cc\u06a9", "''i\u064a\u0643", "\ufe0e\ufe0f")


class Account(Struct, kw_only=True):
    player: Player
    password_hash: str
    stamp: str
    """Changing it revokes every token of the account."""
    issuer: str | None = None
    subject: str | None = None

    @property
    def identity(self) -> Identity:
        return Identity(player=self.player, stamp=self.stamp)


def name_key(name: str) -> str:
    """Names that differ only in case, width or outer spaces sign in to one account."""
    return _sha256(unicodedata.normalize("NFKC", name).strip().casefold())[:32]


def typed_key(name: str) -> str:
    """Also the same for names that differ only by the keyboard that they were typed on."""
    return name_key(" ".join(search_key(name).translate(_KEYBOARDS).split()))


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def player_columns(player: Player) -> dict[str, Any]:
    return {"player": player.id, "number": player.number, "name": player.name}


def _name_columns(name: str) -> dict[str, str]:
    """Two names count as the same if any of these is equal."""
    return dict(zip(_NAME_COLUMNS, (name_key(name), *skeletons(name)), strict=True))


def account_row(account: Account) -> dict[str, Any]:
    return {
        **player_columns(account.player),
        **_name_columns(account.player.name),
        "password_hash": account.password_hash,
        "stamp": account.stamp,
        "issuer": account.issuer,
        "subject": account.subject,
    }


_BY_NAME = select(accounts).where(accounts.c.name_key == bindparam("name_key"))
_BY_PLAYER = select(accounts).where(accounts.c.player == bindparam("player"))
_BY_USER = select(accounts).where(
    accounts.c.subject == bindparam("subject"), accounts.c.issuer == bindparam("issuer")
)
_NAME_COLUMNS = ("name_key", "skeleton", "caseless_skeleton")
_ALIKE = select(accounts).where(
    or_(*(accounts.c[column].in_(bindparam(column, expanding=True)) for column in _NAME_COLUMNS))
)


def _account(row: Row[Any] | None) -> Account | None:
    if row is None:
        return None
    return Account(
        player=Player(row.player, row.number, row.name),
        password_hash=row.password_hash,
        stamp=row.stamp,
        issuer=row.issuer,
        subject=row.subject,
    )


def find_account(connection: Connection, name: str) -> Account | None:
    """An imported account may have a look-alike, so the exact name comes first."""
    if row := connection.execute(_BY_NAME, {"name_key": name_key(name)}).first():
        return _account(row)
    alike = connection.execute(_ALIKE, {key: [value] for key, value in _name_columns(name).items()})
    same = [row for row in alike if typed_key(row.name) == typed_key(name)]
    return _account(same[0]) if len(same) == 1 else None


def account_of(connection: Connection, player: str) -> Account | None:
    return _account(connection.execute(_BY_PLAYER, {"player": player}).first())


def account_of_user(connection: Connection, user: VerifiedUser) -> Account | None:
    wanted = {"subject": user.subject, "issuer": user.issuer}
    return _account(connection.execute(_BY_USER, wanted).first())


def players_of_subject(connection: Connection, subject: str) -> list[Player]:
    """One for each issuer that has such a user."""
    wanted = select(*accounts.c["player", "number", "name"]).where(accounts.c.subject == subject)
    return [Player(*row) for row in connection.execute(wanted)]


def require_account(connection: Connection, name: str) -> Account:
    if account := find_account(connection, name):
        return account
    raise Refused("no_such_account", "There is no account of that name.")


def taken_names(connection: Connection, names: Iterable[str]) -> set[str]:
    """Those that an account has, or that look like an account's."""
    asked = {name: _name_columns(name) for name in names}
    wanted = {column: padded(each[column] for each in asked.values()) for column in _NAME_COLUMNS}
    rows = connection.execute(_ALIKE, wanted).mappings() if asked else ()
    found = {(column, row[column]) for row in rows for column in _NAME_COLUMNS}
    return {name for name, columns in asked.items() if not found.isdisjoint(columns.items())}


def add_account(connection: Connection, name: str, password_hash: str, guest: str = "") -> Account:
    """It gets the id of `guest`, if that is given."""
    # Counting first makes registrations take turns, so two look-alikes cannot both get in.
    number = count(connection, "accounts", 1)
    if taken_names(connection, [name]):
        raise Refused("name_taken", "An account of that name exists.")
    return _insert(connection, guest, number, name, password_hash=password_hash)


def add_user(connection: Connection, user: VerifiedUser, name: str, guest: str = "") -> Account:
    """The account of an issuer's user, who cannot be asked for another name, and so gets one."""
    number = count(connection, "accounts", 1)
    if account := account_of_user(connection, user):
        if guest:
            raise Refused("already_linked", "That user has an account. Sign in to it.")
        return account
    if ban := find_ban(connection, former := former_id(user.issuer, user.subject)):
        raise ban.refusal
    wanted = usable_name(user.name) or usable_name(name)
    name, suffix = wanted or f"Player {number}", number
    while taken_names(connection, [name]):
        name = f"{wanted[:21].rstrip() or 'Player'} {suffix}"
        suffix = secrets.randbelow(10**9)
    vouched = {"password_hash": "", "issuer": user.issuer, "subject": user.subject}
    account = _insert(connection, guest, number, name, **vouched)
    move_mute(connection, former, account.player.id)
    return account


def former_id(issuer: str, subject: str) -> str:
    """Holds the ban and the mute of an issuer's user whose account has been deleted."""
    return f"account:{_sha256(_sha256(issuer) + subject)[:32]}"


def usable_name(name: str) -> str:
    """What can be kept of a name that another service gives, which may be nothing."""
    with suppress(ValueError, Refused):
        check_name(short := convert(name.strip()[:32].rstrip(), Name))
        return str(short)
    return ""


def _insert(connection: Connection, guest: str, number: int, name: str, **fields: str) -> Account:
    if guest:
        require_undeleted(connection, guest)
        if account_of(connection, guest):
            raise Refused("not_guest", "You have an account already.")
    player = Player(guest or f"account:{secrets.token_hex(8)}", number, name.strip())
    account = Account(player=player, stamp=secrets.token_hex(8), **fields)
    connection.execute(insert(accounts), account_row(account))
    return account


def set_password(connection: Connection, player: str, password_hash: str) -> str:
    """Returns the account's new stamp."""
    stamp = secrets.token_hex(8)
    change = update(accounts).values(password_hash=password_hash, stamp=stamp)
    connection.execute(change.where(accounts.c.player == player))
    for table in (tokens, credentials):
        connection.execute(delete(table).where(table.c.player == player))
    return stamp


def delete_account(connection: Connection, player: str) -> None:
    for table in (accounts, tokens, credentials):
        connection.execute(delete(table).where(table.c.player == player))
    row = {"player": player, "deleted_at": now_ms(), "expires_at": now_ms() + DELETION_MS}
    upsert(connection, deletions, [row], "replace")


# Tokens and credentials. Only their hashes are stored.


def secret_row(hashed: str, identity: Identity) -> dict[str, Any]:
    return {
        "hash": hashed,
        **player_columns(identity.player),
        "stamp": identity.stamp,
        "issued_at": identity.issued_at,
        "expires_at": identity.expires_at,
    }


_BY_HASH = {
    table: select(table).where(table.c.hash == bindparam("hash")) for table in (tokens, credentials)
}


def _find_secret(connection: Connection, table: Table, hashed: str) -> Identity | None:
    row = connection.execute(_BY_HASH[table], {"hash": hashed}).first()
    if row is None or row.expires_at <= now_ms():
        return None
    player = Player(row.player, row.number, row.name)
    return Identity(
        player=player, stamp=row.stamp, issued_at=row.issued_at, expires_at=row.expires_at
    )


def add_token(connection: Connection, hashed: str, identity: Identity) -> None:
    """Holds the account's row, so that a deletion or a new password cannot miss the token."""
    _check_stamp(connection, identity, hold=True)
    upsert(connection, tokens, [secret_row(hashed, identity)], "replace")


def find_token(connection: Connection, hashed: str) -> Identity | None:
    return _find_secret(connection, tokens, hashed)


def delete_token(connection: Connection, hashed: str) -> None:
    connection.execute(delete(tokens).where(tokens.c.hash == hashed))


def end_sessions(connection: Connection, player: str, kept: str, session: str | None) -> None:
    """`session` is the start of one token's hash. None stands for all but the one `kept`."""
    others = delete(tokens).where(tokens.c.player == player, tokens.c.hash != kept)
    if session is None:
        connection.execute(others)
        connection.execute(delete(credentials).where(credentials.c.player == player))
        return
    one = others.where(func.substr(tokens.c.hash, 1, SESSION_ID_LENGTH) == session)
    if not (session.isalnum() and connection.execute(one).rowcount):
        raise Refused("no_such_session", "You have no other `session` of that id.")


def _credentials_hash(access_token: str, client: str) -> str:
    return _sha256(_sha256(access_token) + client)


def issue_credentials(connection: Connection, account: Account, days: float) -> dict[str, object]:
    """What a Blokus client sends to sign in."""
    access_token, client, now = secrets.token_urlsafe(24), secrets.token_urlsafe(12), now_ms()
    identity = Identity(
        player=account.player,
        stamp=account.stamp,
        issued_at=now,
        expires_at=now + int(days * DAY_MS),
    )
    row = secret_row(_credentials_hash(access_token, client), identity)
    connection.execute(insert(credentials), row)
    return {"player_id": account.player.number, "access-token": access_token, "client": client}


def find_credentials(connection: Connection, access_token: str, client: str) -> Identity | None:
    return _find_secret(connection, credentials, _credentials_hash(access_token, client))


_STAMP = select(accounts.c.stamp).where(accounts.c.player == bindparam("player"))
_HELD_STAMP = _STAMP.with_for_update(read=True)


def check_standing(connection: Connection, identity: Identity) -> None:
    """Raises Refused if an account is banned, or has changed since `identity` was issued."""
    if ban := find_ban(connection, identity.player.id):
        raise ban.refusal
    _check_stamp(connection, identity)


def _check_stamp(connection: Connection, identity: Identity, *, hold: bool = False) -> None:
    query, wanted = _HELD_STAMP if hold else _STAMP, {"player": identity.player.id}
    if identity.stamp and connection.scalar(query, wanted) != identity.stamp:
        raise Refused("bad_token", "That token is no longer valid. Sign in again.")
