"""Double clicks, the Back button and reloads."""

from playwright.async_api import expect

from tests.clients.browser.plain import send
from tests.clients.browser.slow_link import SlowLink

NOTE_REQUESTS = """async () => {
  const { client } = await import("/hall/session.js");
  const request = client.request.bind(client);
  window.requests = [];
  client.request = (type, ...fields) => {
    window.requests.push(type);
    return request(type, ...fields);
  };
}"""


async def click_again(visitor, button):
    """The second half of a double click, once the page has answered the first."""
    box = await button.bounding_box()
    await visitor.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    await visitor.page.mouse.down(click_count=2)
    await visitor.page.mouse.up(click_count=2)


async def test_a_double_click_is_one_click_even_if_the_button_changes(stack, guest, visit):
    ada, bo = await visit("Hasty"), await guest(stack.gateway.ws_url)
    await bo.join_room((await ada.create_room("tally", goal=1)).rpartition("/")[2])
    await ada.start()
    playing = await ada.page.evaluate("import('/hall/session.js').then((m) => m.client.room)")
    await send(ada, type="add")
    await expect(ada.result).to_be_visible()
    # The room is still like this under the result, if the lobby is slow to hear of the end.
    shown = "async (room) => (await import('/hall/start.js')).startControl(room)[1]"
    assert await ada.page.evaluate(shown, playing) == ""
    await ada.page.evaluate(NOTE_REQUESTS)
    await ada.button("Play again").click()
    await click_again(ada, ada.button("Cancel"))
    assert (await ada.page.evaluate("requests")).count("rematch") == 1


async def test_a_button_takes_no_second_press_until_the_first_is_answered(stack, visit):
    async with SlowLink(stack.gateway.ports["http"], round_trip=0) as link:
        ada = await visit("Impatient", port=link.port)
        await ada.page.evaluate(NOTE_REQUESTS)
        quick = ada.card("worms").locator(".quick")
        for presses in (1, 2):
            link.flowing.clear()
            await quick.press("Enter")
            await quick.press("Enter")
            assert (await ada.page.evaluate("requests")).count("join_queue") == presses
            link.flowing.set()
            await ada.button("Cancel").click()
            await expect(ada.page.locator(".queue")).to_be_hidden()
        await ada.page.close()


async def test_going_back_keeps_a_player_in_their_room(stack, guest, visit):
    ada, bo = await visit("Wanderer"), await guest(stack.gateway.ws_url)
    page, old = ada.page, await bo.create_room("tally")
    await page.goto(f"{page.url}#/room/{old.id}")
    await expect(page.locator(".room-link")).to_be_visible()
    await page.goto(page.url.replace(f"room/{old.id}", "history"))
    await ada.button("Leave").click()
    link = await ada.create_room("tally")
    await page.evaluate(NOTE_REQUESTS)
    await page.evaluate("""() => new Promise((done) => {
      addEventListener("hashchange", done);
      history.back();
    })""")
    assert "join_room" not in await page.evaluate("requests")
    assert page.url == link


async def test_a_guest_s_requests_outlast_a_reload_and_their_wait_a_new_account(
    stack, guest, visit
):
    ada, bo = await visit("Patient"), await guest(stack.gateway.ws_url)
    page, (online,) = ada.page, await bo.find_players("Patient")
    await bo.add_friend(online.player.id)
    await page.goto(f"{page.url}#/replay/")
    await page.reload()
    await expect(ada.button("Friends 1")).to_be_visible()

    await ada.card("worms").locator(".quick").click()
    await expect(page.locator(".queue")).to_be_visible()
    await page.evaluate("""async () => {
      const { client } = await import("/hall/session.js");
      client.on("player", () => { window.isWaiting = !document.querySelector(".queue").hidden; });
    }""")
    await page.locator(".me").click()
    await ada.button("Create an account").click()
    await page.get_by_label("Password").fill("long enough")
    await page.keyboard.press("Enter")
    await expect(ada.toast("You now have an account.")).to_be_visible()
    assert await page.evaluate("isWaiting")
    await ada.button("Cancel").click()
    await expect(page.locator(".queue")).to_be_hidden()
