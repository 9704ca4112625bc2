"""Checks a seat against what the installed game offers."""

from collections.abc import Callable, Mapping
from typing import Any

from matchbus.api.errors import Refused
from matchbus.runtime.rules import Rules, known_fields


def check_bot(rules: Rules, level: str) -> None:
    """Raises Refused."""
    if level not in (levels := rules.game.bots):
        known = f"The bots are {', '.join(levels)}." if levels else "This game has no bots."
        raise Refused("no_such_bot", f"There is no bot {level[:64]!r}. {known}")


def check_seat(
    rules: Rules,
    bot: str | None,
    choices: Mapping[str, Any],
    read_choices: Callable[[Mapping[str, Any]], object],
) -> None:
    """Raises Refused for a bot or a choice that a release has taken away.

    `read_choices` runs the game's code, so the lobby passes one that has a time limit.
    """
    if bot:
        check_bot(rules, bot)
    if surviving := known_fields(choices, rules.game.choices):
        read_choices(surviving)
