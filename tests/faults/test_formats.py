"""What an earlier release stored still opens, and data of a newer format is refused."""

import asyncio
import gzip
import json
import re
import shutil
import time
from contextlib import suppress
from random import Random

import msgspec
import pytest
from click.testing import CliRunner

from matchbus.bus import keys
from matchbus.bus.connection import Bus, RedisConnection
from matchbus.bus.lobby import MatchAddress
from matchbus.bus.messages import FORMAT_VERSION, encode
from matchbus.runtime.anonymous import DELETED_NAME
from matchbus.runtime.replay import unpack
from matchbus.settings import Settings
from matchbus_cli.main import main
from matchbus_cli.result_formats import RESULT_FORMATS
from matchbus_client import Client, Refused
from matchbus_services.lobby.client import read_document
from matchbus_services.lobby.documents import Room
from matchbus_services.storage import tables
from matchbus_services.storage.accounts import add_account
from matchbus_services.upgrade.lobby import upgrade_lobby
from matchbus_services.upgrade.run import upgrade
from tests.cli.test_up import FREE_PORTS
from tests.faults import stored_data
from tests.faults.crowd import STYLES
from tests.faults.games import GAMES
from tests.faults.restart import Up
from tests.faults.stored_data import PASSWORD
from tests.gateway.blokus.account_api import AccountApi
from tests.support.database import new_database, open_database, rows_of, stored_replay
from tests.support.stack import Stack, eventually
from tests.support.webhook import Webhook

pytestmark = pytest.mark.database

ACCOUNTS = msgspec.msgpack.decode(
    gzip.decompress((stored_data.FOLDER / "format-1-accounts.msgpack.gz").read_bytes())
)
"""See data/record_format_1.py."""
KEEP_REPLAYS = {"replay_days": 3650}
NO_ROLES = dict.fromkeys(("gateway", "worker", "lobby", "matchmaker", "jobs"), 0)


def fill(redis, commands):
    redis.flushall()
    with redis.pipeline(transaction=False) as pipeline:
        for command in commands:
            pipeline.execute_command(*command)
        pipeline.execute()


@pytest.fixture(scope="module")
def bare():
    with Stack(games=GAMES, **NO_ROLES) as stack:
        yield stack


async def matchbus(stack, database_url, *arguments):
    words = [*map(str, arguments), "--redis-url", stack.redis_url, "--database-url", database_url]
    return await asyncio.to_thread(CliRunner().invoke, main, words, catch_exceptions=False)


async def plays_on(url, seated):
    async with Client(url) as client:
        await client.resume(seated.token)
        match = await client.next_match()
        assert match.id == seated.match
        assert match.seq >= seated.seq
        answer = match.play(Random(1).choice(STYLES[match.game].commands))
        await asyncio.wait([answer])
        assert match.running
        return match.game


@pytest.mark.parametrize("version", stored_data.versions())
async def test_up_opens_a_data_folder_with_running_matches(bare, tmp_path, version):
    sample = stored_data.load(version)
    fill(bare.redis, sample.commands)
    up = Up(bare, tmp_path, **KEEP_REPLAYS)
    bare.redis.save()
    (tmp_path / "redis/appendonlydir").mkdir(parents=True)
    shutil.copy(bare.folder / "dump.rdb", tmp_path / "redis/appendonlydir/base.rdb")
    manifest = tmp_path / "redis/appendonlydir/appendonly.aof.manifest"
    manifest.write_text("file base.rdb seq 1 type b\n")
    if sample.database:
        (tmp_path / "matchbus.db").write_bytes(sample.database)
    try:
        await up.start()
        url = up.urls[0]
        games = await asyncio.gather(*(plays_on(url, seated) for seated in sample.players))
        assert set(games) == STYLES.keys()
        async with Client(url) as ada, Client(url) as bob:
            await bob.resume(sample.waiting)
            assert [room.name for room in await bob.rooms()].count(bob.room.name) == 1
            await ada.sign_in("Ada", PASSWORD)

            async def both_rated():
                return [row.matches for row in await ada.leaderboard("race", "duel")] == [2, 2]

            await eventually(both_rated, "the result that was owed")
            history = [past.match for past in await ada.history()]
            assert history == [sample.owed_match, sample.recorded_match]
            for match in history:
                assert (await ada.replay(match)).outcome.ranks
    finally:
        up.abandon()


async def test_inspect_shows_the_past_of_a_match_that_format_1_began(bare, tmp_path):
    sample, database_url = stored_data.load(1), new_database(tmp_path)
    fill(bare.redis, sample.commands)
    await matchbus(bare, database_url, "upgrade")
    settings = {"database_url": database_url}
    with Stack(settings, GAMES, bare.redis_url, matchmaker=0, jobs=0) as stack:
        for seated in {each.match: each for each in sample.players}.values():
            game = await plays_on(stack.gateway.ws_url, seated)
            first = await asyncio.to_thread(stack.run, "inspect", seated.match, "--at", "0")
            assert (game, first.returncode, first.stderr) == (game, 0, "")
            assert json.loads(first.stdout)


def plain(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def old_fields(history):
    """What format 1 had of each entry."""
    entries = plain(history)
    for past in entries:
        del past["unrated"], past["part"]
        past.pop("has_replay", None)
        for seat in past["seats"]:
            del seat["joined"]
    return entries


async def refusal(url, greet):
    async with Client(url) as client:
        with pytest.raises(Refused) as caught:
            await greet(client)
    return caught.value


async def accounts_are_whole(stack):
    """Returns Ada's leaderboard and history."""
    url, (*players, cheat) = stack.gateway.ws_url, sorted(ACCOUNTS["accounts"], key=is_cheat)
    for player in players:
        async with Client(url) as client:
            assert plain(await client.sign_in(player["name"], PASSWORD)) == player
    assert "Aimbot." in (await refusal(url, lambda c: c.sign_in(cheat["name"], PASSWORD))).reason
    bans = {row.subject: row.expires_at for row in rows_of(stack.database, tables.bans)}
    assert bans.keys() == {"203.0.113.7", cheat["id"]}
    assert bans["203.0.113.7"] is None and bans[cheat["id"]]
    async with Client(url) as client:
        given = [ACCOUNTS["credentials"][key] for key in ("player_id", "access-token", "client")]
        assert (await client.sign_in_credentials(*given)).name == "Bob"
        await client.sign_out()
        assert (await client.sign_in("Gone", PASSWORD, register=True)).number == 8
        await client.sign_out()
        await client.sign_in("Ada", PASSWORD)
        return plain(await client.leaderboard("race", "duel")), old_fields(await client.history())


def is_cheat(player):
    return player["name"] == "Cheat"


async def test_a_cluster_is_upgraded_with_its_accounts_and_unfinished_jobs(bare, tmp_path):
    fill(bare.redis, ACCOUNTS["commands"])
    assert "run `matchbus upgrade`" in bare.run("worker").stderr
    database_url = new_database(tmp_path)
    assert "Upgraded." in (await matchbus(bare, database_url, "upgrade")).output
    assert "Nothing to" in (await matchbus(bare, database_url, "upgrade")).output
    kinds = {key.split(b":")[1] for key in bare.redis.scan_iter() if bare.redis.ttl(key) == -1}
    assert kinds <= {
        *(b"format", b"guest-numbers", b"processes", b"leases", b"shard", b"shards", b"lobby"),
        *(b"rooms", b"listing", b"listing-index", b"listing-version"),
        *(b"online", b"online-names", b"gateway"),
        *(b"attempts", b"rows"),  # These expire within minutes, which the sample leaves out.
    }
    assert not bare.redis.keys("{mb}:token:*") + bare.redis.keys("{mb}:history:*")

    settings = {"database_url": database_url, **KEEP_REPLAYS}
    with (
        Webhook() as webhook,
        AccountApi() as api,
        Stack(settings, GAMES, bare.redis_url, matchmaker=0, jobs=0) as stack,
    ):
        await stack.add("jobs", webhook_url=webhook.url, webhook_secret="s", account_api=api.url)
        for token, player in ACCOUNTS["tokens"].items():
            async with Client(stack.gateway.ws_url) as client:
                assert plain(await client.resume(token)) == player
        revoked = ACCOUNTS["revoked_token"]
        refused = await refusal(stack.gateway.ws_url, lambda client: client.resume(revoked))
        assert refused.code == "bad_token"

        def is_erased():
            return not any("Gone" in row.record for row in rows_of(stack.database, tables.results))

        await eventually(is_erased, "the deleted account's name to go")
        (first, second), (newest, *older) = await accounts_are_whole(stack)
        history = plain(ACCOUNTS["history"])
        history[1]["seats"][1] |= {"name": DELETED_NAME, "player": "deleted"}
        assert (newest["match"], older) == (ACCOUNTS["queued_match"], history)
        before = {row["player"]["id"]: row["rating"] for row in ACCOUNTS["leaderboard"]}
        changes = {seat["player"]: seat["rating_change"] for seat in newest["seats"]}
        for row in (first, second):
            id = row["player"]["id"]
            assert row["rating"] == pytest.approx(before[id] + changes[id])

        await eventually(lambda: not rows_of(stack.database, tables.posts), "the posts")
        matches = {*ACCOUNTS["webhooks"], ACCOUNTS["queued_match"], ACCOUNTS["blokus_match"]}
        assert webhook.posts.keys() == matches
        for match, body in ACCOUNTS["webhooks"].items():
            assert old_fields([json.loads(webhook.posts[match][-1][1])]) == [body]
        told = [(call.path, call.body["game_id"], call.body["number"]) for call in api.calls]
        assert told == [("history", 77, 2), ("history", 77, 3)]
        for match in matches:
            assert unpack(stored_replay(stack.database, match)).inputs
        exported = unpack(ACCOUNTS["replay_file"])
        assert unpack(stored_replay(stack.database, exported.match)) == exported


async def test_a_format_1_backup_and_replay_file_load(tmp_path):
    for name in ("backup", "replay_file"):
        (tmp_path / name).write_bytes(ACCOUNTS[name])
    with Stack(games=GAMES, matchmaker=0, jobs=0) as stack:
        assert stack.run("replay", "verify", tmp_path / "replay_file").returncode == 0
        # A backup holds the times at which things expire, and the sample gets ever older.
        lines = gzip.decompress(ACCOUNTS["backup"]).splitlines()
        soon = b'"expires":%d' % ((time.time() + 3600) * 1000)
        lines = [re.sub(rb'"expires":\d+', soon, line) for line in lines]
        (tmp_path / "backup").write_bytes(gzip.compress(b"\n".join(lines)))
        restored = await matchbus(
            stack, stack.database_url, "admin", "restore", tmp_path / "backup"
        )
        assert restored.exit_code == 0, restored.output
        assert await accounts_are_whole(stack) == (ACCOUNTS["leaderboard"], ACCOUNTS["history"])


class Interrupted(Exception):
    pass


async def upgraded(stack, folder, monkeypatch, random=None):
    """What the upgrade leaves. With `random`, it is cut off before or after calls to Redis."""
    folder.mkdir()
    fill(stack.redis, ACCOUNTS["commands"])
    stack.redis.delete(keys.LEASES)
    settings, tries = Settings(database_url=new_database(folder)), 0

    def unreliable(method):
        async def call(*arguments):
            if random and random.random() < 0.015:
                raise Interrupted
            reply = await method(*arguments)
            if random and random.random() < 0.015:
                raise Interrupted
            return reply

        return call

    bus = Bus(stack.redis_url)
    with monkeypatch.context() as patch:
        for name in ("call", "pipeline"):
            patch.setattr(RedisConnection, name, unreliable(getattr(RedisConnection, name)))
        while stack.redis.get(keys.FORMAT) != b"%d" % FORMAT_VERSION:
            tries += 1
            with suppress(Interrupted):
                await upgrade(bus, settings, RESULT_FORMATS)
    await bus.close()
    with open_database(settings.database_url) as database:
        rows = {
            name: [row._asdict() | {"expires_at": None} for row in rows_of(database, table)]
            for name, table in tables.metadata.tables.items()
        }
    return tries, rows, sorted(key for key in stack.redis.scan_iter() if lasts(stack.redis, key))


def lasts(redis, key):
    return not 0 <= redis.ttl(key) < 3000


async def test_an_interrupted_upgrade_ends_as_one_that_was_not(bare, tmp_path, monkeypatch):
    _, *expected = await upgraded(bare, tmp_path / "whole", monkeypatch)
    interruptions = 0
    for seed in range(8):
        tries, *found = await upgraded(bare, tmp_path / str(seed), monkeypatch, Random(seed))
        assert found == expected
        interruptions += tries - 1
    assert interruptions >= 8


async def test_many_rooms_move_in_small_writes_that_can_be_repeated(bare, monkeypatch):
    room, visit = (
        next(msgspec.msgpack.decode(each[2]) for each in ACCOUNTS["commands"] if kind in each[1])
        for kind in (b":room:", b":visit:")
    )
    commands, count = [], 300
    for number in range(1, count + 1):
        id, player = f"r{number}", {"id": f"account:{number}", "number": number, "name": "Ada"}
        own = {"id": id, "serial": number, "master": player["id"], "members": {player["id"]: []}}
        own["match"] = {"id": "m", "shard": "mb.s", "tick_rate": 30}
        own["phase"] = "starting" if number == 1 else "playing"
        commands += (
            ("SET", keys.home(f"room:{id}"), encode(room | own)),
            ("SET", keys.home(f"visit:{player['id']}"), encode(visit | {"player": player})),
        )
    fill(bare.redis, commands)
    write, moved = RedisConnection.write, []

    async def cut_off_once(connection, commands):
        await write(connection, commands := list(commands))
        if rooms := sum(command[:2] == ("HSET", keys.rooms(keys.HOME)) for command in commands):
            moved.append(rooms)
            if len(moved) == 2:
                raise Interrupted

    monkeypatch.setattr(RedisConnection, "write", cut_off_once)
    bus = Bus(bare.redis_url)
    with suppress(Interrupted):
        await upgrade_lobby(bus)
    await upgrade_lobby(bus)
    first = await read_document(bus, keys.partition_of("r1"), Room, "r1")
    last = await read_document(bus, keys.partition_of(id), Room, id)
    await bus.close()
    assert max(moved) <= 100
    assert (first.phase, last.phase) == ("starting", "playing")
    assert last.match == MatchAddress("m", "mb.s", post_rate=30)
    assert bare.redis.hlen(keys.rooms(keys.HOME)) == count
    assert bare.redis.hlen(keys.online(keys.HOME)) == count
    assert not bare.redis.keys("{mb}:room:*") + bare.redis.keys("{mb}:visit:*")


async def test_an_upgrade_changes_nothing_while_a_process_runs_or_the_database_is_unfit(
    bare, tmp_path
):
    async def refused(database_url):
        result = await matchbus(bare, database_url, "upgrade")
        assert (result.exit_code, bare.redis.get(keys.FORMAT)) == (1, b"1")
        return result.output

    fill(bare.redis, [])
    worker = await bare.add("worker")
    bare.redis.set(keys.FORMAT, 1)
    assert f"Running: {worker.id}" in await refused(bare.database_url)
    worker.kill()
    assert "The database failed" in await refused(f"sqlite:///{tmp_path}/missing/file")
    with open_database(url := new_database(tmp_path)) as database, database.write() as connection:
        add_account(connection, "Ada", "")
    assert "accounts, bans or results already" in await refused(url)


@pytest.mark.parametrize("command", ["upgrade", "up"])
def test_an_upgrade_changes_nothing_if_a_game_does_not_load(tmp_path, command):
    with Stack(games={"typo": "no_such_module:Typo"}, **NO_ROLES) as stack:
        fill(stack.redis, ACCOUNTS["commands"])
        flags = [f"--data-dir={tmp_path}", *FREE_PORTS] if command == "up" else []
        done = stack.run(command, *flags, timeout=60)
        assert (done.returncode, done.stdout, stack.redis.get(keys.FORMAT)) == (1, "", b"1")
    assert "no_such_module" in done.stderr and "typo did not load" in done.stderr


def test_a_room_that_format_1_could_not_read_does_not_stop_the_upgrade():
    stored = next(each[2] for each in ACCOUNTS["commands"] if b":room:" in each[1])
    room = msgspec.msgpack.decode(stored) | {"id": "odd", "members": {"guest:gone": []}}
    room["seating"]["starts_when_full"] = 5
    with Stack(games=GAMES, **NO_ROLES) as stack:
        fill(stack.redis, [*ACCOUNTS["commands"], ("SET", keys.home("room:odd"), encode(room))])
        sound = len(stack.redis.keys(keys.home("room:*"))) - 1
        done = stack.run("upgrade", timeout=60)
        assert (done.returncode, stack.redis.hlen(keys.rooms(keys.HOME))) == (0, sound)
    assert re.search("unreadable room dropped.*starts_when_full.*odd", done.stderr)


async def test_a_newer_format_is_refused(bare):
    fill(bare.redis, [("SET", keys.FORMAT, FORMAT_VERSION + 1)])
    refused = bare.run("worker")
    assert refused.returncode == 1
    assert f"data in format {FORMAT_VERSION + 1}" in refused.stderr
    assert "newer" in (await matchbus(bare, bare.database_url, "upgrade")).output
