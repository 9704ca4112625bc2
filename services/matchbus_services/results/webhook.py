"""Posting a result to `--webhook-url`."""

import hmac
import time
from functools import cache

import httpx
import msgspec

from matchbus.bus.messages import Finished
from matchbus.native.matchmaking import PastMatch
from matchbus.settings import Settings


class WebhookFailed(Exception):
    """It leaves out the URL, which may hold a credential."""


@cache
def _client() -> httpx.Client:
    return httpx.Client(timeout=10)


def post(settings: Settings, finished: Finished, past: PastMatch) -> None:
    """Raises WebhookFailed unless the answer is a 2xx."""
    assert finished.start is not None
    extras = {"options": finished.start.setup.options, "details": msgspec.Raw(finished.details)}
    body = msgspec.json.encode(msgspec.structs.asdict(past) | extras)
    now = str(int(time.time()))
    signature = hmac.digest(settings.webhook_secret.encode(), f"{now}.".encode() + body, "sha256")
    headers = {
        "Content-Type": "application/json",
        "Matchbus-Id": past.match,
        "Matchbus-Timestamp": now,
        "Matchbus-Signature": signature.hex(),
    }
    try:
        with _client().stream("POST", settings.webhook_url, content=body, headers=headers) as reply:
            if not reply.is_success:
                raise WebhookFailed(f"it answered {reply.status_code}")
    except httpx.HTTPError as error:
        raise WebhookFailed(type(error).__name__) from None
