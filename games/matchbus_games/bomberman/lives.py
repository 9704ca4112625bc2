"""What happens to a player: power-ups, flames, death and respawn."""

from typing import Final

from matchbus_games.bomberman.arena import NEVER, Arena, BombermanTable, Fire
from matchbus_games.bomberman.blasts import reach
from matchbus_games.bomberman.board import CORNERS, centre, distance
from matchbus_games.bomberman.messages import Died, Escaped, PickedUp, Respawned
from matchbus_games.bomberman.motion import halt, place
from matchbus_games.bomberman.powers import EFFECTS, PERMANENT, start_effect

RESPAWN_TICKS: Final = 60


def meet_cell(arena: Arena, table: BombermanTable, seat: int) -> None:
    """Apply the flames and then the power-up on a living player's cell."""
    player = arena.players[seat]
    cell = player.cell(arena.tick)
    if cell in arena.burning:
        for fire in arena.fires:
            if cell in fire.flame.cells and not _escapes(arena, table, seat, cell, fire):
                _kill(arena, table, seat, fire.flame.owner)
                return
    if kind := arena.power_ups.pop(cell, None):
        if kind in PERMANENT:
            PERMANENT[kind](player.powers, table.options.bomb_cap)
        else:
            start_effect(player.powers, kind, arena.tick)
        table.emit(PickedUp(seat, cell, kind, player.powers))


def _escapes(arena: Arena, table: BombermanTable, seat: int, cell: int, fire: Fire) -> bool:
    powers = arena.players[seat].powers
    for name, effect in EFFECTS.items():
        escaped_before = (seat, name) in fire.escapes
        works = powers.effects.get(name, 0) > arena.tick or (
            escaped_before and effect.outlasts_flame
        )
        if not (works and effect.protects):
            continue
        if effect.protects(distance(cell, fire.flame.cell), fire.flame.range):
            if not escaped_before:
                fire.escapes.append((seat, name))
                if effect.toll:
                    effect.toll(powers)
                table.emit(Escaped(seat, name, powers))
            return True
    return False


def _kill(arena: Arena, table: BombermanTable, seat: int, killer_seat: int) -> None:
    victim, killer = arena.players[seat], arena.players[killer_seat]
    points = -1 if killer.side == victim.side else 1
    killer.score.kills += points
    killer.score.round_kills += points
    victim.score.deaths += 1
    victim.score.round_deaths += 1
    victim.alive = False
    if victim.score.round_deaths != table.options.player_deaths:
        victim.respawns = arena.tick + RESPAWN_TICKS
    halt(arena, table, seat)
    arena.player_due[seat] = victim.respawns or NEVER
    table.emit(Died(seat, killer_seat, victim.respawns, arena.scores()))


def respawn(arena: Arena, table: BombermanTable, seat: int) -> None:
    player = arena.players[seat]
    place(arena, table, seat, *centre(_safest_corner(arena, seat)))
    player.alive = True
    player.respawns = None
    player.powers.effects = {}
    start_effect(player.powers, "shield", arena.tick)
    table.emit(Respawned(seat, player.powers))


def _safest_corner(arena: Arena, seat: int) -> int:
    """Out of every blast's way, then furthest from the nearest enemy, then the player's own."""
    threatened = arena.burning.union(*(reach(arena, bomb) for bomb in arena.bombs.values()))
    side = arena.players[seat].side
    enemies = [p.cell(arena.tick) for p in arena.players if p.alive and p.side != side]
    return max(
        CORNERS,
        key=lambda corner: (
            corner not in threatened,
            min((distance(corner, enemy) for enemy in enemies), default=0),
            corner == CORNERS[seat],
        ),
    )
