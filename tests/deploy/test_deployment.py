"""The production overlay's commands, with HAProxy, Redis over TLS, PostgreSQL and Prometheus."""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlencode

import psutil
import pytest
import yaml

from matchbus_cli.up.private_redis import find_server
from matchbus_client import Client, Refused
from tests.deploy.manifests import (
    MONITORING,
    SCRAPED_NAMES,
    container,
    dashboard_queries,
    variables,
)
from tests.support.balancer import balancer
from tests.support.postgres import Postgres
from tests.support.stack import (
    PATIENCE,
    RoleProcess,
    Stack,
    eventually,
    free_ports,
    http_get,
    wait_for,
)
from tests.support.tally import GAMES, Add, Explode, Remind

REDIS_PASSWORD = "redis-0f9a7c"
PLAYER_PASSWORD = "player-51be2d"
API_KEY = "key-7c1d90e24b6a83f5d0c1e2f3a4b5c6d7"
# Only what one machine needs: loopback, where Stack picks free ports, and a limit within reach.
LOCAL = {
    "host": "127.0.0.1",
    "metrics_host": "127.0.0.1",
    "metrics_port": 0,
    "trusted_proxies": "127.0.0.1",
    "max_rooms": 2,
    "api_key": API_KEY,
}


class Pods(Stack):
    def launch(self, role):
        given = container("production", role)
        environment = variables("production", role) | self.environment()
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
        arguments = [word.replace("0.0.0.0", "127.0.0.1") for word in given["args"]]
        log = self.folder / f"{role}-{len(self.processes)}.log"
        with log.open("w") as output:
            popen = subprocess.Popen(
                [*given["command"], *arguments], env=environment, stderr=output
            )
        self.logs.follow(log)
        self.processes.append(RoleProcess(role, popen, log))
        return self.processes[-1]


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def port_of(process):
    def listening():
        assert process.poll() is None
        sockets = psutil.Process(process.pid).net_connections()
        return next((s.laddr.port for s in sockets if s.status == psutil.CONN_LISTEN), None)

    return wait_for(listening, "a port")


@contextmanager
def redis_with_tls(folder):
    """With the trial overlay's arguments. Yields the URL."""
    key, certificate = folder / "key.pem", folder / "ca.crt"
    request = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        ["openssl", *request.split(), "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    (port,) = free_ports(1)
    given = container("trial", "redis")["args"]
    arguments = [word.replace("$(REDISCLI_AUTH)", REDIS_PASSWORD) for word in given]
    arguments += f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no".split()
    arguments += ["--tls-cert-file", certificate, "--tls-key-file", key]
    with running(find_server(), *arguments, cwd=folder, stdout=subprocess.DEVNULL) as server:
        yield f"rediss://:{REDIS_PASSWORD}@127.0.0.1:{port_of(server)}?ssl_ca_certs={certificate}"


@contextmanager
def prometheus(folder, processes):
    """With our settings, a quicker pace, and the answers that DNS would give. Yields its port."""
    settings = yaml.safe_load((MONITORING / "prometheus.yml").read_text())
    settings["global"]["scrape_interval"] = "500ms"
    settings["rule_files"] = [str(MONITORING / name) for name in settings["rule_files"]]
    (job,) = settings["scrape_configs"]
    del job["dns_sd_configs"]
    job["static_configs"] = [
        {
            "targets": [f"127.0.0.1:{p.ports['metrics']}"],
            "labels": {"__meta_dns_name": SCRAPED_NAMES[p.role]},
        }
        for p in processes
    ]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn"]
    with running("prometheus", *flags, "--web.listen-address=127.0.0.1:0", cwd=folder) as server:
        yield port_of(server)


def has_data(port, query):
    """A default of zero is no data, and nor is the quantile of an empty histogram."""
    query = query.replace("$__rate_interval", "5m").removesuffix(" or vector(0)")
    status, body = http_get(port, f"/api/v1/query?{urlencode({'query': query})}")
    assert status in (0, 200, 503), f"{query}: {body}"
    return status == 200 and any(s["value"][1] != "NaN" for s in json.loads(body)["data"]["result"])


async def play_a_round(urls, guest):
    """A queued match, a match that its game breaks, a refusal and a replaced connection."""
    first, second, third = [await guest(url) for url in urls]
    for client in (first, second):
        await client.join_queue("worms")
    queued = await first.next_match()
    await second.next_match()
    await third.create_room("tally")
    match = await third.start_match()
    await asyncio.gather(*(match.play(Remind(0.001)) for _ in range(20)))
    async with Client(urls[0]) as fourth:
        await fourth.sign_in_guest("Fourth")
        with pytest.raises(Refused, match="all the rooms"):
            await fourth.create_room("tally")
        match.play(Explode())
        await match.result()
    await second.leave_room()
    await queued.result()
    await first.leave_room()
    async with Client(urls[0]) as again:
        await again.resume(third.token)
        await again.leave_room()


async def test_the_manifests_play_and_fill_every_dashboard(tmp_path, guest):
    with ExitStack() as exits:
        redis_url = exits.enter_context(redis_with_tls(tmp_path))
        settings = LOCAL | {"database_url": exits.enter_context(Postgres()).new_database()}
        pods = exits.enter_context(Pods(settings, GAMES, redis_url, gateway=2, worker=2, api=1))
        pods.expect_errors("game failed")
        monitor = exits.enter_context(prometheus(tmp_path, pods.processes))
        gateways = pods.all("gateway")
        fronts = {
            name: (how, [gateway.ports[name] for gateway in gateways], "203.0.113.7")
            for name, how in (("http", "http"), ("native", ""))
        }
        ports = exits.enter_context(balancer(tmp_path, fronts))
        websocket, tcp = (
            f"ws://127.0.0.1:{ports['http']}/v1/ws",
            f"tcp://127.0.0.1:{ports['native']}",
        )

        for process in pods.processes:
            given = container("production", process.role)
            for probe in (given[f"{kind}Probe"] for kind in ("startup", "liveness", "readiness")):
                port, path = process.ports[probe["httpGet"]["port"]], probe["httpGet"]["path"]
                await eventually(lambda at=(port, path): http_get(*at) == (200, "200 OK"), path)

        async with Client(websocket) as player:
            await player.sign_in("Ann", PLAYER_PASSWORD, register=True)
            await player.create_room("tally")
            match = await player.start_match()
            await match.play(Add())
            ready = f'matchbus_ready{{role=~"{"|".join(SCRAPED_NAMES)}"}} == 1'
            seen = f"count({ready}) == {len(pods.processes)}"
            await eventually(lambda: has_data(monitor, seen), "a scrape of every process")
            pods.worker_of(player.room.id).kill()
            await match.play(Add())
            await player.leave_room()

        empty, deadline = dashboard_queries(), time.monotonic() + PATIENCE
        while empty := [query for query in empty if not has_data(monitor, query)]:
            assert time.monotonic() < deadline, empty
            assert http_get(pods.all("api")[0].ports["api"], "/v1/status")[0] == 401
            await play_a_round([websocket, websocket, tcp], guest)
        spread = "count(sum by (instance) (matchbus_connections) > 0) == 2"
        await eventually(lambda: has_data(monitor, spread), "players on both gateways")

        logs = "".join(process.log.read_text() for process in pods.processes)
        lines = [json.loads(line) for line in logs.splitlines()]
        hers = [line for line in lines if line.get("player") == player.player.id]
        assert "203.0.113.7" in [line.get("address") for line in hers]
        assert match.id in [line.get("match") for line in hers]
        assert not [
            word
            for word in (REDIS_PASSWORD, PLAYER_PASSWORD, API_KEY, player.token)
            if word in logs
        ]
