"""`matchbus loadtest` against a real server."""

import asyncio
import json
import signal
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

from matchbus_cli.loadtest import run
from matchbus_cli.loadtest.meter import Meter, Plan
from matchbus_cli.main import main
from tests.support.stack import Stack


def loadtest(*arguments):
    return CliRunner().invoke(main, ["loadtest", *arguments], catch_exceptions=False)


def url_for(stack, protocol):
    ports = stack.gateway.ports
    return {
        "ws": stack.gateway.ws_url,
        "tcp": stack.gateway.tcp_url,
        "blokus": f"ws://127.0.0.1:{ports['http']}/",
        "worms": f"tcp://127.0.0.1:{ports['tcp']}",
    }[protocol]


@pytest.mark.parametrize(
    ("game", "via", "seconds"),
    [
        ("blokus", "tcp", 1),
        ("bomberman", "ws", 1),
        ("worms", "ws", 4),
        ("blokus", "blokus", 1),
        ("worms", "worms", 4),
    ],
)
def test_it_plays_each_game(stack, game, via, seconds):
    protocol = via if via == game else "native"
    flags = {"url": url_for(stack, via), "protocol": protocol, "matches": 3, "seconds": seconds}
    done = loadtest(game, "--json", *(f"--{name}={value}" for name, value in flags.items()))
    assert done.exit_code == 0, done.output
    summary = json.loads(done.stdout)
    assert summary["errors"] == 0
    assert summary["commands"] > summary["refused_by_rules"]


def test_several_processes_share_the_tables_and_spread_them_over_the_urls(stack):
    def signed_in(protocol):
        lines = stack.gateway.log.read_text().splitlines()
        return sum("signed in" in line and protocol in line for line in lines)

    before = {protocol: signed_in(protocol) for protocol in ("native_ws", "native_tcp")}
    flags = [f"--url={url_for(stack, via)}" for via in ("ws", "tcp")]
    flags += ["--processes=2", "--matches=3", "--seconds=1", "--json"]
    done = stack.run("loadtest", "bomberman", *flags)
    assert done.returncode == 0, done.stderr + done.stdout
    summary = json.loads(done.stdout)
    assert summary["matches"] == 3
    assert summary["commands"] > 50  # This process's one table sends 40 a second.
    assert all(signed_in(protocol) >= count + 6 for protocol, count in before.items())


def test_a_stalled_server_shows():
    with Stack(matchmaker=0, jobs=0) as stack:
        command = [sys.executable, "-m", "matchbus_cli", "loadtest", "bomberman", "--json"]
        command += [f"--url={stack.gateway.ws_url}", "--matches=1", "--seconds=4"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as load:
            while "commands" not in load.stderr.readline():
                assert load.poll() is None
            stack.all("worker")[0].signal(signal.SIGSTOP)
            summary = json.loads(load.communicate()[0])
    assert load.returncode == 1
    assert summary["error_causes"]["a command got no answer"] > 0
    assert summary["latency_ms"]["max"] >= 3000


async def test_it_stops_though_a_table_fails_at_that_moment(monkeypatch):
    began = []

    async def lose_connection_at_the_end():
        try:
            await asyncio.Event().wait()
        finally:
            raise EOFError

    async def play_table(number, plan, meter):
        began.append(number)
        assert began == [0]  # Or the test would hang.
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(lose_connection_at_the_end())
            meter.running.add(number)

    monkeypatch.setitem(run.TABLES, "worms", play_table)
    plan = Plan(game="worms", protocol="worms", urls=[], matches=1, seconds=0, rate=0)
    await run.run_load(plan, Meter())
    assert began == [0]


def test_a_dead_url_among_several_is_named(stack):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"ws://127.0.0.1:{closed.getsockname()[1]}/v1/ws"
        done = loadtest("blokus", f"--url={stack.gateway.ws_url}", f"--url={url}")
    assert (done.exit_code, done.stdout) == (1, "")
    assert f"cannot connect to {url}" in done.stderr
