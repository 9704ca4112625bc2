"""A world that its queue formed under an earlier release of its game."""

import itertools

import pytest
from msgspec import defstruct, field
from msgspec.structs import replace

from matchbus import Game
from matchbus.native.matchmaking import JoinQueue
from matchbus.native.requests import JoinRoom
from matchbus.runtime.rules import Rules
from matchbus_services.games import Games
from matchbus_services.lobby.documents import QueueTicket, Vacancy
from tests.services.lobby.test_worlds import WorldModel
from tests.support.meadow import Baskets, Meadow, MeadowOptions


@pytest.fixture
def model_class():
    return WorldModel


def release(mode=None, seating=None, **defaults):
    """Each of `defaults` is an integer's, or a type and its default."""
    fields = [(k, *v) if isinstance(v, tuple) else (k, int, v) for k, v in defaults.items()]
    options = defstruct("Settings", fields, bases=(MeadowOptions,))

    class Released(Meadow, Game[Baskets, options]):
        def seating(self, options, map):
            return replace(super().seating(options, map), **seating or {})

    Released.modes = {"default": mode or {}}
    return Games(None, {"meadow": Rules("meadow", Released)})


def queue_across(model, earlier, later):
    first, second = model.connect(), model.connect()
    for games, player in ((earlier, first), (later, second)):
        model.host(games)
        model.queue(player)
    return first.room, second.room


@pytest.mark.parametrize(
    "later",
    [release(seating={"most": 2}, size=1), release({"size": 2}, size=1), release(size=(str, "s"))],
    ids=["its seating", "its options", "a value withdrawn"],
)
def test_a_queue_stops_filling_a_world_once_its_mode_has_changed(model, later):
    old, new = queue_across(model, release(size=1), later)
    assert (old.id != new.id, list(model.all(Vacancy))) == (True, [new.id])


def test_after_a_rollback_it_is_filled_again_once_its_seats_change(model):
    old, _ = queue_across(model, release(), release(seating={"most": 1}))
    model.host(release())
    assert model.connect().ask(JoinRoom(old.id)) is None
    model.queue(late := model.connect())
    assert late.room.id == old.id


def test_a_lobby_that_lacks_the_mode_lets_the_offer_through(model):
    model.host(release())
    model.queue(first := model.connect())
    (second := model.connect()).post(JoinQueue("meadow"))
    while not model.all(QueueTicket):
        model.step()
    model.host(Games(None, {"meadow": Rules("meadow", type("Old", (Meadow,), {"modes": {}}))}))
    model.settle()
    assert second.room.id == first.room.id


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (release(), release(size=1)),
        (release(size=1), release()),
        [release(seed=field(default_factory=itertools.count().__next__))] * 2,
        [release({"levels": each}, levels=(frozenset[int], ())) for each in ({7, 15}, {15, 7})],
        [release({"levels": {1, None}}, levels=(frozenset[int | None], ()))] * 2,
        [release({"odds": {1: 2}}, odds=(dict[int, int], {}))] * 2,
    ],
    ids=["added", "dropped", "drawn", "a set", "a set with no order", "numbers as keys"],
)
def test_it_goes_on_filling_one_that_still_fits(model, earlier, later):
    old, new = queue_across(model, earlier, later)
    assert old.id == new.id
