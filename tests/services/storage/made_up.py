"""Players and finished matches that no server has seen."""

import itertools
import secrets

from msgspec.structs import replace

from matchbus import Seat, Seating
from matchbus.bus.messages import Finished, Start
from matchbus.model import FIRST_GUEST_NUMBER, Player
from matchbus.native.matchmaking import PastSeat
from matchbus.runtime.records import Outcome, Setup
from matchbus_services.jobs.recording import EndedMatch
from matchbus_services.storage.database import now_ms

QUEUE = "made-up:x"
_numbers = itertools.count(1)


def player(kind="outside"):
    number = next(_numbers)
    return Player(f"{kind}:{number}", number + FIRST_GUEST_NUMBER * (kind == "guest"), f"p{number}")


def ended(players, outcome=None, *, queued=True, inputs=None, ago=0, **more):
    """By default they finish in order, and each has made a move."""
    match = secrets.token_hex(8)
    seats = [Seat(name=one.name if one else "bot") for one in players]
    setup = Setup(game="made-up", version=1, seed="", options={}, seats=seats)
    start = Start(
        match=match, room="", setup=setup, players=players, expected=[], mode="x", queued=queued
    )
    outcome = outcome or Outcome(ranks=list(range(1, len(players) + 1)))
    finished = Finished(match=match, shard="mb.1", start=start, outcome=outcome, **more)
    moves = [(0, seat, b"{}") for seat in range(len(players))]
    return EndedMatch(finished, start, now_ms() - ago, moves if inputs is None else inputs)


def ended_world(players, **more):
    world = ended(players, **more)
    world.start.setup = replace(world.start.setup, seating=Seating(fewest=1, most=2, drop_in=True))
    return world


def part_of(world, leaver, stay="1.1"):
    """The result of a player who left before the end."""
    seats = [PastSeat(leaver.name, leaver.id, None, None)]
    part = replace(
        world.finished, match=f"{world.start.match}.{stay}", seats=seats, leaver=leaver.id
    )
    return world._replace(finished=part)
