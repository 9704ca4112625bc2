"""Players, profiles and moderation through the backend API, and its key and limits."""

import asyncio
from functools import partial
from types import SimpleNamespace

import httpx
import pytest

from matchbus.bus import keys
from matchbus.bus.queries import token_hash
from matchbus.runtime.anonymous import DELETED_NAME
from matchbus.runtime.recording import unpack_segment
from matchbus.runtime.replay import pack, unpack
from matchbus_client import Disconnected, Refused
from matchbus_services.storage import bans, mutes
from tests.support.backend import KEY, Stable, api_url
from tests.support.database import stored_replay
from tests.support.stack import eventually, http_get
from tests.support.tally import Add

pytestmark = pytest.mark.database


async def put_out(client, why):
    with pytest.raises(Disconnected, match=why):
        await client.until(lambda: False)


async def test_every_route_needs_the_key_and_is_off_the_players_ports(stack, api):
    async with httpx.AsyncClient(base_url=api_url(stack), trust_env=False) as stranger:
        paths = (await stranger.get("/openapi.json")).json()["paths"]
        assert "/v1/matches/{key}" in paths
        for path, methods in paths.items():
            for method in methods:
                assert (await stranger.request(method, path)).status_code == 401
        for given in (b"Bearer", b"Bearer \xff", KEY, f"Bearer {KEY}x", f"Basic {KEY}"):
            refused = await stranger.get("/v1/status", headers={"Authorization": given})
            assert (refused.status_code, refused.json()["code"]) == (401, "bad_key")
    _, metrics = http_get(stack.all("api")[0].ports["metrics"], "/metrics")
    assert 'api_request_seconds_count{operation="list_matches",status="401"}' in str(metrics)
    assert http_get(stack.gateway.ports["http"], "/v1/status")[0] == 404
    status = await api.read("/status")
    up = {row["process"] for row in status["processes"] if row["state"] != "gone"}
    assert up == {process.id for process in stack.processes if process.running}


def test_the_api_does_not_start_without_a_key(stack):
    refused = stack.run("api", "--api-key", "", timeout=60)
    assert refused.returncode == 2 and "--api-key" in refused.stderr


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"null", 400),
        (b"\xff{", 400),
        (b'{"game":"\\ud800","seats":[{}]}', 400),
        (b'{"game":"\xff","seats":[{}]}', 400),
        (b'{"game":"race","seats":[{}],"options":{"goal":1e999}}', 400),
        (b'{"game":"race","seats":[{}],"options":{"goal":' + b"9" * 5000 + b"}}", 400),
        (b'{"game":"race","seats":[{}],"options":{"a":' + b"[" * 900 + b"]" * 900 + b"}}", 422),
        (b'{"game":"race","options":{"a":' + b"[" * 60_000 + b"]" * 60_000 + b"}}", 400),
        (b" " * 200_000, 413),
    ],
    ids=lambda value: str(value)[:24],
)
async def test_an_awkward_body_is_refused(api, body, status):
    response = await api.put("/matches/awkward", content=body)
    assert response.status_code == status and response.json()["reason"]


async def test_of_changes_to_one_version_of_a_profile_one_succeeds(api, account):
    ann = await account()
    path = f"/players/{ann.player.id}/profiles/derby"
    assert await api.read(path) == {"version": 0, "profile": {"coins": 0, "lame": False}}
    for field, profile in (("coins", {"coins": -1}), ("gems", {"gems": 1})):
        refusal = await api.call("PUT", path, {"version": 0, "profile": profile}, (422,))
        assert field in refusal["reason"]
    bodies = [{"version": 0, "profile": {"coins": coins}} for coins in range(1, 6)]
    answers = await asyncio.gather(*(api.put(path, json=body) for body in bodies))
    (won,) = [answer.json() for answer in answers if answer.status_code != 409]
    assert won["version"] == 1 and await api.read(path) == won
    assert (await ann.profile("derby", Stable)).coins == won["profile"]["coins"]
    log = await api.read("/audit")
    assert [entry["subject"] for entry in log].count(ann.player.id) == 1
    await api.call("GET", path.replace("derby", "race"), status=(404,))


async def test_a_ban_puts_a_player_out_until_it_is_lifted(api, account, key):
    cheat = await account()
    player = cheat.player
    assert (await api.read(f"/players?name={player.name}"))[0]["id"] == player.id
    ban = await api.call("PUT", f"/bans/{player.id}", {"reason": "Doping.", "days": 1})
    await put_out(cheat, "Doping")
    assert ban in await api.read("/bans")
    assert (await api.read(f"/players/{player.id}"))["ban"] == ban
    assert (await api.read(f"/players/{player.id}/export"))["data"]["ban"] == ban
    assert (await api.create(key, [player], (422,)))["code"] == "banned"
    await api.call("DELETE", f"/bans/{player.id}")
    await api.call("DELETE", f"/bans/{player.id}", status=(404,))
    assert (await api.read(f"/players/{player.id}"))["ban"] is None


async def test_a_report_is_read_and_closed_and_its_subject_muted(api, account):
    loud, quiet = await account(), await account()
    id = loud.player.id
    await loud.say("Boo.", to=quiet.player.id)
    await quiet.report(id, "Rude.")
    (report,) = [each for each in await api.read("/reports") if each["reported"] == id]
    assert (report["reason"], report["chat"][0]["text"]) == ("Rude.", "Boo.")
    await api.call("POST", f"/reports/{report['id']}/close")
    assert report not in await api.read("/reports")
    assert report | {"closed": True} in await api.read("/reports?closed=true")

    mute = await api.call("PUT", f"/mutes/{id}", {"days": 1})
    assert mute in await api.read("/mutes")
    with pytest.raises(Refused, match="muted"):
        await loud.say("Boo.")
    await api.call("DELETE", f"/mutes/{id}")
    await loud.say("Sorry.")


async def test_a_ban_or_a_mute_that_has_run_out_cannot_be_lifted(stack, api):
    id = "outside:404"
    with stack.database.write() as connection:
        bans.add_ban(connection, bans.Ban(id, "", 1))
        mutes.add_mute(connection, mutes.Mute(id, "", 1))
    for kind in ("bans", "mutes"):
        await api.call("DELETE", f"/{kind}/{id}", status=(404,))


async def test_an_unmute_that_missed_the_lobby_reaches_it_when_sent_again(stack, api, account):
    client = await account()
    await api.call("PUT", f"/mutes/{client.player.id}", {})
    with stack.database.write() as connection:
        mutes.remove_mute(connection, client.player.id)
    await api.call("DELETE", f"/mutes/{client.player.id}", status=(404,))
    await client.say("Sorry.")


@pytest.mark.parametrize("is_guest", [False, True])
async def test_a_deleted_player_leaves_no_name(stack, api, account, guest, key, is_guest):
    leaver = await guest(stack.gateway.ws_url) if is_guest else await account()
    stayer, player = await account(), leaver.player
    made = await api.create(key, [player, stayer.player], options={"goal": 1})
    await (await leaver.next_match()).play(Add())
    await eventually(stayer.history)
    export = await api.read(f"/players/{player.id}/export")
    assert [past["match"] for past in export["history"]] == [made["match"]]

    await api.call("DELETE", f"/players/{player.id}")
    await put_out(leaver, "deleted")
    await api.call("GET", f"/players/{player.id}", status=(404,))
    with pytest.raises(Refused, match="bad_token"):
        await account(leaver)
    assert (await api.read(f"/matches/{key}"))["result"]["seats"][0]["name"] == DELETED_NAME
    assert (await stayer.replay(made["match"])).seats[0].name == DELETED_NAME


async def test_players_with_no_account_here_are_found_while_offline(stack, api, guest):
    await api.call("PUT", "/players/outside:7/profiles/derby", {"version": 0, "profile": {}})
    assert "derby" in (await api.read("/players/outside:7/export"))["data"]["profiles"]

    stayer, reported, asker = [await guest(stack.gateway.ws_url) for _ in range(3)]
    await stayer.report(reported.player.id, "Rude.")
    await asker.add_friend(stayer.player.id)
    for client in (reported, asker):
        id = client.player.id
        await client.sign_out()
        await api.call("PUT", f"/mutes/{id}", {})
        assert (await api.read(f"/players/{id}/export"))["data"]["mute"]
        await api.call("DELETE", f"/players/{id}")
        assert id not in str([await api.read("/reports"), await stayer.contacts()])
        await api.call("GET", f"/players/{id}/export", status=(404,))


async def test_a_guest_deleted_while_offline_cannot_resume(stack, api, account, guest):
    gone = await guest(stack.gateway.ws_url)
    path = f"/players/{gone.player.id}"
    await api.call("PUT", f"{path}/profiles/derby", {"version": 0, "profile": {}})
    earlier = SimpleNamespace(token=gone.token)
    key = keys.guest_token(keys.tag_of(stack.tags, token_hash(gone.token)), token_hash(gone.token))
    stored = stack.redis.get(key)
    # A lapsed session leaves only its token, but takes half a minute to come about.
    await gone.sign_out()
    await eventually(lambda: not stack.redis.exists(key))
    await api.call("DELETE", path)
    stack.redis.set(key, stored)
    with pytest.raises(Refused, match=r"no longer valid.*bad_token"):
        await account(earlier)


@pytest.mark.parametrize("while_running", [False, True])
async def test_a_guest_who_joined_a_world_and_went_is_deleted_from_its_replay(
    stack, api, account, guest, key, tmp_path, while_running
):
    host, visitor = await account(), await guest(stack.gateway.ws_url, "Zebedee")
    made, id = await api.create(key, [host.player], game="meadow"), visitor.player.id
    await host.next_match()
    await visitor.join_room(made["room"])
    await visitor.sign_out()
    await eventually(partial(api.read, f"/players/{id}/results"))
    if while_running:
        await api.call("DELETE", f"/players/{id}")
    await api.call("POST", f"/matches/{key}/end")
    await eventually(lambda: stored_replay(stack.database, made["match"]))
    if not while_running:
        await api.call("DELETE", f"/players/{id}")

    replay = unpack(stored_replay(stack.database, made["match"]))
    kept = str([replay.inputs, *map(unpack_segment, replay.recording)])
    assert DELETED_NAME in kept and "Zebedee" not in kept and id not in kept
    (file := tmp_path / "replay").write_bytes(pack(replay))
    verified = await asyncio.to_thread(stack.run, "replay", "verify", file)
    assert verified.returncode == 0, verified.stderr


async def test_a_mistaken_search_is_not_answered_with_other_players(api, account):
    ann = await account()
    assert ann.player.id in [
        each["id"] for each in await api.read("/players?name=" + ann.player.name)
    ]
    assert await api.read("/players?subject=") == []
    assert "`sub`" in (await api.call("GET", "/players?sub=ann", status=(400,)))["reason"]
