"""Posts to the webhooks and to the outside account service."""

import hmac
import random
import time
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from matchbus.bus.messages import Finished
from matchbus.logs import log
from matchbus.model import is_outside
from matchbus.native.matchmaking import PastMatch
from matchbus.settings import Settings
from matchbus_services import http
from matchbus_services.auth import account_service
from matchbus_services.storage import posts
from matchbus_services.storage.database import Database

RETRIES = 100
MAX_DELAY_MS = 600_000
URL_SETTINGS = {"webhook": "webhook_url", "your_turn": "turn_webhook_url", "result": "account_api"}
"""By target."""

ResultFormat = Callable[
    [Any, list[int | None], list[int], list[int]], tuple[dict[str, Any], list[dict[str, Any]]]
]
"""From a game's details, and each seat's outside account, score and rank, to what the account
service is told of the game and of each seat."""
ResultFormats = Mapping[str, ResultFormat]
"""By game."""


class ServicePost(msgspec.Struct):
    """What the account service has yet to be told."""

    game: dict[str, Any]
    seats: list[dict[str, Any]]
    game_id: int | None = None


class Created(msgspec.Struct):
    id: int


def targets(settings: Settings) -> list[str]:
    return [target for target, name in URL_SETTINGS.items() if getattr(settings, name)]


def webhook_body(finished: Finished, past: PastMatch) -> bytes:
    assert finished.start is not None
    extras = {"options": finished.start.setup.options, "details": msgspec.Raw(finished.details)}
    return msgspec.json.encode(msgspec.structs.asdict(past) | extras)


def service_post(finished: Finished, formats: ResultFormats) -> ServicePost | None:
    start, outcome = finished.start, finished.outcome
    if start is None or start.setup.game not in formats or outcome.scores is None:
        return None
    accounts = [p.number if p and is_outside(p.id) else None for p in start.players]
    details = msgspec.json.decode(finished.details)
    return ServicePost(*formats[start.setup.game](details, accounts, outcome.scores, outcome.ranks))


def deliver(settings: Settings, database: Database, attempt: posts.Attempt) -> None:
    """Raises RequestFailed, once the next attempt has been set."""
    if attempt.target not in targets(settings):
        return  # It falls due again, for the process that has that URL.
    with database.autocommit() as connection:
        body = posts.begin_attempt(connection, attempt)
    if body is None:
        return
    try:
        if attempt.target == "webhook":
            _post_webhook(settings, settings.webhook_url, attempt.match, body)
        elif attempt.target == "your_turn":
            _post_webhook(settings, settings.turn_webhook_url, attempt.match, body)
        else:
            _post_result(settings, database, attempt, msgspec.json.decode(body, type=ServicePost))
    except http.RequestFailed as error:
        if attempt.number < RETRIES:
            delay = min(500 << attempt.number, MAX_DELAY_MS) * random.uniform(0.5, 1)
            with database.autocommit() as connection:
                posts.postpone(connection, attempt, int(delay))
            raise
        log.error("post given up", target=attempt.target, match=attempt.match, error=str(error))
    with database.autocommit() as connection:
        posts.delete_post(connection, attempt)


def _post_webhook(settings: Settings, url: str, id: str, body: bytes) -> None:
    now = str(int(time.time()))
    signature = hmac.digest(settings.webhook_secret.encode(), f"{now}.".encode() + body, "sha256")
    headers = {
        "Matchbus-Id": id,
        "Matchbus-Timestamp": now,
        "Matchbus-Signature": signature.hex(),
    }
    http.post(url, body, headers, seconds=10, needs_body=False).require_success()


def _post_result(
    settings: Settings, database: Database, attempt: posts.Attempt, post: ServicePost
) -> None:
    """Each answered call is saved, so that a retry carries on where this one stops."""
    while post.seats:
        if post.game_id is None:
            answer = account_service.call(settings, "manager/game", post.game).require_success()
            try:
                post.game, post.game_id = {}, msgspec.json.decode(answer, type=Created).id
            except msgspec.DecodeError as error:
                log.error("account service gave no game id", match=attempt.match, error=str(error))
                return
        else:
            seat = {"game_id": post.game_id, **post.seats.pop(0)}
            account_service.call(settings, "manager/history", seat).require_success()
        if post.seats:
            with database.autocommit() as connection:
                posts.save_progress(connection, attempt, msgspec.json.encode(post))
