"""Move choosers. Each expects a seat that can move."""

from collections.abc import Callable
from random import Random
from typing import Final

from matchbus_games.blokus.board import Board, beside, bits, diagonal_to
from matchbus_games.blokus.messages import PlacePiece
from matchbus_games.blokus.pieces import PIECES

# What `medium` gives for a cell placed, and for an open corner and a cell within reach of one.
_CELL: Final = 12.0
_CORNER: Final = 2.0
_REACH: Final = 1.0
_RIVAL: Final = 0.6
"""The weight of an opponent's prospects against one's own."""


def easy(board: Board, seat: int, random: Random) -> PlacePiece:
    """A random piece that fits, in a random place."""
    hand = board.hands[seat]
    for piece in random.sample(hand, len(hand)):
        if fits := list(board.fits(seat, (piece,))):
            shape, places = random.choice(fits)
            return shape.move_at(random.choice(list(bits(places))))
    raise ValueError(f"seat {seat} has no move")


def medium(board: Board, seat: int, random: Random) -> PlacePiece:
    """The move that leaves the best position: cells placed, room to grow, and rivals hemmed in."""
    free = [board.empty & allowed for allowed in board.allowed]
    rivals = [
        (reach := _reach(room, corners), corners, _prospects(reach, corners))
        for other, (room, corners) in enumerate(zip(free, board.corners, strict=True))
        if other != seat
    ]
    rated = []
    for shape, places in board.fits(seat, board.hands[seat]):
        for bit in bits(places):
            cells = shape.cells << bit
            untouched = ~cells
            own = _prospects(
                free[seat] & untouched & ~beside(cells), board.corners[seat] | diagonal_to(cells)
            )
            theirs = sum(
                _prospects(reach & untouched, corners) if reach & cells else as_they_are
                for reach, corners, as_they_are in rivals
            )
            value = _CELL * len(PIECES[shape.piece]) + own - _RIVAL * theirs
            rated.append((value + random.random(), shape, bit))
    _, shape, bit = max(rated)
    return shape.move_at(bit)


def _reach(free: int, corners: int) -> int:
    reach = corners & free
    for _ in range(3):
        reach |= beside(reach) & free
    return reach


def _prospects(free: int, corners: int) -> float:
    return _CORNER * (corners & free).bit_count() + _REACH * _reach(free, corners).bit_count()


BOTS: Final[dict[str, Callable[[Board, int, Random], PlacePiece]]] = {
    "easy": easy,
    "medium": medium,
}
