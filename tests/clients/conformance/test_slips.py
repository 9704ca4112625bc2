"""The natural mistakes of a Unity or a Godot developer. Each is a method of a small program."""

import shutil
import socket

import pytest

from tests.clients.conformance.driver import has_errors
from tests.clients.conformance.projects import DRIVERS, run, succeed
from tests.support.stack import PATIENCE

pytestmark = pytest.mark.tools


@pytest.fixture(scope="module")
def slip(server, projects):
    """Gives what the method has said."""
    csharp, godot = projects["csharp"], projects["godot"]
    succeed(csharp.compile("-r:Matchbus.dll", "-out:Slips.exe", DRIVERS / "Slips.cs"))
    shutil.copy(DRIVERS / "slips.gd", godot.folder)
    commands = {"csharp": ["mono", "Slips.exe"], "godot": godot.scene("slips.gd")}

    def make(client, name, url=server.gateway.ws_url):
        command = "env", f"SLIP={name}", f"URL={url}", "timeout", str(PATIENCE), *commands[client]
        done = run(*command, cwd=projects[client].folder)
        assert not has_errors(done.stderr), done.stderr
        return [line[2:] for line in succeed(done).splitlines() if line.startswith("> ")]

    return make


def test_godot_sends_nothing_that_the_server_cannot_answer(slip):
    assert slip("godot", "unreadable") == [
        "bad_message: A freed object cannot be sent.",
        "bad_message: A request has no field `id`.",
        "ok",
        "\ufffdé🙂\ufffd",
        "ok",
    ]


@pytest.mark.parametrize("client", ["csharp", "godot"])
def test_a_url_with_a_wrong_path_is_told_the_right_one(server, slip, client):
    said = slip(client, "sign_in_twice", server.gateway.ws_url.removesuffix("/v1/ws"))
    assert said == ["disconnected: The native protocol is at /v1/ws."] * 2


@pytest.mark.parametrize("client", ["csharp", "godot"])
def test_a_goodbye_gives_its_reason_to_correspondence_moves(server, slip, client):
    said = slip(client, "move_by_post", server.gateway.ws_url.removesuffix("/v1/ws"))
    assert said == ["disconnected: The native protocol is at /v1/ws."] * 3


@pytest.mark.parametrize("client", ["csharp", "godot"])
def test_a_token_too_long_to_resume_with_leaves_the_client_free_to_sign_in(slip, client):
    assert slip(client, "long_token") == ["ok"]


def test_a_csharp_handler_that_throws_keeps_nothing_from_the_others(slip):
    assert slip("csharp", "throwing_handlers") == [
        *("total 1", "total 2", "thrown 4"),
        *("ended", "the request has ended: True"),
    ]


def test_a_csharp_handler_that_disposes_leaves_the_others_their_order(slip):
    assert slip("csharp", "dispose_in_a_handler") == ["total 1", "ended"]


def test_a_csharp_handler_that_polls_leaves_the_others_their_order(slip):
    assert slip("csharp", "poll_in_a_handler") == ["typed 1", "untyped 1", "typed 2", "untyped 2"]


def test_csharp_commands_from_other_threads_each_apply_once(slip):
    assert slip("csharp", "other_threads") == ["ok", "800"]


def test_a_csharp_thread_may_send_while_it_holds_a_lock_that_a_handler_wants(slip):
    assert slip("csharp", "game_lock") == ["total 1", "total 2", "ok"]


@pytest.mark.parametrize("client", ["csharp", "godot"])
def test_a_loop_that_tries_again_during_an_outage_leaves_time_for_frames(slip, client):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        said = slip(client, "retry", f"ws://127.0.0.1:{deaf.getsockname()[1]}/v1/ws")
    assert said == ["a frame between the tries"]


def test_connecting_again_in_godot_is_not_taken_for_a_close(slip):
    assert slip("godot", "connect_twice") == ["disconnected: There is no connection.", "ok"]


def test_godot_takes_urls_that_were_split_from_a_string(slip):
    assert slip("godot", "split_urls") == ["ok"]


def test_a_godot_correspondence_move_is_copied_when_it_is_made(slip):
    said = slip("godot", "changed_move")
    assert [answer.split(":")[0] for answer in said] == ["ok", "bad_message"]


def test_a_godot_correspondence_move_keeps_its_reply_though_the_client_closes(slip):
    assert slip("godot", "close_after_a_reply") == ["ok"]


def test_a_godot_answer_tells_whether_it_has_come(slip):
    assert slip("godot", "late_wait") == ["[False, False]", "[True, True]"]


def test_a_godot_client_that_is_freed_closes(slip):
    assert slip("godot", "free_the_client") == ["[False, False, disconnected]"]


def test_a_godot_handler_may_connect_again_close_and_free_the_client(slip):
    assert slip("godot", "leave_in_a_handler") == ["ended", "2", "ended"]
