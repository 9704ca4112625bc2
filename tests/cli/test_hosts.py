"""Servers whose terminal, disk or supervisor does not behave."""

import asyncio
import os
import resource
import signal
import subprocess

import pytest

from matchbus_client import Client
from tests.cli.test_up import FREE_PORTS, MATCHBUS, failed_start
from tests.support.stack import PATIENCE, Stack, eventually, free_ports, http_get
from tests.support.tally import Tally


class Talkative(Tally):
    def start(self, table):
        print("starting", flush=True)
        table.log("starting")
        return super().start(table)


@pytest.mark.parametrize("redirection", ["", "<&- >&- 2>&-"], ids=["reader gone", "closed"])
async def test_it_serves_on_when_its_output_goes_nowhere(tmp_path, redirection):
    reader, writer = os.pipe()
    os.close(reader)
    (port,) = free_ports(1)
    command = [*MATCHBUS, "up", f"--data-dir={tmp_path}", *FREE_PORTS, f"--http-port={port}"]
    with Stack(gateway=0, worker=0, lobby=0, matchmaker=0, jobs=0) as stack:
        process = subprocess.Popen(
            ["sh", "-c", f'exec "$@" --log-level=info {redirection}', "sh", *command],
            env=stack.environment({"talkative": f"{__name__}:Talkative"}),
            stdout=writer,
            stderr=writer,
        )
        os.close(writer)

        async def is_ready():
            assert process.poll() is None
            return (await asyncio.to_thread(http_get, port, "/readyz"))[0] == 200

        try:
            await eventually(is_ready)
            async with Client(f"ws://127.0.0.1:{port}/v1/ws") as client:
                await client.sign_in_guest("Ada")
                await client.create_room("talkative")
                await client.start_match()
            process.terminate()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
            process.wait()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_role_that_is_still_importing_stops_quietly(tmp_path, how):
    """By a handler, since a container's first process gets no signal that it does not handle."""
    (tmp_path / "uvloop.py").write_text("print('importing', flush=True)\ninput()\n")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*MATCHBUS, "worker"], cwd=tmp_path, **pipes) as process:
        assert process.stdout.readline() == b"importing\n"
        process.send_signal(how)
        assert (process.wait(PATIENCE), process.stderr.read()) == (0, b"")


def test_a_full_disk_is_named(tmp_path):
    def allow_no_bytes():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    assert failed_start(tmp_path, preexec_fn=allow_no_bytes).startswith("Error: --data-dir")
