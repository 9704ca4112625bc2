"""The query service says who a client is, and the lobby then lets them in."""

import secrets
from functools import partial

import msgspec

from matchbus import Refused
from matchbus.bus import queries
from matchbus.bus.lobby import Enter, Reenter
from matchbus.bus.queries import Query, make_token, token_hash, token_player
from matchbus.native.account import AccountChange, AccountRequest, ChangePassword, DeleteAccount
from matchbus.native.requests import Greeting, Resume, SignOut
from matchbus_gateway.net.connection import ClientConnection
from matchbus_gateway.session.lobby import LobbyClient
from matchbus_gateway.session.queries import QueryClient
from matchbus_gateway.session.waiting import refusal, retrying


class Authenticator:
    """Its coroutines raise Refused."""

    __slots__ = ("_lobby", "_queries", "resumable", "token")

    def __init__(self, queries: QueryClient, lobby: LobbyClient) -> None:
        self.resumable = True
        """Whether the player's place is held after a drop."""
        self._queries = queries
        self._lobby = lobby
        self.token = ""
        """What the client resumes with. Empty if its protocol never shows it one."""

    @property
    def _connection(self) -> ClientConnection:
        return self._lobby.listener.connection

    async def sign_in(
        self, greeting: Greeting, *, resumable: bool = True, any_name: bool = False
    ) -> None:
        lobby = self._lobby
        if lobby.player is not None:
            raise refusal("already_signed_in", "Sign out first.")
        self.resumable, began = resumable, self._queries.registry.now_between()
        try:
            if isinstance(greeting, Resume):
                token = greeting.token
                await self._resume(token, began)
            else:
                secret = secrets.token_urlsafe(24) if lobby.listener.resumes else ""
                sent = msgspec.json.encode(greeting)
                query = queries.Authenticate(greeting=sent, token=_hash(secret), any_name=any_name)
                await self._enter(query, query.token, began)
                token = secret and make_token(lobby.player_id, secret)
            if lobby.player is None:
                raise refusal("replaced", "You have signed in somewhere else.")
        except Refused:
            lobby.drop()
            raise
        self.token = token

    async def _resume(self, token: str, began: tuple[int, int]) -> None:
        hashed = token_hash(token)
        if player := token_player(token):
            call = Reenter(player=player, token=hashed, address=self._connection.address)
            call.began = began
            try:
                return await self._lobby.reenter(call)
            except Refused as refused:
                if refused.code != "no_session":
                    raise
        return await self._enter(queries.CheckToken(token=hashed), hashed, began)

    async def manage_account(self, request: AccountRequest) -> bytes:
        """Returns the result's JSON. An `AccountChange` has none, and may change `token`."""
        lobby = self._lobby
        if lobby.identity is None:
            raise refusal("not_signed_in", "Sign in first.")
        sent = msgspec.json.encode(request)
        query = queries.ManageAccount(
            identity=lobby.identity, token=_hash(self.token), request=sent
        )
        if isinstance(request, ChangePassword):
            token = make_token(lobby.player_id, secrets.token_urlsafe(24))
            query.new_token = token_hash(token)
            await self._enter(query, query.new_token)
            self.token = token
        elif isinstance(request, AccountChange):
            await self._enter(query, query.token)
        else:
            answer = await self._queries.ask(self._connection, query)
            if isinstance(request, DeleteAccount):
                lobby.drop()
            return answer.result
        return b""

    async def _enter(
        self, check: Query, hashed_token: str, began: tuple[int, int] | None = None
    ) -> None:
        lobby = self._lobby
        generation = lobby.generation if lobby.player else 0
        identity = (await self._queries.ask(self._connection, check)).identity
        assert identity is not None
        call = Enter(
            identity=identity,
            token=hashed_token,
            address=self._connection.address,
            resumable=self.resumable,
            traits=lobby.listener.traits,
            generation=generation,
            began=began,
        )
        if lobby.player or not generation:  # Else the player was dismissed during the check.
            await lobby.call(identity.player.id, call)

    async def sign_out(self) -> None:
        player = self._lobby.player
        if player and self.token:
            revoke = queries.RevokeToken(player=player, token=token_hash(self.token))
            await self._queries.ask(self._connection, revoke)
        await self._lobby.ask(SignOut())
        self._lobby.forget()

    async def recover(self) -> None:
        """Repeat a sign-in that the lobby has lost. The client is told only if that fails."""
        if identity := self._lobby.identity:
            check = queries.CheckIdentity(identity=identity)
            try:
                await retrying(self._connection, partial(self._enter, check, _hash(self.token)))
                self._lobby.rejoin()
            except Refused as refused:
                if refused.code in ("unavailable", "timeout"):
                    self._connection.dismiss(refused.code, refused.reason, retry=True)
                else:
                    self._lobby.dismiss(refused.code, refused.reason)


def _hash(token: str) -> str:
    return token and token_hash(token)
