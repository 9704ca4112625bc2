"""What a program may naturally do to the JavaScript client."""

import json
import subprocess

import pytest

from tests.clients.conformance.projects import node
from tests.support.stack import ROOT

pytestmark = pytest.mark.tools

PRELUDE = """
import { Client } from "./clients/matchbus_client/web/matchbus.js";
let socket;
globalThis.WebSocket = class extends WebSocket {
  constructor(url) { socket = super(url); }
};
const reported = new Set();
process.on("uncaughtException", (error) => reported.add(error.message));
const client = new Client({ url: process.argv[1] });
const started = new Promise((resolve) => client.on("match", resolve));
await client.request("sign_in_guest", { name: "Ada" });
await client.request("create_room", { game: "tally", options: { goal: 5 }, start: true });
const match = await started;
const add = (amount) => match.play({ type: "add", amount });
const finish = (result) => process.stdout.write(JSON.stringify(result), () => process.exit());
"""


@pytest.fixture
def run(stack):
    def run(script):
        command = [*node(), "--input-type=module", "--eval", PRELUDE + script, stack.gateway.ws_url]
        return json.loads(subprocess.check_output(command, cwd=ROOT, timeout=20))

    return run


def test_a_follower_that_throws_misses_nothing_and_the_client_still_resumes(run):
    calls, reported = run("""
        const calls = [];
        const failing = (name) => () => {
          calls.push(name);
          if (name === "ended") setImmediate(() => finish([calls, [...reported]]));
          throw new Error(name);
        };
        const names = ["snapshot", "update", "liveChanged", "ended"];
        await add(1);
        match.follow(Object.fromEntries(names.map((name) => [name, failing(name)])));
        await new Promise((resolve) => socket.close(client.on("state", resolve)));
        add(4);
    """)
    assert calls[:5] == ["snapshot", "update", "liveChanged", "snapshot", "liveChanged"]
    assert set(reported) == set(calls)


def test_a_command_that_is_not_json_is_refused_and_holds_up_no_other(run):
    assert run("""
        const commands = [undefined, add, { type: "add", "\\ud83d": 1 }, { type: "add" }];
        const answers = commands.map((command) => match.play(command).catch(({ code }) => code));
        finish(await Promise.all(answers));
    """) == ["bad_command", "bad_command", None, None]


def test_a_map_or_a_set_fails_and_is_not_sent_as_an_empty_object(run):
    assert run("""
        const sent = [
          client.request("create_room", { game: "tally", options: new Map([["goal", 1]]) }),
          match.play({ type: "add", cards: new Set([1]) }),
        ];
        finish(await Promise.all(sent.map((answer) => answer.catch(({ name }) => name))));
    """) == ["TypeError", "TypeError"]


def test_prediction_cannot_change_a_command_that_is_sent_again(run):
    assert (
        run("""
        socket.close();
        const adding = add(1);
        match.pending()[0].command.amount = 3;
        await adding;
        match.follow({ snapshot() {}, update: (events) => events.at(-1).total && finish(events) });
    """)[-1]["total"]
        == 1
    )


def test_a_wrong_path_and_a_token_of_another_kind_are_named(run):
    script = """
    const lost = new Client({ url: process.argv[1].replace("/v1/ws", "") });
    const path = await lost.request("list_games").catch((error) => error.message);
    const other = new Client({ url: process.argv[1], token: "x".repeat(2000) });
    const { code } = await new Promise((resolve) => other.on("goodbye", resolve));
    finish([path, code]);
    """
    assert run(script) == ["The native protocol is at /v1/ws.", "bad_message"]


def test_a_loop_that_tries_again_during_an_outage_lets_the_client_resume(run):
    assert run("""
        await new Promise((resolve) => socket.close(client.on("state", resolve)));
        let games;
        for (let tries = 0; !games && tries < 100_000; tries++) {
          games = await client.request("list_games").catch(() => null);
        }
        finish(!!games);
    """)


def test_a_goodbye_gives_its_reason_to_commands(run):
    goodbye, *commands = run("""
        socket.send = () => {};
        const cutShort = add(1).catch((error) => error.message);
        new Client({ url: process.argv[1], token: client.token });
        const { reason } = await new Promise((resolve) => client.on("goodbye", resolve));
        finish([reason, await cutShort, await add(1).catch((error) => error.message)]);
    """)
    assert commands == [goodbye] * 2
