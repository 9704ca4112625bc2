"""A world that its queue formed under an earlier release of its game."""

import itertools

import pytest
from msgspec import defstruct, field
from msgspec.structs import replace

from matchbus import Game
from matchbus.native.requests import JoinRoom
from matchbus.runtime.rules import Rules
from matchbus_services.games import Games
from matchbus_services.lobby.documents import Vacancy
from tests.services.lobby.test_worlds import WorldModel
from tests.support.meadow import Baskets, Meadow, MeadowOptions


@pytest.fixture
def model_class():
    return WorldModel


def release(mode=None, seating=None, **defaults):
    fields = [(name, int, default) for name, default in defaults.items()]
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
    [release(seating={"most": 2}, size=1), release({"size": 2}, size=1), release(size=2)],
    ids=["its seating", "its options", "a default"],
)
def test_a_queue_stops_filling_a_world_once_its_mode_has_changed(model, later):
    old, new = queue_across(model, release(size=1), later)
    assert (old.id != new.id, list(model.all(Vacancy))) == (True, [new.id])
    assert model.connect().ask(JoinRoom(old.id)) is None


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (release(), release(size=1)),
        (release(size=1), release()),
        [release(seed=field(default_factory=itertools.count().__next__))] * 2,
    ],
    ids=["an option added", "an option dropped", "a default that is drawn"],
)
def test_it_goes_on_filling_one_that_still_fits(model, earlier, later):
    old, new = queue_across(model, earlier, later)
    assert old.id == new.id
