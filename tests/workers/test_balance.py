"""Where matches and shards go, and when new matches are refused. The rules alone."""

import itertools
from collections import Counter

import pytest

from matchbus.bus import keys
from matchbus.bus.messages import ShardEntry
from matchbus.bus.registry import Process
from matchbus.load import FLOOR_SAMPLES, LoadMeter
from matchbus_services.lobby.documents import PlacedMatch, ShardMatches
from matchbus_services.lobby.placement import Placer, most_matches
from matchbus_workers.balance import Dealer, ShardWeight, choose_move

TAGS = keys.CLUSTER_TAGS[:4]


def process(id, role="worker", **fields):
    fields = {"games": {"game": 1}, "capacity": 1000, **fields}
    return Process(id=id, role=role, hostname="", pid=0, **fields)


class Deployment:
    """Each match takes a 2,000th of a core."""

    def __init__(self, workers):
        self.workers = [process(f"w{number:02}") for number in range(workers)]
        self.places, self.ids = {}, itertools.count()
        self.placer = Placer(self.workers, TAGS)

    def start(self, count):
        for _ in range(count):
            self.placer.update(self.workers, TAGS)
            tag, workers = self.placer.choose_tag("game", 1, real_time=True)
            of_tag = [place for id, place in self.places.items() if keys.shard_tag(id) == tag]
            entry = self.placer.choose_shard("game", 1, tag, workers, of_tag)
            if entry.id not in self.places:
                self.places[entry.id] = ShardMatches(id=entry.id, entry=entry)
                Dealer(self.workers).deal(entry, self.workers).shards.append(entry.id)
            self.places[entry.id].matches[str(next(self.ids))] = PlacedMatch("room")
            self._measure()

    def replace_every_match(self):
        for id, count in [(place.id, len(place.matches)) for place in self.places.values()]:
            for _ in range(count):
                self.places[id].matches.popitem()
                self.start(1)
        for worker in self.workers:  # Empty shards are retired.
            worker.shards = [id for id in worker.shards if self.places[id].matches]
        self.places = {id: place for id, place in self.places.items() if place.matches}

    def balance(self):
        """One round, in which all workers choose at once. Returns how many shards moved."""
        moves = [(own, choose_move(own, self.workers, self._weights(own))) for own in self.workers]
        moves = [(own, *move) for own, move in moves if move]
        for own, shard, taker in moves:
            own.shards.remove(shard)
            taker.shards.append(shard)
        self._measure()
        return len(moves)

    def loads(self):
        return [worker.load for worker in self.workers]

    def _weights(self, worker):
        counts = {id: len(self.places[id].matches) for id in worker.shards}
        return {id: ShardWeight(n, n / (worker.load or 1)) for id, n in counts.items()}

    def _measure(self):
        for worker in self.workers:
            worker.load = sum(len(self.places[id].matches) for id in worker.shards)
            worker.busy = worker.load / 2000


def test_a_games_first_matches_go_to_different_workers_and_primaries():
    deployment = Deployment(3)
    deployment.start(3)
    assert deployment.loads() == [1, 1, 1]
    assert len(set(map(keys.shard_tag, deployment.places))) == 3
    deployment.start(300)
    assert (deployment.loads(), len(deployment.places)) == ([101] * 3, 6)


@pytest.mark.parametrize(("real_time", "tags"), [(True, 2), (False, 4)])
def test_a_lone_worker_uses_several_primaries(real_time, tags):
    placer = Placer([process("w")], keys.CLUSTER_TAGS)
    assert len({placer.choose_tag("game", 1, real_time=real_time)[0] for _ in range(20)}) == tags


def test_a_full_worker_gets_no_match_and_a_new_one_moves_no_other_from_its_tag():
    deployment = Deployment(3)
    deployment.start(30)
    deployment.workers[1].pressure = 1
    deployment.workers.insert(0, process("a-new-one"))
    deployment.start(30)
    assert (deployment.loads(), len(deployment.places)) == ([10, 20, 10, 20], 4)


def test_new_workers_take_shards_until_all_are_even_and_then_nothing_moves():
    deployment = Deployment(2)
    deployment.start(1600)
    deployment.workers += [process(f"new{number}") for number in range(6)]
    moves = [deployment.balance() for _ in range(10)]
    assert deployment.loads() == [200] * 8
    assert (sum(moves), moves[-1]) == (12, 0)

    # The shards came with the first two workers' tags. New matches lead each worker to one tag.
    for _ in range(3):
        deployment.replace_every_match()
    tags = [
        {keys.shard_tag(id) for id in worker.shards if deployment.places[id].matches}
        for worker in deployment.workers
    ]
    assert Counter(tag for (tag,) in tags) == dict.fromkeys(TAGS, 2)


@pytest.mark.parametrize(
    ("taker", "shards", "moved"),
    [
        ({}, {"mb.light": ShardWeight(9, 0.1), "mb.heavy": ShardWeight(1, 0.5)}, "mb.heavy"),
        ({}, {"mb.only": ShardWeight(10, 1)}, None),
        ({"games": {"game": 2}}, {"mb.half": ShardWeight(5, 0.5)}, None),
        ({"capacity": 4}, {"mb.half": ShardWeight(5, 0.5)}, None),
        ({"pressure": 1}, {"mb.half": ShardWeight(5, 0.5)}, None),
        ({"declined": ["mb.half"]}, {"mb.half": ShardWeight(5, 0.5)}, None),
    ],
)
def test_a_shard_moves_by_its_cpu_and_only_where_that_helps(taker, shards, moved):
    own, other = process("own", busy=0.8, load=10), process("other", **taker)
    assert choose_move(own, [own, other], shards) == (moved and (moved, other))


def test_a_dead_workers_shards_stay_in_few_groups():
    workers = [process(tag, shards=[f"{tag}.{n}" for n in range(8)]) for tag in TAGS[1:]]
    workers += [process(f"w{n}", shards=[f"{TAGS[1]}.w{n}"] * 8) for n in range(8)]
    dealer = Dealer(workers)
    orphans = [ShardEntry(id=f"mb.{number}", game="game", version=1) for number in range(8)]
    takers = Counter(dealer.deal(entry, workers).id for entry in orphans)
    assert sorted(takers.values()) == [2, 3, 3]


@pytest.mark.parametrize(
    ("workers", "gateways", "real_time", "turn_based"),
    [
        ([0.1, 0.1], [0.1], 2000, 2000),
        ([0.5, 1.0], [], 450, 2000),
        ([1.0, 1.1], [0.0], 0, 2000),
        ([4.0, 5.0], [0.0], 0, 0),
        ([0.1, 0.1], [0.5], 500, 2000),
        ([0.1, 0.1], [1.0, 1.0, 0.1], 0, 2000),
        ([0.1, 0.1], [4.0, 4.0, 0.1], 0, 0),
        ([0.1, 0.1], [9.0, 0.1, 0.1], 2000, 2000),
    ],
)
def test_the_room_for_matches_narrows_with_pressure(workers, gateways, real_time, turn_based):
    able = [process("w", load=200, pressure=pressure) for pressure in workers]
    gateways = [process("g", "gateway", pressure=pressure) for pressure in gateways]
    assert most_matches(able, gateways, 400, real_time=True) == real_time
    assert most_matches(able, gateways, 400, real_time=False) == turn_based


@pytest.mark.parametrize(
    ("role", "busy", "lags", "overloaded"),
    [
        ("gateway", 0.3, [0.03] * 3, True),
        ("gateway", 0.3, [2, 0, 0], False),
        ("gateway", 0.02, [0.03] * 9, False),
        ("gateway", 0.95, [], False),
        ("worker", 0.95, [], True),
    ],
)
def test_lasting_lag_is_overload_in_a_process_that_has_work(role, busy, lags, overloaded):
    own = process("own", role)
    meter = LoadMeter(own, max_lag_ms=20)
    for lag in [0] * 50 + lags:
        meter.note_trip(keys.HOME, 0.05 + lag)  # Redis is far away, which is no overload.
        meter.add_sample(busy, 0)
    assert own.overloaded == overloaded
    for _ in range(50):
        meter.add_sample(0.3, 0)
    assert not own.overloaded


def test_a_primarys_own_clock_is_no_lag_nor_for_long_that_of_its_successor():
    own = process("own", "gateway")
    meter = LoadMeter(own, max_lag_ms=20)

    def overloaded_after(samples, offsets):
        for _ in range(samples):
            for tag, offset in zip(TAGS, offsets, strict=True):
                meter.note_trip(tag, offset)
            meter.add_sample(0.3, 0)
        return own.overloaded

    assert not overloaded_after(50, [0, 0.2, -0.3, 0.001])
    assert overloaded_after(50, [0, 0.2, 0.6, 0.001])
    assert not overloaded_after(2 * FLOOR_SAMPLES, [0, 0.2, 0.6, 0.001])
