"""`matchbus types` and the schemas of `list_games`. The conformance suite compiles the output."""

import asyncio
import json
import os
import re
import subprocess
import sys

import jsonschema
import msgspec
import pytest
from click.testing import CliRunner
from gdtoolkit.parser import parser

from matchbus.runtime.rules import Rules
from matchbus_cli.main import main
from matchbus_cli.typegen import gdscript, typescript
from matchbus_client import Client
from matchbus_gateway.net.connection import MAX_BURST
from matchbus_gateway.protocols.native.protocol import GAME_LIST_BYTES_PER_MESSAGE
from matchbus_services.games import Games
from tests.clients.conformance.zoo import THINGS, Keep, Kept, View, Zoo
from tests.support.stack import ROOT, http_get
from tests.support.tally import Tally


@pytest.mark.parametrize(
    ("lang", "stored"),
    [
        ("ts", "typescript/example/blokus.ts"),
        ("csharp", "csharp/Samples~/Blokus/Blokus.cs"),
        ("gdscript", "godot/example/blokus.gd"),
    ],
)
def test_it_prints_the_types_that_the_examples_use(lang, stored):
    result = CliRunner().invoke(main, ["types", "blokus", "--lang", lang])
    assert result.stdout == (ROOT / "clients" / stored).read_text()


def test_another_game_s_failure_to_load_stays_out_of_the_types(tmp_path):
    (info := tmp_path / "odd-0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: odd\nVersion: 0\n")
    (info / "entry_points.txt").write_text("[matchbus.games]\nodd = no_such_module:Odd\n")
    command = [sys.executable, "-m", "matchbus_cli", "types", "blokus", "--lang", "ts"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.stdout == (ROOT / "clients/typescript/example/blokus.ts").read_text()
    assert "no_such_module" in done.stderr


def test_an_unknown_game_is_answered_with_the_known_ones():
    result = CliRunner().invoke(main, ["types", "chess", "--lang", "ts"])
    assert result.exit_code == 2
    assert "blokus, bomberman" in result.stderr


def test_a_default_is_optional_only_in_what_a_client_sends():
    written = typescript.game(Rules("zoo", Zoo))
    received, sent = written.split("export type ThingsInput")
    assert "corner: [number, number]" in received
    assert "corner?: [number, number]" in sent
    assert "absent?: number" in received
    assert "children?: Node[]" in received


def test_events_that_a_game_does_not_list_have_no_type():
    assert "export type Event = any;" in typescript.game(Rules("tally", Tally))


def test_the_scripts_for_godot_4_parse():
    paths = [path for path in ROOT.glob("clients/godot/**/*.gd") if "godot3" not in path.name]
    assert {"godot4.gd", "play_godot4.gd", "client.gd"} <= {path.name for path in paths}
    for script in (gdscript.game(Rules("zoo", Zoo)), *(path.read_text() for path in paths)):
        parser.parse(script)


def test_list_games_has_the_schemas_of_commands_events_and_view():
    zoo, tally = json.loads(
        Games(None, {"zoo": Rules("zoo", Zoo), "tally": Rules("tally", Tally)}).infos
    )
    for part, value in ("commands", Keep(THINGS)), ("events", Kept(THINGS)), ("view", View(THINGS)):
        data = json.loads(msgspec.json.encode(value))
        jsonschema.validate(data, zoo[part])
        data["things"]["color"] = "green"
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(data, zoo[part])
    assert tally["events"] == {}


async def test_the_list_of_games_counts_towards_the_limit_on_input_by_its_size(stack):
    def dismissed():
        metrics = http_get(stack.gateway.ports["metrics"], "/metrics")[1]
        return re.findall(r"disconnects_total.*too_fast.*", metrics)

    before = dismissed()
    async with Client(stack.gateway.ws_url) as client:
        cost = len(msgspec.json.encode(await client.games())) // GAME_LIST_BYTES_PER_MESSAGE
        assert cost > 2
        # Counted as one message each, these would be within the limit however fast they came.
        for _ in range(MAX_BURST // 50 - 1):
            await asyncio.gather(*(client.games() for _ in range(50)), return_exceptions=True)
            if dismissed() != before:
                break
    assert dismissed() != before
