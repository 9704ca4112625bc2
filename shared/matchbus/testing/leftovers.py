"""Finds what a game keeps outside its state, to name it as the cause of a difference."""

import inspect
import sys
from collections.abc import Iterator, MutableMapping, MutableSequence, MutableSet
from contextlib import suppress

from matchbus.api.game import Game
from matchbus.runtime.rules import AnyGame

_TELLING = (MutableMapping, MutableSequence, MutableSet, Iterator, int, float, str)
"""Those whose `repr` shows a change."""


def kept_by(game: AnyGame) -> dict[str, object]:
    """A mark of each variable of the game and its package, which changes when that does."""
    marks: dict[str, object] = {}
    for name, value in _variables(game):
        with suppress(Exception):  # A `repr` may be the game's own.
            marks[name] = hash(repr(value)) if isinstance(value, _TELLING) else id(value)
    return marks


def _variables(game: AnyGame) -> Iterator[tuple[str, object]]:
    classes = [kind for kind in type(game).__mro__ if kind not in Game.__mro__]
    packages = {kind.__module__.rpartition(".")[0] or kind.__module__ for kind in classes}
    owners: list[tuple[str, object]] = [("self", owner) for owner in (*reversed(classes), game)]
    owners += [
        (name, module)
        for name, module in sys.modules.items()
        if name in packages or name.rpartition(".")[0] in packages
    ]
    for prefix, owner in owners:
        for name, value in vars(owner).items():
            if inspect.isfunction(value):
                defaults = value.__defaults__, value.__kwdefaults__
                yield f"a default argument of `{name}`", list(defaults)
            elif not name.startswith("__"):
                yield f"{prefix}.{name}", value
