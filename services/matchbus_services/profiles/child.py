"""The process that runs one game's code for profiles."""

import pickle
import signal
from collections.abc import Callable
from typing import Any

import msgspec

from matchbus import Refused
from matchbus.children.serving import current_error, serve_parent
from matchbus.runtime.catalog import load_game
from matchbus.runtime.profiles import ProfileRules
from matchbus.runtime.values import sendable_refusal
from matchbus_services.time_limit import TooSlow, call_with_limit

START_SECONDS = 60
STUCK_SECONDS = 3
"""For code that holds the interpreter, and so cannot be stopped at the time limit."""


def read_as_data(rules: ProfileRules, stored: str) -> Any:
    return msgspec.to_builtins(rules.read(stored), str_keys=True)


def check_json(rules: ProfileRules, given: bytes, stored: str) -> str:
    """A request may nest deeper than pickle can follow."""
    return rules.check(msgspec.json.decode(given), stored)


def answer(rules: ProfileRules | None, function: Callable[..., Any], *arguments: Any) -> bytes:
    """The pickled result, or exception."""
    try:
        return pickle.dumps(call_with_limit(function, rules, *arguments))
    except Refused as refusal:
        return pickle.dumps(sendable_refusal(refusal))
    except TooSlow:
        return pickle.dumps(ChildProcessError(current_error()))
    except Exception:
        return pickle.dumps(RuntimeError(current_error()))


def _prepare(game: str) -> Callable[[bytes], bytes]:
    rules = load_game(game).profiles

    def answer_task(task: bytes) -> bytes:
        function, arguments = pickle.loads(task)
        signal.alarm(STUCK_SECONDS)
        return answer(rules, function, *arguments)

    return answer_task


if __name__ == "__main__":
    serve_parent(_prepare, START_SECONDS)
