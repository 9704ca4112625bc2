"""Rounds, and who wins them and the match."""

from collections.abc import Callable, Iterable
from typing import Final

from matchbus_games.bomberman.arena import NEVER, Arena, BombermanTable
from matchbus_games.bomberman.board import CORNERS, centre, scatter_crates
from matchbus_games.bomberman.messages import RoundEnded
from matchbus_games.bomberman.motion import halt
from matchbus_games.bomberman.pieces import Player, Powers
from matchbus_games.bomberman.powers import ticks

PAUSE_TICKS: Final = 90


def set_up_round(arena: Arena, table: BombermanTable) -> None:
    minutes = table.options.minutes
    arena.round += 1
    arena.round_ends = arena.tick + ticks(minutes * 60) if minutes else None
    arena.next_round = None
    arena.crates = scatter_crates(table.random)
    arena.power_ups = {}
    arena.player_due = [NEVER] * len(arena.players)
    for player, corner in zip(arena.players, CORNERS, strict=False):
        player.stand(*centre(corner), arena.tick)
        player.alive = not player.left
        player.powers = Powers()
        player.score.round_kills = player.score.round_deaths = 0
    arena.plan_board()


def end_round_if_over(arena: Arena, table: BombermanTable) -> None:
    """Of the sides with a life left, the one with the most kills this round wins it."""
    standing = {player.side for player in arena.players if player.alive or player.respawns}
    deaths = sum(player.score.round_deaths for player in arena.players)
    out_of_deaths = 0 < table.options.total_deaths <= deaths
    if len(standing) > 1 and not out_of_deaths and arena.tick != arena.round_ends:
        return
    best = _leaders(standing, lambda side: sum(p.score.round_kills for p in _members(arena, side)))
    winners = [seat for seat, player in enumerate(arena.players) if best == [player.side]]
    for seat, player in enumerate(arena.players):
        player.score.rounds_won += seat in winners
        player.respawns = None
        halt(arena, table, seat)
    arena.bombs, arena.fires, arena.burning = {}, [], set()
    if _another_round(arena, table):
        arena.next_round = arena.tick + PAUSE_TICKS
        arena.plan_board()
    else:
        finish(arena, table)
    table.emit(RoundEnded(arena.round, winners, arena.next_round, arena.scores()))


def sides_present(arena: Arena) -> set[int]:
    return {player.side for player in arena.players if not player.left}


def _another_round(arena: Arena, table: BombermanTable) -> bool:
    sides = sides_present(arena)
    tied = len(_leaders(sides, lambda side: _merit(arena, table, side))) > 1
    return len(sides) > 1 and arena.round < table.options.rounds + (table.options.tiebreak and tied)


def finish(arena: Arena, table: BombermanTable) -> None:
    """Team-mates share a rank. Whoever left is last."""
    merits = [(0, 0) if p.left else (1, _merit(arena, table, p.side)) for p in arena.players]
    by_kills = table.options.win_by == "kills"
    table.finish(
        ranks=[1 + sum(other > own for other in merits) for own in merits],
        scores=[score.kills if by_kills else score.rounds_won for score in arena.scores()],
        details={
            "rounds": arena.round,
            "players": [
                {"kills": score.kills, "deaths": score.deaths, "rounds_won": score.rounds_won}
                for score in arena.scores()
            ],
        },
    )


def _merit(arena: Arena, table: BombermanTable, side: int) -> int:
    members = _members(arena, side)
    if table.options.win_by == "kills":
        return sum(player.score.kills for player in members)
    return members[0].score.rounds_won


def _members(arena: Arena, side: int) -> list[Player]:
    return [player for player in arena.players if player.side == side]


def _leaders(sides: Iterable[int], merit: Callable[[int], int]) -> list[int]:
    merits = {side: merit(side) for side in sides}
    return [side for side, own in merits.items() if own == max(merits.values())]
