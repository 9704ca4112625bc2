"""The seats that the installed game offers, and checks of a seat against them."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from matchbus.api.errors import Refused
from matchbus.api.seating import Seating
from matchbus.runtime.rules import Rules, known_fields


def without_spare_seats(seating: Seating) -> Seating:
    """No match can use seats that do not divide among the teams, so no room offers them."""
    most = seating.most - seating.most % (seating.teams or 1)
    return replace(seating, most=most) if most >= seating.fewest else seating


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
