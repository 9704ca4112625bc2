"""What keeps the lobby's costs from growing with the deployment, or with a crowd."""

from copy import deepcopy
from dataclasses import replace

import msgspec
import pytest
from redis.crc import key_slot

from matchbus.bus import keys, lobby
from matchbus.bus.messages import ShardEntry
from matchbus.native import requests
from matchbus_services.lobby import numbering, service
from matchbus_services.lobby import requests as rules
from matchbus_services.lobby.documents import Room
from matchbus_services.lobby.messages import ListShard
from matchbus_services.lobby.transaction import HOME
from tests.services.lobby.model import WORKER, Model


def test_the_tags_reach_every_primary_of_an_even_split():
    slots = [key_slot(keys.absent(tag).encode()) for tag in keys.CLUSTER_TAGS]
    for primaries in range(1, 33):
        assert {slot * primaries // 16384 for slot in slots} == set(range(primaries))


def open_rooms(model, count):
    """Returns the numbers of all the rooms that are open."""
    for _ in range(count):
        assert model.connect().ask(requests.CreateRoom("race")) is None
    return sorted(room.number for room in model.all(Room).values())


def test_rooms_count_from_one_under_one_writer():
    model = Model()
    model.together = set(model.partitions)
    assert open_rooms(model, 20) == list(range(1, 21))


@pytest.mark.parametrize("lost", [range(8), range(8, 20)])
def test_no_two_rooms_share_a_number_after_a_server_has_lost_writes(lost):
    model = Model()
    model.together = set(range(8))
    open_rooms(model, 20)
    earlier = deepcopy({number: model.partitions[number] for number in lost})
    open_rooms(model, 60)
    model.partitions |= earlier
    numbers = open_rooms(model, 60)
    assert len(set(numbers)) == len(numbers)
    assert 0 < numbers[0] < numbering.SERIES <= numbers[-1] < 2**31


def test_a_room_that_outlasts_its_series_keeps_its_number_to_itself(monkeypatch):
    monkeypatch.setattr(numbering, "SERIES", 2 * keys.PARTITIONS)
    model = Model()
    lasting, brief = (model.connect(address="192.0.2.1") for _ in range(2))
    lasting.ask(requests.CreateRoom("race"))
    for _ in range(3):
        brief.ask(requests.CreateRoom("race"))
        assert len({room.number for room in model.all(Room).values()}) == 2
        brief.ask(requests.LeaveRoom())


def test_the_home_partition_hears_of_shards_and_not_of_matches(monkeypatch):
    model, heard = Model(), []
    workers = [msgspec.structs.replace(WORKER, id=f"w{number}") for number in range(4)]
    model.facts.placer.update(workers, keys.CLUSTER_TAGS[1:5])
    players = [model.connect(address="192.0.2.1") for _ in range(16)]
    players = [each for each in players if keys.partition_of(each.player.id) != HOME]
    apply = model._apply
    monkeypatch.setattr(model, "_apply", lambda inbox: (heard.extend(inbox), apply(inbox)))
    for player in players:
        assert player.ask(requests.CreateRoom("race", start=True)) is None
    model.end_matches()
    model.settle()
    assert len(model.finished) == len(players)
    assert [type(message) for to, message in heard if to == HOME] == [ListShard] * 4


@pytest.mark.parametrize(
    "other",
    [{"games": {"another": 1}}, {"games": {"race": 2}}, {"games": {"race": 0}, "draining": True}],
)
@pytest.mark.parametrize("tick_rate", [0, 10])
def test_matches_on_other_workers_take_none_of_a_games_room(monkeypatch, other, tick_rate):
    model = Model()
    monkeypatch.setattr(model.facts.games.find("race").game, "tick_rate", tick_rate)
    own = msgspec.structs.replace(WORKER, capacity=2)
    busy = msgspec.structs.replace(WORKER, id="busy", load=500, **other)
    gateway = msgspec.structs.replace(WORKER, role="gateway", pressure=0.5)
    model.facts.placer.update([own, busy], [keys.HOME])
    model.facts = replace(
        model.facts, gateways=[gateway], running_matches=lambda: 500 + model.count("matches")
    )
    codes = [model.connect().ask(requests.CreateRoom("race", start=True)) for _ in range(3)]
    assert codes == [None, None, "server_full"]


@pytest.mark.parametrize("taken_over", [0, 3])
@pytest.mark.parametrize("version", [0, 1])
@pytest.mark.parametrize("tick_rate", [0, 10])
def test_matches_that_are_being_handed_over_take_room(monkeypatch, taken_over, version, tick_rate):
    """For a moment, both workers report them."""
    model = Model()
    monkeypatch.setattr(model.facts.games.find("race").game, "tick_rate", tick_rate)
    new = msgspec.structs.replace(WORKER, capacity=5, load=taken_over, migrates=["race"])
    old = msgspec.structs.replace(WORKER, id="old", load=3, games={"race": version}, draining=True)
    old.shards = ["mb.1"]
    model.facts.placer.update([new, old], [keys.HOME])
    model.facts.placer.note_listed([ShardEntry(id="mb.1", game="race", version=version)])
    model.facts = replace(model.facts, running_matches=lambda: 3 + model.count("matches"))
    codes = [model.connect().ask(requests.CreateRoom("race", start=True)) for _ in range(3)]
    assert codes == [None, None, "server_full"]


@pytest.mark.parametrize(("shards", "admitted"), [(["mb.race", "mb.gone"], 2), (["mb.gone"], 5)])
def test_a_draining_worker_s_matches_take_room_until_all_that_can_move_have(shards, admitted):
    model = Model()
    new = msgspec.structs.replace(WORKER, capacity=5)
    games = {"race": 1, "gone": 1}
    old = msgspec.structs.replace(WORKER, id="old", load=3, games=games, shards=shards)
    old.draining = True
    model.facts.placer.update([new, old], [keys.HOME])
    model.facts.placer.note_listed(ShardEntry(id=f"mb.{g}", game=g, version=1) for g in games)
    model.facts = replace(model.facts, running_matches=lambda: 3 + model.count("matches"))
    codes = [model.connect().ask(requests.CreateRoom("race", start=True)) for _ in range(6)]
    assert codes.count(None) == admitted


def test_a_crowd_hears_of_its_comings_and_goings_together_and_no_absence_is_forgotten(monkeypatch):
    model = Model()
    master = model.connect()
    master.ask(requests.CreateRoom("race"))
    crowd = [model.connect() for _ in range(100)]
    for observer in crowd[:50]:
        observer.ask(requests.Observe(master.room.id))
    model.wait(1)
    heard, deliver = [], model._deliver
    monkeypatch.setattr(model, "_deliver", lambda notice: (heard.append(notice), deliver(notice)))
    for observer in crowd[50:]:
        observer.ask(requests.Observe(master.room.id))
    crowd[0].ask(requests.LeaveRoom())
    crowd[1].drop()
    model.settle()
    model.wait(1)
    changes = [notice.room.view for notice in heard if isinstance(notice, lobby.RoomChanged)]
    assert changes == [model.room_of(master.player).state().view]
    assert master.room.member_count == 100
    model.wait(30)
    assert model.room_of(crowd[1].player) is None


def test_hall_chat_narrows_as_players_come_and_one_cannot_use_it_up(monkeypatch):
    monkeypatch.setattr(rules, "HALL_DELIVERIES", 12)
    model = Model()
    players = [model.connect() for _ in range(200)]
    fullest = max(model.partitions.values(), key=lambda each: each.counts["players"]).number
    first, *others = [each for each in players if keys.partition_of(each.player.id) == fullest]
    said = [each.ask(requests.Say("hello")) for each in (first, first, *others[:3])]
    assert said == [None, "too_fast", None, None, "too_fast"]
    model.wait(10)
    assert first.ask(requests.Say("hello")) is None


def test_a_dead_gateways_players_are_all_dropped_some_partitions_at_a_time(monkeypatch):
    monkeypatch.setattr(service, "DROPS_AT_ONCE", 10)
    model = Model()
    for _ in range(100):
        model.connect()
    partitions = model.partitions.values()
    most = 9 + max(each.counts["players"] for each in partitions)
    assert service.next_drops(partitions, {"another"}) == []
    while online := model.count("players"):
        for number, news in service.next_drops(partitions, {"gateway-1"}):
            model.post(number, news)
        model.settle()
        assert min(online, 10) <= online - model.count("players") <= most < 100
