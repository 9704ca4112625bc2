"""A match at any moment of its past."""

from collections.abc import Callable
from typing import NamedTuple

from matchbus.api.errors import Refused
from matchbus.runtime.match import Match
from matchbus.runtime.migration import CannotMigrate
from matchbus.runtime.records import Input, Setup
from matchbus.runtime.replay import check_not_migrated, checkpoint_in, rules_for


class History(NamedTuple):
    setup: Setup
    inputs: list[Input]
    time: int
    digest: int | None
    """At `time`, if a re-run can be held to it."""
    digest_is_whole: bool = True
    """That of a match of engine revision 0 began at the upgrade, so a re-run cannot reach it."""


def look_at(history: History, time: int, look: Callable[[Match], bytes]) -> bytes:
    """What `look` makes of the match at `time`, after that millisecond's inputs.

    The rules can change only where the match was sealed, so it runs from the seal before `time`,
    and is checked at the seal after. Raises Refused, or what the game does.
    """
    setup, inputs, end, digest, digest_is_whole = history
    start, stretch, event_count = None, [], None
    for entry in inputs:
        if not ((seal := checkpoint_in(entry)) and seal.state):
            stretch.append(entry)
        elif entry[0] <= time:
            start, stretch = seal, []
        else:
            end, digest, event_count = entry[0], seal.digest, seal.event_count
            break
    rules = rules_for(setup.game, (start and start.version) or setup.version)
    before = [entry for entry in stretch if entry[0] <= time]
    check_not_migrated(before, rules.version)
    try:
        match = Match(rules, setup, start, strict=False)
    except CannotMigrate as error:
        reason = f"{rules.title} has changed since that part of the match: {error}."
        raise Refused("replay_version", reason) from None
    match.catch_up(before, time)
    seen = look(match.copy())  # It may call `save`, which may change the state.
    if digest is not None:
        match.catch_up([entry for entry in stretch if entry[0] > time], end)
        by_digest = start or digest_is_whole
        same = match.digest == digest if by_digest else match.event_count == event_count
        if not same:
            raise Refused(
                "replay_diverged",
                f"That part of the match was played under other rules than those of {rules.title} "
                "as it is installed, or they are not deterministic.",
            )
    return seen
