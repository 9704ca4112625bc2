"""Compares a game's data, and shows where it differs."""

from typing import Any

import msgspec


def sorted_json(data: object) -> bytes:
    """Equal data gives equal bytes, whatever the order of its sets and dicts."""
    try:
        plain = msgspec.to_builtins(data, str_keys=True, order="deterministic")
    except TypeError:
        # A set of things with no order, such as structs, can no longer be told from a list.
        plain = _all_sorted(msgspec.json.decode(msgspec.json.encode(data)))
    return msgspec.json.encode(plain)


def _all_sorted(plain: Any) -> Any:
    if isinstance(plain, dict):
        return {key: _all_sorted(plain[key]) for key in sorted(plain)}
    if isinstance(plain, list):
        return sorted(map(_all_sorted, plain), key=msgspec.json.encode)
    return plain


def excerpts(one: bytes, other: bytes) -> list[str]:
    """Both texts, cut to the part around their first difference."""
    pairs = enumerate(zip(one, other, strict=False))
    at = next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))
    start, end = max(0, at - 120), at + 80
    return [
        "..." * (start > 0) + text[start:end].decode(errors="replace") + "..." * (end < len(text))
        for text in (one, other)
    ]
