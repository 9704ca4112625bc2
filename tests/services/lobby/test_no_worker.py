"""A lobby can be back in Redis before the workers are."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

from matchbus.bus import keys
from matchbus.native.requests import CreateRoom
from matchbus_services.lobby import service
from matchbus_services.lobby.placement import Placer


@pytest.mark.parametrize(("after_outage", "code"), [(True, "unavailable"), (False, "no_worker")])
def test_workers_are_not_called_missing_just_after_an_outage(model, after_outage, code):
    model.facts = replace(model.facts, placer=Placer([], [keys.HOME]), after_outage=after_outage)
    assert model.connect().ask(CreateRoom("race", start=True)) == code


async def test_a_lobby_s_start_counts_as_an_outage_until_it_has_settled(monkeypatch):
    node = Mock(bus=Mock(tags=[keys.HOME]), registry=Mock(after_outage=False, now=lambda: 0))
    lobby = service.Lobby(node, Mock(), Mock())
    monkeypatch.setattr(lobby, "_placer", Mock())
    for seconds, expected in ((3600, True), (0, False)):
        monkeypatch.setattr(service, "SETTLING_SECONDS", seconds)
        assert (await lobby._facts()).after_outage == expected
