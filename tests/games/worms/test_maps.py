import re

import pytest

from matchbus import BadMap
from matchbus.runtime.maps import load_maps
from matchbus_games.worms.mapfile import Beam, read_map
from tests.games.worms.arena import MAPS, RULES, Arena

SAMPLE = """\
metadata:
  ancho: 78.26087
  alto: 44.52174
  fondo: tex2.jpg
objetos:
  - vida_gusanos: 150
  - tipo: viga
    tamanio: chica
    angulo: 0.5
    x: 20.0
    y: 17.5
  - tipo: gusano
    x: 19
    y: 16
  - tipo: gusano
    x: 21
    y: 15
armas:
  - tipo: Ataque Aereo
    habilitada: no
    municiones: 2
  - tipo: Banana
    habilitada: si
    municiones: infinitas
  - tipo: Bazooka
    habilitada: si
    municiones: 3
"""


def test_a_map_is_read_into_world_coordinates():
    map = read_map(SAMPLE.encode())
    assert (int(map.width), int(map.height), map.hp, map.background) == (128, 72, 150, "tex2.jpg")
    assert map.beams == (Beam(45, -42.5, 0.5, 3),)
    assert map.spawns == ((44, -41), (46, -40))
    ammo = dict(map.ammo)
    assert [ammo[name] for name in ("air_strike", "banana", "bazooka", "mortar")] == [
        0,
        None,
        3,
        10,
    ]


@pytest.mark.parametrize(
    "content",
    [
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        SAMPLE.replace("\n", "\r\n").encode(),
        SAMPLE.replace(": si", ": Si").replace(": no", ": No").encode(),
        SAMPLE.replace(": si", ": sí")
        .replace("Aereo", "aéreo")
        .replace("tamanio", "Tamanio")
        .encode(),
        SAMPLE.replace("tamanio", "tamaño").encode(),
        SAMPLE.replace(": si", ": true").replace(": no", ": false").encode(),
        SAMPLE.replace("20.0", "20").replace("150", "150.0").replace("17.5", "'17.5'").encode(),
        f"---\n# mi mapa\nautor: yo\n{SAMPLE}\n\n".encode(),
    ],
)
def test_a_map_as_people_save_it(content):
    assert read_map(content) == read_map(SAMPLE.encode())


def test_missing_sections_take_defaults():
    objects = SAMPLE[SAMPLE.index("objetos") : SAMPLE.index("armas")]
    for text in (objects, f"metadata:\n{objects}armas:\n"):
        map = read_map(text.replace("  - vida_gusanos: 150\n", "").encode())
        assert (map.width, map.height, map.hp, dict(map.ammo)["banana"]) == (100, 78, 100, 5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("20.0", "20,5", "line 10: objetos[1].x: '20,5' is not a number"),
        ("20.0", "nan", "objetos[1].x: nan is not between -24 and 102"),
        ("    y: 17.5\n", "", "line 7: objetos[1].y: missing"),
        ("    y: 17.5\n", "    x: 3\n", "line 11: objetos[1].x: given twice"),
        ("0.5", "45", "angulo: must be radians; 45 degrees is 0.7854"),
        ("chica", "media", "tamanio: 'media' is not one of: grande, chica"),
        ("Banana", "Bananas", "armas[1].tipo: 'Bananas' is not one of"),
        ("municiones: 3", "municiones: -1", "armas[2].municiones: -1 is not between"),
        ("150", "1.5", "vida_gusanos: 1.5 is not a whole number"),
        ("78.26087", "[1]", "metadata.ancho: expected a single value"),
        ("objetos", "objects", "objetos: needs 2 to 60 of `tipo: gusano`, and has 0"),
        ("  ancho", "\tancho", "line 2: not valid YAML"),
        ("ancho: ", "ancho:\xa0", "line 2: has a no-break space"),
        ("armas", "  - {tipo: gusano, x: 20,5, y: 1}\narmas", "line 18: objetos[4]: has a comma"),
        ("  fondo", "fondo", "line 4: fondo: belongs under `metadata`"),
        ("\n  ancho: 78.26087\n  alto: 44.52174\n  ", "\n\xa0 ancho: 9\n", "ancho: belongs under"),
        ("metadata", "vida_gusanos: 9\nmetadata", "line 1: vida_gusanos: belongs under `objetos`"),
        (SAMPLE, "", "the file is empty"),
        (SAMPLE, "- 1", "the file: expected keys with values"),
        pytest.param(SAMPLE, "- " * 100_000, "nested more than 16 deep", id="nesting"),
        pytest.param(SAMPLE, "[" * 200_000, "nest", id="brackets"),
        pytest.param(SAMPLE, "a: &a [x, x]\nb: [*a, *a]", "line 2: YAML: aliases", id="bomb"),
    ],
)
def test_a_bad_map_names_the_key_and_the_cause(old, new, message):
    with pytest.raises(BadMap, match=re.escape(message)):
        read_map(SAMPLE.replace(old, new).encode())


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    ("new", "message"), [("\tancho: ", r"line 2: .* in '\\tancho"), ("  ancho:\xa0", "line 2: has")]
)
def test_a_fault_in_a_utf_16_map_is_told_as_clearly(encoding, new, message):
    with pytest.raises(BadMap, match=message):
        read_map(f"\ufeff{SAMPLE}".replace("  ancho: ", new).encode(encoding))


def test_a_bad_map_is_skipped_by_name(tmp_path):
    (tmp_path / "good.yaml").write_text(SAMPLE)
    (tmp_path / "latin.yaml").write_bytes(f"# año\n{SAMPLE}".encode("latin-1"))
    shelf = load_maps(RULES, tmp_path)
    assert set(shelf.maps) == {*MAPS, "good.yaml"}
    (problem,) = shelf.problems
    assert "latin.yaml: byte 4: not UTF-8" in problem


def test_we_ship_six_maps_and_one_seats_ten():
    assert len(MAPS) == 6
    assert max(len(map.spawns) for map in MAPS.values()) == 20


@pytest.mark.parametrize("name", MAPS)
def test_worms_land_unhurt_and_above_the_painted_water(name):
    arena = Arena(MAPS[name])
    arena.rest()
    view = arena.view()
    assert {(worm.hp, worm.motion) for worm in view.worms} == {(100, "idle")}
    assert min(beam.y for beam in view.beams) > 13_000 - view.height


@pytest.mark.parametrize("gap", ["", "\N{NO-BREAK SPACE}"])
def test_a_key_run_into_its_value_is_not_taken_for_an_unknown_key(gap):
    beam = f"  - {{tipo: viga, x: 1, y: 1, angulo:{gap}0.5}}\narmas"
    with pytest.raises(BadMap, match="needs a plain space after its colon"):
        read_map(SAMPLE.replace("armas", beam).encode())
