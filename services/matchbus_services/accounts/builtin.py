"""Accounts kept in our own Redis."""

import asyncio
import hashlib
import secrets
import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import msgspec
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.lobby import Identity, token_hash
from matchbus.model import Player
from matchbus_services.ledger import Ledger

SHORTEST_PASSWORD = 8
ACCOUNT_COUNT = keys.home("account-count")

T = TypeVar("T")

# OWASP's figures for argon2id: 19 MiB, two passes, one lane.
_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
_hashing_threads = ThreadPoolExecutor(2)


class Account(msgspec.Struct, kw_only=True):
    player: Player
    password_hash: str
    stamp: str
    """Changing it revokes every token of the account."""

    @property
    def identity(self) -> Identity:
        return Identity(self.player, self.stamp)


def name_digest(name: str) -> str:
    """Names that differ only in case, width or outer spaces are one name."""
    folded = unicodedata.normalize("NFKC", name).strip().casefold()
    return hashlib.sha256(folded.encode()).hexdigest()[:32]


def account_key(name: str) -> str:
    return keys.home(f"account:{name_digest(name)}")


def credentials_key(access_token: str, client: str) -> str:
    return keys.home(f"credentials:{token_hash(token_hash(access_token) + client)}")


def ban_key(player_or_address: str) -> str:
    """Holds the reason."""
    return keys.home(f"ban:{player_or_address}")


async def _in_thread(work: Callable[..., T], *arguments: str) -> T:
    return await asyncio.get_running_loop().run_in_executor(_hashing_threads, work, *arguments)


async def hash_password(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise Refused("weak_password", f"A password needs {SHORTEST_PASSWORD} characters or more.")
    return await _in_thread(_hasher.hash, unicodedata.normalize("NFC", password))


async def password_fits(account: Account, password: str) -> bool:
    try:
        normal = unicodedata.normalize("NFC", password)
        return await _in_thread(_hasher.verify, account.password_hash, normal)
    except VerificationError:
        return False


async def add_account(ledger: Ledger, name: str, password_hash: str) -> Account:
    if await ledger.get(account_key(name), Account):
        raise Refused("name_taken", "An account of that name exists.")
    number = (await ledger.get(ACCOUNT_COUNT, int) or 0) + 1
    ledger.put(ACCOUNT_COUNT, number)
    player = Player(f"account:{secrets.token_hex(8)}", number, name.strip())
    account = Account(player=player, password_hash=password_hash, stamp=secrets.token_hex(8))
    ledger.put(account_key(name), account)
    return account


def issue_credentials(ledger: Ledger, account: Account, days: float) -> dict[str, int | str]:
    """What a Blokus client sends to sign in. Only a hash of it is stored."""
    access_token, client = secrets.token_urlsafe(24), secrets.token_urlsafe(12)
    ledger.put(credentials_key(access_token, client), account.identity, seconds=days * 86_400)
    return {"player_id": account.player.number, "access-token": access_token, "client": client}


async def check_standing(ledger: Ledger, identity: Identity, address: str) -> None:
    """Raises Refused if the player is banned, or their account has changed since `identity`."""
    player = identity.player
    bans = [ban_key(player.id)] if not player.is_guest else [ban_key(address)] if address else []
    for key in bans:
        if (reason := await ledger.get(key, str)) is not None:
            raise Refused("banned", f"You are banned from this server. {reason}".strip())
    if identity.stamp:
        account = await ledger.get(account_key(player.name), Account)
        if account is None or account.stamp != identity.stamp:
            raise Refused("bad_token", "That token is no longer valid. Sign in again.")
