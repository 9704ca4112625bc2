"""Turns, the clock and the end of the game."""

from collections.abc import Mapping
from importlib.resources import files
from random import Random
from typing import Any, ClassVar

import msgspec

from matchbus import Game, Refused, Seating, Table, command, timer
from matchbus_games.blokus.board import Board, rows
from matchbus_games.blokus.bots import BOTS, easy
from matchbus_games.blokus.messages import (
    BlokusOptions,
    Chooser,
    Concede,
    Conceded,
    Details,
    Move,
    Placed,
    PlacePiece,
    PlaceRandom,
    Status,
    View,
)
from matchbus_games.blokus.pieces import SEATS

BlokusTable = Table[BlokusOptions]


class State(msgspec.Struct):
    board: Board
    moves: list[Move]
    status: list[Status]
    thinking_ms: list[int]
    turn: int | None = 0
    round: int = 1
    turn_began: float = 0.0


class Blokus(Game[State, BlokusOptions]):
    title = "Blokus"
    seats = SEATS
    modes: ClassVar[Mapping[str, Mapping[str, Any]]] = {"default": {}, "daily": {"turn_days": 3}}
    events = (Placed, Conceded)
    bots = tuple(BOTS)
    page = files(__package__) / "page"

    def seating(self, options: BlokusOptions, map: None) -> Seating:
        return Seating(fewest=SEATS, most=SEATS, correspondence=options.turn_days > 0)

    def start(self, table: BlokusTable) -> State:
        state = State(Board.after(), [], ["playing"] * SEATS, [0] * SEATS)
        _begin_turn(state, table, 0)
        return state

    def view(self, state: State, table: BlokusTable, seat: int | None) -> View:
        return View(
            board=rows(state.moves),
            hands=state.board.hands,
            moves=state.moves,
            scores=state.board.scores,
            status=state.status,
            thinking_ms=state.thinking_ms,
            turn=state.turn,
            round=state.round,
            turn_seconds=table.options.seconds_per_turn,
            seconds_left=table.time_left("clock"),
        )

    def waiting_for(self, state: State, table: BlokusTable) -> list[int]:
        return [] if state.turn is None else [state.turn]

    @command
    def place_piece(self, state: State, table: BlokusTable, seat: int, move: PlacePiece) -> None:
        _require_turn(state, seat)
        _place(state, table, seat, move, "bot" if table.seats[seat].bot else "player")

    @command
    def place_random(self, state: State, table: BlokusTable, seat: int, _: PlaceRandom) -> None:
        _require_turn(state, seat)
        _place(state, table, seat, easy(state.board, seat, table.random), "random")

    @command
    def concede(self, state: State, table: BlokusTable, seat: int, _: Concede) -> None:
        if state.status[seat] == "conceded":
            raise Refused("conceded", "You have already conceded.")
        _retire(state, table, seat, left=False)

    @timer
    def clock(self, state: State, table: BlokusTable) -> None:
        assert state.turn is not None
        _place(state, table, state.turn, easy(state.board, state.turn, table.random), "clock")

    def left(self, state: State, table: BlokusTable, seat: int) -> None:
        if state.status[seat] == "playing":
            _retire(state, table, seat, left=True)

    def think(self, view: View, seat: int, level: str, random: Random) -> PlacePiece | PlaceRandom:
        if view.turn != seat:
            # The clock moved first, and the seat may have no move left. This will be refused.
            return PlaceRandom()
        return BOTS[level](Board.after(view.moves), seat, random)


def _require_turn(state: State, seat: int) -> None:
    if seat != state.turn:
        raise Refused("not_your_turn", "It is not your turn.")


def _place(state: State, table: BlokusTable, seat: int, put: PlacePiece, by: Chooser) -> None:
    state.board.place(seat, put)
    ms = _stop_clock(state, table, seat)
    move = Move(
        seat, put.piece, put.x, put.y, put.rotation, put.flipped, put.note, by, state.round, ms
    )
    state.moves.append(move)
    blocked = _pass_turn(state, table, seat)
    table.emit(Placed(move, state.board.scores[seat], state.turn, state.round, blocked))


def _retire(state: State, table: BlokusTable, seat: int, *, left: bool) -> None:
    state.status[seat] = "conceded"
    ms, blocked = 0, []
    if seat == state.turn:
        ms = _stop_clock(state, table, seat)
        blocked = _pass_turn(state, table, seat)
    table.emit(Conceded(seat, left, ms, state.turn, state.round, blocked))


def _stop_clock(state: State, table: BlokusTable, seat: int) -> int:
    ms = round((table.now - state.turn_began) * 1000)
    state.thinking_ms[seat] += ms
    return ms


def _pass_turn(state: State, table: BlokusTable, seat: int) -> list[int]:
    """Give the turn to the next seat that can move, or finish. Returns the seats found blocked."""
    blocked: list[int] = []
    for step in range(seat + 1, seat + 1 + SEATS):
        following = step % SEATS
        if state.status[following] != "playing":
            continue
        if state.board.can_move(following):
            state.round += step // SEATS
            _begin_turn(state, table, following)
            return blocked
        state.status[following] = "blocked"
        blocked.append(following)
    state.round += (seat + 1) // SEATS
    state.turn = None
    table.cancel_timer("clock")
    table.finish(scores=state.board.scores, details=Details(state.moves, state.thinking_ms))
    return blocked


def _begin_turn(state: State, table: BlokusTable, seat: int) -> None:
    state.turn = seat
    state.turn_began = table.now
    table.set_timer("clock", table.options.seconds_per_turn)
    if table.seats[seat].bot:
        table.ask_bot(seat)
