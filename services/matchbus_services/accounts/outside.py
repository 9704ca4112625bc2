"""The outside account service of `--account-api`."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import Any

import msgspec

from matchbus import Refused
from matchbus.bus.lobby import Identity
from matchbus.logs import log
from matchbus.model import Name, Player
from matchbus.native.requests import SignInCredentials
from matchbus.settings import Settings
from matchbus_services import http

LARGEST_ID = 1_999_999_999


_threads = ThreadPoolExecutor(http.AT_ONCE)


def call(settings: Settings, path: str, body: object) -> http.Answer:
    """Blocks. Raises PostFailed."""
    login = f"{settings.account_api_user}:{settings.account_api_password}"
    url = f"{settings.account_api.rstrip('/')}/{path}"
    return http.post(url, msgspec.json.encode(body), http.basic_auth(login), seconds=5)


async def check_credentials(settings: Settings, request: SignInCredentials) -> Identity:
    if not 1 <= request.player_id <= LARGEST_ID:
        raise Refused("bad_credentials", f"A player id is 1 to {LARGEST_ID}.")
    body = {
        "player_id": request.player_id,
        "access-token": request.access_token,
        "client": request.client,
    }
    try:
        answer = await asyncio.get_running_loop().run_in_executor(
            _threads, call, settings, "manager/authenticate_player", body
        )
        if answer.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            answer.require_success()
        if answer.status != HTTPStatus.OK:
            raise Refused("bad_credentials", "Those credentials are wrong or have expired.")
        account = msgspec.json.decode(answer.body, type=dict[str, Any])
    except (http.PostFailed, ValueError) as error:
        log.warning("account service failed", error=type(error).__name__)
        raise Refused("unavailable", "The account service is not answering.") from None
    number = request.player_id
    try:
        name = msgspec.convert(str(account.get("pseudo") or "")[:32], Name)
    except msgspec.ValidationError:
        name = f"Player {number}"
    return Identity(Player(f"outside:{number}", number, name))
