import re

from playwright.async_api import expect

from tests.clients.browser.test_bomberman_prediction import WATCH_DRAWING, frames, until_drawn
from tests.clients.browser.visitor import HOST, HOSTILE_NAME, PHONE
from tests.games.bomberman.play import SECOND, Play

FAKE_GAMEPAD = """() => {
  window.pad = { connected: true, axes: [0, 0], buttons: [{ pressed: false }] };
  navigator.getGamepads = () => [null, pad];
}"""
BLOCK_STORAGE = """for (const name of ["localStorage", "sessionStorage"]) {
  const get = () => { throw new DOMException("Access is denied.", "SecurityError"); };
  Object.defineProperty(window, name, { get });
}"""


def card(visitor, seat):
    return visitor.stage.locator(f".scores [data-seat='{seat}']")


async def add_local_players(visitor, free_seats):
    for added in range(2):
        await expect(visitor.button("Add a local player")).to_have_count(free_seats - added)
        await visitor.button("Add a local player").first.click()


async def test_two_rounds_with_a_reload_reach_the_result(visit):
    ada = await visit("Ada")
    link = await ada.create_room("bomberman", mode="duel")
    bob = await visit(HOSTILE_NAME, link, **PHONE)
    await ada.start()
    await expect(card(ada, 1).locator(".name")).to_have_text(HOSTILE_NAME)
    await expect(ada.stage.locator(".clock")).to_contain_text("Round 1 of 2")

    legend = ada.stage.locator(".help .legend li")
    await expect(legend).to_have_count(5)
    await expect(legend.filter(has_text="bomb")).to_have_count(0)
    await expect(card(ada, 1).locator(".tally")).to_contain_text("Lives 1/1")

    bomb = bob.button("Bomb")
    await bomb.tap()  # He stays on it.
    await expect(card(ada, 1).locator(".tally")).not_to_contain_text("Lives 1/1")
    await expect(card(ada, 0).locator(".points")).to_have_text("1")

    await bob.page.reload()
    await expect(card(bob, 0).locator(".points")).to_have_text("1")
    await expect(bob.stage.locator(".clock")).to_contain_text("Round 2 of 2")
    await ada.page.keyboard.press("e")
    await expect(card(bob, 0).locator("[data-power=dodge]")).to_have_text(re.compile(r"\d"))
    await bomb.tap()

    await expect(ada.result).to_contain_text("You win")
    await expect(bob.result).to_contain_text(HOSTILE_NAME)
    await expect(ada.page.locator("img[src=x]")).to_have_count(0)


async def test_two_share_the_keyboard_and_a_third_has_a_gamepad(visit):
    ada = await visit("Ada")
    link = await ada.create_room("bomberman")
    await add_local_players(ada, free_seats=3)
    bob = await visit("Bob", link, **PHONE)
    await ada.start()
    await expect(bob.stage.locator(".scores .name")).to_have_text(["Ada", "Ada 2", "Ada 3", "Bob"])
    await ada.page.evaluate(FAKE_GAMEPAD)
    await expect(ada.stage).to_contain_text("Gamepad connected")
    await bob.page.evaluate(WATCH_DRAWING)

    # Each leaves its corner a different way, and Bob's screen shows what the server made of it.
    await ada.page.keyboard.down("d")
    await until_drawn(bob, "drawn.places[0][0] >= 10 && drawn.places[1][1] === 100")
    await ada.page.keyboard.down("ArrowUp")
    await until_drawn(bob, "drawn.places[1][1] <= 90 && drawn.places[2][0] === 0")
    await ada.page.evaluate("pad.buttons[0].pressed = true")
    await until_drawn(bob, "drawn.bombs.join() === '130'")
    await ada.page.evaluate("pad.axes = [1, 0.2]")
    await until_drawn(bob, "drawn.places[2][0] >= 10 && drawn.places[0][1] === 0")


async def test_one_click_starts_a_match_in_which_the_bots_dig(visit):
    ada = await visit("Ada")
    await ada.card("bomberman").get_by_role("button", name="Play against bots").click()
    await expect(ada.stage.locator(".scores ol li")).to_have_count(4)
    await ada.page.evaluate(WATCH_DRAWING)
    await until_drawn(ada, "burnt.length >= 3")

    # Enter and Space belong to a button that has the focus.
    sound = ada.stage.locator(".help .sound")
    for key, text in (("Enter", "Sound off"), ("Space", "Sound on")):
        await sound.press(key)
        await expect(sound).to_have_text(text)
    await ada.button("Leave").press("Enter")
    await frames(ada)
    assert 0 not in await ada.page.evaluate("[...drawn.bombs, ...burnt]")
    await ada.page.locator("dialog button.primary").click()
    await expect(ada.card("bomberman")).to_be_visible()


async def test_a_phone_shows_teams_limits_and_the_legend_and_the_result_ends_the_banner(visit):
    ada = await visit("Ada")
    rules = {"teams": True, "rounds": 9, "total_deaths": 1, "permanent_power_ups": "none"}
    link = await ada.create_room("bomberman", mode="custom", **rules)
    bob = await visit("Bob", link, **PHONE)
    await add_local_players(ada, free_seats=2)
    await ada.start()
    await expect(bob.stage.locator(".clock")).to_contain_text("Deaths 0 of 1")
    await bob.button("Power-ups").tap()
    await expect(bob.stage.locator(".legend li:visible")).to_have_text(
        [re.compile("Jump"), re.compile("a hit costs a bomb"), re.compile("Dodge")]
    )
    await bob.page.keyboard.press("Escape")
    for part in (".teams", ".own-powers", "[data-seat='3'] .tally", ".board", ".touch"):
        await expect(bob.stage.locator(part)).to_be_in_viewport(ratio=0.99)
    await bob.page.set_viewport_size({"width": 320, "height": 568})
    await expect(bob.button("Bomb")).to_be_in_viewport(ratio=0.99)

    await ada.button("Leave").click()
    await bob.button("Bomb").tap()
    await expect(bob.stage.locator(".banner")).to_contain_text("The round goes to Team A")
    await ada.page.locator("dialog button.primary").click()
    await expect(bob.stage.locator(".teams p")).to_have_text(["Team A 0", "Team B -1"])
    await expect(bob.result).to_be_visible()
    await expect(bob.stage.locator(".banner")).to_be_hidden()


WORDS_FOR = """async ([view, events]) => {
  const { Effects } = await import("/canvas/effects.js");
  const { Predictor } = await import("/games/bomberman/predictor.js");
  const { Scene } = await import("/games/bomberman/scene.js");
  const { strings } = await import("/games/bomberman/strings.js");
  const words = [];
  Effects.prototype.say = (x, y, text) => words.push(text);
  const scene = new Scene({ t: (key) => strings.en[key], mine: [] });
  scene.figures = view.players;
  const predictor = new Predictor(view, [], (event, before) => scene.react(event, view, before));
  predictor.received(events, 0);
  predictor.catchUp(Infinity);
  return words;
}"""


async def test_the_words_over_a_player_say_what_was_really_gained_or_lost(visit):
    play = Play(mode="custom", bomb_cap=2)
    view = play.view()
    for kind in ("bomb", "bomb", "invulnerable"):
        play.collect(0, kind)
    for _ in range(2):
        play.plant(1, 0)
        play.run(SECOND)
    words = await (await visit()).page.evaluate(WORDS_FOR, [view, play.events()])
    assert words == ["Bomb +1", "At the limit", "Invulnerable!", "Bomb −1", "Phew!"]  # noqa: RUF001


FLAMES_AFTER = """async ([view, events, tick]) => {
  const { Predictor } = await import("/games/bomberman/predictor.js");
  const predictor = new Predictor(view, [], () => {});
  predictor.received(events, (tick * 1000) / 30);
  const worlds = [10, 20].map((later) => predictor.forecast(tick + later, true));
  return [...worlds, predictor.finish(tick + 20)].map(({ flames }) => flames.length);
}"""


async def test_the_blast_that_ends_a_round_or_the_match_burns_on(visit):
    play = Play(mode="duel")
    view = play.view()
    play.send(0, "place_bomb")
    play.run(3 * SECOND)
    assert play.view()["next_round"]
    page = (await visit()).page
    assert await page.evaluate(FLAMES_AFTER, [view, play.events(), play.arena.tick]) == [1, 0, 1]


async def test_the_page_and_its_sound_button_work_where_storage_is_blocked(stack, visit):
    ada = await visit(url="about:blank")
    await ada.page.add_init_script(BLOCK_STORAGE)
    await ada.page.goto(f"http://{HOST}:{stack.gateway.ports['http']}/")
    await ada.sign_in("Ada")
    await ada.card("bomberman").locator(".bots").click()
    sound = ada.stage.locator("button.sound:visible")
    await expect(sound).to_have_text("Sound on")
    await sound.click()
    await expect(sound).to_have_text("Sound off")
