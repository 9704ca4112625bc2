import json
from random import Random

import msgspec
import pytest

from matchbus import Refused, Seat
from matchbus.runtime.match import Match
from matchbus.runtime.records import Setup
from matchbus.runtime.rules import Rules
from matchbus_games.blokus import Blokus
from matchbus_games.blokus.board import DISTINCT_SHAPES, Board
from matchbus_games.blokus.bots import easy, medium
from matchbus_games.blokus.messages import PlacePiece
from matchbus_games.blokus.pieces import OFFSETS, PIECES, ROTATIONS
from tests.games.blokus.reference import ORACLE, PLACEMENTS, native_command, played

RULES = Rules("blokus", Blokus)


def new_match(bots=(None,) * 4, **options):
    seats = [Seat(name=f"p{number}", bot=bot) for number, bot in enumerate(bots)]
    return Match(RULES, Setup(game="blokus", version=1, seed="s", options=options, seats=seats))


def send(match, seat, type, after_ms=0, **fields):
    match.play((match.time + after_ms, seat, json.dumps({"type": type, **fields}).encode()))


def events(match):
    return [json.loads(event) for event in match.take_events()[0]]


def view(match):
    return json.loads(match.view(None))


def test_all_168_placements_fill_the_original_cells():
    assert [[list(cell) for cell in piece] for piece in PIECES] == PLACEMENTS["pieces"]
    assert len(PLACEMENTS["placements"]) == len(OFFSETS) == 168
    for row in PLACEMENTS["placements"]:
        offsets = OFFSETS[row["id"], row["rotation"], row["flipped"]]
        assert sorted(map(list, offsets)) == row["offsets"]
    assert sum(map(len, DISTINCT_SHAPES)) == 91


@pytest.mark.parametrize("game", ORACLE, ids=lambda game: game["game"])
def test_oracle_game(game):
    match = new_match()
    blocked = []
    for move in game["moves"]:
        seat = move["seat"]
        assert len(match.state.board.legal_moves(seat)) == move["legal"]
        if not move["legal"]:
            assert seat in blocked
            continue
        send(match, seat, after_ms=7, **native_command(move))
        (event,) = events(match)
        blocked += event["blocked"]
        assert sorted(map(list, match.state.moves[-1].cells())) == move["cells"]
        board = view(match)["board"]
        assert all(board[y][x] == str(seat) for x, y in move["cells"])
    assert event["turn"] is None
    assert match.outcome.scores == game["scores"]
    details = json.loads(match.details)
    assert [move["piece"] for move in details["moves"]] == [move["id"] for move in played(game)]
    assert sum(details["thinking_ms"]) == 7 * len(played(game))


def test_the_oracle_covers_both_bonuses():
    assert {104, 109} <= {score for game in ORACLE for score in game["scores"]}


@pytest.mark.parametrize("moves_made", [0, 21, 50])
def test_exactly_the_generated_moves_are_accepted(moves_made):
    match = new_match()
    for move in played(ORACLE[0])[:moves_made]:
        send(match, move["seat"], **native_command(move))
    seat, moves = match.state.turn, match.state.moves

    def filled(move):
        offsets = OFFSETS[move.piece, move.rotation, move.flipped]
        return frozenset((move.x + x, move.y + y) for x, y in offsets)

    board, accepted = Board.after(moves), set()
    for piece, rotation, flipped in OFFSETS:
        for cell in range(400):
            move = PlacePiece(piece, *divmod(cell, 20), rotation, flipped)
            try:
                board.place(seat, move)
            except Refused:
                continue
            accepted.add(filled(move))
            board = Board.after(moves)
    assert accepted == {filled(move) for move in board.legal_moves(seat)}
    assert len(accepted) == played(ORACLE[0])[moves_made]["legal"]


@pytest.mark.parametrize(
    ("seat", "move", "code"),
    [
        (1, {"piece": 1, "x": 1, "y": 17}, "not_your_turn"),
        (0, {"piece": 0, "x": 1, "y": 1}, "piece_used"),
        (0, {"piece": 3, "x": 1, "y": 1, "rotation": "N"}, "off_board"),
        (0, {"piece": 3, "x": 1, "y": 1, "rotation": "W"}, "off_board"),
        (0, {"piece": 1, "x": 0, "y": 0}, "cell_taken"),
        (0, {"piece": 1, "x": 1, "y": 0}, "touches_side"),
        (0, {"piece": 1, "x": 5, "y": 5}, "no_corner"),
        (0, {"piece": 21, "x": 1, "y": 1}, "bad_command"),
        (0, {"piece": 1, "x": 20, "y": 1}, "bad_command"),
        (0, {"piece": 1, "x": 1, "y": 1, "rotation": "Q"}, "bad_command"),
    ],
)
def test_a_refused_move_changes_nothing(seat, move, code):
    match = new_match()
    for opener, (x, y) in enumerate([(0, 0), (0, 19), (19, 0), (19, 19)]):
        send(match, opener, "place_piece", piece=0, x=x, y=y, rotation=ROTATIONS[opener])
    before = view(match)
    events(match)
    with pytest.raises(Refused) as refusal:
        send(match, seat, "place_piece", **move)
    assert refusal.value.code == code
    assert (view(match), events(match)) == (before, [])


def test_conceding_keeps_the_score_and_rounds_go_on_without_the_last_seat():
    match = new_match()
    send(match, 3, "concede")
    assert events(match) == [
        {
            "type": "conceded",
            "seat": 3,
            "left": False,
            "ms": 0,
            "turn": 0,
            "round": 1,
            "blocked": [],
        }
    ]
    with pytest.raises(Refused, match="already"):
        send(match, 3, "concede")
    for seat, (x, y) in enumerate([(0, 0), (0, 19), (19, 0)]):
        send(match, seat, "place_piece", piece=0, x=x, y=y)
    assert (view(match)["turn"], view(match)["round"]) == (0, 2)
    for seat in range(3):
        send(match, seat, "concede", after_ms=10)
    assert (match.outcome.scores, match.outcome.ranks) == ([1, 1, 1, 0], [1, 1, 1, 4])
    assert view(match)["thinking_ms"] == [10, 10, 10, 0]


def test_leaving_concedes_once_and_the_last_to_leave_ends_the_game():
    match = new_match()
    send(match, 0, "concede")
    for seat in range(4):
        match.note_presence(0, seat, "left")
    assert [event["seat"] for event in events(match)] == [0, 1, 2, 3]
    assert match.outcome.ranks == [1, 1, 1, 1]


def test_the_clock_plays_for_whoever_stalls_or_has_dropped():
    match = new_match()
    match.note_presence(0, 1, "away")
    match.advance(119_999)
    assert events(match) == []
    match.advance(240_000)
    moves = [event["move"] for event in events(match)]
    assert [(move["seat"], move["by"], move["ms"]) for move in moves] == [
        (0, "clock", 120_000),
        (1, "clock", 120_000),
    ]
    assert view(match)["seconds_left"] == 120


def test_a_recovered_match_plays_the_same_random_moves():
    match = new_match(turn_seconds=5)
    match.advance(50_000)
    match.checkpoint()
    for _ in range(5):
        send(match, match.state.turn, "place_random")
    recovered = Match(RULES, match.setup, match.latest)
    recovered.replay(match.tail)
    for each in (match, recovered):
        each.advance(1_000_000)
    assert match.outcome is not None
    assert (recovered.view(0), recovered.outcome) == (match.view(0), match.outcome)


def test_bots_are_asked_in_turn_and_finish_a_game():
    match = new_match(bots=["easy", "medium", "easy", "medium"])
    random = Random(1)
    while match.bot_requests:
        seat, level = match.bot_requests.popitem()
        move = RULES.game.think(RULES.decode_view(match.view(seat)), seat, level, random)
        match.play((0, seat, msgspec.json.encode(move)))
    assert view(match)["status"] == ["blocked"] * 4
    assert {move["by"] for move in view(match)["moves"]} == {"bot"}


def test_medium_wins_at_least_70_percent_of_200_games_against_three_easy():
    wins = 0
    for seed in range(200):
        random, board, strong = Random(seed), Board.after(), seed % 4
        playing = [0, 1, 2, 3]
        while playing:
            seat = playing.pop(0)
            if board.can_move(seat):
                board.place(seat, (medium if seat == strong else easy)(board, seat, random))
                playing.append(seat)
        wins += board.scores[strong] > max(board.scores[:strong] + board.scores[strong + 1 :])
    assert wins >= 140


@pytest.mark.parametrize("level", Blokus.bots)
def test_a_bot_is_still_asked_after_the_clock_made_its_last_move(level):
    match = new_match(bots=[level] * 4, turn_seconds=1)
    while "blocked" not in match.state.status:
        match.advance(match.due)
    seat = match.state.status.index("blocked")
    move = RULES.think(match.view(seat), seat, match.bot_requests[seat], Random(0))
    with pytest.raises(Refused, match="not your turn"):
        match.play((match.time, seat, move))
