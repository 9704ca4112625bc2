"""Checks a function of a game's or an operator's before it is first called.

Each check raises TypeError, naming the mistake.
"""

import inspect
from collections.abc import Callable


def refuse_async(function: Callable[..., object]) -> None:
    """Calling one runs none of its code, and raises nothing."""
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{_name(function)} must not be `async`")


def require_callable_with(function: Callable[..., object], *parameters: str) -> None:
    refuse_async(function)
    if inspect.isgeneratorfunction(function):
        raise TypeError(f"{_name(function)} must not `yield`")
    try:
        # A decorator may supply some of what the function inside it takes.
        inspect.signature(function, follow_wrapped=False).bind(*parameters)
    except ValueError:
        pass  # A compiled function need not say what it takes.
    except TypeError:
        shown = ("self", *parameters) if inspect.ismethod(function) else parameters
        raise TypeError(f"{_name(function)} must take ({', '.join(shown)})") from None


def _name(function: Callable[..., object]) -> str:
    return getattr(function, "__qualname__", repr(function))
