"""What a role says when Redis will not have it, and how it exits."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.faults.servers import HOST, Single, documented_acl
from tests.support.stack import Stack, free_ports, http_get, wait_for

NO_ROLES = dict.fromkeys(("gateway", "worker", "lobby", "matchmaker", "jobs"), 0)


@pytest.fixture
def servers():
    with Single() as running:
        running.server.call(*documented_acl("secret"))
        running.url = f"unix://matchbus:secret@{running.server.socket}"
        yield running


def refusal_at_start(url):
    command = [sys.executable, "-m", "matchbus_cli", "worker", f"--redis-url={url}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert "secret" not in done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["resetpass", ">other"], "WRONGPASS"),
        (["-xadd"], "denies XADD"),
        (["resetchannels"], "denies PUBLISH, SUBSCRIBE"),
        (["-@scripting"], "NOPERM"),
    ],
)
def test_a_role_that_redis_denies_exits_and_says_why(servers, change, message):
    servers.server.call("ACL", "SETUSER", "matchbus", *change)
    said = refusal_at_start(servers.url)
    assert message in said
    assert str(servers.server.socket) in said


@pytest.mark.parametrize(
    ("url", "options"),
    [("redis+cluster://:secret@{}", []), ("redis+sentinel://{}/main", ["--sentinel"])],
)
def test_so_does_one_without_the_password_of_a_cluster_or_a_sentinel(servers, url, options):
    (port,) = free_ports(1)
    servers.add(port, *options).call("ACL", "SETUSER", "default", "resetpass", ">other")
    said = refusal_at_start(url.format(f"{HOST}:{port}"))
    assert f"{HOST}:{port} refuses" in said
    assert "invalid username-password" in said or "Authentication required" in said


def test_the_log_and_readiness_name_each_cause_in_turn(servers):
    server = servers.server
    server.call("ACL", "SETUSER", "matchbus", "-info")
    with Stack(redis_url=servers.url, **NO_ROLES | {"matchmaker": 1}) as stack:
        stack.expect_errors("MISCONF", "NOPERM")
        (process,) = stack.processes

        def reports(cause):
            def readiness():
                status, body = http_get(process.ports["metrics"], "/readyz")
                return status == 503 and f"Redis at {server.socket}: {cause}" in body

            wait_for(readiness, cause)
            lines = map(json.loads, process.log.read_text().splitlines())
            line = next(line for line in lines if line.get("error", "").startswith(cause))
            assert line["redis"] == str(server.socket)

        server.call("ACL", "SETUSER", "matchbus", "-xrange")
        reports("NOPERM The user's ACL denies XRANGE")
        server.call("ACL", "SETUSER", "matchbus", "+xrange")

        (server.folder / "dump.rdb").mkdir()  # Saving fails, as on a full disk.
        server.call("CONFIG", "SET", "save", "3600 1")
        server.call("BGSAVE")
        reports("MISCONF")
        shutil.rmtree(server.folder / "dump.rdb")
        server.call("CONFIG", "SET", "save", "")
        wait_for(lambda: http_get(process.ports["metrics"], "/readyz")[0] == 200, "readiness")
        assert process.log.read_text().count("MISCONF") == 1


STUBBORN_ROLE = """
import asyncio, contextlib, sys
from matchbus.node import run_role
from matchbus.settings import Settings

async def serve(node):
    node.stop()
    with contextlib.suppress(asyncio.CancelledError):
        await asyncio.Event().wait()
    await asyncio.Event().wait()

run_role("worker", Settings(redis_url=sys.argv[1]), serve)
"""


def test_a_role_exits_although_a_task_misses_its_cancellation(servers):
    subprocess.run([sys.executable, "-c", STUBBORN_ROLE, servers.url], check=True, timeout=60)


ROLE_WITH_A_STUCK_THREAD = """
import asyncio, sys, threading
from matchbus.node import CannotStart, run_role
from matchbus.settings import Settings

async def serve(node):
    asyncio.get_running_loop().run_in_executor(None, threading.Event().wait)
    {ending}

run_role("worker", Settings(redis_url=sys.argv[1]), serve)
"""


@pytest.mark.parametrize(
    ("ending", "status"),
    [("node.stop()", 0), ("raise KeyError('the cause')", 1), ("raise CannotStart('the cause')", 1)],
)
def test_a_role_exits_although_a_thread_never_returns(servers, ending, status):
    command = [sys.executable, "-c", ROLE_WITH_A_STUCK_THREAD.format(ending=ending), servers.url]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert done.returncode == status
    assert ("the cause" in done.stderr) == bool(status)
