"""Checks passwords, credentials and issuers' tokens, which come by pub/sub and are never stored."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from msgspec.structs import replace

from matchbus import Refused
from matchbus.bus.lobby import Identity
from matchbus.bus.queries import Authenticate
from matchbus.names import check_name
from matchbus.native.requests import SignIn, SignInCredentials, SignInToken
from matchbus.node import Node
from matchbus.sign_in import VerifiedUser
from matchbus.text_filter import TextFilter
from matchbus_services import http
from matchbus_services.auth import account_service
from matchbus_services.auth.passwords import hash_password, password_fits
from matchbus_services.auth.tokens import TokenVerifier
from matchbus_services.rate_limits import RateLimit, hourly
from matchbus_services.storage import accounts
from matchbus_services.storage.database import DAY_MS
from matchbus_services.storage.threads import DatabaseThreads

SIGN_INS_PER_ACCOUNT = 60
"""Per hour, for each account that an address may make in one."""
MAX_AT_ONCE = 256
"""Of each kind, so that an issuer which hangs keeps no one else out."""

_WINDOW = ("Too many failed attempts. Wait five minutes.", 300, "too_many_attempts")
PER_ADDRESS = RateLimit("attempts-from", 100, *_WINDOW)
PER_NAME_AND_ADDRESS = RateLimit("attempts-at-from", 10, *_WINDOW)
PER_NAME = RateLimit("attempts-at", 100, *_WINDOW)
UNDER_ATTACK = PER_NAME_AND_ADDRESS._replace(most=2)
"""Past `PER_NAME`, every address still has these, so strangers cannot lock the owner out."""


class AccountSignIn:
    def __init__(self, node: Node, database: DatabaseThreads) -> None:
        self._node = node
        self._settings = node.settings
        self._database = database
        self.tokens = TokenVerifier(node.settings)
        self._filter = TextFilter(node.settings)
        self._busy: Counter[type] = Counter()
        self._hashing_threads = ThreadPoolExecutor(2)
        self._http_threads = ThreadPoolExecutor(http.AT_ONCE)

    async def check(
        self, query: Authenticate, request: SignIn | SignInCredentials | SignInToken
    ) -> Identity:
        if self._busy[type(request)] >= MAX_AT_ONCE:
            raise Refused("unavailable", "Too many people are signing in. Try again.")
        self._busy[type(request)] += 1
        try:
            async with self._attempt(query.address, request):
                if isinstance(request, SignIn):
                    known = await self._check_password(request, query.address)
                elif isinstance(request, SignInToken):
                    known = await self._check_token(request)
                else:
                    known = await self._check_credentials(request)
        finally:
            self._busy[type(request)] -= 1
        identity = self.issue(known, short=isinstance(request, SignInToken) or not known.stamp)
        await self._database.read(accounts.check_standing, identity)
        if query.token:
            await self._database.write(accounts.add_token, query.token, identity)
        return identity

    def issue(self, known: Identity, *, short: bool) -> Identity:
        """A `short` one is for a player whom another service may disown."""
        settings, now = self._settings, self._node.registry.now()
        life = settings.outside_token_minutes * 60_000 if short else settings.token_days * DAY_MS
        return Identity(
            player=known.player, stamp=known.stamp, issued_at=now, expires_at=now + int(life)
        )

    async def with_allowed_name(self, user: VerifiedUser) -> VerifiedUser:
        return replace(user, name=await self._filter.name_if_allowed(user.name))

    async def hash(self, password: str) -> str:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._hashing_threads, hash_password, password)

    async def password_matches(self, account: accounts.Account, password: str) -> bool:
        return bool(account.password_hash) and await asyncio.get_running_loop().run_in_executor(
            self._hashing_threads, password_fits, account.password_hash, password
        )

    @asynccontextmanager
    async def registering(self, name: str, password: str, address: str) -> AsyncIterator[str]:
        """Gives the password's hash, for a block that makes the account."""
        self._require_passwords()
        check_name(name)
        await self._filter.check_name(name)
        reason = "Too many accounts have been made from your address."
        limit = hourly("accounts-from", self._settings.max_accounts_per_address, reason)
        async with limit.spend_if_done(self._node.bus, address):
            yield await self.hash(password)

    def _require_passwords(self) -> None:
        if self._settings.account_api or self._settings.passwords == "off":
            raise Refused("no_builtin_accounts", "This server has no accounts with passwords.")

    @asynccontextmanager
    async def _attempt(self, address: str, request: object) -> AsyncIterator[None]:
        """Counted before the check and given back after it, so guesses sent at once count too."""
        bus, counted, wrong = self._node.bus, [], False
        try:
            if address:
                # Even a right password costs a hash, and leaves a token behind.
                most = SIGN_INS_PER_ACCOUNT * self._settings.max_accounts_per_address
                reason = "Too many sign-ins have come from your address this hour."
                await hourly("sign-ins", most, reason).spend(bus, address)
                counted.append((PER_ADDRESS, address))
                await PER_ADDRESS.spend(bus, address)
            if isinstance(request, SignIn):
                name = accounts.typed_key(request.name)
                attacked = await PER_NAME.add(bus, name) >= PER_NAME.most
                limit = UNDER_ATTACK if attacked else PER_NAME_AND_ADDRESS
                counted += (PER_NAME, name), (limit, f"{name}:{address}")
                await limit.spend(bus, f"{name}:{address}")
            yield
        except Refused as refusal:
            wrong = refusal.code in ("bad_credentials", "name_taken")
            raise
        finally:
            if not wrong:
                for limit, who in counted:
                    await limit.add(bus, who, -1)

    async def _check_credentials(self, request: SignInCredentials) -> Identity:
        if self._settings.account_api:
            player = await asyncio.get_running_loop().run_in_executor(
                self._http_threads, account_service.check_credentials, self._settings, request
            )
            return Identity(player=player)
        identity = await self._database.read(
            accounts.find_credentials, request.access_token, request.client
        )
        if identity is None or identity.player.number != request.player_id:
            raise Refused("bad_credentials", "Those credentials are wrong or have expired.")
        return identity

    async def _check_token(self, request: SignInToken) -> Identity:
        user = await self.tokens.verify(request.token)
        account = await self._database.read(accounts.account_of_user, user)
        if account is None:
            user = await self.with_allowed_name(user)
            name = await self._filter.name_if_allowed(request.name or "")
            account = await self._database.write(accounts.add_user, user, name)
        return account.identity

    async def _check_password(self, request: SignIn, address: str) -> Identity:
        self._require_passwords()
        account = await self._database.read(accounts.find_account, request.name)
        if account is None and request.register:
            async with self.registering(request.name, request.password, address) as hashed:
                account = await self._database.write(accounts.add_account, request.name, hashed)
        elif account is None or not await self.password_matches(account, request.password):
            if request.register:
                raise Refused("name_taken", "An account of that name exists.")
            raise Refused("bad_credentials", "The name or the password is wrong.")
        return account.identity
