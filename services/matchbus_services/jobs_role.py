"""The jobs role's process: results and posts, and beside them the correspondence matches."""

import asyncio

from matchbus.node import Node
from matchbus_services.correspondence.service import CorrespondenceService
from matchbus_services.jobs.posting import ResultFormats
from matchbus_services.jobs.service import Jobs
from matchbus_services.profiles.processes import warm_up
from matchbus_services.same_database import require_same_database
from matchbus_services.storage.database import Database
from matchbus_services.storage.replays import packed_budget


async def serve(node: Node, formats: ResultFormats) -> None:
    await require_same_database(node)
    database = Database(node.settings)
    correspondence = CorrespondenceService(node, database, formats)
    node.registry.on_message = correspondence.receive
    jobs = Jobs(node, database, formats, correspondence.matches.open)
    # Gateways send their queries here as soon as the process joins.
    await asyncio.gather(correspondence.warm_up(), warm_up())
    if packed_budget(node.settings):
        node.process.replay_days = node.settings.replay_days
        node.process.replay_megabytes = node.settings.replay_megabytes
    await node.join()
    await asyncio.gather(jobs.serve(), correspondence.serve())
