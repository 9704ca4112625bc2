"""The examples' pages, with awkward names and hasty fingers."""

import pytest
from playwright.async_api import expect

from tests.clients.browser.test_habits import click_again
from tests.clients.browser.visitor import PHONE, WIDEST_NAME
from tests.examples.test_examples_live import GAMES
from tests.support.stack import Stack

ARABIC, HEBREW = "محمد", "שרה"
LEFT_EDGES = """(element, texts) => texts.map((text) => {
  const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (nodes.nextNode() && !nodes.currentNode.data.includes(text));
  const [range, node] = [new Range(), nodes.currentNode];
  range.setStart(node, node.data.indexOf(text));
  range.setEnd(node, node.data.indexOf(text) + text.length);
  return range.getBoundingClientRect().left;
})"""
NOTE_MOVES = """async () => {
  const { client } = await import("/hall/session.js");
  window.moves = [];
  client.match.play = async (move) => window.moves.push(move);
}"""


@pytest.fixture(scope="module")
def stack():
    with Stack(games=GAMES, matchmaker=0) as running:
        yield running


@pytest.fixture
def start_against(stack, guest):
    async def start(visitor, game, name=None):
        other = await guest(stack.gateway.ws_url, name)
        await other.join_room((await visitor.create_room(game)).rpartition("/")[2])
        await visitor.start()
        return other

    return start


async def reads_left_to_right(element, *texts):
    edges = await element.evaluate(LEFT_EDGES, texts)
    return edges == sorted(edges)


async def test_a_long_name_keeps_each_page_within_a_phone(visit, start_against):
    ada = await visit(WIDEST_NAME, **PHONE)
    for game in ("card_duel", "crazy_eights", "tictactoe", "air_hockey"):
        await start_against(ada, game)
        await expect(ada.stage).to_contain_text(WIDEST_NAME)
        assert await ada.stage.evaluate("stage => stage.scrollWidth <= stage.clientWidth"), game
        await ada.button("Leave").tap()
        await ada.page.locator("dialog button.primary").tap()


async def test_right_to_left_names_leave_a_score_and_a_chat_line_in_order(visit, start_against):
    ada = await visit(ARABIC)
    other = await start_against(ada, "air_hockey", HEBREW)
    score = ada.stage.locator("h2")
    await expect(score).to_contain_text(HEBREW)
    assert await reads_left_to_right(score, ARABIC, ":", HEBREW)

    await other.say("2 more")
    assert await reads_left_to_right(ada.toast("2 more"), HEBREW, ":", "2")
    await ada.button("Chat").click()
    await other.say("שלום!")
    line = ada.page.locator(".chat-log li", has_text="!")
    assert await reads_left_to_right(line, HEBREW, "!", "שלום")


async def test_a_double_click_plays_one_card(visit, start_against):
    ada = await visit("Ada")
    match = await (await start_against(ada, "card_duel")).next_match()
    await match.play({"type": "play_card", "card": "mouse"})
    await ada.button("Mouse").click()
    await expect(ada.stage).to_contain_text("Last trick")
    await click_again(ada, ada.button("Cat"))
    await ada.button("Fox").click()
    await match.play({"type": "play_card", "card": "cat"})
    await expect(ada.stage).to_contain_text("Last trick: Fox and Cat")


async def test_a_double_click_is_one_move(visit, start_against):
    ada = await visit("Ada")
    match = await (await start_against(ada, "crazy_eights")).next_match()
    await ada.button("Draw (41 left)").click()
    await expect(ada.stage).to_contain_text("Ada: 6 cards")
    await match.play({"type": "draw"})
    await expect(ada.button("Draw (39 left)")).to_be_enabled()
    await ada.page.evaluate(NOTE_MOVES)
    await click_again(ada, ada.button("Draw (39 left)"))
    assert await ada.page.evaluate("moves") == []
    await ada.button("Leave").click()
    await ada.page.locator("dialog button.primary").click()

    await start_against(ada, "tictactoe")
    await ada.page.evaluate(NOTE_MOVES)
    await click_again(ada, ada.button("1"))
    assert await ada.page.evaluate("moves") == []


async def test_a_tap_on_the_help_for_a_deck_changes_no_card(visit):
    ada = await visit("Ada", **PHONE)
    await ada.button("Your deck").tap()
    await ada.page.get_by_text("The larger animal wins").tap()
    await expect(ada.page.locator("dialog :checked")).to_have_count(3)
    await expect(ada.page.get_by_role("group", name="Deck")).to_be_visible()
