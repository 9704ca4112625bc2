"""Who the token of `sign_in_token` stands for, by the operator's hook or by their issuer."""

import msgspec

from matchbus import Refused
from matchbus.hooks import Hook
from matchbus.names import without_invisible
from matchbus.settings import Settings
from matchbus.sign_in import VerifiedUser

HOOK_SECONDS = 5


class TokenVerifier:
    def __init__(self, settings: Settings) -> None:
        """Raises CannotStart."""
        self._hook: Hook[VerifiedUser | None] | None = None
        if path := settings.sign_in_hook:
            apology = "The sign-in service is not answering."
            self._hook = Hook("--sign-in-hook", path, ("token",), _checked, HOOK_SECONDS, apology)
        self._issuer = None
        if settings.jwt_issuer:
            from matchbus_services.auth.issuer import Issuer  # Its cryptography is slow to import.

            self._issuer = Issuer(settings)

    async def verify(self, token: str) -> VerifiedUser:
        """Raises Refused."""
        user = await self._user_of(token)
        return msgspec.structs.replace(user, name=without_invisible(user.name))

    async def _user_of(self, token: str) -> VerifiedUser:
        if self._hook and (user := await self._hook.call(token)):
            return user
        if self._issuer:
            return await self._issuer.verify(token)
        if self._hook:
            raise Refused("bad_credentials", "That `token` is not valid.")
        raise Refused("no_token_sign_in", "This server takes no tokens of an issuer.")


def _checked(user: VerifiedUser | None) -> VerifiedUser | None:
    """Making a struct checks none of its fields."""
    return user and msgspec.convert(msgspec.structs.asdict(user), VerifiedUser)
