"""What players ask about their own accounts."""

from collections.abc import Callable
from typing import Any, Union

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from matchbus import Refused
from matchbus.bus.lobby import Identity
from matchbus.bus.queries import ManageAccount, QueryAnswer
from matchbus.native import account as messages
from matchbus.node import Node
from matchbus_services.lobby.client import DELETED, evict
from matchbus_services.queries.guests import Guests
from matchbus_services.queries.look_ups import ROWS
from matchbus_services.queries.sign_in import AccountSignIn
from matchbus_services.rate_limits import RateLimit
from matchbus_services.storage import accounts, personal_data
from matchbus_services.storage.accounts import Account
from matchbus_services.storage.threads import DatabaseThreads

CHANGES = RateLimit("account-changes", 20, "Wait five minutes first.", 300, "too_many_attempts")

_request_type: Any = Union[messages.REQUESTS]  # noqa: UP007
_decode = msgspec.json.Decoder(_request_type).decode


class OwnAccounts:
    def __init__(
        self, node: Node, database: DatabaseThreads, sign_in: AccountSignIn, guests: Guests
    ) -> None:
        self._node = node
        self._database = database
        self._sign_in = sign_in
        self._guests = guests

    async def answer(self, query: ManageAccount, answer: QueryAnswer) -> None:
        request, player, database = _decode(query.request), query.identity.player, self._database
        began = self._node.registry.now()
        result: object = None
        if isinstance(request, messages.GetAccount | messages.ExportData):
            await ROWS.spend(self._node.bus, player.id, personal_data.EXPORT_PAGE)
        else:
            await CHANGES.spend(self._node.bus, player.id)
        await database.read(accounts.check_standing, query.identity)
        match request:
            case messages.GetAccount():
                result = await database.read(personal_data.describe, player, query.token)
            case messages.ExportData():
                page = (player.id, player, request.offset)
                result = await database.snapshot(personal_data.export, *page)
            case messages.EndSessions():
                await database.write(accounts.end_sessions, player.id, query.token, request.session)
            case messages.DeleteAccount():
                await self._delete(query, request.password)
            case messages.ChangePassword():
                answer.identity = await self._change_password(query, request)
            case _:
                answer.identity = await self._link(query, request)
        answer.identity = answer.identity and replace(answer.identity, checked_at=began)
        answer.result = msgspec.json.encode(result)

    async def _link(
        self, query: ManageAccount, request: messages.LinkPassword | messages.LinkToken
    ) -> Identity:
        guest, sign_in = query.identity.player, self._sign_in
        if not guest.is_guest:
            raise Refused("not_guest", "You have an account already.")
        made = await self._database.read(accounts.account_of, guest.id)
        if isinstance(request, messages.LinkToken):
            user = await sign_in.with_allowed_name(await sign_in.tokens.verify(request.token))
            if made and (made.issuer, made.subject) != (user.issuer, user.subject):
                raise _made_another(made)
            return await self._upgrade(
                query, lambda c: accounts.add_user(c, user, guest.name, guest.id)
            )
        if made and not (
            accounts.typed_key(request.name) == accounts.typed_key(made.player.name)
            and await sign_in.password_matches(made, request.password)
        ):
            raise _made_another(made)
        async with sign_in.registering(request.name, request.password, query.address) as hashed:
            return await self._upgrade(
                query, lambda c: accounts.add_account(c, request.name, hashed, guest.id)
            )

    async def _upgrade(
        self, query: ManageAccount, add: Callable[[Connection], Account]
    ) -> Identity:
        def issue(connection: Connection) -> Identity:
            account = add(connection)
            return self._sign_in.issue(account.identity, short=not account.password_hash)

        guest = query.identity.player.id
        identity = await self._database.write(personal_data.link_guest, guest, query.token, issue)
        await self._guests.revoke(query.token)
        return identity

    async def _change_password(
        self, query: ManageAccount, request: messages.ChangePassword
    ) -> Identity:
        player = query.identity.player
        if not await self._confirm(player.id, request.password):
            raise Refused("no_password", "You do not sign in with a password.")
        hashed = await self._sign_in.hash(request.new_password)

        def change(connection: Connection) -> Identity:
            accounts.check_standing(connection, query.identity)
            stamp = accounts.set_password(connection, player.id, hashed)
            identity = self._sign_in.issue(Identity(player=player, stamp=stamp), short=False)
            accounts.add_token(connection, query.new_token, identity)
            return identity

        return await self._database.write(change)

    async def _delete(self, query: ManageAccount, password: str) -> None:
        player = query.identity.player.id
        await self._confirm(player, password)
        await self._database.write_patiently(personal_data.erase, player)
        await self._guests.revoke(query.token)
        await evict(self._node.bus, player, DELETED, query.route)

    async def _confirm(self, player: str, password: str) -> bool:
        """Whether the player has a password. Raises Refused if it is another."""
        account = await self._database.read(accounts.account_of, player)
        if not (account and account.password_hash):
            return False
        if not await self._sign_in.password_matches(account, password):
            raise Refused("bad_credentials", "The `password` is wrong.")
        return True


def _made_another(account: Account) -> Refused:
    """For a guest who missed an answer, and now gives what would not sign in to their account."""
    return Refused("not_guest", f"You have made the account {account.player.name}. Sign in to it.")
