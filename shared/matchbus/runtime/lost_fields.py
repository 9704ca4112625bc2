"""Finds the fields of a saved state that the installed game would drop."""

from contextlib import suppress
from typing import Any

import msgspec

from matchbus.runtime.fields import (
    absent_fields,
    changed_structs,
    path_to,
    unknown_fields,
    unknown_paths,
    walk,
)
from matchbus.runtime.match import Match
from matchbus.runtime.migration import CannotMigrate
from matchbus.runtime.records import Checkpoint, Setup
from matchbus.runtime.rules import Rules


class LostField(ValueError):
    """Restoring a match would drop a field of its saved state."""


def require_every_field(rules: Rules, setup: Setup, checkpoint: Checkpoint) -> None:
    """Raises LostField. It is for tests and dry runs, since a match can go on without the field."""
    if unread := dict(unknown_paths(*_read(rules, checkpoint))):
        # What `save` works out again, such as a summary, is not lost.
        again = dict(unknown_paths(*_saved_again(rules, setup, checkpoint)))
        if lost := [path for path in unread if path not in again or again[path] != unread[path]]:
            raise LostField(
                f"the state's annotations have no field for {lost[0]}, so it would be lost"
            )


def refuse_renamed_field(rules: Rules, setup: Setup, checkpoint: Checkpoint | None) -> None:
    """Raises CannotMigrate if a field seems renamed with no new version, and so would be reset."""
    if checkpoint is None or checkpoint.version_in(setup) != rules.version:
        return
    with suppress(TypeError):  # A `__post_init__` has made it something that JSON cannot hold.
        if path := _renamed_field(rules, setup, checkpoint):
            raise CannotMigrate(
                f"the state has lost {path} and gained another field, "
                "so raise `version` and define `migrate`"
            )


def _renamed_field(rules: Rules, setup: Setup, checkpoint: Checkpoint) -> str | None:
    """One that the game no longer saves, in a struct where it now saves another."""
    if msgspec.json.encode(rules.decode_saved(checkpoint.state)) == checkpoint.state:
        return None  # This spares a failover the search.
    suspects = {
        path: (unknown, absent)
        for path, unknown, absent in changed_structs(*_read(rules, checkpoint))
    }
    # Unchanged code may also save what it does not read, and read what it does not save.
    for path, part, plain in walk(*_saved_again(rules, setup, checkpoint)) if suspects else ():
        if path in suspects:
            unknown, absent = suspects[path]
            lost = unknown - unknown_fields(part, plain).keys()
            if lost and absent - absent_fields(part, plain):
                return path_to(path, min(lost))
    return None


def _read(rules: Rules, checkpoint: Checkpoint) -> tuple[Any, Any]:
    """The state as its type, and as JSON data."""
    return rules.decode_saved(checkpoint.state), msgspec.json.decode(checkpoint.state)


def _saved_again(rules: Rules, setup: Setup, checkpoint: Checkpoint) -> tuple[Any, Any]:
    return _read(rules, Match(rules, setup, checkpoint, strict=False).saved())
