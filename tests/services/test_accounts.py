"""Signing in."""

import asyncio
import json
import time
from itertools import count
from unittest.mock import AsyncMock

import pytest
from websockets.asyncio.client import connect

from matchbus.bus import keys
from matchbus.bus.connection import Bus
from matchbus.bus.lobby import Identity
from matchbus.bus.queries import token_hash
from matchbus.model import Player
from matchbus.node import Node
from matchbus.settings import Settings
from matchbus_client import Client, Refused
from matchbus_services.queries.guests import Guests
from matchbus_services.queries.sign_in import PER_NAME
from matchbus_services.rate_limits import hourly
from matchbus_services.storage import tables
from matchbus_services.storage.accounts import name_key
from matchbus_services.storage.bans import Ban, add_ban
from matchbus_services.storage.database import now_ms
from matchbus_services.storage.statuses import START_MS
from tests.faults.servers import TwoPrimaries
from tests.gateway.blokus.account_api import AccountApi
from tests.gateway.worms.remote import Remote
from tests.support.database import rows_of
from tests.support.stack import Stack, eventually
from tests.support.tally import GAMES

pytestmark = pytest.mark.database

PASSWORD = "correct horse battery"


async def test_an_account_is_found_again_by_its_password_alone(stack):
    async with Client(stack.gateway.ws_url) as client:
        with pytest.raises(Refused, match="weak_password"):
            await client.sign_in("Zoë", "short", register=True)
        made = await client.sign_in("Zoë", PASSWORD, register=True)
        assert not made.is_guest
        await client.sign_out()
        with pytest.raises(Refused, match="name_taken"):
            await client.sign_in("ZOË", "another password", register=True)
        with pytest.raises(Refused, match="bad_credentials"):
            await client.sign_in("Zoë", "another password")
        assert await client.sign_in("zoe\u0308", PASSWORD) == made


async def test_no_one_else_gets_an_accounts_name_or_its_look(stack):
    async with Client(stack.gateway.ws_url) as client:
        await client.sign_in("Adaline", PASSWORD, register=True)
        await client.sign_out()
        refusals = {
            "\u0410daline": "name_taken",
            "AdaIine": "name_taken",
            "Ada\u200dline": "name_taken",
            "Adaline\u200b": "bad_name",
            "\u3164": "bad_name",
        }
        for name, code in refusals.items():
            with pytest.raises(Refused, match=code):
                await client.sign_in(name, PASSWORD, register=True)
        for name, code in (refusals | {"Adaline": "name_taken", " adaline": "name_taken"}).items():
            with pytest.raises(Refused, match=code):
                await client.sign_in_guest(name)


async def test_guests_who_come_together_each_get_their_own_answer(stack):
    async def arrive(name):
        async with Client(stack.gateway.ws_url) as client:
            try:
                return (await client.sign_in_guest(name)).name
            except Refused as refusal:
                return refusal.code

    async with Client(stack.gateway.ws_url) as owner:
        await owner.sign_in("Ottilie", PASSWORD, register=True)
    names = [name for number in range(80) for name in (f"free {number}", "0ttilie", "OTTILIE")]
    expected = [name if name.startswith("free") else "name_taken" for name in names]
    assert await asyncio.gather(*map(arrive, names)) == expected


async def test_a_client_that_cannot_be_asked_for_another_name_is_given_one(stack):
    async with Client(stack.gateway.ws_url) as owner:
        await owner.sign_in("Wormald", PASSWORD, register=True)
        impostor = Remote("Wormald", published=False)
        await impostor.connect(stack.gateway)
        await impostor.greet()
        names = [each.player.name for each in await owner.find_players("Wormald")]
        await impostor.close()
    assert names == ["Wormald", "Wormald (guest)"]


async def test_a_search_finds_both_spellings_of_an_accent(stack, guest):
    both = [await guest(stack.gateway.ws_url, name) for name in ("Jos\u00e9 1", "Jose\u0301 2")]
    for spelling in ("Jos\u00e9", "jose\u0301"):
        found = await both[0].find_players(spelling)
        assert [each.player for each in found] == [client.player for client in both]


async def test_a_guests_name_loses_its_outer_spaces(stack, guest):
    client = await guest(stack.gateway.ws_url, " Padded ")
    assert [each.player.name for each in await client.find_players("Padded")] == ["Padded"]


async def test_guests_online_have_numbers_of_their_own_when_redis_loses_count(stack, guest):
    clients = [await guest(stack.gateway.ws_url) for _ in range(3)]
    stack.redis.decrby(keys.GUEST_NUMBERS, 3)
    clients += [await guest(stack.gateway.ws_url) for _ in range(3)]
    assert len({client.player.number for client in clients}) == 6


async def test_guests_on_a_cluster_have_numbers_of_their_own_too(guest):
    with TwoPrimaries() as servers, Stack(redis_url=servers.url, matchmaker=0, jobs=0) as stack:
        clients = [await guest(stack.gateway.ws_url) for _ in range(8)]
        stack.redis.decrby(keys.GUEST_NUMBERS, 8)
        clients += [await guest(stack.gateway.ws_url) for _ in range(8)]
        assert len({client.player.number for client in clients}) == 16

        # A guest comes back, whose number has gone to another.
        holder, node = clients[-1].player, Node("lobby", Settings(redis_url=servers.url))
        tag = keys.tag_of(stack.tags, holder.id)
        id = next(f"guest:{n}" for n in count() if keys.tag_of(stack.tags, f"guest:{n}") == tag)
        returning = Identity(player=Player(id, holder.number, "Back"))
        redis = node.bus.shared()
        redis.call = AsyncMock(wraps=redis.call)
        number = (await Guests(node, stack.database).check(returning, "")).player.number
        await node.bus.close()
        assert number not in {client.player.number for client in clients}
        assert keys.partition_tag(stack.tags, number) == tag
        assert sum(keys.GUEST_NUMBERS in call.args for call in redis.call.call_args_list) == 1


async def test_no_secret_reaches_redis_the_database_or_a_log(stack):
    async with Client(stack.gateway.ws_url) as client:
        await client.sign_in("secretive", PASSWORD, register=True)
        await client.create_room("tally")
        written = b"".join(file.read_bytes() for file in stack.folder.rglob("*") if file.is_file())
        assert b"secretive" in written
        written += repr(rows_of(stack.database, tables.tokens)).encode()
        assert PASSWORD.encode() not in written
        assert client.token.rpartition(".")[2].encode() not in written


async def test_guesses_are_limited(stack):
    async with Client(stack.gateway.ws_url) as client:
        await client.sign_in("guarded one", PASSWORD, register=True)
        await client.sign_out()
        for guess in range(10):
            with pytest.raises(Refused, match="bad_credentials"):
                await client.sign_in(f"guarded{' ' * guess} one", f"guess number {guess}")
        with pytest.raises(Refused, match="too_many_attempts"):
            await client.sign_in("guarded one", PASSWORD)


async def test_a_token_ends_with_signing_out(stack, guest):
    client = await guest(stack.gateway.ws_url)
    token = client.token
    await client.sign_out()
    for unusable in (token, "made up"):
        with pytest.raises(Refused, match="bad_token"):
            await client.resume(unusable)
    with pytest.raises(Refused, match="not_signed_in"):
        await client.create_room("tally")


async def test_accounts_add_prints_working_credentials(stack):
    printed = json.loads(stack.run("accounts", "add", "Grace").stdout)
    number, token, name = printed["player_id"], printed["access-token"], printed["client"]
    again = stack.run("accounts", "add", "grace")
    assert (again.returncode, again.stderr) == (1, "Error: An account of that name exists.\n")
    async with Client(stack.gateway.tcp_url) as client:
        for wrong in ((number + 1, token, name), (number, token, "other"), (number, "x", name)):
            with pytest.raises(Refused, match="bad_credentials"):
                await client.sign_in_credentials(*wrong)
        player = await client.sign_in_credentials(number, token, name)
        assert (player.name, player.number) == ("Grace", number)
        await client.sign_out()
        assert await client.sign_in("Grace", printed["password"]) == player


async def greet(stack, address="203.0.113.1", **greeting):
    """The answer's `result` or `code`, on a connection that then drops."""
    headers = {"X-Forwarded-For": address}
    async with connect(stack.gateway.ws_url, additional_headers=headers, proxy=None) as socket:
        await socket.send(json.dumps(greeting))
        while (answer := json.loads(await socket.recv()))["type"] not in ("reply", "refusal"):
            pass
    return answer.get("code") or answer["result"]


@pytest.fixture(scope="module")
def proxied():
    settings = {"trusted_proxies": "127.0.0.1", "forwarded_header": "X-Forwarded-For"}
    with Stack(settings | {"guests": "off"}, GAMES, matchmaker=0, jobs=0) as running:
        yield running


async def test_guests_can_be_switched_off(proxied):
    assert await greet(proxied, type="sign_in_guest", name="Visitor") == "no_guests"


async def test_strangers_cannot_lock_an_account_out_and_get_few_guesses(proxied):
    async def sign_in(address, password, **more):
        return await greet(
            proxied, address, type="sign_in", name="Owner", password=password, **more
        )

    async def guess(address, times):
        return [await sign_in(address, "not the password") for _ in range(times)]

    owner = (await sign_in("198.51.100.1", PASSWORD, register=True))["player"]
    bus = Bus(proxied.redis_url)
    await PER_NAME.add(bus, name_key("Owner"), PER_NAME.most - 3)
    await bus.close()
    assert await guess("192.0.2.1", 4) == ["bad_credentials"] * 3 + ["too_many_attempts"]
    assert await guess("192.0.2.2", 3) == ["bad_credentials"] * 2 + ["too_many_attempts"]
    for address in ("198.51.100.1", "198.51.100.2") * 3:
        assert (await sign_in(address, PASSWORD))["player"] == owner


async def test_only_accounts_that_are_made_count_against_an_address(proxied):
    address, bus = "198.51.100.7", Bus(proxied.redis_url)
    await hourly("accounts-from", 0, "").add(bus, address, Settings().max_accounts_per_address - 2)
    await bus.close()
    fields = {"type": "sign_in", "password": PASSWORD, "register": True}
    answers = [
        await greet(proxied, address, name=name, **fields)
        for name in ("Polly", "P0lly", "Molly", "Dolly")
    ]
    assert [each for each in answers if isinstance(each, str)] == ["name_taken", "too_many"]


async def test_resuming_does_not_lengthen_a_tokens_life(stack, guest):
    visitor = await guest(stack.gateway.ws_url)
    async with Client(stack.gateway.ws_url) as client:
        await client.sign_in("Returner", PASSWORD, register=True)

    def expiries():
        key = keys.guest_token(keys.HOME, token_hash(visitor.token))
        return rows_of(stack.database, tables.tokens), stack.redis.pexpiretime(key)

    await visitor.close()
    before = expiries()
    assert 0 < before[1] / 1000 - time.time() <= 86_400
    for each in (client, visitor):
        await eventually(lambda each=each: not stack.is_online(each.player))
        async with Client(stack.gateway.tcp_url) as again:
            assert await again.resume(each.token) == each.player
    assert expiries() == before


@pytest.fixture(scope="module")
def outside():
    with AccountApi() as api:
        settings = {"account_api": api.url, "outside_token_minutes": 0}
        with Stack(settings, GAMES, matchmaker=0, jobs=0) as running:
            yield running, api


async def test_an_outside_token_runs_out_but_not_under_a_live_session(outside):
    stack, _ = outside
    async with Client(stack.gateway.ws_url) as client, Client(stack.gateway.tcp_url) as back:
        player = await client.sign_in_credentials(7, "good", "client")
        room = await client.create_room("tally", start=True)
        await client.close()
        assert await back.resume(client.token) == player
        assert back.room.id == room.id
        await back.leave_room()
    await eventually(lambda: not stack.is_online(player))
    assert await greet(stack, type="resume", token=client.token) == "bad_token"


async def test_a_running_match_gives_a_deleted_players_name_to_no_report(outside):
    stack, _ = outside
    async with Client(stack.gateway.ws_url) as ada, Client(stack.gateway.ws_url) as pest:
        await ada.sign_in_credentials(11, "good", "client")
        gone = await pest.sign_in_credentials(12, "good", "client")
        room = await ada.create_room("tally", {"seats": 2, "starts_when_full": True})
        await pest.join_room(room.id)
        match = await ada.next_match()
        await ada.report(gone.id, "Rude.", match=match.id)
        await pest.delete_account()
        with stack.database.write() as connection:  # Long enough ago to have come back since.
            connection.execute(tables.deletions.update().values(deleted_at=now_ms() - START_MS - 1))
        with pytest.raises(Refused, match="no_such_player"):
            await ada.report(gone.id, "Rude.", match=match.id)
    assert rows_of(stack.database, tables.reports) == []


@pytest.mark.parametrize(
    ("status", "code"),
    [(401, "bad_credentials"), *((status, "unavailable") for status in (204, 301, 404, 429, 503))],
)
async def test_the_account_services_own_trouble_is_not_blamed_on_the_player(outside, status, code):
    stack, api = outside
    api.denial = status
    credentials = {"player_id": 8, "access_token": "bad", "client": "client"}
    assert await greet(stack, type="sign_in_credentials", **credentials) == code
    logged = f"it answered {status}" in stack.all("lobby")[0].log.read_text()
    assert logged == (code == "unavailable")


async def test_a_banned_address_stays_out_while_the_database_fails():
    settings = {"trusted_proxies": "127.0.0.1", "forwarded_header": "X-Forwarded-For"}
    with Stack(settings, GAMES, lobby=0, matchmaker=0, jobs=0) as stack:
        with stack.database.write() as connection:
            add_ban(connection, Ban("192.0.2.9", "", None))
        lobby = await stack.add("lobby")
        await asyncio.to_thread(stack.wait_until_ready, stack.gateway)
        guest = {"type": "sign_in_guest", "name": "Visitor"}
        assert await greet(stack, "192.0.2.9", **guest) == "banned"
        with stack.database.write() as connection:
            tables.bans.drop(connection)
        await eventually(lambda: "database call failed" in lobby.log.read_text())
        assert await greet(stack, "192.0.2.9", **guest) == "banned"
        assert (await greet(stack, "192.0.2.10", **guest))["token"]
