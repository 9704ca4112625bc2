"""Finds the fields of a saved state that the installed game would drop."""

import msgspec

from matchbus.runtime.fields import FindFields, replaced_fields, unknown_fields, unknown_paths
from matchbus.runtime.match import Match
from matchbus.runtime.migration import CannotMigrate
from matchbus.runtime.records import Checkpoint, Setup
from matchbus.runtime.rules import Rules


class LostField(ValueError):
    """Restoring a match would drop a field of its saved state."""


def require_every_field(rules: Rules, setup: Setup, checkpoint: Checkpoint) -> None:
    """Raises LostField. It is for tests and dry runs, since a match can go on without the field."""
    if path := _first_lost(rules, setup, checkpoint, unknown_fields):
        raise LostField(f"the state's annotations have no field for {path}, so it would be lost")


def refuse_renamed_field(rules: Rules, setup: Setup, checkpoint: Checkpoint | None) -> None:
    """Raises CannotMigrate if a field seems renamed with no new version, and so would be reset."""
    if checkpoint is None or checkpoint.version_in(setup) != rules.version:
        return
    if path := _first_lost(rules, setup, checkpoint, replaced_fields):
        raise CannotMigrate(
            f"the state has lost {path} and gained another field, "
            "so raise `version` and define `migrate`"
        )


def _first_lost(rules: Rules, setup: Setup, checkpoint: Checkpoint, find: FindFields) -> str | None:
    if not (unread := _unread(rules, checkpoint.state, find)):
        return None
    # What `save` works out again, such as a summary, is not lost.
    again = _unread(rules, Match(rules, setup, checkpoint, strict=False).saved().state, find)
    return next((path for path in unread if path not in again or again[path] != unread[path]), None)


def _unread(rules: Rules, state: bytes, find: FindFields) -> dict[str, object]:
    saved = rules.decode_saved(state)
    if msgspec.json.encode(saved) == state:  # This spares a failover the search.
        return {}
    return dict(unknown_paths(saved, msgspec.json.decode(state), find))
