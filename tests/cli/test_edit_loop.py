"""`up --reload`, `inspect` and `migrate`, on one match whose game is edited as it runs."""

import asyncio
import json
from pathlib import Path

from click.testing import CliRunner

from matchbus import Seat
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.rules import Rules
from matchbus.testing import Playtest, check_migration
from matchbus_cli.inspect import inspect
from matchbus_cli.migrate import DryRun, migrate
from matchbus_client import Client, Reset
from tests.cli.test_up import up
from tests.faults.crowd import insist
from tests.support.relay import BrokenRelay2, Legs, Relay, Relay2, Run, Unannounced
from tests.support.stack import ROOT, eventually

SOURCE = "from tests.support.relay import *\nclass Edited({}): {}\n"


def install(folder: Path) -> Path:
    (info := folder / "edited-0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: edited\nVersion: 0\n")
    (info / "entry_points.txt").write_text("[matchbus.games]\nrelay = edited:Edited\n")
    (file := folder / "edited.py").write_text(SOURCE.format("Relay", "pass"))
    return file


async def test_a_running_match_follows_its_game_s_file(tmp_path, monkeypatch, capfd):
    file, data, printed = install(tmp_path / "code"), tmp_path / "data", []
    monkeypatch.setenv("PYTHONPATH", f"{file.parent}:{ROOT}")

    def has_printed(text):
        printed.append(capfd.readouterr().err)
        return text in "".join(printed)

    def cli(game, command, *arguments):
        monkeypatch.setitem(installed_games(), "relay", Rules("relay", game))
        return asyncio.to_thread(CliRunner().invoke, command, [*arguments, f"--data-dir={data}"])

    with up(data, "--reload") as (_, addresses):
        async with Client(addresses["Native WebSocket"]) as client:
            await client.sign_in_guest("Ada")
            await client.create_room("relay", start=True)
            match = await client.next_match()
            await match.play(Run(5))

            file.write_text("def (")
            await eventually(lambda: has_printed("The old code keeps running."))
            assert has_printed("SyntaxError") and not has_printed("importlib")
            await match.play(Run(2))
            assert json.loads((await cli(Relay, inspect, match.id)).stdout) == {"total": 7}
            sample = tmp_path / "v1.json"
            sample.write_text((await cli(Relay, inspect, match.id, "--sample")).stdout)
            assert check_migration(Relay2, sample, rounds=3).state == Legs([7])
            assert "would migrate" in (await cli(Relay2, migrate, "--dry-run")).stdout
            failed = await cli(BrokenRelay2, migrate, "--dry-run")
            assert failed.exit_code == 1 and match.id in failed.output
            lossy = await cli(Unannounced, migrate, "--dry-run")
            assert lossy.exit_code == 1 and "would lose data" in lossy.stdout

            file.write_text(SOURCE.format("Relay2", "pass"))
            async for event in match.events():
                if isinstance(event, Reset) and event.snapshot.version == 2:
                    break
            await match.play(Run(1))
            seen = await cli(Relay2, inspect, match.id, "--seat", "0")
            assert json.loads(seen.stdout) == {"legs": [7, 1]}
            assert "version 1" in (await cli(Relay2, inspect, match.id, "--at", "0")).output

            # A match that cannot be migrated ends, and keeps its length and its replay.
            file.write_text(SOURCE.format("Relay2", "version = 3"))
            assert (await match.result()).aborted == "game_error"
            info = await insist(lambda: client.replay(match.id))
            pages = [await client.replay_page(match.id, n) for n in range(len(info.pages))]
            assert [(page.version, len(page.updates)) for page in pages] == [(1, 2), (2, 1)]
            assert info.time >= pages[-1].updates[-1].time > 0


def test_a_dry_run_fails_a_match_that_a_new_worker_would_decline(monkeypatch, capsys):
    match = Playtest(Relay, [Seat(name="Ada"), Seat(name="Bo", bot="steady")]).match
    botless = Rules(match.setup.game, type("Botless", (Relay,), {"bots": ()}))
    monkeypatch.setitem(installed_games(), match.setup.game, botless)
    (report := DryRun()).add("m", match.setup, match.saved(), strict=True)
    assert list(report.counts) == [(match.setup.game, 1, "would fail")]
    assert "There is no bot 'steady'. This game has no bots." in capsys.readouterr().err
