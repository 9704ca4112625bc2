"""View sync in a shard by itself."""

import datetime
import decimal
import enum
import json
import math
import signal
import uuid
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import NamedTuple, TypedDict

import msgspec
import pytest
from msgspec import Struct
from structlog.testing import capture_logs

from matchbus import Game, Message, Seat, Table, command
from matchbus.bus.messages import Abort, Attach, Start
from matchbus.model import Player
from matchbus.runtime.records import Setup
from matchbus.runtime.replay import Replay
from matchbus.runtime.rules import Rules
from matchbus.sync.format import apply_patch, read_message, varint
from matchbus.sync.vectors import changed, random_value
from matchbus.testing import check_determinism, check_secrets
from matchbus_services.jobs.recording import stitch_recording
from matchbus_services.jobs.replay_pages import PAGE_BYTES, _PageWriter, _recorded_pages
from matchbus_workers.watchdog import interrupt_stuck_games
from tests.shared.sync.test_format import decoders
from tests.support.drift import Closed, Current, Drift, Late, Move, Shout, Sight, Stop
from tests.support.tally import Tally
from tests.workers.test_shard import CONNECTIONS, Driver, attach, leave


class Synced(Driver):
    """Ada and Bo have seats and Cy watches. `texts` are what their patches have made."""

    def __init__(self, game, seed=""):
        super().__init__(Rules("synced", game))
        self.texts, self.acked, self.messages = {}, {}, []
        names = ("ada", "bo")
        seats, players = [Seat(name=name) for name in names], [Player(n, 1, n) for n in names]
        setup = Setup(game="synced", version=1, seed=seed, options={}, seats=seats)
        start = Start(match="m", room="", setup=setup, players=players, expected=[], mode=None)
        (self.first,) = self.run(start, *map(attach, CONNECTIONS))

    def run(self, *controls, **options):
        updates = super().run(*controls, **options)
        for patches in (update.patches for update in updates if update.patches):
            for patch, receivers in patches.shared:
                for connection, acked in receivers.items():
                    old, message = self.texts.get(connection, b""), varint(acked) + patch
                    self.texts[connection] = apply_patch(old, read_message(message)[2])
                    self.acked[connection] = acked
                    self.messages.append((old, message, self.texts[connection]))
        return updates

    def send(self, name, command, wait=1):
        number = self.numbers[name] = self.numbers.get(name, 0) + 1
        body = msgspec.json.encode(command)
        return self.run(plays=[("m", CONNECTIONS[name], number, 0, body)], wait=wait)

    def sight(self, name):
        return msgspec.json.decode(self.texts[CONNECTIONS[name]], type=Sight)


def receivers(update):
    return sorted(sorted(each) for _, each in update.patches.shared)


def test_patches_keep_to_the_rate_and_an_ack_waits_for_the_view_that_includes_it():
    table = Synced(Drift)
    (update,) = table.send("ada", Move(1), wait=100)
    assert (update.acks, table.sight("bo").places) == ({1: 1}, {0: 1, 1: 0})
    assert table.send("ada", Move(1)) == []
    (update,) = table.send("ada", Shout("now"))
    assert (len(update.events), update.acks, update.patches.shared) == (1, {}, [])
    assert table.shard.due == 151
    (update,) = table.run(wait=48)
    assert (update.acks, table.acked[1], table.sight("ada").places[0]) == ({1: 3}, 3, 2)
    (update,) = table.send("bo", Shout("no view changes"), wait=1000)
    assert (update.acks, update.patches.shared) == ({2: 1}, [])


def test_a_match_that_is_ended_between_two_rounds_shows_its_last_command():
    table = Synced(Drift)
    table.send("ada", Move(1), wait=100)
    assert table.send("ada", Move(1)) == []
    (update,) = table.run(Abort("m", "ended_by_operator", ""))
    assert (update.acks, table.sight("ada").places[0]) == ({1: 2}, 2)


@pytest.mark.parametrize("attaching", [(), [attach("cy")]])
def test_a_view_that_fails_on_the_finished_state_does_not_undo_the_result(attaching):
    class Blind(Drift):
        def view(self, state, table, seat):
            assert not table.outcome
            return super().view(state, table, seat)

    table = Synced(Blind)
    with capture_logs():
        stop = "m", CONNECTIONS["ada"], 1, 0, msgspec.json.encode(Stop())
        (update,) = table.run(*attaching, plays=[stop])
    assert (update.outcome.aborted, update.acks) == (None, {1: 1})


@pytest.fixture
def sample_stack(monkeypatch):
    """Has the watchdog take a sample, as its timer would."""
    before = signal.getsignal(signal.SIGVTALRM)
    monkeypatch.setattr(signal, "setitimer", lambda *_: None)
    interrupt_stuck_games()
    yield partial(signal.raise_signal, signal.SIGVTALRM)
    signal.signal(signal.SIGVTALRM, before)


def test_a_view_that_loops_while_it_is_taken_for_a_patch_is_interrupted(sample_stack):
    escaped = []

    class Looping(Drift):
        def view(self, sea, table, seat):
            if sea.places[0]:
                for _ in range(100):
                    sample_stack()
                escaped.append(seat)
            return super().view(sea, table, seat)

    table = Synced(Looping)
    with capture_logs():
        (update,) = table.send("ada", Move(1), wait=100)
    assert not escaped
    assert update.outcome.aborted == "game_error"


def test_a_game_that_takes_no_checkpoints_is_patched():
    table = Synced(type("Unsaved", (Drift,), {"checkpoint_every": math.inf}))
    for place in (1, 2):
        table.send("ada", Move(1), wait=100)
        assert table.sight("ada").places[0] == place


def test_only_changed_views_are_sent_and_equal_ones_share_a_patch():
    table = Synced(Drift)
    table.run(Attach("m", 4, "di", 1, True))
    table.send("ada", Move(100), wait=50)
    (update,) = table.send("ada", Move(1), wait=50)
    assert receivers(update) == [[1], [3, 4]]


def test_someone_unseated_gets_nothing_of_a_game_without_observers():
    table = Synced(Closed)
    assert (table.first.snapshots[3].view, table.first.snapshots[3].delay) == (b"", float("inf"))
    (update,) = table.send("ada", Stop())
    assert (receivers(update), update.final.snapshot_for("cy").view) == ([[1], [2]], b"")


def test_one_who_leaves_gets_no_observers_patch_before_its_delay():
    table = Synced(Late)
    (update,) = table.run(leave("ada", 1), wait=100)
    assert (receivers(update), update.snapshots[1].delay) == ([[2], [3]], Late.observer_delay)


@pytest.mark.parametrize("delay", [0, 5])
def test_one_who_is_back_to_watch_before_their_leave_arrives_becomes_an_observer(delay):
    class Unsynced(Tally):
        observer_delay = delay

    table = Synced(Unsynced)
    table.run(Attach("m", 1, "ada", 1, True, observing=True))
    (update,) = table.run(leave("ada", 1), wait=100)
    assert (update.snapshots[1].seats, update.snapshots[1].delay) == ([], delay)


def test_the_views_of_one_round_are_bounded(monkeypatch):
    table = Synced(Drift)
    monkeypatch.setattr("matchbus_workers.view_sync.MAX_UNTAKEN_BYTES", 100)
    with capture_logs():
        (update,) = table.send("ada", Move(1), wait=100)
    assert update.outcome.aborted == "game_error"


@pytest.mark.parametrize("place", [float("nan"), "far" * 2**20, object()], ids=type)
def test_a_view_that_cannot_be_sent_ends_only_its_match(place):
    table = Synced(Current)
    table.shard.actors["m"].match.state.secrets[0] = place
    with capture_logs():
        (update,) = table.run(wait=100)
    assert (update.outcome.aborted, update.patches) == ("game_error", None)


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("secret", [2**64, json.loads("[" * 129 + "]" * 129)], ids=["long", "deep"])
def test_a_view_that_only_a_patch_could_carry_does_not_wait_for_a_snapshot(seat, secret):
    table = Synced(Current)
    table.shard.actors["m"].match.state.secrets[seat] = secret
    with capture_logs() as lines:
        for _ in CONNECTIONS:
            table.run(wait=1000)
    assert table.shard.tombstones.outcomes["m"].aborted == "game_error"
    assert [line["event"] for line in lines] == ["game failed"]


def test_the_recording_shows_the_views_when_the_rules_cannot_run_again():
    table = Synced(Drift)
    actor = table.shard.actors["m"]
    for each in (Move(1), Move(1), Shout("a"), Stop()):
        table.send("ada", each, wait=600)
    recording = stitch_recording([actor.save()], 1)
    fields = dict.fromkeys(("match", "ended_at", "setup", "inputs", "outcome", "time"))
    (page,) = _recorded_pages(Replay(**fields, event_count=1, details_crc=0, recording=recording))
    text, places = b"", []
    for update in page.updates:
        text = apply_patch(text, update.patch) if update.patch else text
        places.append(json.loads(text)["places"]["0"])
    assert places == [1, 2, 2, -1]


def test_a_large_view_does_not_fill_a_page_that_began_with_an_event():
    writer = _PageWriter(0, 0, b"0", 1)
    writer.add(1, 0, [b"{}"])
    writer.add(1, 1, [], b'"%b"' % (b"a" * PAGE_BYTES))
    assert writer.size < PAGE_BYTES


class Leaky(Drift):
    def view(self, sea, table, seat):
        return sea.secrets if sea.places.get(seat) else {}


def test_the_checks_cover_patches_and_need_no_view_for_forbidden_observers():
    def secrets(sea, seat):
        return [secret for other, secret in sea.secrets.items() if other != seat]

    def player(view, seat, random):
        return Move(1)

    check_secrets(Closed, secrets, seats=2, player=player, rounds=10)
    check_determinism(Closed, seats=2, player=player, rounds=5)
    with pytest.raises(AssertionError, match="reached seat 0 in a patch"):
        check_secrets(Leaky, secrets, seats=2, player=player, rounds=10)


@pytest.mark.parametrize(
    "setting", [{"sync_rate": -1}, {"sync_rate": 0.5}, {"observer_delay": "1"}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(TypeError, match=f"Bad.{next(iter(setting))} must be a"):
        Rules("bad", type("Bad", (Drift,), setting))


class Colour(enum.Enum):
    RED, BLUE = "red", "blue 2"


class Pair(NamedTuple):
    left: int
    right: float


class Row(Struct, array_like=True, tag=True, omit_defaults=True):
    id: int
    note: str | None = None


class Tagged(Message, rename="camel", omit_defaults=True):
    item_id: int
    hidden: bool = False


@dataclass
class Box:
    content: object


class Entry(TypedDict):
    key: int


def of_every_type(numbers, plain):
    """Every kind of value that msgspec writes, each depending on `numbers`."""
    moment = datetime.datetime(2027, 1, 1, tzinfo=datetime.UTC)
    return [
        [Row(n, "n" * (n % 3) or None) for n in numbers],
        [Tagged(n, n % 2 == 0) for n in numbers],
        {n: Pair(-n, n / 7) for n in numbers},
        {Colour.RED: Box(plain), Colour.BLUE: [Entry(key=n) for n in numbers]},
        (frozenset(numbers), set(numbers), bytes(numbers), bytearray(numbers)),
        [(moment + (gap := datetime.timedelta(hours=n)), gap, uuid.UUID(int=n)) for n in numbers],
        (moment.date(), moment.time(), [decimal.Decimal(n) / 8 for n in numbers]),
        msgspec.Raw(b"[ %d ,\n{} ]" % sum(numbers)),
    ]


class Stir(Message):
    pass


class Pot(Struct):
    numbers: list[list[int]]
    plain: list[object]


class Cauldron(Game[Pot]):
    sync_rate, checkpoint_every = 20, 7

    def start(self, table):
        return Pot([[], [], []], [random_value(table.random) for _ in range(3)])

    def view(self, pot, table, seat):
        own = 2 if seat is None else seat
        return of_every_type(pot.numbers[own], pot.plain[own])

    @command
    def stir(self, pot: Pot, table: Table, seat: int, stir: Stir):
        own = table.random.randrange(3)
        pot.plain[own] = changed(pot.plain[own], table.random)
        pot.numbers[own] = sorted(table.random.sample(range(14), table.random.randrange(12)))


@decoders
@pytest.mark.parametrize("seed", range(3))
def test_patches_rebuild_exactly_the_view_of_any_type_across_failovers(decode, seed):
    table, random, cases, views = Synced(Cauldron, str(seed)), Random(seed), [], []
    for _ in range(150):
        roll = random.random()
        if roll < 0.06:
            table.fail_over()
        elif roll < 0.12:
            table.compact()
        elif roll < 0.16:
            table.run(attach(random.choice(list(CONNECTIONS))))
        name = random.choice(("ada", "bo"))
        table.send(name, Stir(), wait=random.randrange(40))
        if roll > 0.5:
            table.run(wait=50)
            match = table.shard.actors["m"].match
            assert table.texts == {1: match.view(0), 2: match.view(1), 3: match.view(None)}
    for old, message, new in table.messages:
        cases.append({"old": old.decode(), "message": message.hex()})
        views.append(new.decode())
    assert [view for view, _, _ in decode(cases)] == views
