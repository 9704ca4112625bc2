"""All that is kept about one player: making a guest's last, exporting it, and erasing it."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection, delete, exists, or_, select, update

from matchbus.bus.lobby import Identity
from matchbus.model import Player, is_outside
from matchbus.native.account import AccountInfo, Export, SessionInfo
from matchbus_services.storage import (
    accounts,
    anonymising,
    bans,
    contacts,
    correspondence,
    mutes,
    profiles,
    ratings,
    replays,
    reports,
    results,
    tables,
)
from matchbus_services.storage.anonymising import DELETED
from matchbus_services.storage.database import now_ms
from matchbus_services.storage.locks import lock_everything, lock_players

MAX_SESSIONS = 100
EXPORT_PAGE = 100
STEP_MATCHES = 100
STEP_BYTES = 256 * 1024
"""Of packed replays. A step of a deletion holds up other writers, so it ends at either limit."""


def describe(connection: Connection, player: Player, token: str = "") -> AccountInfo:
    """`token` is the hash of the asker's own."""
    account, tokens = accounts.account_of(connection, player.id), tables.tokens
    live = select(tokens).where(tokens.c.player == player.id, tokens.c.expires_at > now_ms())
    rows = connection.execute(live.order_by(tokens.c.issued_at.desc()).limit(MAX_SESSIONS))
    return AccountInfo(
        player=player,
        guest=player.is_guest,
        has_password=bool(account and account.password_hash),
        issuer=account.issuer if account else None,
        subject=account.subject if account else None,
        sessions=[
            SessionInfo(
                row.hash[: accounts.SESSION_ID_LENGTH],
                row.issued_at / 1000,
                row.expires_at / 1000,
                row.hash == token,
            )
            for row in rows
        ],
    )


def has_traces(connection: Connection, player: str) -> bool:
    """Whether anything is kept of one who has no account, such as a guest who has gone."""
    places = (
        *(each.c.player for each in (tables.histories, tables.profiles, tables.mutes)),
        *tables.contacts.c["player", "other"],
        *tables.reports.c["reporter", "reported"],
    )
    kept = (exists().where(place == player) for place in places)
    return not player.startswith(DELETED) and bool(connection.scalar(select(or_(*kept))))


def link_guest(
    connection: Connection, guest: str, token: str, add: Callable[[Connection], Identity]
) -> Identity:
    """`add` makes the guest's account. `token` is the hash of theirs, and becomes the account's."""
    lock_players(connection, [guest])
    # The token stays, so a guest who missed the answer can resume and ask again.
    if known := accounts.find_token(connection, token):
        return known
    identity = add(connection)
    accounts.add_token(connection, token, identity)
    _keep_for_good(connection, identity.player)
    return identity


def _keep_for_good(connection: Connection, player: Player) -> None:
    """What a guest has would expire. Guests who share rows take turns, since numbering does."""
    own = tables.histories.c.player == player.id
    played = tables.results.c.match.in_(select(tables.histories.c.match).where(own))
    connection.execute(update(tables.results).where(played).values(expires_at=None))
    connection.execute(update(tables.histories).where(own).values(expires_at=None))
    own = tables.profiles.c.player == player.id
    connection.execute(update(tables.profiles).where(own).values(expires_at=None))
    contacts.keep_contacts(connection, player.id, player.name)


def export(connection: Connection, id: str, player: Player | None, offset: int) -> Export:
    """`player` is None for one who is offline and has no account here."""
    page = results.history(connection, id, offset, EXPORT_PAGE, public_only=False)
    history = results.decode_history(page)
    return Export(
        data={} if offset else _all_but_history(connection, id, player),
        history=history,
        next=offset + EXPORT_PAGE if len(history) == EXPORT_PAGE else None,
    )


def _all_but_history(connection: Connection, id: str, player: Player | None) -> dict[str, Any]:
    return {
        "account": player and describe(connection, player),
        "ratings": ratings.ratings_of(connection, id),
        "correspondence": correspondence.list_matches(connection, id),
        "profiles": profiles.export_profiles(connection, id),
        "contacts": contacts.list_contacts(connection, id),
        "reports": reports.export_reports(connection, id),
        "ban": bans.find_ban(connection, id),
        "mute": mutes.find_mute(connection, id),
    }


def erase(connection: Connection, player: str) -> None:
    """Others keep their results and replays. `erase_next` finishes those of a long history."""
    lock_everything(connection)
    _keep_users_sanctions(connection, player)
    accounts.delete_account(connection, player)
    ratings.delete_skills(connection, player)
    anonymising.retire_history(connection, player)
    _erase_from_matches(connection, player)
    connection.execute(delete(tables.profiles).where(tables.profiles.c.player == player))
    profiles.erase_from_rewards(connection, player)
    correspondence.erase_player(connection, player)
    contacts.delete_contacts(connection, player)
    reports.erase_from_reports(connection, player)
    # An outside id comes back with the next sign-in, so deleting must not lift its sanctions.
    if not is_outside(player):
        bans.remove_ban(connection, player)
        mutes.remove_mute(connection, player)


def _keep_users_sanctions(connection: Connection, player: str) -> None:
    """An issuer's user can sign in again, and then gets another id."""
    account = accounts.account_of(connection, player)
    if account and account.issuer is not None and account.subject is not None:
        former = accounts.former_id(account.issuer, account.subject)
        mutes.move_mute(connection, player, former)
        if ban := bans.find_ban(connection, player):
            bans.add_ban(connection, bans.Ban(former, ban.reason, ban.expires_at))


def erase_next(connection: Connection) -> bool:
    """Take one step of a deletion that is unfinished, if there is one. Needs `lock_results`."""
    if player := anonymising.next_retired(connection):
        lock_everything(connection)
        _erase_from_matches(connection, player)
    return player is not None


def _erase_from_matches(connection: Connection, player: str) -> None:
    """Take the name out of the next few results and replays."""
    entries = anonymising.read_retired(connection, player, STEP_MATCHES)
    sizes = replays.sizes_of(connection, [entry.past.match for entry in entries if entry.past])
    room, taken, seats = STEP_BYTES, [], {}
    for entry in entries:
        taken.append(entry)
        if entry.past:
            seats[entry.past.match] = anonymising.deleted_seats(entry.past)
            room -= sizes.pop(entry.past.match, 0)
        if room <= 0:
            break
    if taken:
        anonymising.erase_retired(connection, player, taken)
        replays.anonymise(connection, seats, [player])
