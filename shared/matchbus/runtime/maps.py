"""Reads a game's own maps and those in `--maps-dir`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import msgspec

from matchbus.api.errors import BadMap
from matchbus.runtime.rules import Rules

MAX_MAP_BYTES = 256 * 1024


@dataclass
class LoadedMaps:
    maps: dict[str, Any] = field(default_factory=dict)
    """By file name. An operator's file replaces the game's own of the same name."""
    problems: list[str] = field(default_factory=list)


def map_files(rules: Rules, folder: Traversable) -> Iterator[Traversable]:
    for file in sorted(folder.iterdir(), key=lambda file: file.name):
        if file.name.lower().endswith(rules.game.map_suffixes) and not file.name.startswith("."):
            yield file


def read_map(rules: Rules, file: Traversable) -> Any:
    """Raises BadMap if the file cannot be read or is no map."""
    if not file.name.isprintable():
        raise BadMap("the file's name is not printable UTF-8")
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_MAP_BYTES + 1)
    except OSError as error:
        raise BadMap(error.strerror) from None
    if len(content) > MAX_MAP_BYTES:
        raise BadMap(f"larger than {MAX_MAP_BYTES // 1024} kB")
    try:
        plain = rules.game.read_map(content)
    except BadMap:
        raise
    except Exception as error:
        # A running lobby reads each new file, and one that trips a game must not end it.
        raise BadMap(f"`read_map` raised {type(error).__name__}: {error}") from error
    if plain is None:
        raise BadMap("`read_map` returned None")
    try:
        msgspec.json.encode(plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise BadMap(f"`read_map` returned what JSON cannot hold: {error}") from None
    return plain


def load_maps(
    rules: Rules, maps_dir: Path | None, read: Callable[[Rules, Traversable], Any] = read_map
) -> LoadedMaps:
    loaded = LoadedMaps()
    for folder in filter(None, (rules.game.maps, maps_dir)):
        for file in map_files(rules, folder):
            try:
                loaded.maps[file.name] = read(rules, file)
            except BadMap as error:
                loaded.problems.append(f"{file}: {error}")
    return loaded
