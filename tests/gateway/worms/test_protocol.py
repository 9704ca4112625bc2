"""Both binary ports, against real processes."""

import asyncio
import itertools
import socket
from random import Random

import pytest

from matchbus import Refused
from matchbus.model import RoomSettings
from matchbus_client import Client
from matchbus_games.worms import messages as m
from tests.gateway.worms import strict
from tests.gateway.worms.remote import start_match
from tests.gateway.worms.strict import (
    AIM,
    CHARGE,
    CREATE,
    FIRE,
    FUSE,
    JOIN,
    LEAVE,
    SELECT,
    message,
    pack,
)
from tests.support.stack import PATIENCE, Stack, eventually, http_get

LONG_NAME = "a_map_with_a_very_long_name.yaml"
DECK = """\
metadata: {ancho: 78.26087, alto: 44.52174, fondo: tex3.jpg}
objetos:
  - vida_gusanos: 30
  - {tipo: viga, tamanio: chica, x: 20, y: 20, angulo: 0}
  - {tipo: viga, tamanio: chica, x: 26, y: 20, angulo: -0.1}
  - {tipo: gusano, x: 18, y: 19}
  - {tipo: gusano, x: 27, y: 19}
armas:
  - {tipo: Mortero, habilitada: no}
  - {tipo: Banana, municiones: 1}
"""

room_names = (f"room {number}" for number in itertools.count())
both_ports = pytest.mark.parametrize("published", [False, True], ids=["original", "published"])


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    (folder / "deck.yaml").write_text(DECK)
    (folder / LONG_NAME).write_text(DECK.replace("30", "77"))
    (folder / "skirmish.yaml").write_text(DECK.partition("armas")[0])
    (folder / "broken.yaml").write_text(DECK.replace("x: 18", "x: left"))
    with Stack({"maps_dir": folder, "clock_speed": 5}, gateway=2, matchmaker=0, jobs=0) as running:
        yield running
        assert not running.logged_errors()


@pytest.fixture(scope="module", autouse=True)
def nameless(stack):
    """A socket that stops halfway through its name. Its ten seconds pass while other tests run."""
    with socket.create_connection(("127.0.0.1", stack.gateway.ports["tcp"]), PATIENCE) as silent:
        silent.sendall(b"\0\0")
        yield silent


@pytest.fixture
def table(stack, dial):
    async def seat(map="deck.yaml", count=2, published=False):
        gateways = itertools.cycle(stack.all("gateway"))
        players = [await dial(next(gateways), f"p{n}", published=published) for n in range(count)]
        return await start_match(players, map, next(room_names))

    return seat


def names_of(log, *but):
    """The order of messages, with repeats and the clock left out."""
    names = (received.name for received in log if received.name not in ("second", *but))
    return [name for name, _ in itertools.groupby(names)]


async def test_the_start_of_a_match(stack, dial):
    ana, bob = await dial(stack.gateway, "ana"), await dial(stack.gateway, "ñ" * 40)
    assert "deck.yaml" in ana.maps
    assert "broken.yaml" not in ana.maps
    await start_match([ana, bob], "deck.yaml", "first")
    assert (ana.names[bob.id], bob.names[ana.id], ana.id, bob.id) == ("ñ" * 9, "ana", 0, 1)
    assert "first" not in ana.rooms.values()
    start = ana.log[[received.name for received in ana.log].index("world_size") :]
    assert names_of(start, "worm_state")[:8] == [
        *("world_size", "background", "beam", "worm_create", "worm_hp"),
        *("turn_start", "wind", "ammo_empty"),
    ]
    assert (ana.size, ana.seen("background")) == ((128_000, 72_000), [("text3.png",)])
    assert ana.beams == [(45_000, -45_000, 0), (51_000, -45_000, 355)]
    assert ({worm["hp"] for worm in ana.worms.values()}, ana.empty) == ({30}, {2})
    assert ana.worms == bob.worms


async def test_a_long_map_name_stays_selectable(stack, dial, table):
    (label,) = [name for name in (await dial(stack.gateway)).maps if name.startswith("a_map")]
    first, _ = await table(label)
    assert first.worms[1]["hp"] == 77


async def test_ten_players(table):
    players = await table("archipelago.yaml", 10)
    assert {player.id for player in players} == set(range(10))
    for player in players:
        assert player.names == {other.id: other.name for other in players}


@both_ports
async def test_a_turn_and_the_end_of_a_match(table, published):
    first, second = await table(published=published)
    first.log.clear()
    first.send(SELECT, 5)
    first.send(AIM, 1, times=17)
    first.send(FUSE, 1)
    first.send(CHARGE, times=42)
    await first.until(lambda: first.turns == 2)
    assert names_of(first.log, "wind") == [
        *("weapon_held", "aim_step", "shot_create", "ammo_empty", "shot_pos", "shot_explode"),
        *([] if published else ["weapon_held"]),
        "turn_start",
    ]
    assert (first.seen("aim_step"), len(first.seen("shot_pos"))) == ([(1,)] * 15, 60)

    await second.until(second.has_turn)
    assert (first.empty, second.empty) == ({2, 5}, {2})
    second.log.clear()
    for command in ((SELECT, 7), (FUSE, 1), (FIRE,)):
        second.send(*command)
    await second.until(lambda: second.seen("player_won"))
    assert names_of(second.log, "wind")[-6:] == [
        *("shot_explode", "worm_hp", "worm_pos", "worm_state", "player_lost", "player_won")
    ]
    assert (await first.until(lambda: first.result), second.result) == ("won", "lost")

    for player in (first, second):
        player.send(LEAVE)
        player.turn = player.result = None
    await start_match([second, first], "duel.yaml", next(room_names))
    assert len(first.beams) == 8


@both_ports
async def test_seeded_random_matches_with_every_weapon_end(table, published):
    async def play(player, random, weapon):
        turn = 0
        while await player.until(lambda: player.result or player.turns > turn):  # noqa: B023
            if player.result:
                return
            turn = player.turns
            if not player.has_turn():
                continue
            # The third turn's dynamite, with no retreat, ends what chance has not.
            player.send(SELECT, weapon if turn < 3 else 7)
            player.send(AIM, random.choice([1, -1]), times=random.randrange(16))
            player.send(FUSE, 1)
            player.send(strict.TARGET, random.randrange(44, 53) * 1000, 41_000)
            player.send(CHARGE, times=random.randrange(45))
            player.send(FIRE)
            if turn < 3:
                player.send(random.choice([strict.JUMP, strict.BACK_JUMP]))

    async def match(weapon):
        players = await table("skirmish.yaml", published=published)
        await asyncio.gather(*(play(p, Random(weapon * 2 + p.id), weapon) for p in players))
        assert sorted(player.result for player in players) in (["lost", "won"], ["lost", "lost"])
        assert (weapon,) in players[1].seen("weapon_held")

    await asyncio.gather(*map(match, range(1, 11)))


async def test_a_message_sent_a_byte_at_a_time(stack, dial):
    watcher, slow = await dial(stack.gateway), await dial(stack.gateway, greet=False)

    async def trickle(data):
        for byte in data:
            slow.writer.write(bytes([byte]))
            await asyncio.sleep(0.002)

    await trickle(pack("slow"))
    await slow.until(lambda: slow.maps)
    await trickle(message(CREATE, slow.id, 3, "valley.yaml", "drip"))
    room = await watcher.room_named("drip")
    assert (room, "drip", 1, 3, "valley.yaml") in watcher.seen("room_add")


async def test_only_the_published_port_hears_of_changes_to_rooms(stack, dial):
    old, new = await dial(stack.gateway), await dial(stack.gateway, published=True)
    host, guest = await dial(stack.gateway, "host"), await dial(stack.gateway, "guest")
    host.send(CREATE, 3, "valley.yaml", "changes")
    room = await new.room_named("changes")
    await guest.join("changes")
    await new.until(lambda: (room, 2) in new.seen("room_count"))
    seat = (await host.until(lambda: host.seen("room_member")))[0][0]
    guest.rooms.clear()
    guest.send(LEAVE)
    await new.until(lambda: (room, 1) in new.seen("room_count"))
    assert await guest.room_named("changes") == room
    assert await host.until(lambda: host.seen("player_left")) == [(seat,)]
    await host.close()
    await new.until(lambda: (room,) in new.seen("room_remove"))
    assert await old.room_named("changes") == room


async def test_open_rooms_whose_names_are_cut_alike_can_be_told_apart(stack, dial):
    watcher = await dial(stack.gateway)
    for ending in "12":
        (await dial(stack.gateway)).send(CREATE, 2, "duel.yaml", "t" * 30 + ending)
    await watcher.until(lambda: len({it for it in watcher.rooms.values() if "ttt" in it}) == 2)


async def test_a_name_that_a_closed_room_had_leads_to_the_open_one(stack, dial, guest):
    """The original client keeps every room, and joins the highest number that has the name."""
    watcher, newer = await dial(stack.gateway), await guest(stack.gateway.ws_url)
    older = await guest(stack.gateway.ws_url, "older")
    await older.create_room("worms", {"map": "valley.yaml"}, RoomSettings(listed=False))
    await newer.create_room("worms", {"map": "valley.yaml"}, RoomSettings(name="twin"))
    closed = await watcher.room_named("twin")
    await newer.configure_room({"map": "valley.yaml"}, RoomSettings(name="twin", listed=False))
    await (await guest(stack.gateway.ws_url)).create_room("worms", {}, RoomSettings(name="later"))
    await watcher.room_named("later")
    await older.configure_room({"map": "valley.yaml"}, RoomSettings(name="twin"))
    await watcher.until(lambda: list(watcher.rooms.values()).count("twin") == 2)
    watcher.send(JOIN, closed)
    await watcher.until(lambda: watcher.seen("room_member") or watcher.seen("player_won"))
    assert "older" in watcher.names.values()


@both_ports
async def test_a_join_or_create_that_cannot_be_met_ends_the_wait(stack, dial, table, published):
    late = await dial(stack.gateway, published=published)
    host = await dial(stack.gateway)
    host.send(CREATE, 2, "duel.yaml", name := next(room_names))
    full = await late.room_named(name)
    await (await dial(stack.gateway)).join(name)
    await host.until(host.is_still)
    for request in (
        (JOIN, full),
        (JOIN, 0),
        (JOIN, 999_999),
        (CREATE, 2, "../duel.yaml", "r"),
        (CREATE, 3, "duel.yaml", "r"),
        (CREATE, 11, "archipelago.yaml", "r"),
        (CREATE, -1, "duel.yaml", "r"),
    ):
        late.result = None
        late.send(*request)
        assert await late.until(lambda: late.result) == "lost"
    assert host.seen("player_left") == []


async def test_a_dropped_player_leaves_at_once(table):
    first, second, third = await table("valley.yaml", 3)
    await first.close()
    await second.until(lambda: second.turns == 2)
    assert second.seen("player_left") == [(first.id,)]
    assert {w["state"] for w in second.worms.values() if w["player"] == first.id} == {4}
    await third.close()
    assert await second.until(lambda: second.result) == "won"


async def test_bad_values_turns_and_ids_change_nothing(table):
    first, second = await table()
    first.log.clear()
    for opcode in (strict.JUMP, LEAVE):
        first.writer.write(message(opcode, second.id))
        second.writer.write(message(opcode, first.id))
    second.send(strict.JUMP)
    first.send(SELECT, 3)
    for opcode, value in ((2, 0), (2, 5), (SELECT, 0), (SELECT, 11), (SELECT, 2), (AIM, 2)):
        first.send(opcode, value)
    first.send(FUSE, 0)
    first.send(CREATE, 2, "duel.yaml", "second room")
    first.send(FIRE)
    await first.until(lambda: first.seen("shot_explode"))
    assert names_of(first.log, "wind")[:4] == [
        *("weapon_held", "shot_create", "shot_pos", "shot_explode")
    ]
    assert (first.seen("weapon_held")[0], len(first.seen("shot_pos"))) == ((3,), 300)


@pytest.mark.parametrize(
    "data", [b"\x63", b"\x0a", message(CREATE, 0, 2, -5), message(CREATE, 0, 2, 2**31 - 1)]
)
async def test_lost_framing_closes_that_socket_only(table, data):
    first, second = await table()
    first.writer.write(data)
    await first.until(lambda: first.closed)
    assert await second.until(lambda: second.result) == "won"


async def test_a_connection_with_no_name_blocks_no_one(stack, dial, table):
    silent = await dial(stack.gateway, greet=False)
    silent.writer.write(b"\0\0")
    await table()
    assert silent.log == []


async def test_native_players_and_observers_share_a_match_with_a_binary_one(stack, dial, guest):
    binary = await dial(stack.gateway, "old")
    async with Client(stack.gateway.ws_url) as native:
        await native.sign_in_guest("new")
        room = await native.create_room("worms", {"map": "deck.yaml"}, RoomSettings(name="mixed"))
        await binary.join("mixed")
        await native.next_match()
        token = native.token
    await binary.until(binary.is_still)
    assert binary.names == binary.names | {0: "new", 1: "old"}
    observer = await guest(stack.gateway.tcp_url)
    await observer.observe(room.id)
    watched = await observer.next_match()
    assert {beam.length for beam in watched.view(m.View).beams} == {6000}

    async with Client(stack.all("gateway")[1].ws_url) as native:
        await native.resume(token)
        match = await native.next_match()
        if binary.has_turn():
            binary.send(SELECT, 8)
            binary.send(FIRE)
            await binary.until(lambda: not binary.has_turn())
        with pytest.raises(Refused, match="no_ammo"):
            await match.play(m.Select("mortar"))
        for command in (m.Select("dynamite"), m.SetFuse(1), m.Fire()):
            await match.play(command)
        assert await binary.until(lambda: binary.result) == "won"
        assert [event async for event in watched.events(m.Event)][-1] == m.GameOver(1)
        await eventually(lambda: native.room.seats[1] is None, "the binary player's seat to free")


async def test_a_kicked_player_is_not_left_waiting(stack, dial, guest):
    binary, master = await dial(stack.gateway), await guest(stack.gateway.ws_url)
    await master.create_room("worms", {"players": 3}, RoomSettings(name="kick"))
    await binary.join("kick")
    seat = await eventually(lambda: master.room.seats[1])
    await master.kick(seat.player.id)
    assert await binary.until(lambda: binary.result) == "lost"


def test_maps_check_names_the_file_the_key_and_the_cause(stack):
    result = stack.run("maps", "check")
    assert result.returncode == 1
    message = "broken.yaml: line 6: objetos[3].x: 'left' is not a number"
    assert message in result.stdout + result.stderr
    assert message in stack.all("lobby")[0].log.read_text()


async def test_a_join_waits_for_a_worker_to_come_back(stack, dial):
    def refusals():
        return 'code="no_worker"' in http_get(stack.gateway.ports["metrics"], "/metrics")[1]

    players = [await dial(stack.gateway), await dial(stack.gateway)]
    (worker,) = stack.all("worker")
    worker.kill()
    await eventually(lambda: worker.id not in {process.id for process in stack.registered()})
    starting = asyncio.create_task(start_match(players, "duel.yaml", "patient"))
    await eventually(refusals)
    stack.launch("worker")
    assert len((await starting)[0].worms) == 2


async def test_a_room_that_its_master_changes_is_listed_anew(stack, dial):
    watcher = await dial(stack.gateway, published=True)
    async with Client(stack.gateway.ws_url) as master:
        await master.sign_in_guest("master")
        await master.create_room("worms", {"map": "valley.yaml"}, RoomSettings(name="before"))
        room = await watcher.room_named("before")
        await master.configure_room(
            {"map": "valley.yaml", "players": 3}, RoomSettings(name="after")
        )
        assert await watcher.room_named("after") == room
        assert (room, "after", 1, 3, "valley.yaml") in watcher.seen("room_add")


def test_a_connection_with_no_name_times_out(nameless):
    assert nameless.recv(1) == b""
