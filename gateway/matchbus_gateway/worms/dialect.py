"""How the two ports differ."""

from typing import NamedTuple


class Dialect(NamedTuple):
    updates_rooms: bool
    """Opcodes 18 and 19, whose fields the original client does not read."""
    puts_weapon_away: bool
    """Weapon 0 in opcode 11."""
    single_aim_steps: bool
    positions_per_tick: int | None
    """The original client redraws for every message, and reads no keys until it has caught up."""


ORIGINAL = Dialect(
    updates_rooms=False,
    puts_weapon_away=True,
    single_aim_steps=False,
    positions_per_tick=2,
)
PUBLISHED = Dialect(
    updates_rooms=True,
    puts_weapon_away=False,
    single_aim_steps=True,
    positions_per_tick=None,
)
