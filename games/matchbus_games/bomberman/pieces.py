"""What stands on the board, as both the rules and the clients hold it. Times are in ticks."""

from msgspec import Struct, field

from matchbus_games.bomberman.board import TICK_RATE, Direction, cell_at


class Powers(Struct):
    """What a player has gathered this round."""

    range: int = 1
    bombs: int = 1
    fuse: int = 3 * TICK_RATE
    effects: dict[str, int] = {}
    """The tick at which each timed power-up, ability or shield stops working."""
    ability_ready: int = 0


class Score(Struct):
    kills: int = 0
    deaths: int = 0
    round_kills: int = 0
    round_deaths: int = 0
    rounds_won: int = 0


class Player(Struct, kw_only=True):
    side: int
    """The team, or the seat where all play against all."""
    ability: str
    x: int = 0
    y: int = 0
    vx: int = 0
    vy: int = 0
    tick: int = 0
    """When the player was at `x`, `y`."""
    lands: int = 0
    """When the latest jump ends."""
    held: Direction | None = None
    at: int = 0
    """The record time of the latest `move`."""
    alive: bool = True
    respawns: int | None = None
    left: bool = False
    powers: Powers = field(default_factory=Powers)
    score: Score = field(default_factory=Score)

    def position(self, tick: int) -> tuple[int, int]:
        return self.x + self.vx * (tick - self.tick), self.y + self.vy * (tick - self.tick)

    def cell(self, tick: int) -> int:
        return cell_at(*self.position(tick))

    def stand(self, x: int, y: int, tick: int) -> None:
        self.x, self.y, self.tick = x, y, tick
        self.vx = self.vy = self.lands = 0


class Bomb(Struct):
    owner: int
    cell: int
    range: int
    explodes: int


class Flame(Struct):
    """The blast of one bomb."""

    owner: int
    cell: int
    range: int
    cells: list[int]
    until: int
