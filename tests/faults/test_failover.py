from tests.faults import redis_faults as faults
from tests.faults.rig import open_rig
from tests.faults.servers import Cluster, Sentinel

ONE_OF_EACH = {"gateway": 1, "worker": 1, "matchmaker": 0}


async def test_sentinel_fails_over_and_loses_the_last_writes():
    with open_rig(Sentinel, **ONE_OF_EACH) as rig:
        await rig.withstand(faults.sentinel_fails_over)


async def test_a_cluster_loses_a_primary():
    with open_rig(Cluster, **ONE_OF_EACH) as rig:
        await rig.withstand(faults.cluster_loses_the_lobbys_primary)
