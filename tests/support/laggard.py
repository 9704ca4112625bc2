"""A game that a child process for profiles imports only once the gate `IMPORT_GATE` is open."""

import os
import sys

from tests.support.gate import wait_at
from tests.support.orchard import Blighted

if "matchbus_services.profiles.child" in sys.orig_argv:
    wait_at(os.environ["IMPORT_GATE"])


class Laggard(Blighted):
    pass
