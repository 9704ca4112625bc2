"""Each client installed in a project of its own, as its guide says."""

import fcntl
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import playwright

from matchbus.runtime.rules import Rules
from matchbus_cli.typegen import csharp, gdscript, typescript
from tests.clients.conformance.zoo import Zoo
from tests.support.stack import ROOT

CLIENTS = ROOT / "clients"
DRIVERS = Path(__file__).parent / "drivers"
JSON_NET = "/usr/lib/cli/Newtonsoft.Json-5.0/Newtonsoft.Json.dll"
ZOO = Rules("zoo", Zoo)

GODOT_PROJECT = """config_version=4
[autoload]
Matchbus="*res://addons/matchbus/client.gd"
"""
GODOT_STRICT = """[debug]
gdscript/warnings/unsafe_property_access=true
gdscript/warnings/unsafe_method_access=true
gdscript/warnings/treat_warnings_as_errors=true
gdscript/warnings/return_value_discarded=false
"""
GODOT_SCENE = """[gd_scene load_steps=2 format=2]
[ext_resource path="res://{script}" type="Script" id=1]
[node name="Main" type="Node"]
script = ExtResource( 1 )
{properties}
"""


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)


def succeed(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@cache
def node():
    """Debian 12's Node 18 has no WebSocket. Playwright comes with a later one."""
    command = ["node", "--experimental-websocket", "--no-warnings"]
    if run(*command, "--eval", "WebSocket", cwd=ROOT).returncode == 0:
        return command
    return [Path(playwright.__file__).parent / "driver/node"]


class Project:
    def __init__(self, folder):
        self.folder = folder / self.name
        self.folder.mkdir()
        self.install()

    def install(self):
        pass


class Python(Project):
    name = "python"

    def driver(self, port):
        return [sys.executable, "-P", DRIVERS / "python.py", str(port)]


class TypeScript(Project):
    name = "typescript"

    def install(self):
        package = CLIENTS / "typescript"
        with (package / "package.json").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Packing builds in place, and tests run side by side.
            packing = run("npm", "pack", "--pack-destination", self.folder, cwd=package)
        tarball = succeed(packing).split()[-1]
        (self.folder / "package.json").write_text('{"type": "module"}')
        succeed(run("npm", "install", "--offline", "--no-audit", f"./{tarball}", cwd=self.folder))
        shutil.copytree(package / "example", self.folder, dirs_exist_ok=True)
        shutil.copy(DRIVERS / "driver.js", self.folder)
        (self.folder / "zoo.ts").write_text(typescript.game(ZOO))

    def compile(self, *files):
        tsc = ROOT / "node_modules/.bin/tsc"
        return run(tsc, "--strict", "--module", "nodenext", *files, cwd=self.folder)

    def driver(self, port):
        return [*node(), "driver.js", str(port)]

    def example(self, url):
        succeed(self.compile("play.ts"))
        call = f'import {{ play }} from "./play.js"; console.log("ranks:", await play("{url}"));'
        return [*node(), "--input-type=module", "--eval", call]


class CSharp(Project):
    name = "csharp"

    def install(self):
        (self.folder / "Zoo.cs").write_text(csharp.game(ZOO))
        runtime = CLIENTS.glob("csharp/Runtime/**/*.cs")
        succeed(self.compile("-target:library", "-out:Matchbus.dll", *runtime))
        succeed(self.compile("-r:Matchbus.dll", "-out:Driver.exe", DRIVERS / "Driver.cs", "Zoo.cs"))

    def compile(self, *arguments):
        return run(
            "mcs", "-warnaserror", "-optimize", f"-r:{JSON_NET}", *arguments, cwd=self.folder
        )

    def driver(self, port):
        return ["mono", "Driver.exe", str(port)]

    def example(self, url):
        sample = CLIENTS.glob("csharp/Samples~/Blokus/*.cs")
        succeed(self.compile("-r:Matchbus.dll", "-out:Blokus.exe", *sample))
        return ["mono", "Blokus.exe", url]


class Godot(Project):
    name = "godot"

    def install(self):
        shutil.copytree(CLIENTS / "godot", self.folder, dirs_exist_ok=True)
        shutil.copy(DRIVERS / "driver.gd", self.folder)
        (self.folder / "project.godot").write_text(GODOT_PROJECT)
        (self.folder / "zoo.gd").write_text(gdscript.game(ZOO))

    def command(self, *arguments):
        """Godot keeps its user data under HOME, and takes the locale C for an error."""
        variables = f"HOME={self.folder}", "LANG=en_US.UTF-8"
        return ["env", *variables, "godot3-server", "--frame-delay", "8", *arguments]

    def check(self, script, *, strict=False):
        """What Godot says of a script that does not compile."""
        (self.folder / "checked.gd").write_text(script + "\n")
        (self.folder / "override.cfg").write_text(GODOT_STRICT if strict else "")
        done = run(*self.command("--check-only", "-s", "checked.gd"), cwd=self.folder)
        (self.folder / "override.cfg").unlink()
        return done.stderr

    def scene(self, script, properties=""):
        scene = f"{Path(script).stem}.tscn"
        (self.folder / scene).write_text(GODOT_SCENE.format(script=script, properties=properties))
        return self.command(scene)

    def driver(self, port):
        return ["env", f"SUITE_PORT={port}", *self.scene("driver.gd")]

    def example(self, url):
        return self.scene("example/play_godot3.gd", f'url = "{url}"')


PROJECTS = (Python, TypeScript, CSharp, Godot)
