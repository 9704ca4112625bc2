import pytest

from tests.faults import redis_faults as faults
from tests.faults.rig import open_rig
from tests.faults.servers import Proxied


@pytest.fixture(scope="module")
def rig():
    with open_rig(Proxied, matchmaker=0) as running:
        yield running


@pytest.mark.parametrize(
    "fault",
    [faults.redis_full, faults.redis_restarted, faults.replies_dropped, faults.redis_unreachable],
)
async def test_matches_outlast_redis(rig, fault):
    await rig.withstand(fault)
