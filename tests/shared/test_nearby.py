"""`Table.near` finds the same items whether or not it has sorted them."""

import math
from random import Random

import pytest

from examples.arena.game import Spot
from matchbus.runtime.nearby import BLOCK, Nearby


@pytest.mark.parametrize("unit", [1, 0.1, 250])
def test_it_finds_what_is_inside_the_square_in_order(unit):
    random, nearby = Random(unit), Nearby()

    def place():
        return unit * random.randint(-12, 12)

    for _ in range(20):
        spots = [Spot(id, place(), place()) for id in range(random.randrange(80))]
        with nearby.while_nothing_moves():
            for reach in [*(place() for _ in range(20)), math.inf]:
                x, y = place(), place()
                inside = [s for s in spots if x - reach < s.x < x + reach]
                inside = [s for s in inside if y - reach < s.y < y + reach]
                assert nearby.find(spots, x, y, reach) == inside
                assert Nearby().find(spots, x, y, reach) == inside


def test_it_sees_a_move_made_after_a_round_of_views():
    spots, nearby = [Spot(0, 0, 0)], Nearby()
    with nearby.while_nothing_moves():
        assert nearby.find(spots, 0, 0, 5) == spots
    spots[0].x = 9
    assert nearby.find(spots, 0, 0, 5) == []


@pytest.mark.parametrize("count", [0, 1, BLOCK - 1, BLOCK, BLOCK + 1, 3 * BLOCK + 7])
def test_it_follows_a_list_whose_items_move_come_and_go(count):
    random, nearby = Random(count), Nearby()
    spots = [Spot(id, random.randrange(100), random.randrange(100)) for id in range(count)]
    for round in range(12):
        with nearby.while_nothing_moves():
            for x, y, reach in [(50, 50, 500), random.sample(range(100), 3)]:
                inside = [s for s in spots if abs(s.x - x) < reach and abs(s.y - y) < reach]
                assert nearby.find(spots, x, y, reach) == inside
                assert nearby.find(tuple(spots), x, y, reach) == inside
        for spot in spots:
            spot.x, spot.y = spot.x + random.randint(-3, 3), spot.y + random.randint(-3, 3)
        if round % 4 == 1:
            spots.insert(0, Spot(-round, 50, 50))
        elif round % 4 == 3:
            random.shuffle(spots)
            spots.pop()


@pytest.mark.parametrize("field", ["x", "y"])
@pytest.mark.parametrize("lost", range(9))
def test_an_item_at_nan_is_near_nothing_and_misplaces_no_other(field, lost):
    spots, nearby = [Spot(id, 9 - id, 9 - id) for id in range(9)], Nearby()
    setattr(spots[lost], field, math.nan)
    with nearby.while_nothing_moves():
        for at in range(9):
            assert nearby.find(spots, at, at, 2) == Nearby().find(spots, at, at, 2)


def test_a_view_may_change_a_list_of_its_own_between_searches():
    plain, cloaked, late = (Spot(id, 0, 0) for id in range(3))
    spots, nearby = [plain, cloaked], Nearby()
    with nearby.while_nothing_moves():
        assert nearby.find(spots, 0, 0, 5) == [plain, cloaked]
        spots[1] = late
        assert nearby.find(spots, 0, 0, 5) == [plain, late]
        spots.pop()
        assert nearby.find(spots, 0, 0, 5) == [plain]


def test_other_collections_are_searched_as_in_the_test_kit():
    spots, nearby = {id: Spot(id, 0, 0) for id in range(2)}, Nearby()
    values, once = spots.values(), iter(list(spots.values()))
    with nearby.while_nothing_moves():
        assert [len(nearby.find(once, 0, 0, 5)) for _ in range(2)] == [2, 0]
        assert len(nearby.find(values, 0, 0, 5)) == 2
        del spots[1]
        assert nearby.find(values, 0, 0, 5) == [spots[0]]


def test_the_values_of_a_dict_are_sorted_once_for_all_views():
    reads = []

    class Watched:
        y = 0

        @property
        def x(self):
            reads.append(self)
            return 0

    things, nearby = {id: Watched() for id in range(5)}, Nearby()
    with nearby.while_nothing_moves():
        for _ in range(3):
            assert nearby.find(things.values(), 0, 0, 1) == list(things.values())
    assert len(reads) == len(things)
