"""Token sign-in, and what players do with their own accounts, over the wire."""

import itertools
import json
from contextlib import AsyncExitStack

import pytest
from msgspec.structs import replace

from matchbus.bus.queries import token_hash
from matchbus.runtime.anonymous import DELETED_NAME
from matchbus.sign_in import VerifiedUser
from matchbus_client import Client, Refused
from matchbus_services.auth.passwords import hash_password
from matchbus_services.storage import accounts, bans, mutes, personal_data, tables
from matchbus_services.storage.database import DAY_MS, now_ms
from tests.support.database import rows_of, stored_replay
from tests.support.issuer import MockIssuer
from tests.support.race import GAMES, duel, quick_match
from tests.support.stack import Stack, eventually
from tests.support.tally import Add

pytestmark = pytest.mark.database

PASSWORD = "long enough"
names = (f"person{number}" for number in itertools.count(1))


@pytest.fixture(scope="module")
def issuer():
    with MockIssuer() as running:
        yield running


@pytest.fixture(scope="module")
def stack(issuer):
    with Stack(issuer.settings, GAMES) as running:
        yield running


@pytest.fixture
async def connect(stack):
    async with AsyncExitStack() as clients:

        async def open_client(method=None, *arguments, **options):
            client = await clients.enter_async_context(Client(stack.gateway.ws_url))
            if method:
                await getattr(client, method)(*arguments, **options)
            return client

        yield open_client


async def code(work):
    with pytest.raises(Refused) as caught:
        await work
    return caught.value.code


async def recorded(stack, *matches):
    await eventually(lambda: all(stored_replay(stack.database, match) for match in matches))


async def test_a_token_stands_for_one_player_whose_name_is_their_own(connect, issuer):
    await connect("sign_in", "Ada", PASSWORD, register=True)
    token = issuer.token("auth0|1", name="Аda", padding="x" * 5700)  # noqa: RUF001
    assert 7800 < len(token) <= 8192
    first = (await connect("sign_in_token", token)).player
    assert first.name == f"Аda {first.number}" and not first.is_guest  # noqa: RUF001
    again = await connect("sign_in_token", issuer.token("auth0|1", name="Other"))
    assert again.player == first
    (session, _) = (info := await again.account_info()).sessions
    assert (info.subject, info.has_password) == ("auth0|1", False)
    assert session.expires_at - session.issued_at == pytest.approx(15 * 60)
    other = await connect("sign_in_token", issuer.token("AUTH0|1", name="\u200b"), "Bo")
    assert other.player.name == "Bo"
    assert await code(connect("sign_in", first.name, "")) == "bad_credentials"
    assert await code(connect("sign_in_token", "x" * 8193)) == "bad_message"
    assert await code(again.change_password("", PASSWORD)) == "no_password"


async def test_an_issuer_that_is_down_refuses_only_token_sign_ins(connect, issuer):
    known = await connect("sign_in_token", issuer.token("stays"))
    issuer.add_key()
    issuer.status = 503
    try:
        assert await code(connect("sign_in_token", issuer.token("new"))) == "unavailable"
        assert (await connect("resume", known.token)).player == known.player
        assert (await connect("sign_in", next(names), PASSWORD, register=True)).player
    finally:
        issuer.status = 200


@pytest.mark.parametrize("kind", ["password", "token"])
async def test_a_guest_becomes_an_account_in_the_middle_of_a_match(stack, connect, issuer, kind):
    name = next(names)
    guest, rival = await connect("sign_in_guest", name), await connect("sign_in_guest", "Rival")
    id, earlier = guest.player.id, await duel(guest, rival)
    match, _ = await quick_match([guest, rival], "race", "duel")
    secret = (name, PASSWORD) if kind == "password" else (issuer.token(name),)
    player = await getattr(guest, f"link_{kind}")(*secret)
    assert (player.id, player.name, player.is_guest) == (id, name, False)
    assert match.running and player in [seat.player for seat in guest.room.seats]
    assert await code(guest.link_password(next(names), PASSWORD)) == "not_guest"
    taken = await code(getattr(rival, f"link_{kind}")(*secret))
    assert taken == ("name_taken" if kind == "password" else "already_linked")

    elsewhere = await connect("sign_in" if kind == "password" else "sign_in_token", *secret)
    await (await elsewhere.next_match()).play(Add())

    await recorded(stack, earlier, match.id)
    assert [past.match for past in await elsewhere.history()] == [match.id, earlier]
    kept = [row.expires_at for row in rows_of(stack.database, tables.histories) if row.player == id]
    assert kept == [None, None]
    await elsewhere.sign_out()
    assert (await connect("resume", guest.token)).player == player


@pytest.mark.parametrize("kind", ["password", "token"])
async def test_a_guest_who_missed_the_answer_may_ask_again_but_only_the_same(
    stack, connect, issuer, kind
):
    name = next(names)
    guest = await connect("sign_in_guest", name)
    with stack.database.write() as connection:
        if kind == "password":
            made = accounts.add_account(connection, name, hash_password(PASSWORD), guest.player.id)
        else:
            user = VerifiedUser(issuer.settings["jwt_issuer"], name)
            made = accounts.add_user(connection, user, name, guest.player.id)
        identity = replace(made.identity, expires_at=now_ms() + DAY_MS)
        accounts.add_token(connection, token_hash(guest.token), identity)
    assert await code(guest.link_password(name, "another one")) == "not_guest"
    assert await code(guest.link_password(next(names), PASSWORD)) == "not_guest"
    assert await code(guest.link_token(issuer.token(next(names)))) == "not_guest"
    secret = (name, PASSWORD) if kind == "password" else (issuer.token(name),)
    assert await getattr(guest, f"link_{kind}")(*secret) == made.player


async def test_sessions_are_listed_and_ended(connect):
    name = next(names)
    first, second, third, own = [
        await connect("sign_in", name, PASSWORD, register=True) for _ in range(4)
    ]
    sessions = (await own.account_info()).sessions
    assert [session.current for session in sessions] == [True, False, False, False]
    stranger = await connect("sign_in_guest", "Stranger")
    for asker, id in ((stranger, sessions[1].id), (own, sessions[0].id), (own, ""), (own, "\0")):
        assert await code(asker.end_sessions(id)) == "no_such_session"
    await own.end_sessions(sessions[-1].id)
    assert await code(connect("resume", first.token)) == "bad_token"
    assert (await own.account_info()).sessions == sessions[:-1]
    await own.end_sessions()
    for client in (second, third):
        assert await code(connect("resume", client.token)) == "bad_token"
    assert (await connect("resume", own.token)).player == own.player


async def test_a_new_password_replaces_every_token_and_keeps_the_room(connect):
    name = next(names)
    other, own = [await connect("sign_in", name, PASSWORD, register=True) for _ in range(2)]
    room, old = await own.create_room("race"), own.token
    assert await code(own.change_password("a wrong one", "another one")) == "bad_credentials"
    assert await code(own.change_password(PASSWORD, "short")) == "weak_password"
    await own.change_password(PASSWORD, "another one")
    for token in (other.token, old):
        assert await code(connect("resume", token)) == "bad_token"
    assert await code(connect("sign_in", name, PASSWORD)) == "bad_credentials"
    resumed = await connect("resume", own.token)
    assert resumed.room.id == room.id
    await resumed.sign_out()
    await resumed.sign_in(name, "another one")


@pytest.mark.parametrize("kind", ["password", "token", "guest"])
async def test_deletion_takes_the_name_out_of_results_and_replays(stack, connect, issuer, kind):
    name = next(names)
    leaver = await connect("sign_in_guest", name)
    if kind != "guest":
        secret = (name, PASSWORD) if kind == "password" else (issuer.token(name),)
        await getattr(leaver, f"link_{kind}")(*secret)
    stayer = await connect("sign_in", next(names), PASSWORD, register=True)
    id, token, played = leaver.player.id, leaver.token, await duel(leaver, stayer)
    await recorded(stack, played)
    assert name in [seat.name for seat in (await stayer.replay(played)).seats]
    export = await leaver.export_data()
    assert [past["match"] for past in export["history"]] == [played]
    assert len(export["ratings"]) == (kind != "guest") and "argon" not in json.dumps(export)

    _, running = await quick_match([leaver, stayer], "race", "duel")
    if kind == "password":
        assert await code(leaver.delete_account()) == "bad_credentials"
    await leaver.delete_account(PASSWORD)
    await running.play(Add())
    await recorded(stack, running.id)
    for match in (played, running.id):
        seats = (await stayer.replay(match)).seats  # The server verifies what it shows.
        assert {seat.name for seat in seats} == {DELETED_NAME, stayer.player.name}
    everything = str([rows_of(stack.database, table) for table in tables.metadata.tables.values()])
    assert f'"{name}"' not in everything and f"'{name}'" not in everything
    assert await stayer.history(id) == []
    assert await code(leaver.resume(token)) == "bad_token"
    assert (await leaver.sign_in_token(issuer.token(name))).id != id


@pytest.mark.parametrize("way_back", ["sign_in_token", "link_token"])
async def test_deleting_an_issuers_user_lifts_no_mute_or_ban(stack, connect, issuer, way_back):
    token = issuer.token(next(names))

    async def come_back():
        client = await (connect("sign_in_guest", "Back") if way_back == "link_token" else connect())
        await getattr(client, way_back)(token)
        return client

    first = await connect("sign_in_token", token)
    with stack.database.write() as connection:
        mutes.add_mute(connection, mutes.Mute(first.player.id, "Spam.", None))
    await first.delete_account()
    second = await come_back()
    assert await code(second.say("Hello again.")) == "muted"

    with stack.database.write() as connection:
        assert mutes.remove_mute(connection, second.player.id)
        bans.add_ban(connection, bans.Ban(second.player.id, "Spam.", None))
        personal_data.erase(connection, second.player.id)
    assert await code(come_back()) == "banned"
    (ban,) = rows_of(stack.database, tables.bans)
    assert stack.run("admin", "unban", "--player", ban.subject).returncode == 0
    await (await come_back()).say("Sorry.")
