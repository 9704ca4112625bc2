"""Checks a game's class attributes, so that a slip in one game stops no role that all share."""

import re
from collections.abc import Callable, Collection
from importlib.resources.abc import Traversable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from matchbus.api.game import Game

_Test = Callable[[Any], bool]


def _is(kind: Any) -> _Test:
    """Or is taken for one, as a list is for a tuple."""

    def test(value: object) -> bool:
        try:
            msgspec.json.encode(msgspec.convert(value, kind))
        except (msgspec.ValidationError, TypeError):
            return False
        return True

    return test


def _each(test: _Test) -> _Test:
    return lambda items: (
        isinstance(items, Collection) and not isinstance(items, str) and all(map(test, items))
    )


def _is_struct_type(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Struct)


_Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_COUNT = "a whole number", _is(_Count)
_SWITCH = "True or False", _is(bool)
_EXPECTED: dict[str, tuple[str, _Test]] = {
    "title": ("a string", _is(str | None)),
    "version": _COUNT,
    "seats": ("a number or a pair, such as (2, 4)", _is(int | tuple[int, int])),
    "bots": ('a tuple of levels, such as ("easy",)', _each(_is(str))),
    "modes": ('a dict of options by name, such as {"duel": {}}', _is(dict[str, dict[str, Any]])),
    "choices": ("a subclass of Options", _is_struct_type),
    "events": ("a tuple of Message classes, such as (Moved,)", _each(_is_struct_type)),
    "tick_rate": _COUNT,
    "send_rate": ("a whole number", _is(_Count | None)),
    "sync_rate": ("a whole number from 0 to 1000", _is(Annotated[int, Meta(ge=0, le=1000)])),
    "observers": _SWITCH,
    "observer_delay": ("a number from 0 to 600", _is(Annotated[float, Meta(ge=0, le=600)])),
    "replay_seats": _SWITCH,
    "checkpoint_every": ("a number", _is(float)),
    "page": ("a Path", lambda page: isinstance(page, Traversable | None)),
    "maps": (
        "the Path of a folder that exists",
        lambda maps: maps is None or (isinstance(maps, Traversable) and maps.is_dir()),
    ),
    "map_suffixes": (
        'a tuple of endings, such as (".yaml",)',
        lambda endings: isinstance(endings, tuple | str) and _is(list[str])([*endings]),
    ),
}
_LIKE_OBSERVERS = re.compile("(allow_)?(observer|spectator)s?(_delay)?(_seconds)?")


def check_attributes(game: Game[Any, Any]) -> None:
    """Raises TypeError, naming the first that is wrong."""
    for name, (expected, test) in _EXPECTED.items():
        if not test(value := getattr(game, name)):
            raise TypeError(f"{type(game).__name__}.{name} must be {expected}, not {value!r}")
    # Most misspellings soon show, but with one of these a match would be open to all unnoticed.
    for name in sorted(set(filter(_LIKE_OBSERVERS.fullmatch, dir(game))) - _EXPECTED.keys()):
        meant = "observer_delay" if "delay" in name else "observers"
        default, value = getattr(Game, meant), getattr(game, name)
        if getattr(game, meant) == default != value and _EXPECTED[meant][1](value):
            raise TypeError(f"{type(game).__name__}.{name} has no effect, so name it {meant}")
