"""Every client goes through the same scenarios, all at once, against one real server."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from tests.clients.conformance.driver import start_driver
from tests.clients.conformance.middleman import start_middleman
from tests.clients.conformance.projects import PROJECTS
from tests.support import drift, meadow, postal, tally
from tests.support.stack import Stack

GAMES = tally.GAMES | drift.GAMES | postal.GAMES | {"zoo": "tests.clients.conformance.zoo:Zoo"}
GAMES |= meadow.GAMES


@pytest.fixture(scope="session")
def projects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients")
    return {kind.name: kind(folder) for kind in PROJECTS}


@pytest.fixture(scope="module")
def server():
    with Stack(games=GAMES) as running:
        yield running


@pytest.fixture
async def for_each_client(server, projects):
    """Runs `scenario(client, link)` for each. `link` stands between it and the gateway."""

    async def run_one(scenario, project):
        try:
            async with AsyncExitStack() as exits:
                link = await exits.enter_async_context(start_middleman(server.gateway.ws_url))
                await scenario(await exits.enter_async_context(start_driver(project)), link)
        except Exception as error:
            error.add_note(f"in the {project.name} client")
            raise

    async def run_all(scenario):
        async with asyncio.TaskGroup() as group:
            for project in projects.values():
                group.create_task(run_one(scenario, project))

    return run_all
