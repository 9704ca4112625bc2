"""`matchbus status` and `matchbus admin`, against running roles."""

import asyncio
import gzip
import json
import stat
from contextlib import asynccontextmanager

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from matchbus_cli.main import main
from matchbus_client import Client, Disconnected, Refused
from tests.support.balancer import balancer
from tests.support.stack import Stack, eventually
from tests.support.tally import GAMES, Add

pytestmark = pytest.mark.database

PASSWORD = "correct horse"


@pytest.fixture(scope="module")
def stack():
    settings = {"trusted_proxies": "127.0.0.1", "forwarded_header": "X-Forwarded-For"}
    with Stack(settings, GAMES) as running:
        yield running


async def run(stack, *arguments, status=0, input=None):
    words = [*map(str, arguments), "--redis-url", stack.redis_url]
    invoke = CliRunner(env={"MATCHBUS_DATABASE_URL": stack.database_url}).invoke
    result = await asyncio.to_thread(invoke, main, words, input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@asynccontextmanager
async def account(stack, name, password=PASSWORD, register=True):
    async with Client(stack.gateway.ws_url) as client:
        await client.sign_in(name, password, register=register)
        yield client


async def refusal(stack, greet):
    async with Client(stack.gateway.ws_url) as client:
        with pytest.raises(Refused) as caught:
            await greet(client)
    return caught.value


async def table(first, second):
    await second.join_room((await first.create_room("tally")).id)
    return await first.start_match()


async def put_out(client, why):
    with pytest.raises(Disconnected, match=why):
        await client.until(lambda: False)


async def play_rated(winner, loser):
    for client in (winner, loser):
        await client.join_queue("worms")
    match = await winner.next_match()
    await loser.next_match()
    await loser.leave_room()
    await match.result()
    await eventually(winner.history)
    await winner.leave_room()


async def test_status_lists_a_match_and_end_match_ends_it(stack, guest):
    ann, bo = [await guest(stack.gateway.ws_url, name) for name in ("[red]Ann", "波")]
    match = await table(ann, bo)
    await match.play(Add())

    async def shard_has_worker():
        found = json.loads((await run(stack, "status", "--json")).stdout)
        return found if found["shards"][0]["worker"] else None

    found = await eventually(shard_has_worker)
    assert {row["process"] for row in found["processes"]} == {p.id for p in stack.processes}
    assert [(row["match"], row["players"]) for row in found["matches"]] == [
        (match.id, ["[red]Ann", "波"])
    ]
    assert [(row["worker"], row["matches"]) for row in found["shards"]] == [
        (stack.all("worker")[0].id, 1)
    ]
    assert (await run(stack, "status")).stdout.endswith("[red]Ann, 波\n")

    await run(stack, "admin", "end-match", match.id, "--reason", "Maintenance.")
    outcome = await match.result()
    assert (outcome.aborted, outcome.reason) == ("ended_by_operator", "Maintenance.")
    assert "No match" in (await run(stack, "admin", "end-match", match.id, status=1)).stderr


async def test_a_ban_puts_an_account_out_until_it_is_lifted(stack, guest):
    other = await guest(stack.gateway.ws_url)
    async with account(stack, "Cheat") as cheat:
        await table(other, cheat)
        token = cheat.token
        await run(stack, "admin", "ban", "cheat", "--reason", "Aimbot.", "--days", 2)
        await put_out(cheat, "banned")
    await other.until(lambda: other.room.seats[1].left)
    assert "Aimbot." in (await refusal(stack, lambda c: c.sign_in("Cheat", PASSWORD))).reason
    assert (await refusal(stack, lambda client: client.resume(token))).code == "banned"
    assert "UTC  Aimbot." in (await run(stack, "admin", "bans")).stdout

    await run(stack, "admin", "unban", "Cheat")
    async with account(stack, "Cheat", register=False) as cheat:
        assert cheat.room is None


@pytest.mark.tools
async def test_a_guest_is_banned_by_the_address_that_the_proxy_names(stack, guest, tmp_path):
    fronts = {"pest": "203.0.113.7", "other": "203.0.113.8"}
    backends = [stack.gateway.ports["http"]]
    with balancer(tmp_path, {name: ("http", backends, at) for name, at in fronts.items()}) as ports:
        urls = {name: f"ws://127.0.0.1:{port}/v1/ws" for name, port in ports.items()}
        pest, twin = await guest(urls["pest"], "Pest"), await guest(urls["pest"])
        bystander = await guest(urls["other"])
        listed = (await run(stack, "admin", "players", "pest")).stdout.splitlines()
        assert [line.split()[:2] for line in listed[1:]] == [[pest.player.id, "203.0.113.7"]]

        done = await run(stack, "admin", "ban", "--player", pest.player.id)
        assert done.stdout == "Banned 203.0.113.7. Players put out: 2.\n"
        await put_out(twin, "banned")
        with pytest.raises(Refused, match="banned"):
            await guest(urls["pest"])
        assert await bystander.games()
        await run(stack, "admin", "unban", "--address", "203.0.113.7")
        assert (await guest(urls["pest"])).player


async def test_a_mute_is_lifted_and_both_are_in_the_audit_log(stack):
    async with account(stack, "Loud") as loud:
        await run(stack, "admin", "mute", "Loud", "--reason", "Spam.")
        with pytest.raises(Refused, match="muted"):
            await loud.say("Buy!")
        await run(stack, "admin", "unmute", "--player", loud.player.id)
        await loud.say("Sorry.")
        _, newer, older = (await run(stack, "admin", "audit", "--limit", 2)).stdout.splitlines()
        assert newer.split()[4:6] == ["unmute", loud.player.id] and "Spam." in older


async def test_a_reset_password_revokes_all_that_came_before(stack):
    async with account(stack, "Forgetful") as client:
        token = client.token
        password = (await run(stack, "admin", "reset-password", "Forgetful")).stdout.strip()
        await put_out(client, "has been reset")
    assert (await refusal(stack, lambda client: client.resume(token))).code == "bad_token"
    old = await refusal(stack, lambda client: client.sign_in("Forgetful", PASSWORD))
    assert old.code == "bad_credentials"
    async with account(stack, "Forgetful", password, register=False) as client:
        assert client.player.name == "Forgetful"


async def test_a_deleted_account_leaves_the_leaderboard_and_frees_its_name(stack):
    async with account(stack, "Leaver") as leaver, account(stack, "Stayer") as stayer:
        await play_rated(leaver, stayer)
        player, token = leaver.player, leaver.token
        await run(stack, "admin", "delete-account", "Leaver", status=1, input="n\n")
        assert player in [row.player for row in await stayer.leaderboard("worms")]

        await run(stack, "admin", "delete-account", "Leaver", "--yes")
        await put_out(leaver, "has been deleted")
        assert [row.player for row in await stayer.leaderboard("worms")] == [stayer.player]
        assert await stayer.history(player.id) == []
    async with account(stack, "Leaver") as heir:
        assert heir.player.id != player.id
    assert (await refusal(stack, lambda client: client.resume(token))).code == "bad_token"


async def test_a_backup_brings_accounts_ratings_and_bans_to_a_new_server(stack, tmp_path):
    file = tmp_path / "backup.gz"
    async with account(stack, "Zoë") as zoe, account(stack, "Yan") as yan:
        await play_rated(zoe, yan)
        # A backup holds no replays.
        history = [replace(past, has_replay=False) for past in await zoe.history()]
        before = zoe.player, await zoe.leaderboard("worms"), history
    await run(stack, "admin", "ban", "Yan", "--days", 1)
    await run(stack, "admin", "backup", file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    piped = (await run(stack, "admin", "backup", "-")).stdout_bytes

    with Stack(matchmaker=0, jobs=0) as new:
        async with account(new, "Squatter"):
            assert "--replace" in (await run(new, "admin", "restore", file, status=1)).stderr
        await run(new, "admin", "restore", file, "--replace")
        await run(new, "admin", "restore", "-", "--replace", input=piped)
        async with account(new, "Zoë", register=False) as zoe:
            assert (zoe.player, await zoe.leaderboard("worms"), await zoe.history()) == before
        assert (await refusal(new, lambda c: c.sign_in("Yan", PASSWORD))).code == "banned"
        bans = [(await run(server, "admin", "bans")).stdout for server in (stack, new)]
        assert bans[0] == bans[1]
        async with account(new, "Squatter") as newcomer:
            assert newcomer.player.number > yan.player.number
        assert "matchmaker, jobs" in (await run(new, "status", status=1)).stderr


async def test_an_account_deleted_by_mistake_is_restored_and_rated_again(stack):
    async with account(stack, "Oops"):
        saved = (await run(stack, "admin", "backup", "-")).stdout_bytes
    await run(stack, "admin", "delete-account", "Oops", "--yes")
    await run(stack, "admin", "restore", "-", "--replace", input=saved)
    async with account(stack, "Oops", register=False) as oops, account(stack, "Rival") as rival:
        await play_rated(rival, oops)
        assert oops.player in [row.player for row in await rival.leaderboard("worms")]


def chunk(table, rows):
    line = {"table": table, "columns": ["subject", "reason", "expires_at"], "rows": rows}
    return gzip.compress(json.dumps(line).encode())


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[:-5],
        lambda data: b"",
        gzip.decompress,
        lambda data: data + gzip.compress(b'{"key":"{mb}:processes"}\n'),
        lambda data: data + gzip.compress(b"[1]\n"),
        lambda data: data + chunk("tokens", []),
        lambda data: data + chunk("bans", [["192.0.2.3", "", "soon"]]),
        lambda data: data + chunk("bans", [["192.0.2.3", "", 2**70]]),
        lambda data: data + chunk("bans", [["192.0.2.1", "twice", None]]),
        lambda data: gzip.compress(b'{"matchbus_backup":1}\n{"key":"{mb}:processes"}\n'),
        lambda data: gzip.compress(b'{"matchbus_backup":1}\n{"key":"{mb}:account:a"}\n'),
    ],
)
async def test_a_spoilt_backup_changes_nothing(stack, spoil):
    await run(stack, "admin", "ban", "--address", "192.0.2.1")
    data = (await run(stack, "admin", "backup", "-")).stdout_bytes
    await run(stack, "admin", "ban", "--address", "192.0.2.2")
    failed = await run(stack, "admin", "restore", "-", "--replace", input=spoil(data), status=1)
    assert "not a whole matchbus backup" in failed.stderr
    for address in ("192.0.2.1", "192.0.2.2"):
        await run(stack, "admin", "unban", "--address", address)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["ban"], 2, "Give one of"),
        (["ban", "Ann", "--address", "192.0.2.1"], 2, "Give one of"),
        (["ban", "Nobody"], 1, "no account of that name"),
        (["ban", "--address", "192.0.2.0/24"], 1, "one IP address"),
        (["ban", "--address", "127.0.0.1"], 1, "Loopback"),
        (["ban", "--player", "guest:0"], 1, "No such player"),
        (["unban", "--address", "2001:db8::9"], 1, "2001:db8::/64 is not banned"),
        (["reset-password", "Nobody", "--password", "short"], 1, "8 characters"),
        (["bans", "--database-url", "mysql://host/name"], 2, "must be sqlite:///FILE"),
        (["bans", "--database-url", "sqlite:////no/such/folder/db"], 1, "There is no database"),
        (["ban", "\udcff"], 2, "not valid UTF-8"),
        (["drain", "worker-0"], 1, "Running: gateway-"),
        (["backup", "/no/such/folder/backup.gz"], 1, "Cannot write"),
    ],
)
async def test_a_mistake_is_named(stack, arguments, status, message):
    assert message in (await run(stack, "admin", *arguments, status=status)).stderr


async def test_a_drained_worker_hands_its_match_over_and_exits(stack, guest):
    first, second = [await guest(stack.gateway.ws_url) for _ in range(2)]
    match = await table(first, second)
    await match.play(Add())
    (old,) = stack.all("worker")
    new = await stack.add("worker")
    await run(stack, "admin", "drain", old.id)
    await eventually(lambda: not old.running)
    await match.play(Add())
    assert (old.popen.returncode, stack.worker_of(first.room.id)) == (0, new)
