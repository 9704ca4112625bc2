"""The games that rooms can be made for, with their maps."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, TypeVar, Union

import msgspec

from matchbus import BadMap, Options, Refused, Seating
from matchbus.logs import log, warn_once
from matchbus.model import MAX_SEATS, GameInfo, queue_name
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.correspondence import check_correspondence
from matchbus.runtime.maps import load_maps, map_files, read_map
from matchbus.runtime.rules import Rules
from matchbus.runtime.seats import without_spare_seats
from matchbus_services import time_limit

CACHED_SEATINGS = 256
MAX_KNOWN_INPUTS = 10_000

T = TypeVar("T")
Reader = Callable[[Mapping[str, Any]], Options]


@dataclass(frozen=True)
class RoomPlan:
    options: dict[str, Any]
    """Checked, with defaults filled in."""
    seating: Seating
    map: bytes
    """JSON."""


class Games:
    def __init__(self, maps_dir: Path | None, rules: dict[str, Rules] | None = None) -> None:
        self.rules = rules or installed_games()
        self.queues = [
            queue_name(name, mode) for name, each in self.rules.items() for mode in each.game.modes
        ]
        self._maps_dir = maps_dir
        self._maps: dict[str, dict[str, Any]] = {}
        self._modes: dict[tuple[str, str], RoomPlan] = {}
        self._breakers = defaultdict[str, time_limit.CircuitBreaker](time_limit.CircuitBreaker)
        # A call with a limit costs a thread, and known options go on while the breaker is open.
        self._seating = lru_cache(CACHED_SEATINGS)(self._ask_for_seating)
        self._known_inputs: set[int] = set()
        """Hashes of the options and choices that have been read in time."""
        self._seen: object = None
        self.infos = b""
        """JSON of the `GameInfo` list."""
        self.refresh()

    def refresh(self) -> None:
        """Read the maps again if a file in `--maps-dir` has changed."""
        seen = self._map_stamps()
        if seen == self._seen:
            return
        self._seen, self._modes = seen, {}
        self._seating.cache_clear()
        for name, rules in self.rules.items():
            loaded = load_maps(rules, self._maps_dir, _read_map_in_time)
            self._maps[name] = loaded.maps
            for problem in loaded.problems:
                log.warning("map skipped", game=name, problem=problem)
        self.infos = msgspec.json.encode([self._info(rules) for rules in self.rules.values()])

    def _map_stamps(self) -> object:
        folder = self._maps_dir
        try:
            return [
                (stat.st_ino, stat.st_mtime_ns, stat.st_size, file.name)
                for rules in self.rules.values()
                for file in (map_files(rules, folder) if folder else ())
                if (path := Path(str(file))).exists() and (stat := path.stat())
            ]
        except OSError:
            return self._seen

    def find(self, name: str) -> Rules:
        if name not in self.rules:
            raise Refused("no_such_game", f"The games here are {', '.join(self.rules)}.")
        return self.rules[name]

    def check_observers(self, game: str) -> None:
        """Raises Refused if the game allows none."""
        if not self.find(game).game.observers:
            raise Refused("no_observers", "This game cannot be watched while it is played.")

    def plan(self, game: str, given: Mapping[str, Any]) -> RoomPlan:
        """Raises Refused if the options make no playable room."""
        plain = self._options(game, given)
        seating = self._seating(game, msgspec.json.encode(plain))
        return RoomPlan(plain, seating, msgspec.json.encode(self._chosen_map(game, plain)))

    def seating(self, game: str, given: Mapping[str, Any]) -> Seating:
        """The seating that `plan` gives, without the cost of encoding the map. Raises Refused."""
        return self._seating(game, msgspec.json.encode(self._options(game, given)))

    def _options(self, game: str, given: Mapping[str, Any]) -> dict[str, Any]:
        return self._read(game, self.find(game).read_options, given, "bad_options")

    def _read(self, game: str, read: Reader, given: Mapping[str, Any], code: str) -> dict[str, Any]:
        """With defaults filled in. New input gets a time limit, as a `__post_init__` may hang."""
        known = self._known_inputs
        if (key := _input_key(read, given)) in known:
            return _plain(read(given), code)
        value = self._call(game, lambda: read(given))
        plain = _plain(value, code)
        if len(known) >= MAX_KNOWN_INPUTS:
            known.clear()
        known.add(_input_key(read, plain))
        if not _has_computed_default(type(value)):  # Or the same input may next read otherwise.
            known.add(key)
        return plain

    def _call(self, game: str, function: Callable[[], T]) -> T:
        try:
            return self._breakers[game].call(function)
        except time_limit.TooSlow:
            warn_once(f"`seating` or a `__post_init__` of the game {game} has hung")
            raise Refused("game_error", "The game did not answer. Try again later.") from None

    def _chosen_map(self, game: str, options: Mapping[str, Any]) -> Any:
        if not self.rules[game].game.map_suffixes:
            return None
        if (chosen := self._maps[game].get(options.get("map", ""))) is None:
            raise Refused("no_such_map", "There is no map of that name.")
        return chosen

    def _ask_for_seating(self, game: str, encoded_options: bytes) -> Seating:
        rules, plain = self.rules[game], msgspec.json.decode(encoded_options)
        chosen_map = self._chosen_map(game, plain)
        given = self._call(game, lambda: rules.game.seating(rules.read_options(plain), chosen_map))
        # What a game returns is stored and sent on, so it must be what it claims to be.
        seating = msgspec.convert(_plain(given, "bad_options"), Seating)
        if not 1 <= seating.fewest <= seating.most <= MAX_SEATS:
            raise Refused("bad_options", f"A match needs 1 to {MAX_SEATS} seats.")
        if not 0 <= seating.teams <= MAX_SEATS:
            raise Refused("bad_options", f"A match has {MAX_SEATS} teams at most.")
        check_correspondence(rules, seating)
        return without_spare_seats(seating)

    def find_mode(self, game: str, mode: str | None) -> str:
        """With no mode, the game's first. Raises Refused."""
        modes = list(self.find(game).game.modes)
        if not modes:
            raise Refused("no_such_mode", "This game has no queues.")
        if mode is not None and mode not in modes:
            raise Refused("no_such_mode", f"This game's queues are {', '.join(modes)}.")
        return mode or modes[0]

    def plan_mode(self, game: str, mode: str) -> RoomPlan:
        """Raises Refused if the mode's options make no playable room."""
        if (game, mode) not in self._modes:
            self._modes[game, mode] = self.plan(game, self.find(game).game.modes[mode])
        return self._modes[game, mode]

    def mode_of(self, game: str, options: Mapping[str, Any]) -> str | None:
        """The first mode that has just these options."""
        modes = self.rules[game].game.modes if game in self.rules else ()
        return next((mode for mode in modes if self.is_mode(game, mode, options)), None)

    def is_mode(self, game: str, mode: str, options: Mapping[str, Any]) -> bool:
        """Whether the mode has just these options, once their defaults are filled in."""
        try:
            filled = self._options(game, options)
            return self._same_options(game, filled, self.plan_mode(game, mode).options)
        except Refused:
            return False

    def declared_options(self, game: str, mode: str) -> bytes:
        """JSON of the options that a mode names, so with no default, which may be a drawn one."""
        return msgspec.json.encode(dict(self.find(game).game.modes[mode]))

    def still_declares(self, game: str, mode: str, declared: bytes) -> bool:
        """Whether an earlier release's `declared_options` are this one's. Raises Refused."""
        earlier = msgspec.json.decode(declared)
        now = msgspec.json.decode(self.declared_options(game, mode))
        if earlier.keys() != now.keys():
            return False
        filled = self.plan_mode(game, mode).options  # So that both get the same drawn defaults.
        return self._same_options(game, filled | earlier, filled | now)

    def _same_options(self, game: str, one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
        """A set's JSON comes in any order, so those that differ are compared as the game's type."""
        if one == other:
            return True
        read = self.find(game).read_options  # It has no time limit, so `_options` goes first.
        return read(self._options(game, one)) == read(self._options(game, other))

    def choices(self, game: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """Checked, with defaults filled in. Raises Refused."""
        return self._read(game, self.find(game).read_choices, given, "bad_choices")

    def _info(self, rules: Rules) -> GameInfo:
        game, request = rules.game, rules.profiles and rules.profiles.request_type
        return GameInfo(
            name=rules.name,
            title=rules.title,
            version=rules.version,
            options=_schema_of(rules.options_type),
            choices=_schema_of(game.choices),
            modes={mode: dict(options) for mode, options in game.modes.items()},
            bots=list(game.bots),
            observer_delay=game.observer_delay,
            observers=game.observers,
            replays=rules.shows_replays,
            maps=list(self._maps[rules.name]),
            page=f"/games/{rules.name}/" if game.page else None,
            commands=_schema_of(*rules.commands),
            events=_schema_of(*game.events),
            view=_schema_of(rules.view_type),
            profile=_schema_of(game.profile_type) if game.profile_type else None,
            loadout_request=_schema_of(request) if request else None,
        )


def _input_key(read: Reader, given: Mapping[str, Any]) -> int:
    return hash((read, repr(given)))


@cache
def _has_computed_default(kind: type[Options]) -> bool:
    constant = (msgspec.NODEFAULT, list, dict, set)
    return any(field.default_factory not in constant for field in msgspec.structs.fields(kind))


def _read_map_in_time(rules: Rules, file: Traversable) -> Any:
    try:
        return time_limit.call_with_limit(read_map, rules, file)
    except time_limit.TooSlow as error:
        raise BadMap(str(error)) from None


def _schema_of(*kinds: Any) -> dict[str, Any]:
    """Of their union. It is empty if there are none, or JSON Schema cannot describe one."""
    try:
        return msgspec.json.schema(Union[kinds])  # noqa: UP007
    except Exception:  # This evaluates annotations, which may name what only a type checker sees.
        return {}


def _plain(value: object, code: str) -> dict[str, Any]:
    try:
        plain: dict[str, Any] = msgspec.msgpack.decode(
            msgspec.msgpack.encode(msgspec.json.decode(msgspec.json.encode(value)))
        )
    except OverflowError:
        raise Refused(code, "A number is too large.") from None
    return plain
