"""Posts each Blokus result to the outside account service."""

import base64
from typing import Any

import msgspec

from matchbus.bus import keys
from matchbus.bus.jobs import Job, JobContext
from matchbus.bus.messages import Finished
from matchbus.logs import log
from matchbus.model import Player
from matchbus.settings import Settings
from matchbus_services.accounts import outside

PROGRESS_SECONDS = 2 * 86_400
"""Longer than the job's retries last."""


class _Created(msgspec.Struct):
    id: int


def post_result(context: JobContext, payload: str) -> None:
    """Each answered call is noted in Redis, so a retry carries on where the last try stopped."""
    finished = msgspec.json.decode(payload, type=Finished)
    assert finished.start is not None and finished.outcome.scores is not None
    details = msgspec.json.decode(finished.details)
    accounts = [_account_id(player) for player in finished.start.players]
    key = keys.home(f"posted:{finished.match}")
    done: Any = context.redis.hgetall(key)

    def post_once(step: str, path: str, body: dict[str, Any]) -> bytes:
        answer = done.get(step.encode())
        if answer is None:
            answer = outside.call(context.settings, path, body).require_success()
            context.redis.hset(key, step, answer if step == "game" else b"")
            if step == "game":
                context.redis.expire(key, PROGRESS_SECONDS)
        return bytes(answer)

    moves = base64.b64encode(msgspec.json.encode(_moves(details, accounts))).decode()
    try:
        game = msgspec.json.decode(
            post_once("game", "manager/game", {"data": moves}), type=_Created
        )
    except msgspec.DecodeError as error:
        log.error("account service gave the game no id", match=finished.match, error=str(error))
        return
    for seat, account in enumerate(accounts):
        history = {
            "game_id": game.id,
            "player_id": account or -(seat + 1),
            "number": seat,
            "score": finished.outcome.scores[seat],
            "time": details["thinking_ms"][seat],
            "rank": finished.outcome.ranks[seat],
        }
        post_once(f"seat {seat}", "manager/history", history)


def _account_id(player: Player | None) -> int | None:
    return player.number if player and player.id.startswith("outside:") else None


def _moves(details: dict[str, Any], accounts: list[int | None]) -> dict[int, object]:
    return {
        index: {
            "turn": move["round"],
            "player_id": move["seat"],
            "client_id": accounts[move["seat"]] or -1,
            "piece": {
                "id": move["piece"],
                "cubes": [{"X": x, "Y": y} for x, y in details["pieces"][move["piece"]]],
                "origin": {
                    "X": move["x"],
                    "Y": move["y"],
                    "playerId": None if move["by"] == "player" else move["seat"],
                },
                "rotation": move["rotation"],
                "flipped": move["flipped"],
                "playerId": move["seat"],
            },
            "duration": move["ms"],
        }
        for index, move in enumerate(details["moves"])
    }


JOBS = (Job("post_result", "outbound", post_result),)


def after_match(finished: Finished, settings: Settings) -> list[Job]:
    is_blokus = finished.start is not None and finished.start.setup.game == "blokus"
    return list(JOBS) if settings.account_api and is_blokus and not finished.outcome.aborted else []
