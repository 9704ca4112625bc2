"""The examples on a real server, found through the entry points that their package declares."""

import re
import tomllib
from contextlib import suppress
from random import Random

import msgspec
import pytest
from playwright.async_api import expect

from examples.air_hockey.game import Aim, Moved, Scored
from examples.crazy_eights.game import CrazyEights, Dealt, PlayCard, Public, View
from examples.tictactoe.game import Mark, Marked
from matchbus_client import Client, Refused, Reset
from matchbus_services.storage import tables
from tests.clients.browser.visitor import HOSTILE_NAME
from tests.support.database import rows_of
from tests.support.stack import ROOT, Stack, eventually

PROJECT = tomllib.loads((ROOT / "examples/pyproject.toml").read_text())["project"]
GAMES = {
    name: f"examples.{path}" for name, path in PROJECT["entry-points"]["matchbus.games"].items()
}
GAMES["arena"] = "tests.examples.short_arena:ShortArena"


@pytest.fixture(scope="module")
def stack():
    with Stack(games=GAMES, worker=2, matchmaker=0) as running:
        yield running
        assert running.logged_errors() == []


async def test_tictactoe_against_its_bot(stack, guest):
    client = await guest(stack.gateway.ws_url)
    await client.create_room("tictactoe", bots=["easy"], start=True)
    match, free = await client.next_match(), list(range(9))
    await match.play(Mark(0))
    async for marked in match.events(Marked):
        free.remove(marked.cell)
        if marked.seat == 1:
            match.play(Mark(free[0]))
    assert len(free) <= 4
    assert match.outcome.aborted is None


async def test_cards_stay_hidden_in_events_resyncs_and_the_replay(stack, guest):
    host, other, observer = [await guest(stack.gateway.ws_url) for _ in range(3)]
    room = await host.create_room("crazy_eights")
    await other.join_room(room.id)
    await observer.observe(room.id)
    matches = [await host.start_match(), await other.next_match()]
    watched = await observer.next_match()
    hands = [match.view(View).hand for match in matches]
    assert (watched.view(View).hand, len({*hands[0], *hands[1]})) == ([], 10)

    await matches[0].play({"type": "draw"})
    hands[0].append((await anext(matches[0].events(Dealt | Public))).card)
    await other.close()
    async with Client(stack.gateway.tcp_url) as back:
        await back.resume(other.token)
        matches[1] = await back.next_match()
        assert matches[1].view(View).hand == hands[1]
        seen = []
        async for public in watched.events(Public):
            seen.append(public)
            seat = public.turn
            command = CrazyEights().think(View(public, hands[seat]), seat, "plain", Random())
            if len(seen) == 6:
                await back.leave_room()
                break
            await matches[seat].play(command)
            if isinstance(command, PlayCard):
                hands[seat].remove(command.card)
        seen += [public async for public in watched.events(Public)]

    page = await observer.replay_page(watched.id, 0)
    replayed = [msgspec.json.decode(update.events, type=list[Public]) for update in page.updates]
    assert [public for events in replayed for public in events] == seen
    everything = msgspec.json.encode([await observer.replay(watched.id), page]).decode()
    assert not [card for hand in hands for card in hand if f'"{card}"' in everything]


async def test_air_hockey_outlives_its_worker_and_replays_exactly(stack, guest):
    client = await guest(stack.gateway.ws_url)
    room = await client.create_room("air_hockey", bots=["steady"], start=True)
    match, seen, pucks = await client.next_match(), [], set()
    match.play(Aim(-30, 0))
    async for event in match.events(Moved | Scored):
        assert not isinstance(event, Reset)
        seen.append(event)
        if isinstance(event, Moved):
            pucks.add(event.places[2])
        if len(pucks) == 3:
            break
    stack.worker_of(room.id).kill()
    await match.play(Aim(-50, 0))
    last = match.seq + 10
    await eventually(lambda: match.seq >= last)
    await client.leave_room()
    with suppress(Refused):
        async for event in match.events(Moved | Scored):
            seen.append(event)

    numbers = range(len((await client.replay(match.id)).pages))
    updates = [up for n in numbers for up in (await client.replay_page(match.id, n)).updates]
    kind = list[Moved | Scored]
    replayed = [event for up in updates for event in msgspec.json.decode(up.events, type=kind)]
    assert replayed[match.seq - len(seen) : match.seq] == seen


async def test_each_page_plays_in_the_hall(seat_two):
    ada, other = await seat_two("tictactoe")
    marks = other.events(Marked)
    await ada.button("1").click()
    assert await anext(marks) == Marked(0, 0)
    await other.play(Mark(4))
    await expect(ada.stage.locator(".cells .mark")).to_have_count(2)

    ada, other = await seat_two("crazy_eights")
    await ada.button("Draw (41 left)").click()
    await expect(ada.stage).to_contain_text("Ada: 6 cards")
    await expect(ada.stage.locator("[data-card]:not([inert])")).to_have_count(6)

    ada, other = await seat_two("air_hockey")
    await ada.stage.locator(".rink").hover()
    mallet = ada.stage.locator(".rink circle").first
    await expect(mallet).to_have_css("translate", re.compile("^-7px"))

    ada, other = await seat_two("arena")
    await expect(ada.stage.locator("li")).to_contain_text([HOSTILE_NAME])
    await ada.page.keyboard.press("ArrowUp")
    await ada.result.get_by_text("replay").click()
    await ada.page.get_by_label("Point of view").select_option("1")
    await expect(ada.stage.locator("li.own")).to_contain_text(HOSTILE_NAME)


async def test_the_arena_names_a_bot_as_the_hall_does(visit):
    ada = await visit("Ada")
    await ada.create_room("arena")
    for taken in (2, 3):
        await ada.page.locator(".seat.free").first.get_by_label("Add a bot").select_option("hungry")
        await expect(ada.page.locator(".seat:not(.free)")).to_have_count(taken)
    names = await ada.page.locator(".seat > b").all_text_contents()
    await ada.start()
    shown = ada.stage.locator("li span")
    await expect(shown).to_have_count(3)
    assert sorted(await shown.all_text_contents()) == sorted(names)


async def test_a_deck_is_chosen_in_the_hall_and_its_coins_show_there(stack, visit):
    ada = await visit("Ada")
    dialog = ada.page.locator("dialog")
    await ada.button("Your deck").click()
    await ada.set_field("[name='deck.mouse']", False)
    await ada.set_field("[name='deck.bear']", True)
    await ada.button("Save").click()
    await expect(dialog).to_contain_text("Your deck has a card that you do not own.")
    await ada.set_field("[name='deck.bear']", False)
    await ada.set_field("[name='deck.wolf']", True)
    await ada.button("Save").click()

    await ada.card("card_duel").locator(".bots").click()
    for card in ("Wolf", "Fox", "Cat"):
        await ada.button(card).click()
    await ada.button("Back to the room").click()
    await expect(ada.page.locator(".last-match")).to_contain_text("Not rated")
    await eventually(lambda: '"matches":1' in str(rows_of(stack.database, tables.profiles)))
    await ada.button("Your deck").click()
    await expect(dialog.locator("dl")).to_contain_text(re.compile(r"Coins[1-9]\d*Matches1"))

    await ada.page.keyboard.press("Escape")
    with stack.database.write() as connection:
        connection.execute(tables.profiles.update().values(data='{"cards":["mouse","cat","fox"]}'))
    await ada.button("Play again").click()
    await expect(dialog).to_contain_text("Your deck has a card that you do not own.")
    await ada.set_field("[name='deck.wolf']", False)
    await ada.set_field("[name='deck.mouse']", True)
    await ada.button("Save").click()
    await expect(ada.page.locator(".last-match")).to_contain_text("The match did not start")
    await ada.start()
