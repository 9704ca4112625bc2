"""Checks what a game hands the engine, so that Redis and every transport can carry it."""

import math
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, Final

import msgspec

from matchbus.api.errors import Refused

MAX_VALUE_BYTES: Final = 2 * 2**20
"""Of an event, a view or a result's details. A client is dropped at twice this unread."""
MAX_STATE_BYTES: Final = 16 * 2**20
MAX_DEPTH: Final = 128
MAX_STATE_DEPTH: Final = 1000
"""Python 3.11 gives up a little sooner, and later versions only when the C stack is used up."""
MAX_COMMAND_DEPTH: Final = 64
"""It leaves a game room to put a command inside an event or a view."""
MAX_REASON_LENGTH: Final = 1000
UNREADABLE: Final = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
"""What decoding raises for bytes that are malformed."""

_TOO_SHORT_TO_BE_DEEP: Final = 2 * MAX_DEPTH
_INTEGERS: Final = range(-(2**63), 2**64)
_FLOAT_MARKER: Final = 0xCB
_BRACES_AS_BRACKETS: Final = bytes.maketrans(b"{}", b"[]")
_ALL_BUT_NESTING: Final = bytes(set(range(256)) - set(b'[]{}"'))

_to_json = msgspec.json.Encoder().encode
_to_msgpack = msgspec.msgpack.Encoder().encode
_find_non_finite = re.compile(rb"\xcb[\x7f\xff][\xf0-\xff]").search
_free_of_raw_json: set[type] = set()


class BadValue(ValueError):
    """A game handed the engine a value that it cannot keep or send."""


def encode_value(value: object, what: str, strict: bool = True) -> bytes:
    """JSON for clients. Unless `strict`, numbers go unchecked, as in revision 0 of the engine."""
    encoded = _to_json(value)
    if len(encoded) > _TOO_SHORT_TO_BE_DEEP:
        check_size(len(encoded), MAX_VALUE_BYTES, what)
        _check_depth(encoded, what)
    if strict:
        # MessagePack finds the suspects at C speed: it has no long integers, and keeps NaN.
        try:
            packed = _to_msgpack(value)
        except OverflowError:
            _check_numbers(_plain(value), what)
        else:
            if _FLOAT_MARKER in packed and _find_non_finite(packed):
                _check_numbers(_plain(value), what)
        if type(value) not in _free_of_raw_json:
            _check_raw_json(type(value), encoded, what)
    return encoded


def check_command(message: object, body: bytes) -> None:
    """Raises BadValue for a command that would end the match if the game showed it."""
    if len(body) > 2 * MAX_COMMAND_DEPTH:
        _check_depth(body, "The command", MAX_COMMAND_DEPTH)
    try:
        _to_msgpack(message)
    except OverflowError:
        _check_numbers(_plain(message), "The command")
    except TypeError:
        pass  # A `__post_init__` has made it something that no game could show as it is.
    if type(message) not in _free_of_raw_json:
        _check_raw_json(type(message), body, "The command")


def encode_state(saved: object, strict: bool = True) -> bytes:
    """JSON for a checkpoint, in which integers may be of any length."""
    try:
        encoded = _to_json(saved)
    except TypeError as error:
        raise BadValue(
            f"the state cannot be saved: {error}. Use plain data, or define `save` and `restore`"
        ) from error
    check_size(len(encoded), MAX_STATE_BYTES, "the state")
    _check_depth(encoded, "the state", MAX_STATE_DEPTH)
    if strict and b"null" in encoded:
        check_finite(saved, "the state")
    return encoded


def check_finite(value: object, what: str) -> None:
    """Worth calling only if its JSON has a `null`, which is what NaN and infinity become."""
    try:
        suspect = bool(_find_non_finite(_to_msgpack(value)))
    except OverflowError:
        suspect = True
    if suspect:
        _check_numbers(_plain(value), what, long_integers=True)


def plain_text(value: object, longest: int, what: str) -> str:
    """`value` as an exact `str`, cut to `longest` characters."""
    if type(value) is str and value.isascii():
        return value[:longest]
    try:
        return str(value)[:longest].encode().decode()
    except UnicodeEncodeError:
        raise BadValue(f"{what} holds a lone surrogate") from None


def sendable_text(value: object, longest: int) -> str:
    """As `plain_text`, where no match can be ended for it: a lone surrogate becomes `?`."""
    return str(value)[:longest].encode(errors="replace").decode()


def sendable_refusal(refusal: Refused) -> Refused:
    """One that a game or a hook has raised may hold anything."""
    return Refused(
        *(sendable_text(part, MAX_REASON_LENGTH) for part in (refusal.code, refusal.reason))
    )


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise BadValue(f"{what} takes {size:,} bytes, and the limit is {limit:,}")


def _plain(value: object) -> Any:
    return msgspec.to_builtins(value, builtin_types=(msgspec.Raw,))


def _check_numbers(plain: Any, what: str, path: str = "$", *, long_integers: bool = False) -> None:
    if isinstance(plain, dict):
        for key, item in plain.items():
            _check_numbers(item, what, f"{path}.{key}", long_integers=long_integers)
    elif isinstance(plain, list | tuple):
        for index, item in enumerate(plain):
            _check_numbers(item, what, f"{path}[{index}]", long_integers=long_integers)
    elif isinstance(plain, float) and not math.isfinite(plain):
        raise BadValue(
            f"{what} holds {plain} at {path}. JSON has no infinity or NaN, so it would become None"
        )
    elif isinstance(plain, int) and not (long_integers or plain in _INTEGERS):
        raise BadValue(f"{what} holds an integer of more than 64 bits at {path}")


def _check_depth(encoded: bytes, what: str, deepest: int = MAX_DEPTH) -> None:
    if encoded.count(b"[") + encoded.count(b"{") <= deepest:
        return
    unescaped = encoded.replace(b"\\\\", b"").replace(b'\\"', b"")
    pieces = unescaped.translate(_BRACES_AS_BRACKETS, _ALL_BUT_NESTING).split(b'"')
    brackets = b"".join(pieces[::2])
    for _ in range(deepest):
        if not (brackets := brackets.replace(b"[]", b"")):
            return
    raise BadValue(f"{what} is nested more than {deepest} deep")


def _check_raw_json(kind: type, encoded: bytes, what: str) -> None:
    """Both encoders copy a `msgspec.Raw` unread, so read it as the TCP transport will."""
    if not _may_hold_raw_json(kind):
        _free_of_raw_json.add(kind)
    try:
        _to_msgpack(msgspec.json.decode(encoded))
    except (msgspec.DecodeError, UnicodeDecodeError, OverflowError) as error:
        raise BadValue(f"{what} holds raw JSON that cannot be sent: {error}") from None


@cache
def _may_hold_raw_json(kind: type) -> bool:
    """Whether the annotations of `kind` leave room for a `msgspec.Raw`."""
    info = msgspec.inspect
    try:
        parts = types_in(info.type_info(kind))
    except (NameError, TypeError):
        return True
    return any(isinstance(part, info.RawType | info.AnyType | info.CustomType) for part in parts)


def types_in(kind: msgspec.inspect.Type) -> Iterator[object]:
    """It, and every type and field inside it."""
    info, seen = msgspec.inspect, set()
    parts: list[object] = [kind]
    while parts:
        part = parts.pop()
        if isinstance(part, tuple):
            parts += part
        elif isinstance(part, info.Type | info.Field) and id(part) not in seen:
            seen.add(id(part))
            parts += msgspec.structs.astuple(part)
            yield part
