"""`matchbus migrate --dry-run` on the profiles that an earlier release stored."""

from typing import Literal

import pytest
from click.testing import CliRunner
from msgspec import defstruct, field

from matchbus.runtime.rules import Rules
from matchbus_cli import migrate
from matchbus_services.storage import profiles
from tests.support.relay import Relay
from tests.support.stack import Stack

pytestmark = pytest.mark.database

STORED = '{"coins":40,"decks":{"mine\\u001b[2J":{"cards":["cat"]}}}'


def struct(**fields):
    return defstruct("Part", [(name, *declared) for name, declared in fields.items()])


def decks(**fields):
    return dict[str, struct(**fields)], {}


COINS, CARDS = (int, 0), (list[str], [])
DECKS = decks(cards=CARDS)


@pytest.fixture(scope="module")
def stack():
    """No role runs. Seven players have the profile STORED, and one has a profile with no fields."""
    stored = {f"p{n}": profiles.StoredProfile(1, STORED if n else "{}") for n in range(8)}
    with Stack(gateway=0, worker=0, lobby=0, matchmaker=0, jobs=0) as idle:
        with idle.database.write() as connection:
            profiles.write_profiles(connection, "relay", stored)
            profiles.write_profile(connection, "p0", "other", profiles.StoredProfile(1, "[]"))
        yield idle


@pytest.fixture
def dry_run(stack, monkeypatch):
    def run(**fields):
        game = type("Next", (Relay,), {"profile_type": struct(**fields)})
        games = {"relay": Rules("relay", game), "other": Rules("other", Relay)}
        monkeypatch.setattr(migrate, "installed_games", lambda: games)
        places = ["--redis-url", stack.redis_url, "--database-url", stack.database_url]
        done = CliRunner().invoke(migrate.migrate, ["--dry-run", *places])
        rows = [line.split(maxsplit=2) for line in done.stdout.splitlines()[3:]]
        return done.exit_code, rows, done.stderr.splitlines()

    return run


@pytest.mark.parametrize(
    "fields",
    [
        {"coins": COINS, "decks": DECKS},
        {"coins": COINS, "decks": DECKS, "gems": COINS},
        {"decks": DECKS},
        {"gold": (int, field(default=0, name="coins")), "decks": DECKS},
        {"decks": decks(cards=CARDS, wins=COINS)},
    ],
    ids=["unchanged", "added", "dropped", "stored name kept", "in two structs"],
)
def test_a_safe_change_passes(dry_run, fields):
    assert dry_run(**fields) == (0, [["relay", "8", "would load"]], [])


@pytest.mark.parametrize(
    ("fields", "result", "cause"),
    [
        ({"gold": COINS, "decks": DECKS}, "would reset a field", "'$.coins' is gone"),
        ({"coins": COINS, "decks": decks(pets=CARDS)}, "would reset a field", r"\x1b[2J.cards'"),
        ({"coins": (str, ""), "decks": DECKS}, "would fail", "got `int` - at `$.coins`"),
        ({"decks": decks(cards=(list[Literal["fox"]], []))}, "would fail", "'cat'"),
    ],
    ids=["renamed", "renamed inside", "another type", "a value withdrawn"],
)
def test_a_change_that_misreads_profiles_fails_and_names_a_few(dry_run, fields, result, cause):
    status, rows, errors = dry_run(**fields)
    assert status == 1
    assert sorted(rows) == [["relay", "1", "would load"], ["relay", "7", result]]
    assert [cause in line for line in errors] == [True] * migrate.PLAYERS_NAMED
