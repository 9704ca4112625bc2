"""The fixed geometry: cells, pillars, and where a held direction leads."""

from collections.abc import Iterator
from functools import cache
from random import Random
from typing import Final, Literal, NamedTuple

TICK_RATE: Final = 30
WIDTH: Final = 13
HEIGHT: Final = 11
UNIT: Final = 10
"""Steps from one cell's centre to the next. A player takes one step a tick."""
ASSIST: Final = 7
"""From how many steps off a corridor a player is slid into it."""
CRATE_CHANCE: Final = 0.7
CORNERS: Final = (0, WIDTH * HEIGHT - 1, WIDTH * (HEIGHT - 1), WIDTH - 1)
"""By seat. Two players start opposite each other."""

Direction = Literal["up", "down", "left", "right"]
HEADINGS: Final[dict[Direction, tuple[int, int]]] = {
    "up": (0, -1),
    "down": (0, 1),
    "left": (-1, 0),
    "right": (1, 0),
}


class Route(NamedTuple):
    """What holding a direction at a position does, if no crate or bomb is in the way."""

    here: int
    vx: int = 0
    vy: int = 0
    steps: int = 0
    """To the next centre, where the route is decided again."""
    ahead: int = -1
    """The cell of that centre."""
    needs: tuple[int, ...] = ()
    """The cells that must be free."""
    landing: int | None = None
    """Where a jump over the last of `needs` would end."""


def cell_at(x: int, y: int) -> int:
    return (y + UNIT // 2) // UNIT * WIDTH + (x + UNIT // 2) // UNIT


def centre(cell: int) -> tuple[int, int]:
    return cell % WIDTH * UNIT, cell // WIDTH * UNIT


def distance(cell: int, other: int) -> int:
    return abs(cell % WIDTH - other % WIDTH) + abs(cell // WIDTH - other // WIDTH)


def ray(cell: int, dx: int, dy: int) -> Iterator[int]:
    """The cells in a line from `cell`, up to the wall or a pillar."""
    column, row = cell % WIDTH + dx, cell // WIDTH + dy
    while _is_floor(column, row):
        yield row * WIDTH + column
        column, row = column + dx, row + dy


def _is_floor(column: int, row: int) -> bool:
    return 0 <= column < WIDTH and 0 <= row < HEIGHT and not (column % 2 and row % 2)


FLOOR: Final = tuple(c for c in range(WIDTH * HEIGHT) if _is_floor(c % WIDTH, c // WIDTH))
RAYS: Final = {cell: [tuple(ray(cell, *way)) for way in HEADINGS.values()] for cell in FLOOR}
_CRATE_CELLS: Final = [cell for cell in FLOOR if all(distance(cell, c) > 1 for c in CORNERS)]


def scatter_crates(random: Random) -> set[int]:
    return {cell for cell in _CRATE_CELLS if random.random() < CRATE_CHANCE}


@cache  # Players keep to the corridors, so there are some 7,000 routes in all.
def route(x: int, y: int, held: Direction | None) -> Route:
    here = cell_at(x, y)
    if held is None:
        return Route(here)
    dx, dy = HEADINGS[held]
    # Corridors run along the even rows and columns.
    offset = ((y if dx else x) + UNIT) % (2 * UNIT) - UNIT
    if abs(offset) > ASSIST:
        return Route(here)
    if offset:
        slide = -1 if offset > 0 else 1
        vx, vy = (0, slide) if dx else (slide, 0)
        steps = abs(offset)
    else:
        vx, vy = dx, dy
        steps = UNIT - (x * dx + y * dy) % UNIT
    to_x, to_y = x + vx * steps, y + vy * steps
    if not _is_floor(to_x // UNIT, to_y // UNIT):
        return Route(here)
    ahead = cell_at(to_x, to_y)
    onward = ray(ahead, dx, dy)
    needs: tuple[int, ...] = () if ahead == here else (ahead,)
    if offset:
        around_corner = next(onward, None)
        if around_corner is None:
            return Route(here)
        needs = (*needs, around_corner)
    return Route(here, vx, vy, steps, ahead, needs, next(onward, None))
