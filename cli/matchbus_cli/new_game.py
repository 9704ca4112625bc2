"""`matchbus new-game`."""

import keyword
import os
import re
import shlex
import sys
from importlib.metadata import distribution, distributions, entry_points
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import click
import msgspec

from matchbus.runtime.catalog import ENTRY_POINT_GROUP

TEMPLATE = Path(__file__).with_name("new_game_template")
"""Each file ends in `.in`, and has a `{{word}}` for each value to fill in."""
NAME = re.compile(r"(?=.{1,32}\Z)[a-z][a-z0-9]*([-_][a-z0-9]+)*")


@click.command("new-game")
@click.argument("name")
def new_game(name: str) -> None:
    """Write a package with a working game, bot, tests and page into a new folder NAME."""
    if not NAME.fullmatch(name):
        raise click.UsageError(
            "NAME is up to 32 lower-case letters and digits, with - or _ between words, "
            "such as dice-race. The folder is made in the current one."
        )
    folder, module = Path(name), name.replace("-", "_")
    if os.path.lexists(folder):
        raise click.ClickException(f"{folder} exists already.")
    _require_unused(name, module)

    templates = {
        file.relative_to(TEMPLATE).with_suffix(""): file.read_text(encoding="utf-8")
        for file in TEMPLATE.rglob("*.in")
    }
    values = {
        "name": name,
        "module": module,
        "title": module.replace("_", " ").capitalize(),
        "class": _class_name(module, "".join(templates.values())),
        "base": msgspec.json.encode(_path_to_manifests(folder / "k8s")).decode(),
    }
    try:
        for path, text in templates.items():
            file = folder.joinpath(*(module if part == "package" else part for part in path.parts))
            file.parent.mkdir(parents=True, exist_ok=True)
            filled = re.sub(r"\{\{(\w+)\}\}", lambda word: values[word[1]], text)
            file.write_text(filled, encoding="utf-8")
    except OSError as error:
        raise click.ClickException(f"{error.filename or folder}: {error.strerror}.") from None

    python = shlex.quote(sys.executable)
    install = f"{python} -m pip install" if find_spec("pip") else f"uv pip install -p {python}"
    click.echo(
        f"Wrote {folder}/. The rules are in {folder}/{module}/game.py. To test and play it:\n\n"
        f"  {install} -e './{folder}[test]'\n"
        f"  {python} -m pytest {folder}\n"
        "  matchbus up"
    )


def _require_unused(name: str, module: str) -> None:
    """Installing the game must not replace or hide anything."""
    taken = {entry.name for entry in entry_points(group=ENTRY_POINT_GROUP)}
    taken |= {re.sub(r"[-.]", "_", found.name or "").lower() for found in distributions()}
    taken |= {"tests", "k8s", *sys.stdlib_module_names}
    if name in taken or module in taken or keyword.iskeyword(module) or find_spec(module):
        raise click.ClickException(
            f"{name} is the name of an installed game or package, or a reserved word. "
            f"Pick another, such as my-{name}."
        )


def _class_name(module: str, template_text: str) -> str:
    name = "".join(map(str.capitalize, module.split("_")))
    clashes = keyword.iskeyword(name) or re.search(rf"\b{name}\b", template_text)
    return f"{name}Rules" if clashes else name


def _path_to_manifests(overlay: Path) -> str:
    """In the checkout that matchbus was installed from, or else one beside the game."""
    origin = msgspec.json.decode(distribution("matchbus").read_text("direct_url.json") or "{}")
    if "dir_info" not in origin:
        return "../../matchbus/k8s/trial"
    checkout = Path(url2pathname(urlsplit(origin["url"]).path))
    return os.path.relpath(checkout / "k8s" / "trial", overlay.resolve())
