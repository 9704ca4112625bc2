"""The exceptions a game raises on purpose."""


class Refused(Exception):
    """A request or command is turned down. Raise it before changing anything.

    `code` is for programs; `reason` is a sentence for the player.
    """

    def __init__(self, code: str, reason: str = "") -> None:
        self.code = code
        self.reason = reason or code.replace("_", " ").capitalize() + "."
        super().__init__(code, self.reason)

    def __str__(self) -> str:
        return f"{self.reason} ({self.code})"


class BadMap(Exception):
    """A map file cannot be used. The message names the key and the cause."""
