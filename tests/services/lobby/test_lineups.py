"""Lineups that cannot be seated."""

import dataclasses
from types import SimpleNamespace
from typing import ClassVar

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
from matchbus_services.matchmaker.service import _is_ours
from tests.services.lobby.model import GAMES, WORKER
from tests.support.race import Race


class Hat(Options, frozen=True):
    hat: str = "cap"


class WithHats(Race):
    choices = Hat


class OneSeatEach(WithHats):
    def seating(self, options, map):
        return replace(super().seating(options, map), local_seats=1)


class ByPost(WithHats):
    def seating(self, options, map):
        return replace(super().seating(options, map), correspondence=True)

    def waiting_for(self, state, table):
        return []


@pytest.mark.parametrize(("later", "seats"), [(Race, 1), (OneSeatEach, 2), (ByPost, 1)])
def test_a_ticket_that_a_new_version_refuses_is_cancelled_and_holds_up_no_other(
    model, later, seats
):
    old, *others = map(model.connect, ["guest", "account", "account"])
    model.host(Games(None, {"race": Rules("race", WithHats)}))
    assert old.ask(JoinQueue("race", "trio", local_seats=seats)) is None
    model.host(Games(None, {"race": Rules("race", later)}))
    for other, states in zip(others, (["waiting"], ["matched"] * 2), strict=True):
        assert other.ask(JoinQueue("race", "trio")) is None
        model.pair_up()
        model.settle()
        assert old.queue.state == "cancelled"
        assert [each.queue.state for each in others if each.queue] == states


class NoTrios(Race):
    modes: ClassVar = {"duel": Race.modes["duel"]}


@pytest.mark.parametrize("old_matchmaker", [False, True])
@pytest.mark.parametrize(("name", "later"), [("race", NoTrios), ("another", Race)])
def test_a_ticket_is_cancelled_once_a_release_has_removed_its_queue(
    model, name, later, old_matchmaker
):
    players = [model.connect() for _ in range(2)]
    assert [each.ask(JoinQueue("race", "trio")) for each in players] == [None, None]
    model.host(Games(None, {name: Rules(name, later)}))
    if old_matchmaker:
        model.pair_up()
        model.settle()
    model.wait(5)
    assert [each.queue.state for each in players] == ["cancelled"] * 2


@pytest.mark.parametrize(("name", "earlier"), [("race", NoTrios), ("another", Race)])
def test_a_ticket_for_a_new_queue_outwaits_a_replica_that_lacks_it(model, name, earlier):
    players = [model.connect() for _ in range(2)]
    assert [each.ask(JoinQueue("race", "trio")) for each in players] == [None, None]
    model.facts = dataclasses.replace(model.facts, queues_elsewhere=GAMES.queues)
    old = Games(None, {name: Rules(name, earlier)})
    for games, state in ((old, "waiting"), (GAMES, "matched")):
        model.host(games)
        model.wait(5)
        model.pair_up()
        model.settle()
        assert [each.queue.state for each in players] == [state] * 2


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


def test_a_queue_goes_to_a_matchmaker_that_has_its_mode():
    old = [replace(WORKER, id=f"old-{number}", queues=["race:duel"]) for number in range(50)]
    new = replace(WORKER, id="new", queues=["race:duel", "race:trio"])
    node = SimpleNamespace(id="new", registry=SimpleNamespace(alive=lambda _: [*old, new]))
    assert _is_ours(node, SimpleNamespace(name="race:trio"))
    assert not _is_ours(node, SimpleNamespace(name="race:duel"))
