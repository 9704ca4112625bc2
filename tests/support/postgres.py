"""A real, throw-away PostgreSQL on loopback."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.stack import free_ports, wait_for

USER = "matchbus"


def _programs():
    if found := shutil.which("postgres"):
        return Path(found).resolve().parent
    debian = Path("/usr/lib/postgresql").glob("*/bin/postgres")
    newest = max(debian, key=lambda path: float(path.parts[-3]), default=None)
    assert newest, "PostgreSQL is not installed. `make tools` installs it."
    return newest.parent


class Postgres:
    """`with Postgres() as server: url = server.new_database()`. `options` are server settings."""

    def __init__(self, **options):
        defaults = {"fsync": "off", "shared_buffers": "32MB", "unix_socket_directories": ""}
        self._options = defaults | options
        self._programs = _programs()
        self._numbers = itertools.count(1)
        self._owner = {}
        self.process = None
        [self.port] = free_ports(1)

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="matchbus-postgres-"))
        self.log = self.folder / "log"
        try:
            if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
                nobody = pwd.getpwnam("nobody")
                os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
                self._owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            arguments = ["-D", "data", "-U", USER, "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
            assert self._launch("initdb", *arguments).wait() == 0, self.log.read_text()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def new_database(self):
        """The URL of an empty database."""
        name = f"test{next(self._numbers)}"
        assert self._client("createdb", name) == 0, self.log.read_text()
        return f"postgresql://{USER}@127.0.0.1:{self.port}/{name}"

    def start(self):
        """On the same port and data as before."""
        fixed = {"listen_addresses": "127.0.0.1", "port": self.port}
        options = [f"--{name}={value}" for name, value in (self._options | fixed).items()]
        self.process = self._launch("postgres", "-D", "data", *options)

        def answers():
            assert self.process.poll() is None, self.log.read_text()
            return self._client("pg_isready", "-q", "-d", "postgres") == 0

        wait_for(answers, "PostgreSQL")

    def stop(self):
        """As in a crash: connections are cut, and the next start recovers."""
        if self.process and self.process.poll() is None:
            self.thaw()
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()

    def freeze(self):
        """Connections stay open and get no answer."""
        self._signal_all(signal.SIGSTOP)

    def thaw(self):
        self._signal_all(signal.SIGCONT)

    @contextmanager
    def frozen(self):
        self.freeze()
        try:
            yield
        finally:
            self.thaw()

    def _signal_all(self, number):
        self.process.send_signal(number)
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                child.send_signal(number)

    def _client(self, program, *arguments):
        server = ["-h", "127.0.0.1", "-p", str(self.port), "-U", USER]
        return self._launch(program, *server, *arguments).wait()

    def _launch(self, program, *arguments):
        with self.log.open("a") as output:
            return subprocess.Popen(
                [self._programs / program, *arguments],
                cwd=self.folder,
                env={"LC_ALL": "C"},
                stdout=output,
                stderr=output,
                **self._owner,
            )
