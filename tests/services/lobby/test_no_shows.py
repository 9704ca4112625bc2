"""Seats that a backend has reserved, and whose players do not come."""

from matchbus.bus.messages import Abort, Start
from matchbus.model import Player
from matchbus.native.requests import Observe
from matchbus.runtime.rules import Rules
from matchbus_services.games import Games
from matchbus_services.lobby.documents import PendingLoadouts
from matchbus_services.lobby.messages import LoadoutsMade
from tests.support.backend import Derby

ABSENT = [Player("account:a", 101, "Ada"), Player("account:b", 102, "Bo")]


def test_no_one_wins_by_forfeit_because_someone_is_watching(model):
    room, watcher = model.reserve(ABSENT), model.connect()
    assert watcher.ask(Observe(room)) is None
    model.posts = []
    model.wait(1)
    _, first = model.posts[0]
    assert isinstance(first, Abort) and first.code == "abandoned"
    assert watcher.room.member_count == 1


def test_nor_does_a_watched_match_start_once_its_seats_have_run_out(model):
    model.host(Games(None, {"derby": Rules("derby", Derby)}))
    room, watcher = model.reserve(ABSENT, "derby"), model.connect()
    assert watcher.ask(Observe(room)) is None
    (pending,) = model.all(PendingLoadouts)
    model.wait(1)
    model.post(room, LoadoutsMade(pending=pending, loadouts=[b"0", b"0"]))
    model.settle()
    assert not any(isinstance(post, Start) for _, post in model.posts)
    assert watcher.room.last_match.outcome.aborted == "abandoned"
