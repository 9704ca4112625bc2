"""Functions of the operator's that a setting names."""

import asyncio
import pkgutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from traceback import extract_tb
from typing import Any, Generic, TypeVar

from matchbus.api.errors import Refused
from matchbus.logs import log
from matchbus.node import CannotStart
from matchbus.runtime.signatures import require_callable_with
from matchbus.runtime.values import sendable_refusal

THREADS = 16

T = TypeVar("T")


class Hook(Generic[T]):
    """It may block, so it runs in threads of its own, and its caller waits only `seconds`."""

    def __init__(
        self,
        flag: str,
        path: str,
        parameters: tuple[str, ...],
        check: Callable[[Any], T],
        seconds: float,
        apology: str,
    ) -> None:
        """`check` vets what the function returns. Players see `apology` if either fails.

        Raises:
            CannotStart: `path` names no function that takes `parameters`.
        """
        try:
            self._function = pkgutil.resolve_name(path)
            if not callable(self._function):
                raise CannotStart(f"{flag} must name a function, as MODULE:FUNCTION.")
            require_callable_with(self._function, *parameters)
        except (ImportError, AttributeError, ValueError, TypeError) as error:
            raise CannotStart(f"{flag}: {error}") from None
        self._flag, self._check, self._seconds, self._apology = flag, check, seconds, apology
        self._threads = ThreadPoolExecutor(THREADS, flag)

    async def call(self, *arguments: object) -> T:
        """Raises Refused, also if the function fails, so that nothing slips by."""
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(self._seconds):
                result = await loop.run_in_executor(self._threads, self._function, *arguments)
            return self._check(result)
        except Refused as refusal:
            raise sendable_refusal(refusal) from None
        except Exception as error:
            # Its message may quote a token, a private line, or a URL with the operator's key.
            at = [f"{each.filename}:{each.lineno}" for each in extract_tb(error.__traceback__)]
            log.warning("hook failed", hook=self._flag, error=type(error).__name__, at=at[1:])
            raise Refused("unavailable", self._apology) from None
