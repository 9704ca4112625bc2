import pytest

from tests.faults import process_faults as faults
from tests.faults.rig import open_rig
from tests.faults.servers import Single


@pytest.fixture(scope="module")
def rig():
    with open_rig(Single) as running:
        yield running


@pytest.mark.parametrize(
    "fault",
    [
        faults.worker_killed,
        faults.worker_frozen,
        faults.all_replaced,
        faults.gateway_killed,
        faults.gateway_drained,
        faults.services_killed,
        faults.version_changed,
    ],
)
async def test_no_match_is_lost(rig, fault):
    await rig.withstand(fault)
