"""The operator's `--text-filter`, for chat and names."""

from typing import Literal

from matchbus.api.errors import Refused
from matchbus.hooks import Hook
from matchbus.runtime.values import sendable_text
from matchbus.settings import Settings

Kind = Literal["chat", "player_name", "room_name"]

HOOK_SECONDS = 2
MAX_LENGTH = 2000


class TextFilter:
    def __init__(self, settings: Settings) -> None:
        """Raises CannotStart."""
        self._hook: Hook[str] | None = None
        if path := settings.text_filter:
            apology = "That text could not be checked. Try again."
            self._hook = Hook(
                "--text-filter", path, ("text", "kind"), _checked, HOOK_SECONDS, apology
            )

    async def apply(self, text: str, kind: Kind) -> str:
        """The text to show. Raises Refused."""
        if self._hook is None:
            return text
        if shown := await self._hook.call(text, kind):
            return shown
        raise Refused("filtered", "That text is not allowed here.")

    async def check_name(self, name: str, kind: Kind = "player_name") -> None:
        """A name stays for long, so one that the hook would change is refused instead."""
        if await self.apply(name, kind) != name:
            raise Refused("filtered", "That name is not allowed here.")

    async def name_if_allowed(self, name: str) -> str:
        """Or else an empty one, for a player who cannot be asked for another."""
        try:
            return name if name and await self.apply(name, "player_name") == name else ""
        except Refused as refusal:
            if refusal.code == "unavailable":
                raise
            return ""


def _checked(shown: object) -> str:
    if not isinstance(shown, str):
        raise TypeError("the filter must return a text")
    return sendable_text(shown, MAX_LENGTH)
