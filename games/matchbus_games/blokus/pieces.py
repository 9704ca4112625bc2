"""The 21 pieces and the ways to turn them."""

from typing import Final, Literal, get_args

Rotation = Literal["S", "W", "N", "E"]
Cell = tuple[int, int]

SIZE: Final = 20
SEATS: Final = 4
ROTATIONS: Final[tuple[Rotation, ...]] = get_args(Rotation)
"""Clockwise quarter turns, from `S`, which leaves a piece as it is."""

PIECES: Final[tuple[tuple[Cell, ...], ...]] = (
    ((0, 0),),
    ((0, 0), (0, 1)),
    ((0, 0), (0, 1), (1, 0)),
    ((0, 0), (0, 1), (0, 2)),
    ((0, 0), (0, 1), (0, 2), (0, 3)),
    ((0, 0), (1, 0), (0, 1), (0, 2)),
    ((0, 0), (1, 0), (2, 0), (1, 1)),
    ((0, 0), (1, 0), (0, 1), (1, 1)),
    ((0, 0), (1, 0), (1, 1), (2, 1)),
    ((0, 0), (0, 1), (0, 2), (0, 3), (0, 4)),
    ((0, 0), (0, 1), (0, 2), (0, 3), (-1, 3)),
    ((0, 0), (0, 1), (0, 2), (-1, 2), (-1, 3)),
    ((0, 0), (0, 1), (0, 2), (-1, 1), (-1, 2)),
    ((0, 0), (1, 0), (1, 1), (1, 2), (0, 2)),
    ((0, 0), (0, 1), (0, 2), (0, 3), (1, 1)),
    ((0, 0), (0, 1), (0, 2), (1, 2), (-1, 2)),
    ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2)),
    ((0, 0), (1, 0), (1, 1), (2, 1), (2, 2)),
    ((0, 0), (0, 1), (1, 1), (2, 1), (2, 2)),
    ((0, 0), (0, 1), (1, 1), (2, 1), (1, 2)),
    ((0, 0), (0, 1), (1, 0), (-1, 0), (0, -1)),
)
"""Each piece's cells as (x, y) from its origin, smallest piece first."""


def _turned(cells: tuple[Cell, ...], rotation: Rotation, flipped: bool) -> tuple[Cell, ...]:
    if flipped:
        cells = tuple((-x, y) for x, y in cells)
    for _ in range(ROTATIONS.index(rotation)):
        cells = tuple((-y, x) for x, y in cells)
    return cells


OFFSETS: Final = {
    (piece, rotation, flipped): _turned(cells, rotation, flipped)
    for piece, cells in enumerate(PIECES)
    for flipped in (False, True)
    for rotation in ROTATIONS
}
"""The cells that (piece, rotation, flipped) fills, from its origin."""
