"""Finds the types of a game's state and options in its base classes."""

from collections.abc import Iterator
from typing import Annotated, Any, TypeVar, get_args, get_origin

import msgspec

from matchbus.api.game import Game
from matchbus.api.message import Options


def type_arguments(game_class: type[Game[Any, Any]]) -> tuple[Any, type[Options]]:
    if not (found := list(_game_arguments(game_class))):
        raise TypeError(f"{game_class.__name__} must name its state's type, as in Game[Board]")
    options = Options
    for state, named in found:
        if options is Options:
            options = _options_type(named)
        if not isinstance(state, TypeVar):  # A generic mixin leaves it to a later base class.
            return state, options
    return found[0][0], options


def _game_arguments(game_class: type[Game[Any, Any]]) -> Iterator[tuple[Any, ...]]:
    """Those of each `Game[...]` among its bases, with type variables filled in where given."""
    given: dict[type, dict[object, Any]] = {}
    for ancestor in game_class.__mro__:
        for base in vars(ancestor).get("__orig_bases__", ()):
            origin: Any = get_origin(base)
            if not (origin and issubclass(origin, Game)):
                continue
            if ancestor in given and base.__parameters__:
                base = base[tuple(given[ancestor].get(each, each) for each in base.__parameters__)]
            if origin is Game:
                yield get_args(base)
            pairs = zip(origin.__parameters__, get_args(base), strict=False)
            named = {variable: kind for variable, kind in pairs if kind is not Any}
            given[origin] = named | given.get(origin, {})


def _options_type(named: Any) -> Any:
    if isinstance(named, TypeVar):
        named = named.__bound__ or Any
    if named is Any:
        return Options
    if not (isinstance(kind := class_of(named), type) and issubclass(kind, msgspec.Struct)):
        raise TypeError(f"a game's options must be a subclass of Options, not {named!r}")
    return named


def class_of(annotation: Any) -> Any:
    """`Goal` for `Goal[int]`, and for `Annotated[Goal, ...]`."""
    if get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[0]
    return get_origin(annotation) or annotation
