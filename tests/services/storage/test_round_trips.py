"""Work under the results lock, where each statement makes the whole deployment wait."""

from random import Random

import pytest

from matchbus.settings import Settings
from matchbus_services.jobs import recording
from matchbus_services.storage import personal_data, results, tables
from matchbus_services.storage.database import DAY_MS, now_ms
from tests.services.storage.made_up import ended, player
from tests.support.database import new_database, open_database, rows_of, statements

pytestmark = pytest.mark.database


def count_recording(database, matches, **settings):
    with statements(database) as seen:
        recording.record(database, Settings(**settings), {}, matches)
    return len(seen)


def four():
    return [player() for _ in range(4)]


@pytest.mark.parametrize("queued", [True, False])
def test_many_matches_are_rated_in_as_many_statements_as_one(database, queued):
    one, many = ([ended(four(), queued=queued) for _ in range(count)] for count in (1, 20))
    assert count_recording(database, many) == count_recording(database, one)


def test_a_batch_leaves_what_its_matches_would_one_at_a_time(tmp_path, monkeypatch):
    random, now = Random(1), now_ms()
    monkeypatch.setattr(results, "now_ms", lambda: now)
    gone, *others = [player() for _ in range(5)] + [player("guest")]
    matches = []
    for number in range(120):
        seated = random.sample([gone, *others], random.randint(2, 4))
        match = ended(
            seated,
            queued=random.random() < 0.5,
            ago=(100 - number) * DAY_MS // 40,
            quitters=random.choice([[], [0]]),
        )
        match.start.mode = random.choice(["x", "y"])
        matches += [match] * random.randint(1, 2)

    def outcome(size):
        (folder := tmp_path / str(size)).mkdir()
        with open_database(new_database(folder)) as database:
            with database.write() as connection:
                personal_data.erase(connection, gone.id)
            for first in range(0, len(matches), size):
                count_recording(database, matches[first : first + size])
            kept = ("results", "histories", "ratings", "rating_counts", "meetings")
            return {name: rows_of(database, getattr(tables, name)) for name in kept}

    singly = outcome(1)
    assert all(singly.values())
    assert any("repeated" in row.record for row in singly["results"])
    assert outcome(50) == singly
