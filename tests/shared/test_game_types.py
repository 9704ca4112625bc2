"""The types that a game names for its state, options and choices."""

from typing import Annotated, Any, Generic, TypeVar

import msgspec
import pytest

from matchbus import Game, Message, Options, Refused, Seat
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


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("mixin", [Mixin[int], Chat[Any], Chat])
def test_a_generic_base_class_passes_its_types_on(mixin, order):
    class Derived(*(Base[Track, Course], mixin)[::order]):
        pass

    play = Playtest(Derived, options={"goal": 5})
    assert (play.state, play.match.options) == (Track(), Course(5))


def test_two_base_classes_may_share_a_generic_one():
    class Loose(Base[Any, Any]):
        pass

    class Typed(Base[Track, Course]):
        pass

    class Both(Loose, Typed):
        pass

    assert Playtest(Both, options={"goal": 5}).match.options == Course(5)


def test_a_mixin_may_name_the_options_and_leave_the_state_open():
    class Timed(Game[StateT, Course]):
        pass

    class Mixed(Timed, Relay):
        pass

    play = Playtest(Mixed, options={"goal": 5})
    assert (play.state, play.match.options) == (Track(), Course(5))


def test_an_open_type_variable_stands_for_its_bound():
    class Open(Relay, Game[Track, TypeVar("CourseT", bound=Course)]):
        pass

    assert Playtest(Open, options={"goal": 5}).match.options == Course(5)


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


ValueT = TypeVar("ValueT")


class Handicap(Course, Generic[ValueT]):
    lead: ValueT | None = None
    laps: Annotated[int, msgspec.Meta(ge=1, le=9)] = 1


@pytest.mark.parametrize("kind", [Handicap[int], Annotated[Handicap[int], msgspec.Meta(title="H")]])
def test_options_may_be_generic_or_annotated(kind):
    class Uneven(Relay, Game[Track, kind]):
        pass

    assert Playtest(Uneven, options={"lead": 3}).match.options == Handicap(lead=3)
    games = Games(None, {"relay": (rules := Rules("relay", Uneven))})
    assert games.plan("relay", {"lead": 3}).options["lead"] == 3
    assert rules.surviving_options({"lead": 3, "gone": 1}) == {"lead": 3}
    for given, complaint in (({"lead": "far"}, "lead"), ({"laps": 0}, "from 1 to 9")):
        with pytest.raises(Refused, match=complaint):
            games.plan("relay", given)


def test_an_event_may_name_a_type_that_only_a_type_checker_sees():
    class Split(Message):
        times: "Sequence[int]"  # noqa: F821

    class Timed(Relay):
        events = (Split,)

    (info,) = msgspec.json.decode(Games(None, {"relay": Rules("relay", Timed)}).infos)
    assert info["commands"] and not info.get("events")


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
