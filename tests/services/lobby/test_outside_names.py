"""Names that another service gives, whose players cannot be asked for another."""

from types import SimpleNamespace
from unittest.mock import AsyncMock

import msgspec
import pytest

from matchbus.native.requests import SignInCredentials
from matchbus.settings import Settings
from matchbus.sign_in import VerifiedUser
from matchbus_services.auth import account_service
from matchbus_services.auth.tokens import TokenVerifier

NAMES = {
    "\u200f\u05d3\u05d5\u05d3\u200f": "\u05d3\u05d5\u05d3",
    "\u202bAda\u202c \u2068Lee\u2069": "Ada Lee",
    "\ufeffA\u00adda\u200b": "Ada",
    "\U0001f469\u200d\U0001f680\ufe0f": "\U0001f469\u200d\U0001f680\ufe0f",
}


@pytest.mark.parametrize("source", ["_hook", "_issuer"])
async def test_a_token_s_name_loses_only_what_no_name_may_have(source):
    """It does so before the text filter sees it, which such a mark could otherwise blind."""
    tokens, check = TokenVerifier(Settings()), AsyncMock()
    setattr(tokens, source, SimpleNamespace(call=check, verify=check))
    for given, kept in NAMES.items():
        check.return_value = VerifiedUser("issuer", "subject", given)
        assert (await tokens.verify("token")).name == kept


def test_the_account_service_s_name_does_too_or_is_replaced(monkeypatch):
    request = SignInCredentials(player_id=7, access_token="token", client="client")
    for given, kept in (NAMES | {"Deleted\u200e player": "Player 7"}).items():
        answer = SimpleNamespace(status=200, body=msgspec.json.encode({"pseudo": given}))
        monkeypatch.setattr(account_service, "call", lambda *_, answer=answer: answer)
        assert account_service.check_credentials(Settings(), request).name == kept
