"""Friends, blocks, mutes, reports and the text filter over the wire."""

import pytest

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import Bus
from matchbus.model import RoomSettings
from matchbus.native.pushes import Chat, Invitation
from matchbus.native.social import FriendNews
from matchbus_services.queries import restrictions
from matchbus_services.storage import mutes, reports, tables
from matchbus_services.storage.locks import lock_results
from matchbus_services.storage.threads import DatabaseThreads
from tests.support.database import rows_of
from tests.support.race import duel, quick_match
from tests.support.stack import eventually

pytestmark = pytest.mark.database

PASSWORD = "long enough"


async def standing(client):
    return {one.player: one.status or one.relation for one in await client.contacts()}


async def heard_until(client, last):
    while (await client.receive(Chat)).text != last:
        pass


async def test_friends_see_each_others_presence(guests, stack):
    ada, bo = await guests(2)
    a, b = ada.player.id, bo.player.id
    await bo.link_password("Bo the friend", PASSWORD)
    for fields, code in [
        ({"player": a}, "no_such_player"),
        ({"player": "guest:unknown"}, "no_such_player"),
        ({"player": "\0"}, "bad_message"),
        ({"name": "no one"}, "no_such_account"),
        ({}, "bad_message"),
    ]:
        with pytest.raises(Refused, match=code):
            await ada.add_friend(**fields)
    await ada.add_friend(name="bo THE friend")
    assert await bo.receive(FriendNews) == FriendNews(ada.player, "received")
    assert (await standing(ada), await standing(bo)) == ({b: "sent"}, {a: "received"})
    await bo.add_friend(a)
    assert (await ada.receive(FriendNews)).relation == "friend"
    assert await standing(ada) == {b: "online"}

    await bo.create_room("race", bots=["plain"], start=True)
    await bo.next_match()
    assert await standing(ada) == {b: "playing"}
    await ada.link_password("Ada the friend", PASSWORD)
    assert [one.name for one in await bo.contacts()] == ["Ada the friend"]
    rows = [row for row in rows_of(stack.database, tables.contacts) if a in row]
    assert [row.expires_at for row in rows] == [None, None]
    await bo.sign_out()
    assert await standing(ada) == {b: "offline"}
    assert [one["player"] for one in (await ada.export_data())["contacts"]] == [b]
    await ada.delete_account(PASSWORD)
    assert not [row for row in rows_of(stack.database, tables.contacts) if a in row]


async def test_a_block_stops_chat_invitations_and_requests_and_outlasts_a_session(guests, connect):
    ada, pest, other = await guests(3)
    a = ada.player.id
    await ada.link_password("Ada the blocker", PASSWORD)
    await pest.add_friend(a)
    await ada.block(pest.player.id)
    assert (await standing(ada), await standing(pest)) == ({pest.player.id: "blocked"}, {})

    async def pester(target):
        """Returns what got through, ahead of a line from someone else."""
        got = []
        target.on_push = got.append
        await pest.say("in the hall")
        await pest.say("in private", to=a)
        room = await pest.create_room("race")
        await pest.invite(a)
        await pest.add_friend(a)
        await target.observe(room.id)
        await pest.say("in the room")
        await other.say("done", to=a)
        await heard_until(target, "done")
        await pest.leave_room()
        await target.leave_room()
        pushes = [push for push in got if isinstance(push, Chat | Invitation | FriendNews)]
        return {getattr(p, "scope", type(p)) for p in pushes if p.sender == pest.player}

    assert await pester(ada) == set()
    await ada.sign_out()
    again = await connect()
    await again.sign_in("Ada the blocker", PASSWORD)
    assert await pester(again) == set()
    assert await standing(pest) == {a: "sent"}
    await again.unblock(pest.player.id)
    assert await pester(again) >= {"private", "room", Invitation, FriendNews}


async def test_an_opponent_who_has_gone_can_be_blocked(guests):
    ada, pest = await guests(2)
    gone = pest.player
    await duel(pest, ada)
    await eventually(ada.history, "the result")
    await pest.sign_out()
    await ada.block(gone.id)
    assert [(one.player, one.name) for one in await ada.contacts()] == [(gone.id, gone.name)]


@pytest.mark.parametrize(("game", "mode"), [("race", "duel"), ("orchard", None)])
async def test_a_queue_keeps_a_blocked_player_apart(guests, game, mode):
    ada, pest, *others = await guests(4)
    await ada.block(pest.player.id)
    await ada.join_queue(game, mode)
    await pest.join_queue(game, mode)
    for other in others:
        await quick_match([other], game, mode)
    assert (await ada.next_match()).id != (await pest.next_match()).id
    for client in (ada, pest, *others):
        await client.leave_room()


async def test_a_mute_holds_through_a_new_account_until_it_is_lifted(guests, stack):
    (ada,) = await guests(1)

    async def mute(reason, expires_at):
        with stack.database.write() as connection:
            mutes.add_mute(connection, mutes.Mute(ada.player.id, reason, expires_at))
        bus = Bus(stack.redis_url)
        await restrictions.announce(bus, DatabaseThreads(stack.database, 1), ada.player.id)
        await bus.close()

    async def is_muted():
        try:
            await ada.say("testing", to=ada.player.id)
        except Refused as refusal:
            return refusal.code == "muted"
        return False

    await mute("Shouting", None)
    assert await is_muted()
    await ada.link_password("Ada the muted", PASSWORD)
    assert await is_muted()
    assert (await ada.export_data())["mute"]["reason"] == "Shouting"
    await mute("Over", 1)
    assert not await is_muted()


async def test_a_report_quotes_the_chat_of_both_until_either_is_deleted(guests, stack):
    ada, pest, other = await guests(3)
    a, p = ada.player.id, pest.player.id

    def filed():
        with stack.database.read() as connection:
            return [report for report in reports.list_reports(connection) if report.reported == p]

    match = await duel(pest, ada)
    await eventually(ada.history, "the result")
    await pest.say("you lost", to=a)
    await pest.say("none of their business", to=other.player.id)
    await ada.say("stop it", to=p)
    with pytest.raises(Refused, match="no_such_match"):
        await ada.report(other.player.id, "Was not there.", match=match)
    await ada.report(p, "Gloating.", match=match)
    (report,) = filed()
    assert (report.reporter, report.match) == (a, match)
    assert {line.text for line in report.chat} == {"you lost", "stop it"}
    assert [one["reason"] for one in (await ada.export_data())["reports"]] == ["Gloating."]
    assert (await pest.export_data())["reports"] == []

    name = ada.player.name
    await ada.delete_account()
    (report,) = filed()
    assert [line.text for line in report.chat] == ["you lost"]
    assert not {a, name} & {report.reporter, report.reporter_name, report.chat[0].to}
    assert not stack.redis.exists(keys.chat_log(keys.HOME, a))
    await pest.delete_account()
    assert filed() == []


async def test_a_report_that_comes_before_the_result_is_told_to_try_again(stack, guests):
    ada, pest = await guests(2)
    with stack.database.write() as connection:
        lock_results(connection)
        match = await duel(pest, ada)
        with pytest.raises(Refused, match="unavailable"):
            await ada.report(pest.player.id, "Cheated.", match=match)
    await eventually(ada.history, "the result")
    await ada.report(pest.player.id, "Cheated.", match=match)


async def test_one_who_has_left_a_world_can_be_reported_with_it(guests):
    ada, pest = await guests(2)
    room = await ada.create_room("orchard", start=True)
    await pest.join_room(room.id)
    match = await pest.next_match()
    await pest.leave_room()
    await eventually(pest.history, "the result")
    await ada.report(pest.player.id, "Trampled the beds.", match=match.id)
    with pytest.raises(Refused, match="no_such_match"):
        await ada.report(pest.player.id, "Was not there.", match="%")


async def test_the_filter_changes_chat_and_refuses_names(guests, connect):
    (ada,) = await guests(1)
    await ada.create_room("race")
    await ada.say("darn it")
    assert (await ada.receive(Chat)).text == "**** it"
    stranger = await connect()
    for attempt, refusal in [
        (lambda: ada.say("spam"), "No spam in a chat"),
        (lambda: ada.say("crash"), "unavailable"),
        (lambda: ada.say("nothing"), "unavailable"),
        (lambda: ada.configure_room(settings=RoomSettings(name="spam")), "in a room_name"),
        (lambda: ada.create_room("race", {}, RoomSettings(name="darn"), leave=True), "filtered"),
        (lambda: ada.link_password("darn", PASSWORD), "filtered"),
        (lambda: stranger.sign_in_guest("darn"), "filtered"),
        (lambda: stranger.sign_in("spam", PASSWORD, register=True), "in a player_name"),
    ]:
        with pytest.raises(Refused, match=refusal):
            await attempt()
    assert (await stranger.sign_in_token("darn", "spam")).name.startswith("Player ")
    assert (await ada.link_token("darn too")).name.startswith("member")


async def test_a_hook_may_give_an_exception_as_its_reason(connect):
    client = await connect()
    with pytest.raises(Refused, match=r"The ticket has expired. \(bad_ticket\)"):
        await client.sign_in_token("expired")
