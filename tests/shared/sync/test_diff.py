"""Patches are small for the changes that games make, and sharing a search keeps them exact."""

from random import Random

import msgspec
import pytest

from matchbus.sync.diff import Patcher, Text, make_patch
from matchbus.sync.format import apply_patch
from matchbus.sync.vectors import changed, random_value

PLACE = Random(0).randrange
BODIES = [{"id": id, "x": PLACE(1000, 4000), "y": PLACE(1000, 4000)} for id in range(300)]
LINES = [f"{'ab' * PLACE(9)} says {'c' * n}" for n in range(60)]


def text(value):
    return Text(msgspec.json.encode(value))


def keyed(bodies):
    return {body["id"]: {"x": body["x"], "y": body["y"]} for body in bodies}


def rows(bodies):
    return [list(body.values()) for body in bodies]


@pytest.mark.parametrize("form", [list, keyed, rows])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (BODIES, BODIES[1:]),
        (BODIES, BODIES[:150] + BODIES[151:]),
        (BODIES[:150] + BODIES[151:], BODIES),
        (BODIES[:-1], BODIES),
        (BODIES, BODIES[:20] + BODIES[280:]),
        (BODIES, [*BODIES[:99], {**BODIES[99], "x": -5}, *BODIES[100:]]),
    ],
)
def test_one_change_to_many_items_takes_a_few_bytes(form, old, new):
    old, new = text(form(old)), text(form(new))
    patch = make_patch(old, new)
    assert apply_patch(old.json, patch) == new.json
    assert len(patch) < 60


@pytest.mark.parametrize("form", [list, keyed, rows])
def test_an_item_that_goes_from_any_place_misaligns_only_a_few(form):
    old = text(form(BODIES))
    for place in range(len(BODIES)):
        new = text(form(BODIES[:place] + BODIES[place + 1 :]))
        patch = make_patch(old, new)
        assert apply_patch(old.json, patch) == new.json
        assert len(patch) < 60


@pytest.mark.parametrize(("short", "long"), [(10.5, 10.55), (10.55, 10.5555), (999, 9999)])
def test_a_number_that_changes_its_length_takes_one_edit(short, long):
    views = [text([*BODIES[:9], {"id": -1, "x": x, "y": 7}, *BODIES[9:]]) for x in (short, long)]
    for old, new in (views, views[::-1]):
        patch = make_patch(old, new)
        assert apply_patch(old.json, patch) == new.json
        assert patch[4] == 2  # The copies before and after.


def test_digits_take_half_a_byte_if_all_change_and_hardly_any_if_few_do():
    old = text([1111] * 5000)
    assert len(make_patch(old, text([2222] * 5000))) == 6 + 10_000
    assert len(make_patch(old, text([1111] * 4999 + [1112]))) <= 12


@pytest.mark.parametrize("place", [0, 5000, 19_999])
@pytest.mark.parametrize("change", ["", "#", "~", "7", "~~~"])
def test_a_long_string_takes_only_what_has_changed_in_it(place, change):
    tiles = "".join(Random(0).choices("#. 12", k=20_000))
    old = text({"map": tiles, "x": 9})
    new = text({"map": tiles[:place] + change + tiles[place + 1 :], "x": 10})
    patch = make_patch(old, new)
    assert apply_patch(old.json, patch) == new.json
    assert len(patch) < 60


def test_a_log_that_scrolls_takes_only_its_new_line():
    assert len(make_patch(text(LINES[:-1]), text(LINES[1:]))) < len(LINES[-1]) + 30


def test_short_strings_are_found_again_after_many_have_gone():
    names = ["".join(Random(n).choices("abcdefgh", k=3 + n % 5)) for n in range(300)]
    assert len(make_patch(text(names), text(names[:20] + names[120:]))) < 100


def test_a_view_with_more_changes_than_are_looked_for_is_still_exact():
    old, new = (text(["x" * PLACE(9) for _ in range(20_000)]) for _ in range(2))
    assert apply_patch(old.json, make_patch(old, new)) == new.json


@pytest.mark.parametrize("seed", range(3))
def test_views_that_begin_alike_each_get_their_own(seed):
    random = Random(seed)
    for _ in range(25):
        patcher, public = Patcher(), [random_value(random, 2) for _ in range(12)]
        later = changed(public, random)
        for _ in range(6):
            own = random_value(random, 2)
            known = public[: random.choice((12, 12, 6))]
            old, new = text([known, own]), text([later, changed(own, random)])
            assert apply_patch(old.json, patcher.make(old, new)) == new.json
