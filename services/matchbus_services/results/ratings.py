"""Each player's skill in each game and mode, and how a result changes it."""

from collections.abc import Sequence
from functools import cache
from typing import Final

from msgspec import Struct
from openskill.models import PlackettLuce

from matchbus.bus import keys
from matchbus.model import Player

# openskill's defaults times 60, and shifted so that a newcomer's rating is 1,000.
FIRST_MU: Final = 2500.0
FIRST_SIGMA: Final = 500.0
_MODEL: Final = PlackettLuce(mu=FIRST_MU, sigma=FIRST_SIGMA, beta=250, tau=5)


class Skill(Struct, frozen=True):
    mu: float = FIRST_MU
    """The best estimate, which matching goes by."""
    sigma: float = FIRST_SIGMA
    matches: int = 0

    @property
    def rating(self) -> float:
        """What the player has shown for certain, so that one lucky win tops no leaderboard."""
        return round(self.mu - 3 * self.sigma, 1)


class Ratings(Struct):
    player: Player
    skills: dict[str, Skill] = {}
    """By `queue_name`."""


def queue_name(game: str, mode: str) -> str:
    return f"{game}:{mode}"


def ratings_key(player: str) -> str:
    return keys.home(f"ratings:{player}")


def leaderboard_key(queue: str) -> str:
    """Sorted set of player ids, by rating."""
    return keys.home(f"leaderboard:{queue}")


def rate(
    skills: Sequence[Skill | None], teams: Sequence[int | None], ranks: Sequence[int]
) -> dict[int, Skill]:
    """The new skill of each seat that has one. All three arguments are by seat.

    A side with no rated player is left out, so there is nothing to gain from beating guests.
    """
    by_team: dict[int, list[int]] = {}
    for seat, team in enumerate(teams):
        by_team.setdefault(seat if team is None else team, []).append(seat)
    sides = [side for side in by_team.values() if any(skills[seat] for seat in side)]
    if len(sides) < 2:
        return {}

    @cache
    def after(side_ranks: tuple[int, ...]) -> dict[int, Skill]:
        before = [[skills[seat] or Skill() for seat in side] for side in sides]
        rated = _MODEL.rate(
            [[_MODEL.rating(skill.mu, skill.sigma) for skill in side] for side in before],
            ranks=list(side_ranks),
        )
        return {
            seat: Skill(new.mu, new.sigma, old.matches + 1)
            for members in zip(sides, before, rated, strict=True)
            for seat, old, new in zip(*members, strict=True)
        }

    # A seat stands for its side with its own rank, so one who left a winning team still loses.
    best = [min(ranks[seat] for seat in side) for side in sides]
    return {
        seat: after((*best[:number], ranks[seat], *best[number + 1 :]))[seat]
        for number, side in enumerate(sides)
        for seat in side
        if skills[seat]
    }
