"""The jobs that follow a match."""

from matchbus.bus.jobs import Job
from matchbus.bus.messages import Finished
from matchbus.settings import Settings
from matchbus_services.accounts import posting
from matchbus_services.replays import jobs as replays
from matchbus_services.results import jobs as results

JOBS = (*results.JOBS, *replays.JOBS, *posting.JOBS)


def after_match(finished: Finished, settings: Settings) -> list[Job]:
    """Each gets `finished` as its payload."""
    return [
        *results.after_match(finished, settings),
        *replays.after_match(finished, settings),
        *posting.after_match(finished, settings),
    ]
