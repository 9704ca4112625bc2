from matchbus.bus.jobs import Job
from matchbus.bus.messages import Finished
from matchbus.settings import Settings

JOBS: tuple[Job, ...] = ()


def after_match(finished: Finished, settings: Settings) -> list[Job]:
    return list(JOBS)
