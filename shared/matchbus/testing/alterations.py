"""Finds what a checkpoint alters in a state, to name it as the cause of a difference."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from matchbus.runtime.fields import fields_of, path_to
from matchbus.runtime.match import Match
from matchbus.runtime.rules import Rules
from matchbus.testing.transcript import Trial
from matchbus.testing.watched import RecordingMatch

LOOKS = 30
MOST = 5


def alterations(rules: Rules, trial: Trial) -> list[str]:
    """Those seen at some moments of the trial. Items that are altered alike are named once."""
    found: dict[str, str] = {}
    with suppress(Exception):  # The trial has reported it.
        match = RecordingMatch(rules, trial.setup, trial.checkpoint)
        step = len(trial.inputs) // LOOKS + 1
        for at in range(0, len(trial.inputs), step):
            match.replay(trial.inputs[at : at + step])
            for line in _altered_now(match):
                found.setdefault(re.sub(r"-?\d+", "", line), line)
    return list(found.values())[:MOST]


def _altered_now(match: Match) -> Iterator[str]:
    restored = match.rules.game.restore(match.rules.decode_saved(match.saved().state), match)
    return _altered(match.state, restored, "$", {})


def _altered(was: Any, now: Any, path: str, seen: dict[int, tuple[str, Any]]) -> Iterator[str]:
    if type(was) is not type(now):
        yield f"{path} goes from {type(was).__name__} to {type(now).__name__}"
    elif isinstance(was, int | float | str):
        if was != now:
            yield f"{path} changes its value"
    elif id(was) in seen:
        first, copy = seen[id(was)]
        if copy is not now:
            yield f"{path} is the same object as {first}, and becomes a copy"
    else:
        if _can_change(was):
            seen[id(was)] = path, now
        later = _contents(now)
        for key, item in _contents(was).items():
            if key in later:
                yield from _altered(item, later[key], path_to(path, key), seen)
            elif isinstance(was, dict) and str(key) in later:
                yield f"{path} has the key {key!r}, which becomes a string"
            else:
                yield f"{path_to(path, key)} is lost"


def _can_change(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return True
    return False


def _contents(value: Any) -> dict[Any, Any]:
    """Nothing for an object that is not data, such as a physics space."""
    if isinstance(value, dict):
        return value
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    fields = fields_of(value)
    return {} if fields is None else fields | getattr(value, "__dict__", {})
