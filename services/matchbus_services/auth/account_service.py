"""The outside account service of `--account-api`. Every call blocks."""

from typing import Any

import msgspec

from matchbus import Refused
from matchbus.logs import log
from matchbus.model import Player
from matchbus.names import without_invisible
from matchbus.native.requests import SignInCredentials
from matchbus.settings import Settings
from matchbus_services import http
from matchbus_services.storage.accounts import usable_name

MAX_ID = 1_999_999_999
REJECTIONS = (400, 401, 403, 422)
"""The statuses that judge the credentials. Any other but 200 is the service's own trouble."""


def call(settings: Settings, path: str, body: object) -> http.Response:
    """Raises RequestFailed."""
    login = f"{settings.account_api_user}:{settings.account_api_password}"
    url = f"{settings.account_api.rstrip('/')}/{path}"
    return http.post(url, msgspec.json.encode(body), http.basic_auth(login), seconds=5)


def check_credentials(settings: Settings, request: SignInCredentials) -> Player:
    number = request.player_id
    if not 1 <= number <= MAX_ID:
        raise Refused("bad_credentials", f"A player id is 1 to {MAX_ID}.")
    body = {"player_id": number, "access-token": request.access_token, "client": request.client}
    try:
        response = call(settings, "manager/authenticate_player", body)
        if response.status in REJECTIONS:
            raise Refused("bad_credentials", "Those credentials are wrong or have expired.")
        if response.status != 200:
            raise http.RequestFailed(f"it answered {response.status}")
        account = msgspec.json.decode(response.body, type=dict[str, Any])
    except (http.RequestFailed, ValueError) as error:
        log.warning("account service failed", error=str(error))
        raise Refused("unavailable", "The account service is not answering.") from None
    name = usable_name(without_invisible(str(account.get("pseudo") or "")))
    return Player(f"outside:{number}", number, name or f"Player {number}")
