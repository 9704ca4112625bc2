"""The binary protocol without a socket: bytes in, and whole matches out."""

from contextlib import suppress
from itertools import pairwise
from random import Random
from types import SimpleNamespace

import msgspec
import pytest

from matchbus import Refused
from matchbus.native.pushes import Rooms
from matchbus_games.worms import messages as m
from matchbus_gateway.protocols.worms import wire
from matchbus_gateway.protocols.worms.client_state import ClientState
from matchbus_gateway.protocols.worms.parser import Op, Parser, ProtocolError, command_for
from matchbus_gateway.protocols.worms.room_list import ShownRooms, map_label, readable
from matchbus_gateway.protocols.worms.wire import ORIGINAL, PUBLISHED
from tests.games.worms.arena import MAPS, RULES, Arena, random_turn
from tests.gateway.worms import strict
from tests.gateway.worms.strict import message, pack
from tests.gateway.worms.viewer import Viewer

FIELD_COUNTS = {2: 1, 3: 0, 4: 0, 5: 1, 6: 1, 7: 1, 8: 0, 9: 0, 11: 0, 12: 1, 13: 1, 14: 2}
DIALECTS = pytest.mark.parametrize("dialect", [ORIGINAL, PUBLISHED], ids=["original", "published"])


def random_stream(random):
    def integer():
        return random.choice([-(2**31), -1, 0, 1, 5, 2**31 - 1, random.randrange(99_999)])

    def text():
        return random.randbytes(random.choice([0, 1, 19, 1024]))

    requests = [(Op.HELLO, 0, (), (text(),))]
    data = pack(*requests[0][3])
    for opcode in random.choices(list(FIELD_COUNTS), k=30):
        numbers = tuple(integer() for _ in range(FIELD_COUNTS[opcode]))
        strings = (text(), text()) if opcode == strict.CREATE else ()
        requests.append((opcode, integer(), numbers, strings))
        data += message(opcode, requests[-1][1], *numbers, *strings)
    return data, requests


def parse_in_pieces(data, cuts):
    parser, found = Parser(), []
    try:
        for start, end in pairwise([0, *sorted(cuts), len(data)]):
            for request in parser.feed(data[start:end]):
                found.append(request)
    except ProtocolError as error:
        found.append(str(error))
    return found


def test_messages_are_the_same_however_the_bytes_are_split():
    for seed in range(100):
        random = Random(seed)
        data, requests = random_stream(random)
        for cuts in ([], random.choices(range(len(data)), k=40), range(min(len(data), 1500))):
            assert parse_in_pieces(data, cuts) == requests


def test_damaged_bytes_give_messages_or_a_protocol_error_and_only_valid_commands():
    errors = 0
    for seed in range(1000):
        random = Random(seed)
        data = bytearray(random_stream(random)[0])
        for _ in range(5):
            at = random.randrange(len(data))
            data[at : at + random.randrange(3)] = random.randbytes(random.randrange(3))
        found = parse_in_pieces(bytes(data), [])
        assert parse_in_pieces(bytes(data), random.choices(range(len(data)), k=20)) == found
        for request in found:
            if isinstance(request, str):
                errors += 1
            elif command := command_for(request):
                RULES.decode_command(command)
    assert errors > 500


@pytest.mark.parametrize(
    ("data", "error"),
    [
        (pack(-1), "a string of -1 bytes"),
        (b"GET ", "a string of 1195725856 bytes"),
        (pack("a") + message(strict.CREATE, 0, 2, 1025), "a string of 1025 bytes"),
        *((pack("a") + bytes([op]), f"unknown opcode {op}") for op in (0, 1, 10, 15, 255)),
    ],
)
def test_lost_framing_is_noticed_without_waiting_for_more(data, error):
    assert parse_in_pieces(data, [])[-1] == error


def test_names_are_cut_on_a_character_boundary():
    assert wire.room_member(3, "ñ" * 12) == message(20, 3, "ñ" * 9)
    assert readable(b" \x00a\xff\n", 32, "worm") == "a\ufffd"
    assert readable(b"\x00 ", 32, "worm") == "worm"


def test_long_map_names_stay_apart():
    labels = {map_label(f"uno_encima_del_otro_{number}.yaml") for number in range(200)}
    assert len(labels) == 200
    assert {len(label) for label in labels} == {19}
    assert map_label("mapa1.yaml") == "mapa1.yaml"


def play_randomly(arena, random):
    """Yields the events of each step of a whole match."""
    match = arena.match
    while match.outcome is None:
        turn, seat = arena.state.turn, arena.state.current.seat
        for command, seconds in random_turn(random, arena.view(seat)):
            with suppress(Refused):
                match.play((match.time, seat, msgspec.json.encode(command)))
            match.advance(match.time + int(seconds * 1000))
            yield match.take_events()
        while arena.state.turn == turn and match.outcome is None:
            match.advance(match.time + 500)
            yield match.take_events()


def test_random_matches_with_every_weapon_end_and_break_no_client():
    held = {ORIGINAL: set(), PUBLISHED: set()}
    for seed, (name, map) in enumerate(MAPS.items()):
        players = 10 if name == "archipelago.yaml" else 2
        arena = Arena(map, players, seed, traits=(m.BINARY_CLIENT,), turn_seconds=10)
        viewers = [Viewer(arena, dialect, seat) for dialect in held for seat in (0, players - 1)]
        for batch in play_randomly(arena, Random(seed)):
            for viewer in viewers:
                viewer.receive(*batch)
        assert len({worm.seat for worm in arena.view().worms if worm.hp}) <= 1
        for viewer in viewers:
            won = arena.state.winner == viewer.seat
            assert viewer.client.result == ("won" if won else "lost")
            assert viewer.screen.close(viewer.seat, arena.match.outcome.ranks) == b""
            held[viewer.screen.dialect].update(viewer.client.seen("weapon_held"))
    for seen in held.values():
        assert seen - {(0,)} == {(weapon,) for weapon in range(1, 11)}


def test_a_resync_after_lost_events_gives_the_picture_of_one_who_lost_none():
    random, compared = Random(1), 0
    arena = Arena(MAPS["valley.yaml"], turn_seconds=10, max_turns=30)
    dialect = ORIGINAL._replace(positions_per_tick=None)
    steady, patchy = Viewer(arena, dialect, 0), Viewer(arena, dialect, 0)
    for batch in play_randomly(arena, Random(2)):
        steady.receive(*batch)
        if random.random() < 0.5:
            patchy.receive(*batch)
            continue
        patchy.resync(arena)
        if arena.state.phase == "acting":
            assert patchy.client.seconds == steady.client.seconds
        if arena.state.phase != "over":
            assert patchy.client.picture() == steady.client.picture()
            compared += bool(steady.client.shots)
    assert compared > 20
    assert patchy.client.result == steady.client.result


@pytest.mark.parametrize("away_seconds", [0, 3, 9])
def test_the_clock_follows_a_lively_turn_whose_player_drops_and_returns(away_seconds):
    arena = Arena(MAPS["duel.yaml"], rules="lively", turn_seconds=30)
    match, seat = arena.match, arena.state.current.seat
    match.take_events()
    viewer = Viewer(arena, ORIGINAL, 1 - seat)

    def shown_after(seconds):
        match.advance(match.time + seconds * 1000)
        viewer.receive(*match.take_events())
        return viewer.client.seconds

    match.note_presence(match.time, seat, "away")
    assert shown_after(away_seconds) == 10 - away_seconds
    match.note_presence(match.time, seat, "here")
    assert shown_after(10) == 10 - away_seconds
    assert shown_after(19 - away_seconds) == arena.state.seconds == 1


@pytest.mark.parametrize(("dialect", "per_tick"), [(ORIGINAL, 2), (PUBLISHED, 20)])
def test_the_original_client_is_spared_when_many_things_move(dialect, per_tick):
    arena = Arena(MAPS["archipelago.yaml"])
    viewer = Viewer(arena, dialect, 0)
    arena.match.advance(167)
    viewer.receive(*arena.match.take_events())
    positions = viewer.client.seen("worm_pos")
    assert len(positions) == 10 * per_tick
    assert {worm for worm, *_ in positions} == set(range(1, 21))


@pytest.mark.parametrize(
    ("ranks", "sent"),
    [([2, 1], message(16, 1)), ([1, 1], message(15, 0)), ([], message(15, 0))],
    ids=["won", "drawn", "aborted"],
)
def test_a_client_that_missed_the_end_gets_a_result(ranks, sent):
    assert ClientState(ORIGINAL).close(0, ranks) == sent


def test_a_room_that_opens_again_keeps_the_name_that_the_original_client_has_for_it():
    fields = {"name": "twin", "players": [], "capacity": 2}
    first, second = (
        SimpleNamespace(id=number, number=number, options={"map": "m"}, **fields)
        for number in (1, 2)
    )
    rooms = ShownRooms(ORIGINAL)
    rooms.change(Rooms([first, second], []))
    rooms.change(Rooms([], [first.id, second.id]))
    assert rooms.change(Rooms([second], [])) == wire.room_add(2, "twin #2", 0, 2, "m")
