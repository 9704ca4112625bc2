"""The types that a game names for its state, options and choices."""

from typing import Any, Generic, TypeVar

import msgspec
import pytest

from matchbus import Game, Options, Seat
from matchbus.runtime.rules import Rules
from matchbus.testing import Playtest
from matchbus_services.games import Games
from tests.support.relay import Course, Relay, Track

StateT, OptionsT = TypeVar("StateT"), TypeVar("OptionsT", bound=Options)


class Base(Relay, Game[StateT, OptionsT]):
    pass


class Mixin(Generic[StateT]):
    pass


class Chat(Game[StateT, Any]):
    pass


@pytest.mark.parametrize("mixin", [Mixin[int], Chat[Any]])
def test_a_generic_base_class_passes_its_types_on(mixin):
    class Derived(Base[Track, Course], mixin):
        pass

    play = Playtest(Derived, options={"goal": 5})
    assert (play.state, play.match.options) == (Track(), Course(5))


def test_a_type_variable_inside_another_type_is_filled_in():
    class Several(Base[list[StateT], Course]):
        pass

    class Tracks(Several[Track]):
        pass

    assert Rules("relay", Tracks).decode_saved(msgspec.json.encode([Track()])) == [Track()]


@pytest.mark.parametrize("count", [2, 2.0])
def test_choices_may_have_numbers_as_keys(count):
    class Deck(Options):
        cards: dict[int, int] = {}

    class Dealt(Relay):
        choices = Deck

    match = Playtest(Dealt, [Seat(name="Ada", choices={"cards": {"1": count}})] * 2).match
    assert match.choices(0, Deck) == Deck({1: 2})


def test_options_of_another_kind_are_named_at_load():
    class Loose(Relay, Game[Track, dict]):
        pass

    with pytest.raises(TypeError, match="subclass of Options, not <class 'dict'>"):
        Rules("relay", Loose)


def test_a_game_need_not_name_its_options_type():
    class Untyped(Relay, Game[Track, Any]):
        pass

    assert Playtest(Untyped).state == Track()
    assert Games(None, {"relay": Rules("relay", Untyped)}).plan("relay", {}).options == {}
