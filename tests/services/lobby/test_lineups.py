"""Lineups that cannot be seated."""

import pytest
import structlog
from msgspec.structs import replace

from matchbus import Options
from matchbus.bus.lobby import SeatLineup
from matchbus.logs import warn_once
from matchbus.native.matchmaking import JoinQueue
from matchbus.runtime.rules import Rules
from matchbus_services.games import Games
from matchbus_services.lobby.documents import QueueTicket
from tests.support.race import Race


class Hat(Options, frozen=True):
    hat: str = "cap"


class WithHats(Race):
    choices = Hat


class OneSeatEach(WithHats):
    def seating(self, options, map):
        return replace(super().seating(options, map), local_seats=1)


@pytest.mark.parametrize(("later", "seats"), [(Race, 1), (OneSeatEach, 2)])
def test_a_ticket_that_a_new_version_refuses_is_cancelled_and_holds_up_no_other(
    model, later, seats
):
    old, *others = [model.connect() for _ in range(3)]
    model.host(Games(None, {"race": Rules("race", WithHats)}))
    assert old.ask(JoinQueue("race", "trio", local_seats=seats)) is None
    model.host(Games(None, {"race": Rules("race", later)}))
    for other, states in zip(others, (["waiting"], ["matched"] * 2), strict=True):
        assert other.ask(JoinQueue("race", "trio")) is None
        model.pair_up()
        model.settle()
        assert old.queue.state == "cancelled"
        assert [each.queue.state for each in others if each.queue] == states


@pytest.mark.parametrize("times", [0, 2])
def test_a_lineup_that_is_empty_or_repeats_a_ticket_is_logged(model, times):
    player = model.connect()
    player.ask(JoinQueue("race"))
    warn_once.cache_clear()
    model.post("race:duel", SeatLineup("race:duel", [[*model.all(QueueTicket)] * times], False))
    with structlog.testing.capture_logs() as lines:
        model.settle()
    assert ["cannot be seated" in line["event"] for line in lines] == [True]
    assert player.queue.state == "waiting"
