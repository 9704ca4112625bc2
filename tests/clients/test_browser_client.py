"""The JavaScript client, with the test as its socket."""

import json
import subprocess

import pytest

from tests.clients.conformance.projects import node
from tests.support.stack import ROOT

pytestmark = pytest.mark.tools

PRELUDE = """
import { Client } from "./clients/matchbus_client/web/matchbus.js";
import { CorrespondenceMatch } from "./clients/matchbus_client/web/correspondence.js";
let socket;
const sent = [];
globalThis.document = new EventTarget();
globalThis.WebSocket = class {
  constructor() { socket = this; }
  send(text) { sent.push(JSON.parse(text)); }
  close() {}
};
const settle = () => new Promise(setImmediate);
const push = (message) => settle(socket.onmessage({ data: JSON.stringify(message) }));
const last = (type) => sent.findLast((message) => message.type === type);
const snapshot = { type: "snapshot", match: "m1", seats: [0], acked: 0, rejected: [], view: {} };
const client = new Client({ url: "ws://unused" });
const finish = (result) => process.stdout.write(JSON.stringify(result), () => process.exit());
const follow = async (calls) => {
  const follower = { changed() {}, snapshot() {}, failed: () => finish("failed"), ...calls };
  const match = new CorrespondenceMatch(client, "c1", follower, new AbortController().signal);
  await settle(socket.onopen());
  return match;
};
const showMatch = () => {
  const result = { summary: { revision: 9 }, seats: [0], acked: 4, view: {}, views: [] };
  return push({ type: "reply", id: last("get_correspondence").id, result });
};
"""


def run(script):
    command = [*node(), "--input-type=module", "--eval", PRELUDE + script]
    return json.loads(subprocess.check_output(command, cwd=ROOT, timeout=30))


def test_a_command_is_sent_again_as_it_was_given():
    assert run("""
        socket.onopen();
        await push(snapshot);
        const command = { by: 0 };
        for (command.by of [1, 2]) client.match.play(command);
        await push(snapshot);
        finish(sent.filter(({ type }) => type === "play").map(({ command }) => command.by));
    """) == [1, 2, 1, 2]


def test_a_request_that_waits_is_sent_as_it_was_given():
    assert run("""
        const fields = { text: "" };
        for (fields.text of ["a", "b"]) client.request("say", fields);
        await settle(socket.onopen());
        finish(sent.filter(({ type }) => type === "say").map(({ text }) => text));
    """) == ["a", "b"]


def test_a_client_that_a_listener_closes_stays_closed():
    state = run("""
        client.token = "old";
        client.on("goodbye", () => client.close());
        socket.onopen();
        await push({ type: "refusal", id: last("resume").id, code: "bad_token", reason: "" });
        finish(client.state);
    """)
    assert state == "closed"


def test_a_correspondence_move_waits_for_its_number_and_is_sent_as_it_was_given():
    assert run("""
        const command = { by: 1 };
        (await follow()).play(command);
        command.by = 2;
        await settle();
        await showMatch();
        finish([last("play_correspondence").n, last("play_correspondence").command.by]);
    """) == [5, 1]


def test_a_correspondence_move_fails_once_the_client_has_closed():
    code = run("""
        const match = await follow();
        await showMatch();
        const moving = match.play({}).catch(({ code }) => code);
        await settle();
        client.close();
        finish(await Promise.race([moving, settle().then(() => "waiting")]));
    """)
    assert code == "disconnected"


def test_a_correspondence_follower_that_throws_costs_no_move():
    assert run("""
        let reported = false;
        process.on("uncaughtException", () => (reported = true));
        const match = await follow({ snapshot: () => null.board });
        await showMatch();
        match.play({}).catch(() => {});
        await settle();
        finish([reported, last("play_correspondence")?.n]);
    """) == [True, 5]
