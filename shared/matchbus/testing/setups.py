"""What a playtest begins with: a new table, or a saved sample."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from matchbus.api.errors import Refused
from matchbus.api.seating import Seat
from matchbus.runtime.correspondence import check_correspondence
from matchbus.runtime.lost_fields import require_every_field
from matchbus.runtime.maps import load_maps
from matchbus.runtime.match import Match
from matchbus.runtime.records import Checkpoint, Setup
from matchbus.runtime.rules import Rules
from matchbus.runtime.sample import read_sample
from matchbus.runtime.seats import without_spare_seats


def set_up(
    rules: Rules, seats: int | Sequence[Seat] | None, given: Mapping[str, Any], seed: str
) -> Setup:
    options = rules.read_options(given)
    plain = msgspec.to_builtins(options)
    chosen_map = None
    if rules.game.map_suffixes:
        loaded = load_maps(rules, None)
        chosen_map = loaded.maps.get(plain.get("map"))
        if chosen_map is None:
            raise Refused("no_such_map", " ".join(["There is no such map.", *loaded.problems]))
    seating = without_spare_seats(rules.game.seating(options, chosen_map))
    check_correspondence(rules, seating)
    if seats is None or isinstance(seats, int):
        count = seating.fewest if seats is None else seats
        seats = [Seat(name=f"Player {number}") for number in range(count)]
    if not all(isinstance(seat, Seat) for seat in seats):
        raise TypeError(f'seats is a number or a list such as [Seat(name="Ada")], not {seats!r}')
    if not seating.fewest <= len(seats) <= seating.most:
        raise Refused("bad_seats", f"This match seats {seating.fewest} to {seating.most}.")
    filled = [
        msgspec.structs.replace(
            seat,
            team=number % seating.teams if seating.teams and seat.team is None else seat.team,
            choices=msgspec.to_builtins(rules.read_choices(seat.choices)),
        )
        for number, seat in enumerate(seats)
    ]
    return Setup(
        game=rules.name,
        version=rules.version,
        seed=seed,
        options=plain,
        seats=filled,
        map=msgspec.json.encode(chosen_map),
        seating=seating if seating.drop_in else None,
        correspondence=seating.correspondence,
    )


def take_up(rules: Rules, sample: Path) -> tuple[Setup, Checkpoint]:
    """The sample under these rules, with its events counted anew."""
    try:
        setup, checkpoint = read_sample(sample.read_bytes())
    except msgspec.DecodeError as error:
        raise ValueError(f"{sample} is no sample of a match: {error}") from None
    match = Match(rules, setup, checkpoint)
    require_every_field(rules, setup, match.latest)
    if match.migrated_from is not None:
        match.finish_migration()
    return setup, msgspec.structs.replace(match.latest, event_count=0)
