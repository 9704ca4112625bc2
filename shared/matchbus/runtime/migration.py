"""Carries a checkpoint over to the rules that are installed."""

import msgspec
from msgspec.structs import replace

from matchbus.api.errors import Refused
from matchbus.api.seating import Seat
from matchbus.runtime.records import Checkpoint, Setup
from matchbus.runtime.rules import Rules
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
    if version == rules.version:
        _refuse_renamed("option", checkpoint.option_names, rules.option_names)
        _refuse_renamed("choice", checkpoint.choice_names, rules.choice_names)
    else:
        state = rules.game.migrate(msgspec.json.decode(checkpoint.state), version)
        checkpoint = replace(
            checkpoint,
            state=encode_state(state),
            version=rules.version,
            option_names=rules.option_names,
            choice_names=rules.choice_names,
        )
    if checkpoint.tick_rate not in (None, rules.game.tick_rate):
        return with_tick_rate(checkpoint, rules.game.tick_rate, checkpoint.time)
    return checkpoint


def _refuse_renamed(what: str, before: tuple[str, ...], now: tuple[str, ...]) -> None:
    """The new one would take its default, and so change the match's rules."""
    if (gone := {*before} - {*now}) and (new := {*now} - {*before}):
        raise CannotMigrate(
            f"the {what} `{min(gone)}` is gone and `{min(new)}` is new, so keep the stored name, "
            "or raise `version` and define `migrate` if they are unrelated"
        )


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
