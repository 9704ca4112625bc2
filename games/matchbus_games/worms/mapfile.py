"""Reads the YAML maps of the original editor."""

import codecs
import math
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from typing import NoReturn, TypeVar

import yaml
from msgspec import Struct

from matchbus import BadMap
from matchbus_games.worms.messages import Weapon
from matchbus_games.worms.rulesets import REVISION
from matchbus_games.worms.weapons import DEFAULT_AMMO

MARGIN = 25
"""Metres of open world to the left and right of a map and above it."""
MARGIN_BELOW = 3
LONG_BEAM = 6
SHORT_BEAM = 3
MAX_DEPTH = 16
MAX_BEAMS = 500
MAX_WORMS = 60

WEAPON_NAMES: dict[str, Weapon] = {
    "Bazooka": "bazooka",
    "Mortero": "mortar",
    "Granada Verde": "green_grenade",
    "Granada Roja": "red_grenade",
    "Banana": "banana",
    "Granada Santa": "holy_grenade",
    "Dinamita": "dynamite",
    "Bate de Baseball": "bat",
    "Ataque Aereo": "air_strike",
    "Teletransportacion": "teleport",
}
SWITCH = {"si": True, "no": False, "yes": True, "true": True, "false": False}
SPELLINGS = {"tamano": "tamanio"}
"""`tamaño`, which the editor writes without its ñ."""
PARENTS = {"ancho": "metadata", "alto": "metadata", "fondo": "metadata", "vida_gusanos": "objetos"}
"""Optional keys. One that lost its indent would pass for unknown, and its default be used."""

ChoiceT = TypeVar("ChoiceT")


class Beam(Struct, frozen=True, array_like=True):
    x: float
    y: float
    angle: float
    length: int


class Map(Struct, frozen=True):
    """In world coordinates: metres from the top-left corner of the margins, with y upward."""

    width: float
    height: float
    background: str
    hp: int
    beams: tuple[Beam, ...]
    spawns: tuple[tuple[float, float], ...]
    ammo: tuple[tuple[Weapon, int | None], ...]
    revision: int = 0
    """Of the rules when it was read. A match stores its map, and so keeps its revision."""


class Section:
    """One YAML mapping, whose complaints name the line and the key."""

    def __init__(self, node: yaml.Node, path: str) -> None:
        self.node = node
        self.path = path
        self.values: dict[str, yaml.Node] = {}
        if _is_blank(node):
            return
        if not isinstance(node, yaml.MappingNode):
            _complain(node, path or "the file", "expected keys with values")
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode):
                name = _plain(key.value)
                name = SPELLINGS.get(name, name)
                if name.isdigit() and _is_blank(value):
                    _complain(key, path or "the file", "has a comma in a number; write 12.5")
                if ":" in name and _is_blank(value):
                    _complain(key, self._path_to(name[:64]), "needs a plain space after its colon")
                if name in self.values:
                    _complain(key, self._path_to(name), "given twice")
                self.values[name] = value

    def has(self, key: str) -> bool:
        return key in self.values and not _is_blank(self.values[key])

    def fail(self, key: str, cause: str) -> NoReturn:
        _complain(self.values.get(key, self.node), self._path_to(key), cause)

    def section(self, key: str) -> "Section":
        return Section(self.values.get(key, _BLANK), self._path_to(key))

    def items(self, key: str) -> list["Section"]:
        if not self.has(key):
            return []
        node = self.values[key]
        if not isinstance(node, yaml.SequenceNode):
            self.fail(key, "expected a list, with a dash before each item")
        return [Section(item, f"{key}[{index}]") for index, item in enumerate(node.value)]

    def text(self, key: str, default: str | None = None) -> str:
        if not self.has(key):
            return self.fail(key, "missing") if default is None else default
        node = self.values[key]
        if not isinstance(node, yaml.ScalarNode) or len(node.value) > 64:
            self.fail(key, "expected a single value of at most 64 characters")
        return str(node.value).strip()

    def number(self, key: str, least: float, most: float, default: str | None = None) -> float:
        text = self.text(key, default)
        try:
            value = float(text)
        except ValueError:
            self.fail(key, f"{text!r} is not a number such as 12 or 12.5")
        if not least <= value <= most:
            self.fail(key, f"{text} is not between {least:g} and {most:g}")
        return value

    def whole(self, key: str, least: int, most: int) -> int:
        value = self.number(key, least, most)
        if not value.is_integer():
            self.fail(key, f"{value} is not a whole number")
        return int(value)

    def choice(
        self, key: str, choices: Mapping[str, ChoiceT], default: str | None = None
    ) -> ChoiceT:
        text = self.text(key, default)
        for name, meaning in choices.items():
            if _plain(name) == _plain(text):
                return meaning
        return self.fail(key, f"{text!r} is not one of: {', '.join(choices)}")

    def _path_to(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key


def read_map(content: bytes) -> Map:
    """Raises BadMap, naming the line, the key and the cause."""
    root = Section(_parse(content), "")
    for key, parent in PARENTS.items():
        if root.has(key):
            root.fail(key, f"belongs under `{parent}`, indented with plain spaces")
    metadata = root.section("metadata")
    width = metadata.number("ancho", 5, 300, "50") + 2 * MARGIN
    height = metadata.number("alto", 5, 300, "50") + MARGIN + MARGIN_BELOW

    def place(item: Section) -> tuple[float, float]:
        x = item.number("x", 1 - MARGIN, int(width) - MARGIN - 1)
        y = item.number("y", 1 - MARGIN, int(height) - MARGIN - 1)
        return x + MARGIN, -(y + MARGIN)

    hp, beams, spawns = 100, [], []
    for item in root.items("objetos"):
        if item.has("vida_gusanos"):
            hp = item.whole("vida_gusanos", 1, 10_000)
            if not item.has("tipo"):
                continue
        if item.choice("tipo", {"viga": True, "gusano": False}):
            length = item.choice("tamanio", {"grande": LONG_BEAM, "chica": SHORT_BEAM}, "grande")
            beams.append(Beam(*place(item), _radians(item), length))
        else:
            spawns.append(place(item))
    if not 2 <= len(spawns) <= MAX_WORMS:
        root.fail("objetos", f"needs 2 to {MAX_WORMS} of `tipo: gusano`, and has {len(spawns)}")
    if not 1 <= len(beams) <= MAX_BEAMS:
        root.fail("objetos", f"needs 1 to {MAX_BEAMS} of `tipo: viga`, and has {len(beams)}")
    background = metadata.text("fondo", "sky3.png")
    return Map(width, height, background, hp, tuple(beams), tuple(spawns), _ammo(root), REVISION)


def _radians(beam: Section) -> float:
    angle = beam.number("angulo", -1e6, 1e6, "0")
    if abs(angle) > math.tau and angle.is_integer():
        beam.fail("angulo", f"must be radians; {angle:g} degrees is {math.radians(angle):.4f}")
    return angle


def _ammo(root: Section) -> tuple[tuple[Weapon, int | None], ...]:
    ammo = dict(DEFAULT_AMMO)
    for item in root.items("armas"):
        weapon = item.choice("tipo", WEAPON_NAMES)
        if not item.choice("habilitada", SWITCH, "si"):
            ammo[weapon] = 0
        elif item.has("municiones"):
            unlimited = _plain(item.text("municiones")) == "infinitas"
            ammo[weapon] = None if unlimited else item.whole("municiones", 0, 10_000)
    if all(left == 0 for left in ammo.values()):
        root.fail("armas", "no weapon is enabled")
    return tuple(ammo.items())


def _parse(content: bytes) -> yaml.Node:
    """Nodes keep their line and their text, so a bare `no` stays a word."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # The complaints below quote and search UTF-8. YAML itself reports broken UTF-16.
        with suppress(UnicodeError):
            content = content.decode("utf-16").encode()
    try:
        depth = 0
        # Composing recurses in C, so the nesting is measured first.
        for event in yaml.parse(content, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                _complain(event, "YAML", f"nested more than {MAX_DEPTH} deep")
            if isinstance(event, yaml.AliasEvent):
                _complain(event, "YAML", "aliases (*name) are not allowed; write the value out")
        node: yaml.Node | None = yaml.compose(content, yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        # YAML reads on past a no-break space after a colon, and blames a later line.
        before, found, _ = content.partition(":\N{NO-BREAK SPACE}".encode())
        if found:
            line = before.count(b"\n") + 1
            raise BadMap(f"line {line}: has a no-break space after a colon") from None
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(filter(None, (error.context, error.problem)))
        # Quoting the line shows a tab for what it is.
        text = b"".join(content.splitlines()[line - 1 : line])[:60].decode(errors="replace")
        raise BadMap(f"line {line}: not valid YAML: {cause}, in {text!r}") from None
    except yaml.reader.ReaderError as error:
        raise BadMap(f"byte {error.position}: not UTF-8 text: {error.reason}") from None
    if node is None:
        raise BadMap("the file is empty")
    return node


_BLANK = yaml.ScalarNode("", "")


def _is_blank(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.value in ("", "~", "null")


def _plain(text: str) -> str:
    """Without case, accents or extra spaces."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return " ".join("".join(letters).casefold().split())


def _complain(where: yaml.Node | yaml.Event, key: str, cause: str) -> NoReturn:
    line = where.start_mark.line + 1 if where.start_mark else 1
    raise BadMap(f"line {line}: {key}: {cause}")
