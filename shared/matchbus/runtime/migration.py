"""Carries a checkpoint over to the rules that are installed."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any

import msgspec
from msgspec.structs import replace

from matchbus.api.errors import Refused
from matchbus.api.message import Options
from matchbus.api.seating import Seat
from matchbus.runtime.records import Checkpoint, Setup
from matchbus.runtime.rules import Rules, known_fields
from matchbus.runtime.seats import check_seat
from matchbus.runtime.values import encode_state


class CannotMigrate(Exception):
    """The installed game has no way to go on with a stored match."""


def under_rules(rules: Rules, checkpoint: Checkpoint, version: int) -> Checkpoint:
    """`version` saved the checkpoint. Raises CannotMigrate, or what `Game.migrate` does."""
    if not rules.can_run(version):
        raise CannotMigrate(
            f"version {rules.version} of {rules.title} has no `migrate` from version {version}"
        )
    if lost := sorted(checkpoint.timers.keys() - rules.timers.keys()):
        raise CannotMigrate(f"the timer {lost[0]!r} is set, so keep its @timer method")
    if version != rules.version:
        state = rules.game.migrate(msgspec.json.decode(checkpoint.state), version)
        checkpoint = replace(checkpoint, state=encode_state(state), version=rules.version)
    if checkpoint.tick_rate not in (None, rules.game.tick_rate):
        return with_tick_rate(checkpoint, rules.game.tick_rate, checkpoint.time)
    return checkpoint


def check_setup(rules: Rules, setup: Setup, roster: list[Seat]) -> None:
    """Raises CannotMigrate if the game no longer offers something that the match uses."""
    setup = replace(setup, seats=[seat for seat in roster if not seat.vacant])
    try:
        rules.read_options(rules.surviving_options(setup.options))
        for seat in setup.seats:
            check_seat(rules, seat.bot, seat.choices, rules.read_choices)
    except Refused as refusal:
        what = "an option, a bot or a choice"
        raise CannotMigrate(f"{what} no longer fits: {refusal.reason}") from None
    check_rewards(rules, setup)
    refuse_renamed_options(rules, setup)


def refuse_renamed_options(rules: Rules, setup: Setup) -> None:
    """Raises CannotMigrate if an option or a choice seems renamed with no new version."""
    if rules.version <= setup.version:
        _refuse_renamed("option", setup.options, rules.options_type, rules.read_options)
        for seat in setup.seats:
            _refuse_renamed("choice", seat.choices, rules.game.choices, rules.read_choices)


def _refuse_renamed(
    what: str,
    stored: Mapping[str, Any],
    kind: type[Options],
    read: Callable[[Mapping[str, Any]], Options],
) -> None:
    surviving = known_fields(stored, kind)
    if not (gone := sorted(stored.keys() - surviving.keys())):
        return
    try:
        now = msgspec.json.decode(msgspec.json.encode(read(surviving)))
    except Refused:  # A value no longer fits, which `check_setup` reports.
        return
    for old, new in product(gone, sorted(now.keys() - stored.keys())):
        # One release may drop an option and the next add another, so compare their types too.
        alike = None in (stored[old], now[new]) or type(stored[old]) is type(now[new])
        if alike and stored[old] != now[new]:
            raise CannotMigrate(
                f"the {what} `{old}` is gone and `{new}` is new, so keep the stored name, "
                "or raise `version` if they are unrelated"
            )


def check_rewards(rules: Rules, setup: Setup) -> None:
    """Raises CannotMigrate. Only a new version shows that the rewards are meant to go."""
    unannounced = not rules.profiles and rules.version <= setup.version
    if unannounced and any(seat.loadout for seat in setup.seats):
        raise CannotMigrate("the match has rewards, so keep `profile_type` or raise `version`")


def with_tick_rate(checkpoint: Checkpoint, rate: int, since: int) -> Checkpoint:
    """Its next tick is the first after the match time `since`."""
    ticking = rate > 0 and (checkpoint.ticking or not checkpoint.tick_rate)
    return replace(checkpoint, tick_rate=rate, ticking=ticking, next_tick=tick_after(since, rate))


def tick_after(time: int, rate: int) -> int:
    return -(-(time + 1) * rate // 1000)
