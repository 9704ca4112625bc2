"""A world that its queue formed under an earlier release of its game."""

import itertools

import pytest
from msgspec import Struct, defstruct, field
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


def sized(size):
    return release({"size": size}, size=(tuple[int, int], (1, 1)))


def levelled(levels):
    return release({"levels": levels}, levels=(frozenset[int | None], ()))


def test_a_mode_is_known_by_its_options_in_any_order_of_a_set():
    games = levelled({7, 15})
    found = [games.mode_of("meadow", {"levels": each}) for each in ([7, 15], [15, 7], [7])]
    assert found == ["default", "default", None]
    assert sized((40, 20)).mode_of("meadow", {"size": [20, 40]}) is None


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        pytest.param(release(), release(seating={"most": 2}), id="its seating"),
        pytest.param(release(size=1), release({"size": 2}, size=1), id="an option named"),
        pytest.param(release({"size": 2}, size=1), release(size=1), id="one no longer named"),
        pytest.param(release(size=1), release(size=(str, "s")), id="a value withdrawn"),
        pytest.param(sized((40, 20)), sized((20, 40)), id="a tuple reordered"),
    ],
)
def test_a_queue_stops_filling_a_world_once_its_mode_has_changed(model, earlier, later):
    old, new = queue_across(model, earlier, later)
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
        (levelled({7, 15}), levelled({15, 7})),
        [levelled({1, None})] * 2,
        (release({"x": 1, "y": 2}, x=0, y=0), release({"y": 2, "x": 1}, x=0, y=0)),
        [release({"odds": {1: 2}}, odds=(dict[int, int], {}))] * 2,
    ],
    ids=[
        *("an option added", "an option dropped", "a drawn default", "a set reordered"),
        *("a set with no order", "options reordered", "numbers as keys"),
    ],
)
def test_it_goes_on_filling_one_that_still_fits(model, earlier, later):
    old, new = queue_across(model, earlier, later)
    assert old.id == new.id


def test_a_mode_whose_options_never_compare_equal_is_still_itself(model):
    class Incomparable(Struct, frozen=True, eq=False):
        width: int = 1

    games = release({"size": {"width": 2}}, size=(Incomparable, Incomparable()))
    old, new = queue_across(model, games, games)
    assert (old.id, games.mode_of("meadow", old.options)) == (new.id, "default")


def test_it_goes_on_filling_one_that_was_stored_without_its_modes_options(model, monkeypatch):
    earlier, later = sized((40, 20)), sized((40, 20))
    monkeypatch.setattr(earlier, "declared_options", lambda game, mode: b"")
    old, new = queue_across(model, earlier, later)
    assert old.id == new.id
