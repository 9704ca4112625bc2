"""A full world of 24 seats on a phone: its result, its history and its replay."""

import pytest
from playwright.async_api import expect

from tests.clients.browser.test_worlds_in_hall import STAND, open_history
from tests.clients.browser.visitor import PHONE, WIDEST_NAME
from tests.support.stack import Stack

HEADLINE = """async (ranks) =>
  (await import("/hall/result.js")).headline({ ranks }, [..."abcd"], [])"""
WIDEST_LABEL = """() => new Promise((done) => {
  CanvasRenderingContext2D.prototype.fillText = function (text) {
    if (text.startsWith("W")) done(this.measureText(text).width * this.getTransform().a);
  };
})"""
COUNT_COMMANDS = """async () => {
  const { match } = (await import("/hall/session.js")).client;
  const play = match.play.bind(match);
  window.commands = 0;
  match.play = (command) => play(command).then(() => commands++);
}"""
ROOM_AND_NAMES = """async () => {
  const { room } = (await import("/hall/session.js")).client;
  const game = (await import("/hall/games.js")).gameNamed(room.game);
  const seats = (await import("/hall/stage.js")).seatsOf(game, room);
  return [room.id, seats.map((seat) => seat.name)];
}"""


@pytest.fixture
def stack():
    with Stack(games={"arena": "tests.examples.short_arena:ShortArena"}, matchmaker=0) as running:
        yield running


async def finish(visitor):
    await visitor.page.keyboard.press("ArrowUp")
    await expect(visitor.result).to_be_visible()


async def test_a_crowd_and_a_long_name_fit_a_phone(stack, visit):
    ada = await visit(WIDEST_NAME, **PHONE)
    await ada.card("arena").locator(".bots").tap()
    await expect(ada.stage.locator("li.own")).to_be_visible()
    assert await ada.page.evaluate(WIDEST_LABEL) < 250

    await finish(ada)
    await expect(ada.result.locator("li")).to_have_count(24)
    await expect(ada.result.locator("li.own")).to_be_in_viewport()
    await expect(ada.button("Back to the room")).to_be_in_viewport()
    assert await ada.page.evaluate(HEADLINE, [1, 1, 1, 4]) == "3 winners"
    assert await ada.page.evaluate(HEADLINE, [1, 1, 3, 4]) == "a and b win"

    await ada.button("Leave").tap()
    await open_history(ada, stack, results=1)
    assert (await ada.page.locator(".history li").bounding_box())["height"] < 200


async def test_another_point_of_view_keeps_the_pause_the_speed_and_the_focus(visit):
    ada = await visit("Ada", **PHONE)
    await ada.create_room("arena")
    await ada.start()
    await finish(ada)
    await ada.button("Replay").tap()
    side, speed, slider = map(ada.page.get_by_label, ("Point of view", "Speed", "Position"))
    await expect(ada.button("Play")).to_be_visible()  # It pauses at its end.
    await slider.fill("100")
    await speed.select_option("0.25")
    await side.press("ArrowDown")
    await expect(ada.stage.locator("li.own")).to_contain_text("Ada")
    await expect(side).to_be_focused()
    await expect(speed).to_have_value("0.25")
    await expect(slider).to_have_value("100")
    await expect(ada.button("Play")).to_be_visible()


async def test_a_watcher_on_a_phone_reads_the_title_and_sees_the_last_fish_go(stack, visit, guest):
    ada = await guest(stack.gateway.ws_url, "Ada")
    await ada.create_room("arena", start=True)
    bo = await visit("Bo", **PHONE)
    await bo.button("Watch").tap()
    await expect(bo.stage.locator("li span")).to_have_text(["Ada"])
    for language in ("pl", "en"):
        await bo.page.locator(".language").select_option(language)
        await expect(bo.page.locator("html")).to_have_attribute("lang", language)
        await expect(bo.page.locator(".bar .primary")).to_be_visible()
        title = bo.page.locator(".bar .heading b")
        assert await title.evaluate("title => title.scrollWidth <= title.clientWidth"), language
    await expect(bo.stage.locator("li span")).to_have_text(["Ada"])
    await ada.leave_room()
    await expect(bo.stage.locator("li")).to_have_count(0)

    # Each new fish is told the heading, though it is the same as the last one's.
    await bo.page.evaluate(COUNT_COMMANDS)
    for steered in (1, 2):
        await bo.button("Join").click()  # Quick taps in one place would count as a double one.
        await expect(bo.stage.locator("li.own")).to_be_visible()
        await bo.page.keyboard.press("ArrowDown")
        await bo.page.wait_for_function(f"() => commands === {steered}")
        await bo.button(STAND).click()
        await expect(bo.stage.locator("li")).to_have_count(0)


async def test_bots_keep_their_numbers_when_one_is_taken_over(stack, visit, guest):
    ada = await visit("Ada")
    await ada.card("arena").locator(".bots").click()
    await expect(ada.stage.locator("li.own")).to_be_visible()
    room, before = await ada.page.evaluate(ROOM_AND_NAMES)
    await (await guest(stack.gateway.ws_url, "Bo")).join_room(room)
    await finish(ada)
    names = ada.result.locator("li .grow")
    await expect(names.filter(has_text="Bot")).to_have_count(22)
    _, after = await ada.page.evaluate(ROOM_AND_NAMES)
    assert [new for old, new in zip(before, after, strict=True) if new != old] == ["Bo"]
