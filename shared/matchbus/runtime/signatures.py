"""Checks a function of a game's or an operator's before it is first called."""

import inspect
from collections.abc import Callable


def require_callable_with(function: Callable[..., object], *parameters: str) -> None:
    """Raises TypeError, naming the mistake."""
    name = getattr(function, "__qualname__", repr(function))
    # Calling one of these runs none of its code, and raises nothing.
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{name} must not be `async`")
    try:
        inspect.signature(function).bind(*parameters)
    except ValueError:
        pass  # A compiled function need not say what it takes.
    except TypeError:
        shown = ("self", *parameters) if inspect.ismethod(function) else parameters
        raise TypeError(f"{name} must take ({', '.join(shown)})") from None
