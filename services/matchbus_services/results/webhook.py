"""Posting a result to `--webhook-url`."""

import hmac
import time

import msgspec

from matchbus.bus.messages import Finished
from matchbus.native.matchmaking import PastMatch
from matchbus.settings import Settings
from matchbus_services import http


def post(settings: Settings, finished: Finished, past: PastMatch) -> None:
    """Raises PostFailed unless the answer is a 2xx."""
    assert finished.start is not None
    extras = {"options": finished.start.setup.options, "details": msgspec.Raw(finished.details)}
    body = msgspec.json.encode(msgspec.structs.asdict(past) | extras)
    now = str(int(time.time()))
    signature = hmac.digest(settings.webhook_secret.encode(), f"{now}.".encode() + body, "sha256")
    headers = {
        "Matchbus-Id": past.match,
        "Matchbus-Timestamp": now,
        "Matchbus-Signature": signature.hex(),
    }
    http.post(settings.webhook_url, body, headers, seconds=10).require_success()
