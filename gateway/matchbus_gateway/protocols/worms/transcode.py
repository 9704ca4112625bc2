"""The game's events as bytes. The result is the same for every player of a dialect."""

from typing import NamedTuple

import msgspec

from matchbus_games.worms import messages as m
from matchbus_gateway.protocols.worms import wire
from matchbus_gateway.protocols.worms.wire import Dialect

CLOCK_START = 60
"""What the client's clock shows first, whatever the length of the turn."""

_NOTABLE = m.Launched, m.Exploded, m.PlayerLost, m.PlayerLeft, m.GameOver
_decode = msgspec.json.Decoder(list[m.Event]).decode


class Batch(NamedTuple):
    data: bytes
    notable: list[m.Event]
    """The events that a later resync or the match's end must allow for."""
    clocks: list[tuple[int, m.TurnStarted | m.Clock]]
    """The events that set the turn's clock, each with its place in `data`."""


def transcode(events: list[bytes], dialect: Dialect) -> Batch:
    parts: list[bytes] = []
    notable: list[m.Event] = []
    clocks: list[tuple[int, m.TurnStarted | m.Clock]] = []
    budget = dialect.positions_per_tick
    for event in _decode(b"[%b]" % b",".join(events)):
        if type(event) is not m.Moved:
            if type(event) is m.TurnStarted or (type(event) is m.Clock and event.retreat is None):
                clocks.append((sum(map(len, parts)), event))
            parts.append(encode(event, dialect))
            if isinstance(event, _NOTABLE):
                notable.append(event)
            continue
        worms, shots = event.worms, event.shots
        # Skipping by tick, not by batch, gives the same messages through a failover.
        if budget and event.tick % -(-(len(worms) + len(shots)) // budget):
            continue
        for worm in worms:
            parts.append(wire.worm_pos(*worm))
        for shot in shots:
            parts.append(wire.shot_pos(*shot))
    return Batch(b"".join(parts), notable, clocks)


def encode(event: m.Event, dialect: Dialect) -> bytes:
    """Empty for an event that the protocol has no word for."""
    match event:
        case m.Clock(retreat=None):
            return wire.SECOND
        case m.Charged():
            return b""
        case m.Aimed():
            return aim(event.steps, dialect)
        case m.Placed():
            return wire.worm_pos(event.worm, event.x, event.y, event.facing, event.angle)
        case m.MotionChanged():
            return wire.worm_state(event.worm, wire.STATES[event.motion])
        case m.Launched():
            weapon = wire.WEAPON_IDS[event.kind]
            return wire.shot_create(event.shot, weapon, event.facing, event.x, event.y, event.angle)
        case m.Exploded():
            place = wire.shot_pos(event.shot, event.x, event.y, event.angle)
            return place + wire.shot_explode(event.shot)
        case m.Hurt():
            return wire.worm_hp(event.worm, event.hp)
        case m.TurnStarted():
            clock = wire.SECOND * (CLOCK_START + 1 - event.seconds)
            return wire.turn_start(event.seat, event.worm) + wire.wind(event.wind) + clock
        case m.TurnEnded() if dialect.puts_weapon_away:
            return wire.weapon_held(wire.NO_WEAPON)
        case m.Selected():
            return wire.weapon_held(wire.WEAPON_IDS[event.weapon])
        case m.WindChanged():
            return wire.wind(event.wind)
        case m.AmmoChanged(left=0):
            return wire.ammo_empty(wire.WEAPON_IDS[event.weapon])
        case m.Fired(weapon="air_strike" | "teleport"):
            return wire.target_ok(wire.WEAPON_IDS[event.weapon])
        case m.PlayerLeft():
            return wire.player_left(event.seat)
        case m.PlayerLost():
            return wire.player_lost(event.seat)
        case m.GameOver(winner=int(winner)):
            return wire.player_won(winner)
    return b""


def aim(steps: int, dialect: Dialect) -> bytes:
    if dialect.single_aim_steps:
        return wire.aim_step(1 if steps > 0 else -1) * abs(steps)
    return wire.aim_step(steps) if steps else b""
