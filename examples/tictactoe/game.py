from importlib.resources import files
from random import Random
from typing import Annotated

from msgspec import Meta, Struct

from matchbus import Game, Message, Refused, Table, command, timer

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


class Mark(Message):
    cell: Annotated[int, Meta(ge=0, le=8)]


class Marked(Message):
    seat: int
    cell: int


class Board(Struct):
    cells: list[int | None]
    turn: int = 0


class TicTacToe(Game[Board]):
    title = "Tic-tac-toe"
    bots = ("easy",)
    page = files(__package__) / "page"

    def start(self, table: Table) -> Board:
        table.set_timer("too_slow", seconds=30)
        table.ask_bot(0)
        return Board([None] * 9)

    def view(self, board: Board, table: Table, seat: int | None) -> Board:
        return board

    @command
    def mark(self, board: Board, table: Table, seat: int, move: Mark) -> None:
        if seat != board.turn or board.cells[move.cell] is not None:
            raise Refused("not_allowed", "Mark a free cell, on your turn.")
        board.cells[move.cell], board.turn = seat, 1 - seat
        table.emit(Marked(seat, move.cell))
        won = any(all(board.cells[cell] == seat for cell in line) for line in LINES)
        if won or None not in board.cells:
            table.finish(winners=[seat] if won else [])
        else:
            table.set_timer("too_slow", seconds=30)
            table.ask_bot(board.turn)

    @timer
    def too_slow(self, board: Board, table: Table) -> None:
        table.finish(winners=[1 - board.turn])

    def think(self, board: Board, seat: int, level: str, random: Random) -> Mark:
        return Mark(random.choice([cell for cell in range(9) if board.cells[cell] is None]))
