"""A game's class, read once into the handlers and codecs that run it."""

import inspect
import math
from collections.abc import Callable, Mapping
from random import Random
from typing import Any, TypeVar, Union, get_type_hints

import msgspec

from matchbus.api.errors import Refused
from matchbus.api.game import ROLE_ATTRIBUTE, Game
from matchbus.api.message import Message, Options
from matchbus.runtime.attributes import check_attributes
from matchbus.runtime.game_types import class_of, type_arguments
from matchbus.runtime.numbers import with_integers
from matchbus.runtime.profiles import ProfileRules
from matchbus.runtime.signatures import refuse_async, require_callable_with
from matchbus.runtime.values import UNREADABLE, BadValue, check_command, encode_value, sendable_text

AnyGame = Game[Any, Any]
OptionsT = TypeVar("OptionsT", bound=Options)
Presentation = tuple[int, bool, float]
"""A game's `sync_rate`, `observers` and `observer_delay`, which reach gateways in snapshots."""

MIN_POST_RATE = 30
MIN_SYNCED_POST_RATE = 20
"""With view sync, a command shows only in the next patch, however soon it is applied."""


class Rules:
    """Raises TypeError, naming the mistake, for a class that does not follow the game API."""

    def __init__(self, name: str, game_class: type[AnyGame]) -> None:
        self.name = name
        self.game = game = game_class()
        check_attributes(game)
        self.version = game.version
        self.title = game.title or game_class.__name__
        self.has_bot = game_class.think is not Game.think
        self.migrates = game_class.migrate is not Game.migrate
        self.checkpoint_every = math.ceil(min(max(1, game.checkpoint_every), 2**62))
        """An integer even for infinity, since `Match.step` must change as it counts down."""
        self.joined: Callable[..., None] = game.joined
        self.commands: dict[type[Message], Callable[..., None]] = {}
        self.signals: dict[type[Message], Callable[..., None]] = {}
        self.timers: dict[str, Callable[..., None]] = {}
        for method_name, method in inspect.getmembers(game, inspect.ismethod):
            role = getattr(method, ROLE_ATTRIBUTE, None)
            if hasattr(Game, method_name):
                refuse_async(method)
            if role == "command":
                require_callable_with(method, "state", "table", "seat", "message")
                _add_handler(self.commands, method, role)
            elif role == "signal":
                require_callable_with(method, "state", "table", "message")
                _add_handler(self.signals, method, role)
            elif role == "timer":
                require_callable_with(method, "state", "table")
                self.timers[method_name] = method
        if not self.commands:
            raise TypeError(f"{game_class.__name__} has no @command method")
        require_callable_with(game.migrate, "saved", "from_version")
        require_callable_with(game.presence, "state", "table", "seat", "here")
        require_callable_with(game.left, "state", "table", "seat")

        state_type, self.options_type = type_arguments(game_class)
        self.option_names = class_of(self.options_type).__struct_encode_fields__
        self.choice_names = game.choices.__struct_encode_fields__
        restores = game_class.restore is not Game.restore
        saved_type = _parameter_type(game.restore, 0) if restores else state_type
        self.view_type: Any = get_type_hints(game.view).get("return", Any)
        self.command_type: Any = Union[tuple(self.commands)]  # noqa: UP007
        self._decode_saved = msgspec.json.Decoder(saved_type).decode
        self.decode_view = msgspec.json.Decoder(self.view_type).decode
        self.decode_command = msgspec.json.Decoder(self.command_type).decode
        self.profiles = _profile_rules(game)

    @property
    def shows_replays(self) -> bool:
        """A game with no observers may hide nothing in their view, which is what a replay shows."""
        return self.game.observers or self.game.replay_seats

    @property
    def post_rate(self) -> int:
        """How often a second a busy gateway posts commands, or 0 for at once.

        It is a multiple of the rate of deliveries, so that a post comes just in time for each.
        """
        game = self.game
        if not game.tick_rate:
            return 0
        deliveries = game.send_rate or game.tick_rate
        least = MIN_SYNCED_POST_RATE if game.sync_rate else MIN_POST_RATE
        return deliveries * -(-least // deliveries)

    @property
    def presentation(self) -> Presentation:
        game = self.game
        return int(game.sync_rate), bool(game.observers), float(game.observer_delay)

    def can_run(self, version: int) -> bool:
        """Whether a match that was saved under `version` can go on under these rules."""
        return version == self.version or (self.migrates and version < self.version)

    def decode_saved(self, state: bytes) -> Any:
        try:
            return self._decode_saved(state)
        except msgspec.ValidationError as error:
            raise BadValue(f"the state does not fit its annotations: {error}") from error

    def think(self, view: bytes, seat: int, level: str, random: Random) -> bytes:
        """From a view's JSON to that of a bot's command. Raises what the game does."""
        move = self.game.think(self.decode_view(view), seat, level, random)
        return encode_value(move, "a bot's command")

    def read_signal(self, body: bytes) -> Message:
        """Raises Refused, naming the field."""
        if not self.signals:
            raise Refused("bad_signal", "This game has no @signal method.")
        try:
            body = with_integers(body)
            message: Message = msgspec.json.decode(body, type=Union[tuple(self.signals)])  # noqa: UP007
            check_command(message, body)
        except (*UNREADABLE, BadValue) as error:
            raise Refused("bad_signal", sendable_text(error, 200)) from None
        return message

    def without_padding(self, message: Message, body: bytes) -> tuple[Message, bytes]:
        """A command and its JSON, rid of unknown fields, repeated keys and spaces."""
        # Defaults can make it longer, and a `__post_init__` can make it anything.
        try:
            short = msgspec.json.encode(message)
            if len(short) < len(body) and (again := self.decode_command(short)) == message:
                return again, short
        except (*UNREADABLE, Refused, TypeError):
            pass
        return message, body

    def read_options(self, given: Mapping[str, Any]) -> Options:
        """Raises Refused, naming the field, for options the game does not take."""
        return _read(given, self.options_type, "bad_options")

    def surviving_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """A match's options, without those that the game has dropped."""
        return known_fields(given, class_of(self.options_type))

    def read_choices(self, given: Mapping[str, Any]) -> Options:
        """Raises Refused, naming the field, for choices the game does not offer."""
        return _read(given, self.game.choices, "bad_choices")


def _add_handler(
    handlers: dict[type[Message], Callable[..., None]], method: Callable[..., None], role: str
) -> None:
    kind = _parameter_type(method, -1)
    if not (isinstance(kind, type) and issubclass(kind, Message)):
        raise TypeError(f"annotate the last parameter of {method.__qualname__} with a Message")
    if kind in handlers:
        raise TypeError(f"{kind.__name__} has two @{role} methods")
    handlers[kind] = method


def known_fields(given: Mapping[str, Any], kind: type[Options]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name in kind.__struct_encode_fields__}


def _profile_rules(game: AnyGame) -> ProfileRules | None:
    if game.profile_type is None:
        return None
    require_callable_with(game.make_loadout, "profile", "request")
    require_callable_with(game.earnings, "state", "table", "seat")
    require_callable_with(game.apply_rewards, "profile", "result")
    makes_loadouts = type(game).make_loadout is not Game.make_loadout
    return ProfileRules(game, _parameter_type(game.make_loadout, 1) if makes_loadouts else None)


def _read(given: Mapping[str, Any], kind: type[OptionsT], code: str) -> OptionsT:
    try:
        try:
            return msgspec.convert(given, kind, str_keys=True)
        except msgspec.ValidationError:
            whole = with_integers(msgspec.json.encode(dict(given)))
            return msgspec.convert(msgspec.json.decode(whole), kind, str_keys=True)
    except msgspec.ValidationError as error:
        raise Refused(code, _with_range(str(error), kind)) from None


def _with_range(complaint: str, kind: type[Options]) -> str:
    """msgspec names only the bound that was crossed; a person wants both."""
    for field in msgspec.structs.fields(class_of(kind)):
        if complaint.endswith(f"`$.{field.encode_name}`"):
            bounds: Any = msgspec.inspect.type_info(field.type)
            bounds = getattr(bounds, "type", bounds)
            if getattr(bounds, "ge", None) is not None and bounds.le is not None:
                return f"{field.encode_name} must be a number from {bounds.ge} to {bounds.le}."
    return complaint


def _parameter_type(method: Callable[..., object], position: int) -> Any:
    name = list(inspect.signature(method).parameters)[position]
    try:
        return get_type_hints(method)[name]
    except KeyError:
        raise TypeError(f"annotate `{name}` in {method.__qualname__}") from None
