"""The jobs of replays."""

from matchbus.bus.jobs import Job
from matchbus.bus.messages import Finished
from matchbus.settings import Settings
from matchbus_services.replays.archive import ARCHIVE
from matchbus_services.replays.film import FILM

JOBS = (ARCHIVE, FILM)


def after_match(finished: Finished, settings: Settings) -> list[Job]:
    """Also when replays are off, since the job deletes the match's log."""
    return [ARCHIVE]
