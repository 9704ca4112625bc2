"""The query service, which runs in each lobby process."""

from typing import Any, Union

import msgspec

from matchbus import Refused
from matchbus.bus.lobby import Identity
from matchbus.bus.queries import (
    AnyQuery,
    Authenticate,
    CheckIdentity,
    CheckToken,
    LookUp,
    ManageAccount,
    PlayerQuery,
    QueryAnswer,
    RevokeToken,
)
from matchbus.bus.tolerant import decode_one
from matchbus.native import profiles, social
from matchbus.native.requests import SignIn, SignInCredentials, SignInGuest, SignInToken
from matchbus.node import Node
from matchbus_services.games import Games
from matchbus_services.lobby.memory import MemoryGauge
from matchbus_services.queries.answering import MAX_AT_ONCE, QueryRunner
from matchbus_services.queries.guests import Guests
from matchbus_services.queries.look_ups import LookUps
from matchbus_services.queries.own_account import OwnAccounts
from matchbus_services.queries.own_profiles import OwnProfiles
from matchbus_services.queries.restrictions import read_restrictions
from matchbus_services.queries.sign_in import AccountSignIn
from matchbus_services.queries.social import Social
from matchbus_services.storage import accounts
from matchbus_services.storage.database import Database, DatabaseUnavailable
from matchbus_services.storage.recorded import ResultWaiter
from matchbus_services.storage.threads import DatabaseThreads

_decode_query = decode_one(AnyQuery, "queries")
_decode_greeting = msgspec.json.Decoder(
    SignInGuest | SignIn | SignInCredentials | SignInToken
).decode
_request_type: Any = Union[(*profiles.REQUESTS, *social.REQUESTS)]
_decode_request = msgspec.json.Decoder(_request_type).decode


class QueryService:
    def __init__(self, node: Node, games: Games, memory: MemoryGauge) -> None:
        self.runner = QueryRunner(node, self._fill_in)
        self._node = node
        self._memory = memory
        database = Database(node.settings)
        self._database = DatabaseThreads(database, 4)
        self._guests = Guests(node, database)
        self._accounts = AccountSignIn(node, self._database)
        self._own_accounts = OwnAccounts(node, self._database, self._accounts, self._guests)
        self._look_ups = LookUps(node, games, database)
        # Threads of their own, so that no crowd of these holds up a sign-in.
        threads = DatabaseThreads(database, 2)
        self._results = ResultWaiter(threads)
        self._profiles = OwnProfiles(node.bus, games, threads)
        self._social = Social(node.bus, threads)
        node.spawn(self._guests.watch_database())

    def receive(self, payload: bytes) -> None:
        if query := _decode_query(payload):
            self.runner.take(query)

    async def _fill_in(self, query: AnyQuery, answer: QueryAnswer) -> None:
        # Those that wait must leave room for sign-ins.
        if query.after and self.runner.busy < MAX_AT_ONCE // 2:
            await self._results.wait_for(query.after)
        match query:
            case LookUp():
                answer.result = await self._look_ups.answer(query)
            case PlayerQuery():
                answer.result = await self._answer_player(query)
            case ManageAccount():
                await self._own_accounts.answer(query, answer)
            case RevokeToken() if query.player.is_guest:
                await self._guests.revoke(query.token)
            case RevokeToken():
                await self._database.write(accounts.delete_token, query.token)
            case _:
                began = self._node.registry.now()
                identity = await self._identify(query)
                answer.identity = msgspec.structs.replace(identity, checked_at=began)
        # A new guest has none, and costs no query.
        if answer.identity and not (
            isinstance(query, Authenticate) and answer.identity.player.is_guest
        ):
            answer.identity = await self._with_restrictions(answer.identity)

    async def _answer_player(self, query: PlayerQuery) -> bytes:
        request = _decode_request(query.request)
        if isinstance(request, profiles.REQUESTS):
            return await self._profiles.answer(query.player.id, request, query.party)
        return await self._social.answer(query.player, query.address, request)

    async def _with_restrictions(self, identity: Identity) -> Identity:
        """Guests come and go while the database is down, with those that they have."""
        player = identity.player
        if player.is_guest and not self._guests.database_up:
            return identity
        try:
            found = await self._database.read(read_restrictions, player.id)
        except DatabaseUnavailable:
            if player.is_guest:
                return identity
            raise
        return msgspec.structs.replace(identity, restrictions=found)

    async def _identify(self, query: Authenticate | CheckToken | CheckIdentity) -> Identity:
        if isinstance(query, Authenticate):
            greeting = _decode_greeting(query.greeting)
            if not isinstance(greeting, SignInGuest):
                return await self._accounts.check(query, greeting)
            if self._memory.short:
                raise Refused("server_full", "The server is short of memory. Try again later.")
            return await self._guests.create(query, greeting.name.strip())
        identity = query.identity if isinstance(query, CheckIdentity) else await self._find(query)
        if identity.player.is_guest:
            return await self._guests.check(identity, query.address)
        await self._database.read(accounts.check_standing, identity)
        return identity

    async def _find(self, query: CheckToken) -> Identity:
        found = await self._guests.find(query.token)
        if found := found or await self._database.read(accounts.find_token, query.token):
            return found
        raise Refused("bad_token", "That token is unknown or has expired. Sign in again.")
