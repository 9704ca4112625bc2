"""Checks a game's class attributes, so that a slip in one game stops no role that all share."""

import inspect
import re
import sys
from collections.abc import Callable, Collection
from importlib.resources.abc import Traversable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from rapidfuzz.distance import OSA

from matchbus.api.game import ROLE_ATTRIBUTE, Game
from matchbus.api.message import Message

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


def _is_message_type(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Message)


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
    "profile_type": ("a subclass of Struct", lambda kind: kind is None or _is_struct_type(kind)),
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
    for name in sorted(set(dir(game)) - set(dir(Game))):
        if meant := _meant_by(game, name):
            default, value = getattr(Game, meant), inspect.getattr_static(game, name)
            if getattr(game, meant) == default != value and _EXPECTED[meant][1](value):
                raise TypeError(f"{type(game).__name__}.{name} has no effect, so name it {meant}")
    # A timer, a command or a helper may be called `tick` too.
    if (
        _defines(game, "tick")
        and not (_defines(game, "tick_rate") or hasattr(game.tick, ROLE_ATTRIBUTE))
        and not _may_use(game, "tick")
    ):
        raise TypeError(
            f"{type(game).__name__}.tick is never called, so set tick_rate, or 0 for no ticks"
        )


def _meant_by(game: Game[Any, Any], name: str) -> str | None:
    """The attribute that one of the game's own seems to stand for."""
    if _LIKE_OBSERVERS.fullmatch(name):
        return "observer_delay" if "delay" in name else "observers"
    if (
        name.startswith("_")
        or name.isupper()
        or _is_message_type(inspect.getattr_static(game, name))
    ):
        return None
    meant = next((each for each in _EXPECTED if _is_slip(name, each)), None)
    return meant if meant and not _may_use(game, name) else None


def _is_slip(name: str, meant: str) -> bool:
    typed, right = (each.lower().replace("_", "") for each in (name, meant))
    if OSA.distance(typed, right) > 1:
        return False
    # Another letter makes another word of a short one, as in `sets` and `kick_rate`.
    is_long = len(meant.removesuffix("_rate")) > 6
    return is_long or sorted(typed.rstrip("s")) == sorted(right.rstrip("s"))


def _own_classes(game: Game[Any, Any]) -> list[type]:
    return [each for each in type(game).__mro__ if each not in Game.__mro__]


def _defines(game: Game[Any, Any], name: str) -> bool:
    return any(name in vars(each) for each in (game, *_own_classes(game)))


def _may_use(game: Game[Any, Any], name: str) -> bool:
    """Whether the modules of its classes read that member, or have no source to tell by."""
    classes = _own_classes(game)
    names = (re.escape(each.__name__) for each in classes)
    owners = "|".join([r"self\)?", "cls", "__class__", "game", *names])
    try:
        source = "".join(inspect.getsource(sys.modules[each.__module__]) for each in classes)
    except (KeyError, OSError, TypeError):
        return True
    return bool(re.search(rf"({owners})\.{name}\b", source))
