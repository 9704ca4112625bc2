"""A client's in-match messages as the game's commands."""

import msgspec

from matchbus_games.worms import messages as m
from matchbus_gateway.worms.parser import Op, Request
from matchbus_gateway.worms.wire import WEAPONS

_encode = msgspec.json.encode

# Every valid message but a target, so a value out of range is simply not found.
_COMMANDS: dict[tuple[Op, tuple[int, ...]], bytes] = {
    (Op.WALK, (1,)): _encode(m.Walk(1)),
    (Op.WALK, (-1,)): _encode(m.Walk(-1)),
    (Op.JUMP, ()): _encode(m.Jump()),
    (Op.BACK_JUMP, ()): _encode(m.BackJump()),
    (Op.CHARGE, ()): _encode(m.Charge()),
    (Op.FIRE, ()): _encode(m.Fire()),
    **{(Op.AIM, (step,)): _encode(m.Aim(step)) for step in (1, -1)},
    **{(Op.FUSE, (seconds,)): _encode(m.SetFuse(seconds)) for seconds in range(1, 6)},
    **{(Op.SELECT_WEAPON, (id,)): _encode(m.Select(weapon)) for id, weapon in WEAPONS.items()},
}


def command_for(request: Request) -> bytes | None:
    """The command's JSON, or None if a value is out of range."""
    if request.op is Op.TARGET:
        x, y_downward = request.numbers
        return _encode(m.Target(x, -y_downward))
    return _COMMANDS.get((request.op, request.numbers))
