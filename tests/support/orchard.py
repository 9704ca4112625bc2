"""A drop-in game with profiles, a text filter and a sign-in hook."""

import os
import time
from pathlib import Path

from msgspec import Struct

from matchbus import Options, Refused, Result
from matchbus.sign_in import VerifiedUser
from tests.support.meadow import Meadow


class Pantry(Struct):
    apples: int = 0
    visits: list[tuple[str, bool]] = []
    """The ladder of each, and whether the player left."""
    trees: dict[int, int] = {}


class Kit(Options, frozen=True):
    ladder: str = "short"
    price: int = 0


class Orchard(Meadow):
    profile_type = Pantry

    def make_loadout(self, profile: Pantry, request: Kit):
        if request.price > profile.apples:
            raise Refused("too_dear", f"You cannot afford the {request.ladder} ladder.")
        if request.ladder == "broken":
            raise ZeroDivisionError
        if request.ladder.startswith("/"):  # It hangs while that folder has a file `shut`.
            while Path(request.ladder, "shut").exists():
                Path(request.ladder, str(request.price)).touch()
                time.sleep(0.01)
        return request.ladder

    def joined(self, baskets, table, seat):
        super().joined(baskets, table, seat)
        assert table.seats[seat].player
        baskets.picked[seat] = 10 * (table.loadout(seat, str) == "golden")

    def earnings(self, baskets, table, seat):
        return baskets.picked[seat]

    def apply_rewards(self, profile: Pantry, result: Result):
        profile.apples += result.earnings
        profile.visits.append((result.loadout, result.left))


class Blighted(Orchard):
    def make_loadout(self, profile: Pantry, request: Kit):
        if request.ladder == "fatal":
            os.abort()
        return request.ladder

    def apply_rewards(self, profile: Pantry, result: Result):
        os.abort()


def text_filter(text, kind):
    if "crash" in text:
        raise RuntimeError(text)
    if "nothing" in text:
        return None
    if "spam" in text:
        raise Refused("no_spam", f"No spam in a {kind}.")
    return text.replace("darn", "****")


def vouch(token):
    if token == "expired":
        raise Refused("bad_ticket", ValueError("The ticket has expired."))
    return VerifiedUser(issuer="test", subject=token, name=token)


GAMES = {
    "orchard": "tests.support.orchard:Orchard",
    "card_duel": "examples.card_duel.game:CardDuel",
}
