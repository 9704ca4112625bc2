"""A game's profiles and loadouts, as the JSON that is stored."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec

from matchbus.api.errors import Refused
from matchbus.api.game import Game
from matchbus.api.message import Options
from matchbus.api.result import Result
from matchbus.api.seating import Seat, without_loadouts
from matchbus.runtime.fields import changed_structs, parts_of, path_to, unknown_fields, walk
from matchbus.runtime.records import Outcome
from matchbus.runtime.values import check_size, encode_value, types_in

MAX_PROFILE_BYTES = 64 * 1024
MAX_LOADOUT_BYTES = 16 * 1024
UNSET = "{}"
"""The profile of a new player, and the request of one who has made none."""
EMPTY_LOADOUT = b"null"
"""What a seat has in a game with profiles and no `make_loadout`."""

_decode_result = msgspec.json.Decoder(Result).decode


class Ending(NamedTuple):
    """How a match has ended for the seats in `earnings`. The bytes are JSON."""

    match: str
    options: dict[str, Any]
    seats: list[Seat]
    outcome: Outcome
    details: bytes
    earnings: dict[int, bytes]
    time: int
    rated: bool
    quitters: Collection[int]


def results_of(ending: Ending) -> dict[int, str]:
    """JSON of each rewarded seat's `Result`."""
    results = (
        Result(
            match=ending.match,
            seat=seat,
            seats=without_loadouts(ending.seats),
            options=ending.options,
            ranks=ending.outcome.ranks,
            scores=ending.outcome.scores,
            details=msgspec.Raw(ending.details),
            earnings=msgspec.Raw(earnings),
            loadout=msgspec.Raw(ending.seats[seat].loadout),
            seconds=ending.time / 1000,
            rated=ending.rated,
            left=seat in ending.quitters,
        )
        for seat, earnings in ending.earnings.items()
    )
    return {result.seat: msgspec.json.encode(result).decode() for result in results}


class _StoredParts:
    """Each container of a profile as it was read, with the stored fields that its type lacks."""

    def __init__(self, profile: object, stored: str) -> None:
        self._profile = profile
        # Each value is held, so that no new one gets its id.
        self._by_id = {
            id(value): (value, unknown_fields(value, plain), parts_of(value, plain))
            for _, value, plain in walk(profile, msgspec.json.decode(stored))
        }

    def add_unknown_fields(self, profile: object, plain: Any) -> None:
        """To `plain`, which is the JSON data of the changed profile."""
        if any(unknown for _, unknown, _ in self._by_id.values()):
            present = {id(value) for _, value, _ in walk(profile, plain)}
            self._add(profile, plain, self._profile, present)

    def _add(self, value: Any, plain: Any, replaced: Any, present: set[int]) -> None:
        """Fields follow their object. A new one inherits those of the one that it has replaced."""
        is_heir = id(value) not in self._by_id and type(value) is type(replaced)
        _, unknown, old_parts = self._by_id.get(id(replaced if is_heir else value), (None, {}, {}))
        gone = {key: old for key, (old, _) in old_parts.items() if id(old) not in present}
        parts = parts_of(value, plain)
        if isinstance(value, list | tuple):
            # Items shift, so only an equal one is known to be the same.
            equal = defaultdict[bytes, list[Any]](list)
            for old in reversed(gone.values()):
                equal[msgspec.json.encode(old)].append(old)
            gone = {
                key: same.pop()
                for key, (new, _) in parts.items()
                if id(new) not in self._by_id and (same := equal[msgspec.json.encode(new)])
            }
        for key, (part, plain_part) in parts.items():
            self._add(part, plain_part, gone.get(key), present)
        if isinstance(plain, dict):
            plain.update(unknown)
        elif len(plain) in unknown:  # An `array_like` struct that has left out no default.
            plain.extend(unknown.values())


class ProfileRules:
    """Any exception but Refused is the game's fault."""

    def __init__(self, game: Game[Any, Any], request_type: type[Options] | None) -> None:
        """Raises TypeError for types that do not follow the game API."""
        assert game.profile_type is not None
        self.profile_type = game.profile_type
        self.request_type = request_type
        """None if the game makes no loadouts."""
        self._game = game
        _require_defaults(self.profile_type, msgspec.Struct, "profile_type")
        _require_fields_kept(self.profile_type)
        if request_type:
            _require_defaults(request_type, Options, "the request of make_loadout")

    def read(self, stored: str) -> Any:
        return msgspec.json.decode(stored, type=self.profile_type)

    def renamed_field(self, stored: str) -> str | None:
        """The path of a stored field that seems to have a new name. Raises what `read` does."""
        if msgspec.json.encode(profile := self.read(stored)) == stored.encode():
            return None  # The search takes ten times as long.
        for path, lost, _ in changed_structs(profile, msgspec.json.decode(stored)):
            return path_to(path, min(lost))
        return None

    def check(self, given: object, stored: str) -> str:
        """A whole profile from outside, to replace `stored`. Raises Refused, naming the field."""
        try:
            profile = msgspec.convert(given, self.profile_type, str_keys=True)
            for _, part, plain in walk(profile, given):
                if unknown := unknown_fields(part, plain):
                    raise ValueError(f"A profile has no field `{str(min(unknown))[:64]}`.")
            try:
                old = self.read(stored)
            except msgspec.ValidationError:
                # This is how such a profile is repaired. Its nested fields may be the fault.
                old = self.read(UNSET)
                unknown = unknown_fields(old, msgspec.json.decode(stored))
                stored = msgspec.json.encode(unknown).decode()
            return self._write(profile, _StoredParts(old, stored))
        except (ValueError, msgspec.ValidationError) as error:
            raise Refused("bad_profile", str(error)[:200]) from None

    def loadout(self, stored: str, request: str) -> bytes:
        """Raises Refused if the request is malformed, or the game turns it down."""
        if self.request_type is None:
            return EMPTY_LOADOUT
        try:
            asked = msgspec.json.decode(request, type=self.request_type)
        except msgspec.ValidationError as error:
            raise Refused("bad_loadout", str(error)[:200]) from None
        loadout = encode_value(self._game.make_loadout(self.read(stored), asked), "a loadout")
        check_size(len(loadout), MAX_LOADOUT_BYTES, "a loadout")
        return loadout

    def reward(self, stored: str, result: str) -> str:
        profile = self.read(stored)
        before = _StoredParts(profile, stored)
        returned = self._game.apply_rewards(profile, _decode_result(result))  # type: ignore[func-returns-value]
        if returned is not None:
            raise TypeError("apply_rewards changes the profile in place, and returns nothing")
        return self._write(profile, before)

    def _write(self, profile: object, before: _StoredParts) -> str:
        """Fields that this version lacks are kept, since a newer one may be running beside it."""
        plain = msgspec.json.decode(encode_value(profile, "a profile"))
        before.add_unknown_fields(profile, plain)
        encoded = msgspec.json.encode(plain)
        check_size(len(encoded), MAX_PROFILE_BYTES, "a profile")
        self.read(encoded.decode())  # What could not be read again must not be stored.
        return encoded.decode()


def _require_fields_kept(profile_type: type) -> None:
    """`_StoredParts` cannot find another release's fields in these, and a write would drop them."""
    info = msgspec.inspect
    with_fields = (info.StructType, info.DataclassType)
    for part in types_in(info.type_info(profile_type)):
        in_set = types_in(part) if isinstance(part, info.SetType | info.FrozenSetType) else ()
        if isinstance(part, info.TypedDictType) or any(isinstance(p, with_fields) for p in in_set):
            raise TypeError(
                f"{profile_type.__name__} holds a TypedDict or a set of structs, whose new fields "
                "a deploy would lose, so use a Struct or a list"
            )


def _require_defaults(kind: Any, base: type, what: str) -> None:
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise TypeError(f"{what} must be a subclass of {base.__name__}")
    try:
        msgspec.json.decode(UNSET, type=kind)
    except msgspec.ValidationError as error:
        raise TypeError(f"every field of {kind.__name__} needs a default: {error}") from None
