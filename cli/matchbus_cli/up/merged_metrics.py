"""One /metrics and one /readyz for all the processes of `matchbus up`."""

import asyncio
import http.client
from collections.abc import Iterator
from contextlib import closing, suppress

import click
from prometheus_client import CollectorRegistry, Metric
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

from matchbus.bus.clients import address_of
from matchbus.bus.connection import REDIS_ERRORS, Bus
from matchbus.bus.failures import describe
from matchbus.bus.registry import Process, survey
from matchbus.probes import serve_probes
from matchbus.settings import ROLES, Settings
from matchbus_cli.up.supervisor import Child


class RoleWatcher(Collector):
    def __init__(self, redis_url: str, children: list[Child]) -> None:
        self._redis_url = redis_url
        self._children = children

    def _processes(self) -> list[tuple[int, Process]]:
        """Each live child, with its place among the children, which a restart does not change."""
        places = {child.process.pid: place for place, child in enumerate(self._children)}
        alive = asyncio.run(self._survey())
        return [(places[process.pid], process) for process in alive if process.pid in places]

    async def _survey(self) -> list[Process]:
        bus = Bus(self._redis_url)
        try:
            return [seen.process for seen in await survey(bus.shared()) if seen.alive]
        finally:
            await bus.close()

    def why_unready(self) -> str:
        """Empty when every child is ready."""
        try:
            ports = {place: process.ports["metrics"] for place, process in self._processes()}
        except REDIS_ERRORS as error:
            return f"Redis at {address_of(self._redis_url)}: {describe(error)}"
        for place, child in enumerate(self._children):
            if child.name not in ROLES:
                continue
            if place not in ports:
                return f"The {child.name} is not running, or has not reached Redis."
            if (answer := _get(ports[place], "/readyz")) != "200 OK":
                return f"The {child.name}: {answer.splitlines()[-1] if answer else 'No answer.'}"
        return "" if self._children else "It is starting."

    def collect(self) -> Iterator[Metric]:
        try:
            processes = self._processes()
        except REDIS_ERRORS:
            return
        merged: dict[str, Metric] = {}
        for place, process in processes:
            labels = {"role": process.role, "process": str(place)}
            for family in text_string_to_metric_families(
                _get(process.ports["metrics"], "/metrics")
            ):
                empty = Metric(family.name, family.documentation, family.type)
                merged.setdefault(family.name, empty).samples += [
                    sample._replace(labels=sample.labels | labels) for sample in family.samples
                ]
        yield from merged.values()


def _get(port: int, path: str) -> str:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=2)
    with suppress(OSError, http.client.HTTPException), closing(connection):
        connection.request("GET", path)
        return connection.getresponse().read().decode()
    return ""


def serve_merged_metrics(settings: Settings, roles: RoleWatcher) -> int:
    registry = CollectorRegistry()
    registry.register(roles)
    try:
        return serve_probes(settings, roles.why_unready, registry)
    except OSError as error:
        raise click.ClickException(str(error)) from None
