"""A drop-in match in a shard by itself."""

from types import SimpleNamespace

import msgspec
import pytest
from structlog.testing import capture_logs

from matchbus import Refused, Seat, Seating
from matchbus.bus.messages import (
    Attach,
    BotMove,
    Detach,
    Finished,
    Join,
    PresenceChange,
    Start,
    encode,
)
from matchbus.model import Player
from matchbus.runtime.records import Setup
from matchbus.runtime.rules import Rules
from matchbus.runtime.table import visible
from matchbus_workers.store import ShardStore
from tests.support.meadow import Autopilot, Pick, TendedMeadow
from tests.workers.test_shard import CONNECTIONS, Driver


def player(name):
    return Player(name, CONNECTIONS.get(name, 9), name)


def join(name, id=1, **fields):
    return Join("m", id, [(player(name), Seat(name=name))], **fields)


def attach(name):
    return Attach("m", CONNECTIONS.get(name, 9), name, 1, True)


def leave(name):
    return PresenceChange("m", name, "left", 0, 0)


def world(bots, game=TendedMeadow):
    made = Driver(Rules("tended", game))
    setup = Setup(
        game="tended",
        version=1,
        seed="",
        options={},
        seats=[Seat(name="ada"), *[Seat(name="Bot", bot="plain")] * bots],
        seating=Seating(fewest=1, most=3, drop_in=True),
    )
    players = [player("ada"), *[None] * bots]
    start = Start(match="m", room="r", setup=setup, players=players, expected=[], mode=None)
    made.run(start, attach("ada"))
    return made


@pytest.fixture
def driver():
    return world(bots=1)


def state(driver):
    return driver.shard.actors["m"].match.state


def test_a_seat_s_last_holder_can_neither_act_nor_listen_in_it(driver):
    mask, heard = 1, []
    for update in driver.run(leave("ada"), join("bo"), attach("bo")):
        heard += visible(update.events, update.audiences, mask)
        if snapshot := (update.snapshots or {}).get(CONNECTIONS["ada"]):
            mask = sum(1 << seat for seat in snapshot.seats)
    assert [msgspec.json.decode(event)["what"] for event in heard] == ["left", "joined"]
    assert (driver.refusal("ada", Pick()), driver.refusal("bo", Pick())) == ("no_seat", None)
    assert (state(driver).names[0], state(driver).picked[0]) == ("bo", 1)


@pytest.mark.parametrize("sent", [0, 2])
def test_a_player_who_returns_before_their_gateway_has_let_go_counts_from_1(driver, sent):
    for _ in range(sent):
        driver.play("ada", Pick())
    driver.run(leave("ada"))
    driver.compact()
    driver.fail_over()
    driver.run(join("ada"))
    late = ("m", CONNECTIONS["ada"], sent + 1, 0, msgspec.json.encode(Pick()))
    (update,) = driver.run(Detach("m", CONNECTIONS["ada"]), attach("ada"), plays=[late])
    snapshot = update.snapshots[CONNECTIONS["ada"]]
    assert (snapshot.seats, snapshot.acked, state(driver).picked[0]) == ([0], 0, 0)


def test_a_player_who_stands_and_sits_again_counts_on(driver):
    driver.play("ada", Pick())
    driver.run(PresenceChange("m", "ada", "left", 1, 0), join("ada"))
    assert driver.play("ada", Pick()).acks == {CONNECTIONS["ada"]: 2}
    assert state(driver).picked[0] == 1


def test_a_bot_s_late_move_does_not_reach_the_player_who_took_over(driver):
    driver.run(join("bo", seat=1), BotMove("m", 1, 1, msgspec.json.encode(Pick())))
    assert (state(driver).names[1], state(driver).picked[1]) == ("bo", 0)


@pytest.mark.parametrize("presence", ["here", "left"])
def test_a_stand_in_s_late_move_is_dropped(driver, presence):
    driver.fail_over(Rules("tended", Autopilot))
    driver.run(PresenceChange("m", "ada", "away", 1, 1))
    assert 0 in driver.shard.actors["m"].wanted_bots()
    late = BotMove("m", 0, 1, msgspec.json.encode(Pick()))
    driver.run(PresenceChange("m", "ada", presence, 2, 2), late)
    assert not state(driver).picked.get(0)


def test_a_refused_player_leaves_the_bot_as_it_was(driver):
    driver.run(join("Wolf", seat=1), BotMove("m", 1, 1, msgspec.json.encode(Pick())))
    assert driver.shard.finished[-1].refusal[0] == "no_wolves"
    assert (state(driver).names[1], state(driver).picked[1]) == ("Bot", 1)


def test_a_party_that_is_refused_takes_no_bot_s_seat():
    driver = world(bots=2)
    driver.run(Join("m", 1, [*join("bo").party, *join("Wolf").party]))
    roster = driver.shard.finished[-1]
    assert roster.refusal[0] == "no_wolves"
    assert [seat and seat.bot for seat in roster.seats] == [None, "plain", "plain"]
    driver.fail_over()
    driver.run(BotMove("m", 1, 1, msgspec.json.encode(Pick())))
    assert (state(driver).names[1], state(driver).picked[1]) == ("Bot", 1)
    driver.run(Join("m", 2, [*join("bo").party, *join("cy").party]))
    assert state(driver).names == {0: "ada", 1: "bo", 2: "cy"}


def test_asking_about_a_party_does_not_save_the_live_state():
    saved = []

    class Watched(TendedMeadow):
        def save(self, state):
            saved.append(state)
            return state

    driver = world(bots=2, game=Watched)
    live = driver.shard.actors["m"].match.state
    driver.run(Join("m", 1, [*join("bo").party, *join("cy").party]))
    assert live.names == {0: "ada", 1: "bo", 2: "cy"}
    assert not any(state is live for state in saved)


@pytest.mark.parametrize("compacted", range(5))
def test_comings_and_goings_survive_a_failover(driver, compacted):
    steps = [join("bo"), join("Wolf", 2), leave("ada"), join("cy", 3), join("cy", 3)]
    for number, step in enumerate(steps):
        driver.run(step)
        if number == compacted:
            driver.shard.actors["m"].match.checkpoint()
            driver.compact()
    driver.fail_over()
    driver.run(attach("cy"))
    assert driver.refusal("cy", Pick()) is None
    assert (state(driver).names, state(driver).picked[0]) == ({0: "cy", 1: "Bot", 2: "bo"}, 1)


class Unloadable(TendedMeadow):
    version = 2

    def migrate(self, saved, from_version):
        raise KeyError("baskets")


class Failing(TendedMeadow):
    def joined(self, baskets, table, seat):
        raise KeyError("baskets")


class Closed(TendedMeadow):
    def joined(self, baskets, table, seat):
        raise Refused("closed")


def seats_in_result(driver, successor):
    with capture_logs():
        driver.fail_over(Rules("tended", successor))
    store = ShardStore(SimpleNamespace(tag="mb"), driver.shard.id, "worker", "group")
    store._save_endings(driver.shard)
    (finished,) = driver.shard.finished
    assert all(seat.joined <= finished.time / 1000 for seat in finished.seats)
    return [(seat.name, seat.player) for seat in finished.seats]


@pytest.mark.parametrize("sealed", [False, True])
def test_a_world_that_cannot_be_loaded_ends_for_those_who_were_in_it(driver, sealed):
    driver.run(join("bo"), leave("ada"))
    if sealed:
        driver.shard.seal()
    driver.compact()
    assert seats_in_result(driver, Unloadable) == [("", None), ("Bot", None), ("bo", "bo")]


@pytest.mark.parametrize("successor", [Unloadable, Failing, Closed])
def test_a_world_that_is_not_recovered_counts_its_last_comings_and_goings(driver, successor):
    driver.compact()
    driver.run(join("bo"))
    driver.run(leave("ada"))
    assert seats_in_result(driver, successor) == [("", None), ("Bot", None), ("bo", "bo")]


def test_a_world_that_cannot_be_loaded_names_one_who_came_back_to_their_seat(driver):
    driver.run(join("bo"))
    driver.shard.actors["m"].match.checkpoint()
    driver.run(leave("bo"))
    driver.run(join("bo", 2))
    driver.compact()
    assert [name for name, _ in seats_in_result(driver, Unloadable)] == ["ada", "Bot", "bo"]


def test_a_record_does_not_grow_with_those_who_have_been(driver):
    sizes = []
    for number in range(1000, 1768):
        name = f"p{number}"
        driver.run(join(name, number), attach(name), wait=300_000)
        driver.run(*[leave(name), Detach("m", 9)][:: (-1) ** number])
        driver.compact()
        sizes.append(len(encode(driver.shard.actors["m"].record)))
    assert driver.shard.clock > 48 * 3600 * 1000
    assert max(sizes[-256:]) <= max(sizes[:256]) + 64
    parts = [news for news in driver.shard.finished if isinstance(news, Finished)]
    assert len({part.match for part in parts}) == 768
