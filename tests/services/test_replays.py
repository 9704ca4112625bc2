"""Replays over the wire and on the command line."""

import asyncio
import secrets
import zlib

import msgspec
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from matchbus import Refused, Seating
from matchbus.bus import keys
from matchbus.bus.messages import LogChunk, encode
from matchbus.native.replays import GetReplayPage, ReplayPage
from matchbus.runtime.catalog import installed_games
from matchbus.runtime.records import Outcome
from matchbus.runtime.replay import MAX_BYTES, pack, unpack
from matchbus.runtime.rules import Rules
from matchbus_cli.main import main
from matchbus_cli.replay import _describe
from matchbus_games.blokus import Blokus
from matchbus_games.blokus.messages import PlaceRandom
from matchbus_services.jobs.recording import stitch
from matchbus_services.storage import tables
from matchbus_services.storage.locks import lock_results
from tests.support.database import rows_of, store_replay, stored_replay
from tests.support.stack import eventually
from tests.support.tally import Add, Explode, Remind, Tally, Whisper

pytestmark = pytest.mark.database


async def start(stack, guest, game, options=None, players=1):
    clients = [await guest(stack.gateway.ws_url) for _ in range(players)]
    room = await clients[0].create_room(game, options)
    for client in clients[1:]:
        await client.join_room(room.id)
    matches = [await clients[0].start_match(), *[await c.next_match() for c in clients[1:]]]
    return clients[0], matches


async def refusal_of(request):
    with pytest.raises(Refused) as caught:
        await request
    return caught.value


def events_in(page):
    return [event for update in page.updates for event in msgspec.json.decode(update.events)]


def matchbus(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


async def test_pages_hold_what_an_observer_saw_and_each_can_be_sought_to(stack, guest):
    client, (match,) = await start(stack, guest, "tally", {"goal": 800})
    await match.play(Whisper("secret"))
    assert (await refusal_of(client.replay(match.id))).code == "match_running"
    assert (await refusal_of(client.replay_page(match.id, 0))).code == "match_running"
    await asyncio.gather(*(match.play(Add()) for _ in range(800)))
    outcome = await match.result()

    info = await client.replay(match.id)
    assert (info.game, info.outcome, info.seats[0].name) == ("tally", outcome, client.player.name)
    stranger = await guest(stack.gateway.tcp_url)
    pages = [await stranger.replay_page(match.id, number) for number in range(len(info.pages))]
    assert len(pages) > 1
    assert [page.time for page in pages] == info.pages
    assert pages[-1].updates[-1].time == info.time
    total = 0
    for page in pages:
        assert msgspec.json.decode(page.view) == {"total": total}
        for event in events_in(page):
            total += 1
            assert event == {"type": "added", "seat": 0, "total": total}
    assert total == 800
    assert (await refusal_of(client.replay_page(match.id, len(pages)))).code == "no_such_page"
    assert (await refusal_of(client.replay_page(match.id, 2**53))).code == "no_such_page"
    for unknown in ("f" * 16, "", "\0", "'; --"):
        assert (await refusal_of(client.replay(unknown))).code == "no_such_replay"
    assert not stack.redis.keys(f"*log:{match.id}")

    async def fetch_without_end():
        for _ in range(400):
            await stranger.request(GetReplayPage(match.id, 0), ReplayPage)

    assert (await refusal_of(fetch_without_end())).code == "too_fast"


async def test_a_replay_asked_for_before_anyone_has_recorded_the_match_is_awaited(stack, guest):
    client, (match,) = await start(stack, guest, "tally", {"goal": 1})
    with stack.database.write() as connection:
        lock_results(connection)
        await match.play(Add())
        outcome = await match.result()
        early = await refusal_of(client.request(GetReplayPage(match.id, 0), ReplayPage))
    assert early.code == "replay_not_ready"
    assert (await client.replay(match.id)).outcome == outcome


async def test_a_match_is_over_for_everyone_before_the_lobby_has_heard(stack, guest):
    client, (match,) = await start(stack, guest, "tally", {"goal": 1})
    stranger, address = await guest(stack.gateway.ws_url), stack.room(client.room.id).match
    with stack.database.write() as connection:
        lock_results(connection)
        stack.expect_errors("game failed")
        match.play(Explode())  # It leaves no final views.
        await match.result()
        key = keys.match_address(keys.HOME, match.id)
        await eventually(lambda: stack.redis.get(key) == b"", "the lobby to hear")
        stack.redis.set(key, encode(address), keepttl=True)  # As it was until then.
        early = await refusal_of(stranger.request(GetReplayPage(match.id, 0), ReplayPage))
    assert early.code == "replay_not_ready"
    assert (await stranger.replay(match.id)).outcome.aborted == "game_error"


async def test_inspect_says_that_a_log_is_lost_and_still_shows_the_latest(
    stack, guest, monkeypatch
):
    monkeypatch.setitem(installed_games(), "tally", Rules("tally", Tally))
    _, (match,) = await start(stack, guest, "tally")
    await match.play(Remind(0.01))  # So that the match has a past.
    async for event in match.events():
        if event["what"] == "reminder":
            break
    await match.play(Add())
    [log] = await eventually(lambda: stack.redis.keys(f"*log:{match.id}"))
    await eventually(lambda: stitch(stack.redis.lrange(log, 0, -1), 1), "an input in the log")
    stack.redis.delete(log)
    places = "--redis-url", stack.redis_url, "--database-url", stack.database_url
    latest = await asyncio.to_thread(matchbus, "inspect", match.id, *places)
    assert msgspec.json.decode(latest.stdout) == {"total": 1}
    earlier = await asyncio.to_thread(matchbus, "inspect", match.id, "--at", 0, *places)
    assert "part was lost" in earlier.stderr


async def test_a_ticking_match_replays_as_it_was_seen(stack, guest):
    client, (match, other) = await start(stack, guest, "bomberman", players=2)
    await match.play({"type": "move", "direction": "right"})
    events = match.events()
    seen = [await anext(events), await anext(events)]
    await other.play({"type": "place_bomb"})
    await client.leave_room()
    await other.result()
    everything = [event async for event in other.events()]
    assert everything[:2] == seen
    assert events_in(await client.replay_page(match.id, 0)) == everything


async def test_a_match_that_broke_its_game_plays_as_recorded_and_is_a_bug_report(
    stack, guest, tmp_path
):
    client, (match,) = await start(stack, guest, "tally")
    stack.expect_errors("game failed")
    match.play(Explode())
    await match.result()
    assert (await client.replay(match.id)).outcome.aborted == "game_error"
    assert (await client.replay_page(match.id, 0)).updates == []
    (tmp_path / "bug").write_bytes(stored_replay(stack.database, match.id))
    verified = await asyncio.to_thread(stack.run, "replay", "verify", tmp_path / "bug")
    assert verified.returncode == 1
    assert "in explode" in verified.stderr


@pytest.fixture(scope="module")
def kept():
    return {}


@pytest.fixture
async def blokus(stack, guest, kept):
    """The replay of a whole game, played once for all tests."""
    if not kept:
        _, matches = await start(stack, guest, "blokus", players=4)
        matches[0].play(PlaceRandom())
        async for event in matches[0].events():
            if event["turn"] is not None:
                matches[event["turn"]].play(PlaceRandom())
        packed = await eventually(lambda: stored_replay(stack.database, matches[0].id))
        kept["replay"] = unpack(packed)
    return kept["replay"]


def other_version(replay):
    return replace(replay, setup=replace(replay.setup, version=Blokus.version + 1))


def other_dice(replay):
    return replace(replay, setup=replace(replay.setup, seed="another"))


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (other_version, "replay_version"),
        (other_dice, "replay_diverged"),
        (lambda replay: replace(replay, inputs=None), "replay_incomplete"),
    ],
)
async def test_what_cannot_be_run_again_plays_from_its_recording_or_not_at_all(
    stack, guest, blokus, spoil, code
):
    recorded, match = secrets.token_hex(8), secrets.token_hex(8)
    store_replay(stack.database, recorded, pack(spoil(blokus)))
    store_replay(stack.database, match, pack(replace(spoil(blokus), recording=[])))
    client = await guest(stack.gateway.ws_url)
    played, run = [await client.replay_page(id, 0) for id in (recorded, blokus.match)]
    assert (played.view, events_in(played)) == (run.view, events_in(run))
    assert (await refusal_of(client.replay_page(match, 0))).code == code
    assert match not in [row.match for row in rows_of(stack.database, tables.replay_pages)]


async def test_list_export_and_verify(stack, blokus, tmp_path, monkeypatch):
    async def operator(*arguments):
        return await asyncio.to_thread(matchbus, "replay", *arguments, "--database-url", url)

    url, file = stack.database_url, tmp_path / "game.replay"
    assert blokus.match in (await operator("list", "--limit", 1000)).output
    assert (await operator("export", blokus.match, file)).exit_code == 0
    assert "File exists" in (await operator("export", blokus.match, file)).output
    assert "no replay of that match" in (await operator("export", "../nothing")).output
    monkeypatch.chdir(tmp_path)
    assert (await operator("export", blokus.match, "-")).stdout_bytes == file.read_bytes()
    assert list(tmp_path.iterdir()) == [file]

    verified = matchbus("replay", "verify", "--events", file)
    assert verified.exit_code == 0
    assert f"ranks {blokus.outcome.ranks}" in verified.stderr
    lines = [msgspec.json.decode(line) for line in verified.stdout.splitlines()]
    assert [line["event"]["type"] for line in lines] == ["placed"] * blokus.event_count


async def test_a_world_s_ranks_are_not_listed_beside_those_who_began_it(blokus):
    world = replace(
        blokus, setup=replace(blokus.setup, seating=Seating(fewest=1, most=4, drop_in=True))
    )
    name = blokus.setup.seats[0].name
    assert name in _describe(blokus)
    assert name not in _describe(world)


BAD_FILES = {
    "is not a matchbus replay": lambda replay: b"",
    "cut short": lambda replay: pack(replay)[:-9],
    "is damaged": lambda replay: pack(replay)[:40] + b"\xff" * 8 + pack(replay)[48:],
    "This replay is damaged": lambda replay: b"matchbus replay 1\n" + zlib.compress(b"\x91" * 9999),
    "has format 2, and this matchbus reads 1": lambda replay: b"matchbus replay 2\nanything",
    "24 MB at most": lambda replay: b"matchbus replay 1\n" + zlib.compress(bytes(MAX_BYTES + 1), 1),
    f"version {Blokus.version + 1} of Blokus": lambda replay: pack(other_version(replay)),
    "'go' is not installed": lambda r: pack(replace(r, setup=replace(r.setup, game="go"))),
    "without a new version number": lambda replay: pack(other_dice(replay)),
    "another course": lambda replay: pack(replace(replay, digest=replay.digest ^ 1)),
    "another result": lambda replay: pack(replace(replay, outcome=Outcome(ranks=[9] * 4))),
    "IndexError": lambda replay: pack(replace(replay, inputs=[(0, 99, b"left")])),
}


@pytest.mark.parametrize("message", BAD_FILES)
async def test_a_bad_file_gets_a_clear_message(blokus, tmp_path, message):
    (tmp_path / "bad").write_bytes(BAD_FILES[message](blokus))
    result = matchbus("replay", "verify", tmp_path / "bad")
    assert result.exit_code == 1
    assert message in result.stderr


async def test_verify_gives_up_in_time(blokus, tmp_path):
    (tmp_path / "slow").write_bytes(pack(blokus))
    assert (
        "takes over 0 s"
        in matchbus("replay", "verify", "--max-seconds=0", tmp_path / "slow").stderr
    )


def chunk(first, *bodies):
    return LogChunk(first, [(0, 0, body) for body in bodies])


@pytest.mark.parametrize(
    ("chunks", "count", "bodies"),
    [
        ([], 0, []),
        ([chunk(0, b"a", b"x"), chunk(1, b"b", b"c")], 3, [b"a", b"b", b"c"]),
        ([chunk(2, b"c"), chunk(0, b"a", b"b")], 3, [b"a", b"b", b"c"]),
        ([chunk(0, b"a", b"x")], 1, [b"a"]),
        ([chunk(0, b"a"), chunk(2, b"c")], 3, None),
        ([chunk(0, b"a")], 2, None),
    ],
)
def test_chunks_are_stitched_or_found_wanting(chunks, count, bodies):
    assert stitch(map(encode, chunks), count) == (
        None if bodies is None else chunk(0, *bodies).inputs
    )
