"""A jobs process that is killed at the worst moments: amid a match's rewards, or just after them.

With `test_die` set to `during` it dies before the commit, and with `after` between the commit and
telling Redis.
"""

import os
import signal

from matchbus_cli.main import main
from matchbus_services.jobs import recording
from matchbus_services.storage import profiles

write_profiles, record = profiles.write_profiles, recording.record
paid = False


def die_if(moment):
    if paid and os.environ["MATCHBUS_TEST_DIE"] == moment:
        os.kill(os.getpid(), signal.SIGKILL)


def write_and_die(*arguments):
    global paid
    write_profiles(*arguments)
    paid = True
    die_if("during")


def record_and_die(*arguments):
    record(*arguments)
    die_if("after")


if __name__ == "__main__":
    profiles.write_profiles, recording.record = write_and_die, record_and_die
    main()
