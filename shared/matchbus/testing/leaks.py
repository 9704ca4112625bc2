"""Looks for secrets in what a viewer is sent."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec

from matchbus.runtime.fields import unknown_paths

Secrets = Callable[[Any, int | None], Iterable[object]]
"""Lists the values in a state that a seat, or an observer if None, must not know just now."""


class Leak(AssertionError):
    secret: object
    """As plain JSON data."""


def values_in(data: Any) -> Iterator[Any]:
    """Plain data itself and every part of it, keys included."""
    yield data
    if isinstance(data, dict):
        yield from data
        data = list(data.values())
    if isinstance(data, list | tuple):
        for item in data:
            yield from values_in(item)


def assert_no_leak(
    viewer: int | None, secrets: list[object], shown: list[tuple[str, bytes]]
) -> None:
    """A secret, as plain data, is found as a value at any depth, or as a word of a text."""
    if not secrets:
        return
    for where, json in shown:
        values = list(values_in(msgspec.json.decode(json)))
        text = "\n".join(value for value in values if isinstance(value, str))
        for secret in secrets:
            if _has_word(text, secret) if isinstance(secret, str) else _has_value(values, secret):
                who = "an observer" if viewer is None else f"seat {viewer}"
                leak = Leak(
                    f"The secret {secret!r} reached {who} in {where}: {json.decode()[:500]}"
                )
                leak.secret = secret
                raise leak


def as_sent(decoded: Any, json: bytes, where: str) -> Any:
    """`decoded`, with a warning if it lacks a field of the `json` that clients get."""
    if len(msgspec.json.encode(decoded)) != len(json):
        for path, _ in islice(unknown_paths(decoded, msgspec.json.decode(json)), 1):
            warnings.warn(
                f"Clients get {path} in {where}, but its annotation has no such field, so tests "
                "do not see it. A subclass is sent with all its fields.",
                stacklevel=1,
            )
    return decoded


def _has_word(text: str, word: str) -> bool:
    return bool(word and word in text and re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


def _has_value(values: list[Any], secret: object) -> bool:
    return any(
        value == secret and isinstance(value, bool) == isinstance(secret, bool) for value in values
    )
