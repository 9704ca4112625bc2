"""The example of each client's guide runs as it is written."""

import asyncio
import json
import re
from contextlib import suppress

import msgspec
import pytest
from websockets import ConnectionClosed
from websockets.asyncio.server import serve

from matchbus.model import LastMatch
from matchbus.native import pushes
from matchbus.runtime.records import GAME_ERROR
from tests.clients.conformance.driver import has_errors
from tests.clients.conformance.projects import run, succeed
from tests.gateway import rig

pytestmark = pytest.mark.tools


@pytest.mark.parametrize("name", ["typescript", "csharp", "godot"])
def test_the_example_plays_blokus(stack, projects, name):
    done = run(*projects[name].example(stack.gateway.ws_url), cwd=projects[name].folder)
    assert re.search(r"ranks: \W*[1-4], [1-4], [1-4], [1-4]", succeed(done))
    assert not has_errors(done.stdout + done.stderr), done.stderr


@pytest.mark.parametrize("name", ["typescript", "csharp", "godot"])
async def test_the_example_ends_if_its_match_fails_before_the_first_view(projects, name):
    async def answer(socket):
        with suppress(ConnectionClosed):
            async for message in socket:
                request, news, result = json.loads(message), [], None
                if request["type"] == "sign_in_guest":
                    result = pushes.Welcome(rig.ADA, "token", None)
                elif request["type"] == "create_room":
                    after = rig.room(last_match=LastMatch("m1", GAME_ERROR, [])).view
                    news = [pushes.Ended("m1", GAME_ERROR), pushes.Room(after)]
                for push in (pushes.Reply(request.get("id", 0), result), *news):
                    await socket.send(msgspec.json.encode(push), text=True)

    async with serve(answer, "127.0.0.1", 0, close_timeout=1) as server:
        command = projects[name].example(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        done = await asyncio.to_thread(run, *command, cwd=projects[name].folder)
    assert "ranks:" in succeed(done)
