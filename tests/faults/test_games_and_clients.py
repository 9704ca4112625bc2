import pytest

from tests.faults import game_faults as faults
from tests.faults.rig import open_rig
from tests.faults.servers import Single


@pytest.fixture(scope="module")
def rig():
    with open_rig(Single, matchmaker=0) as running:
        yield running


@pytest.mark.parametrize(
    "fault",
    [
        faults.workers_full,
        faults.clients_misbehave,
        faults.game_raises,
        faults.game_loops,
        faults.game_fails_to_recover,
        faults.game_aborts,
    ],
)
async def test_a_fault_stays_where_it_is(rig, fault):
    await rig.withstand(fault)
