"""A lobby can be back in Redis before the workers are."""

from dataclasses import replace

import pytest

from matchbus.bus import keys
from matchbus.native.requests import CreateRoom
from matchbus_services.lobby.placement import Placer


@pytest.mark.parametrize(("after_outage", "code"), [(True, "unavailable"), (False, "no_worker")])
def test_workers_are_not_called_missing_just_after_an_outage(model, after_outage, code):
    model.facts = replace(model.facts, placer=Placer([], [keys.HOME]), after_outage=after_outage)
    assert model.connect().ask(CreateRoom("race", start=True)) == code
