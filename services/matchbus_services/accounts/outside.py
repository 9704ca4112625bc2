"""The outside account service of `--account-api`."""

from typing import Any

import httpx
import msgspec

from matchbus import Refused
from matchbus.bus.lobby import Identity
from matchbus.logs import log
from matchbus.model import Name, Player
from matchbus.native.requests import SignInCredentials
from matchbus.settings import Settings

LARGEST_ID = 1_999_999_999


def client_options(settings: Settings) -> dict[str, Any]:
    """For an httpx client, so that checking players and posting results agree."""
    return {
        "base_url": settings.account_api,
        "auth": (settings.account_api_user, settings.account_api_password),
        "timeout": 5,
    }


async def check_credentials(client: httpx.AsyncClient, request: SignInCredentials) -> Identity:
    if not 1 <= request.player_id <= LARGEST_ID:
        raise Refused("bad_credentials", f"A player id is 1 to {LARGEST_ID}.")
    body = {
        "player_id": request.player_id,
        "access-token": request.access_token,
        "client": request.client,
    }
    try:
        response = await client.post("manager/authenticate_player", json=body)
        if response.is_server_error:
            response.raise_for_status()
        if response.status_code != httpx.codes.OK:
            raise Refused("bad_credentials", "Those credentials are wrong or have expired.")
        account = msgspec.json.decode(response.content, type=dict[str, Any])
    except (httpx.HTTPError, ValueError) as error:
        log.warning("account service failed", error=type(error).__name__)
        raise Refused("unavailable", "The account service is not answering.") from None
    number = request.player_id
    try:
        name = msgspec.convert(str(account.get("pseudo") or "")[:32], Name)
    except msgspec.ValidationError:
        name = f"Player {number}"
    return Identity(Player(f"outside:{number}", number, name))
