"""The browser client's interpolation and prediction, on a clock that the test moves."""

import json
import subprocess

import pytest

from tests.support.stack import ROOT

pytestmark = pytest.mark.tools

PRELUDE = """
import { interpolator, predictor } from "./clients/matchbus_client/web/sync.js";
let now = 0;
performance.now = () => now;
const pending = [];
const context = { now: () => now, latency: () => 75, live: true, pending: () => pending };
const shown = [];
"""


def run(script):
    command = ["node", "--input-type=module", "--eval"]
    source = f"{PRELUDE}{script}\nconsole.log(JSON.stringify(shown));"
    return json.loads(subprocess.check_output([*command, source], cwd=ROOT))


def test_places_are_blended_by_id_and_jumps_newcomers_and_other_fields_are_not():
    (between, after) = run("""
        const world = interpolator(context, { jump: 50 });
        world.add([{ id: 1, x: 0, hp: 9 }, { id: 2, x: 10 }, { id: 3, x: 0 }], 0);
        world.add([{ id: 4, x: 7 }, { id: 1, x: 20, hp: 5 }, { id: 3, x: 900 }], 50);
        for (now of [125, 400]) shown.push(world.get());
    """)
    assert between == [{"id": 4, "x": 7}, {"id": 1, "x": 10, "hp": 5}, {"id": 3, "x": 900}]
    assert after[1]["x"] == 20


def test_a_command_shows_at_once_and_a_wrong_guess_glides_to_the_truth():
    at_once, confirmed, corrected, settled = run("""
        const me = predictor(context, {
          command: (body, { speed }) => Object.assign(body, { speed }),
          advance: (body, seconds) => Object.assign(body, { x: body.x + body.speed * seconds }),
        });
        me.add({ x: 0, speed: 0 }, 0);
        pending.push({ command: { speed: 100 }, at: 0 });
        now = 200;
        shown.push(me.get().x);
        pending.pop();
        me.add({ x: 10, speed: 100 }, 200);
        shown.push(me.get().x);
        me.add({ x: 0, speed: 0 }, 200);
        shown.push(me.get().x);
        now = 1200;
        shown.push(me.get().x);
    """)
    assert [at_once, confirmed, corrected] == pytest.approx([20, 20, 20])
    assert settled == pytest.approx(0, abs=0.01)


def test_a_stall_glides_back_to_the_last_known_place():
    before, stalled, settled = run("""
        const me = predictor(context, {
          command: () => {},
          advance: (body, seconds) => Object.assign(body, { x: body.x + 100 * seconds }),
        });
        me.add({ x: 0 }, 0);
        now = 900;
        shown.push(me.get().x);
        context.live = false;
        for (now of [916, 2000]) shown.push(me.get().x);
    """)
    assert [before, stalled] == pytest.approx([100, 100])
    assert settled == pytest.approx(0, abs=0.01)
