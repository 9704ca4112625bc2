"""With generated types, a wrong name or field fails to compile in each client's language."""

import re

import pytest

from matchbus.runtime.catalog import installed_games
from matchbus.runtime.rules import Rules
from matchbus_cli.typegen import csharp, gdscript, typescript
from matchbus_cli.typegen.godot_names import CLASSES
from matchbus_cli.typegen.names import pascal
from tests.clients.conformance.projects import CSharp, Godot, TypeScript, run, succeed
from tests.clients.conformance.zoo import Zoo

pytestmark = pytest.mark.tools

# In each pair, the first compiles, and the second differs from it by one mistake.
TYPESCRIPT = [
    ('client.request("leave_room")', 'client.request("laeve_room")'),
    ('client.request("say", { text: "" })', 'client.request("say")'),
    ('client.request("say", { text: "" })', 'client.request("say", { text: "", too: "" })'),
    (
        'client.request("join_queue", { game: "blokus" })',
        'client.request("join_queue", { game: "" })',
    ),
    (
        'client.request("create_room", { game: "blokus", options: { turn_seconds: 5 } })',
        'client.request("create_room", { game: "blokus", options: { players: 5 } })',
    ),
    ('match.play({ type: "concede" })', 'match.play({ type: "conceed" })'),
    ('match.play({ type: "concede" })', 'match.play({ type: "jump" })'),
    (
        'match.play({ type: "place_piece", piece: 1, x: 2, y: 3 })',
        'match.play({ type: "place_piece", piece: 1, x: 2 })',
    ),
    ("match.follow({ snapshot: (v) => v.board })", "match.follow({ snapshot: (v) => v.bord })"),
]
CSHARP = [
    ("client.SendAsync(new LeaveRoomRequest())", "client.SendAsync(new LaeveRoomRequest())"),
    ("match.PlayAsync(new Concede())", "match.PlayAsync(new Conceded())"),
    ("match.PlayAsync(new PlacePiece(1, 2, 3))", "match.PlayAsync(new PlacePiece(1, 2))"),
    (
        "match.PlayAsync(new PlacePiece(1, 2, 3) { Rotation = Rotation.N })",
        'match.PlayAsync(new PlacePiece(1, 2, 3) { Rotation = "N" })',
    ),
    ("match.GetView().Board.Clear()", "match.GetView().Bord.Clear()"),
]
GDSCRIPT = [
    ("Blokus.Concede.new()", "Blokus.Conceed.new()"),
    ("Blokus.PlacePiece.new(1, 2, 3)", "Blokus.PlacePiece.new(1, 2)"),
    ("move.flipped = true", "move.flipt = true"),
    ("move.flipped = true", 'move.flipped = "yes"'),
]


def write_each_game(project, write, suffix):
    games = {name: Rules(name, Zoo) for name in ("event", "match")} | installed_games()
    files = {f"{name}_types{suffix}": write(rules) for name, rules in games.items()}
    for name, text in files.items():
        (project.folder / name).write_text(text)
    return list(files)


def lines_at_fault(project, file, head, pairs, tail, *others):
    """Compiles all the statements as one file. Each is on the line after the last."""
    statements = [f"{statement};" for pair in pairs for statement in pair]
    (project.folder / file).write_text("\n".join([head, *statements, tail]))
    done = project.compile(file, *others)
    faults = re.findall(r"^(\S+)\((\d+),\d+\): error", done.stdout + done.stderr, re.M)
    assert {name for name, _ in faults} == {file}, done.stdout + done.stderr
    return sorted({statements[int(line) - 2] for _, line in faults})


def test_a_mistake_fails_to_compile_in_typescript(tmp_path):
    project = TypeScript(tmp_path)
    head = (
        'import { Client } from "matchbus-client"; import "matchbus-client/sync";'
        'import type { Blokus } from "./blokus.js"; import type { Worms } from "./worms_types.js";'
        "const client = new Client<Blokus | Worms>();"
        'client.on("match", (match) => { if (match.game !== "blokus") return;'
    )
    games = write_each_game(project, typescript.game, ".ts")
    faults = lines_at_fault(project, "use.ts", head, TYPESCRIPT, "});", "zoo.ts", *games)
    assert faults == sorted(f"{wrong};" for _, wrong in TYPESCRIPT)


def test_a_mistake_fails_to_compile_in_csharp(tmp_path):
    project = CSharp(tmp_path)
    head = (
        "using Matchbus; using Matchbus.Protocol; using Matchbus.Games.Blokus;"
        "class Use { static void Play(Client client, BlokusMatch match) {"
    )
    others = "-target:library", "-r:Matchbus.dll", *write_each_game(project, csharp.game, ".cs")
    faults = lines_at_fault(project, "Use.cs", head, CSHARP, "} }", *others)
    assert faults == sorted(f"{wrong};" for _, wrong in CSHARP)


def test_a_mistake_fails_to_compile_in_godot_with_its_strict_settings(tmp_path):
    project = Godot(tmp_path)
    for file in write_each_game(project, gdscript.game, ".gd"):
        assert project.check(f'const Types = preload("{file}")') == ""
    head = 'const Blokus = preload("blokus_types.gd")\nfunc play(move: Blokus.PlacePiece):\n\t'
    for right, wrong in GDSCRIPT:
        assert project.check(f"{head}{right}\n\treturn move", strict=True) == ""
        assert "Parse Error" in project.check(f"{head}{wrong}\n\treturn move", strict=True)


def test_no_generated_class_can_shadow_one_of_godots(tmp_path):
    project = Godot(tmp_path)
    script = (
        'extends SceneTree\nfunc _init():\n\tprint(ClassDB.get_class_list().join(" "))\n\tquit()'
    )
    (project.folder / "classes.gd").write_text(script)
    printed = succeed(run(*project.command("-s", "classes.gd"), cwd=project.folder))
    names = next(line for line in printed.splitlines() if " Node " in line).replace("_", "").split()
    unlikely = re.compile("AnimationNode.|AudioEffect.|Editor|VisualScript|VisualShader")
    assert {name for name in names if pascal(name) == name and not unlikely.match(name)} <= CLASSES
