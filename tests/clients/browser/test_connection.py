import asyncio

from playwright.async_api import expect

from matchbus_client import Client
from tests.clients.browser.cable import Cable, forgive_cuts
from tests.clients.browser.plain import send, totals
from tests.support.stack import eventually
from tests.support.tally import Add


async def test_commands_apply_once_across_a_dropped_connection(stack, visit):
    cable = Cable(stack.gateway.ports["http"])
    async with await asyncio.start_server(cable.relay, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        ada = await visit("Ada", port=port)
        link = await ada.create_room("tally")
        await ada.start()
        bob = await visit("Bob", link.replace(f":{port}/", f":{stack.gateway.ports['http']}/"))
        await expect(bob.page.locator(".view")).to_contain_text("total")

        cable.last_words = b'"added"'
        await send(ada, type="add", amount=1)  # Applied, and its acknowledgement is lost.
        await expect(totals(bob)).to_have_count(1)
        cable.carries["up"] = False
        await send(ada, type="add", amount=10)  # Lost on the way.
        cable.cut()
        await expect(ada.page.get_by_role("alert")).to_have_text("Reconnecting…")
        await send(ada, type="add", amount=100)  # Made with no connection.
        cable.plugged.set()

        await expect(ada.page.locator(".connection")).to_be_hidden()
        await send(ada, type="add", amount=1000)
        await expect(totals(ada).first).to_contain_text('"total":1111')
        await expect(totals(bob)).to_have_count(4)
        await ada.page.close()
    forgive_cuts(ada)


async def test_the_hall_says_that_it_is_loading_until_its_first_screen(visit):
    ada, arrived = await visit(), asyncio.Event()

    async def hold(route):
        await arrived.wait()
        await route.continue_()

    await expect(ada.page.locator(".welcome")).to_be_visible()
    await ada.page.route("**/hall/main.js", hold)
    await ada.page.reload(wait_until="commit")
    await expect(ada.page.locator(".loading")).to_be_visible()
    arrived.set()
    await expect(ada.page.locator(".welcome")).to_be_visible()
    await expect(ada.page.locator(".loading")).to_have_count(0)


PROBE = """
export function mount(root, context) {
  window.context = context;
  window.changes = [];
  return {
    snapshot: (view) => { root.textContent = view.total; },
    update() {},
    liveChanged: () => changes.push(context.live),
  };
}
"""
HOLD_NO_PLACE = """import("/hall/session.js").then(({ client }) =>
  client.request("configure_room", { settings: { seat_hold_seconds: 0 } }))"""
CLOCK_RUNS = """async () => {
  const before = context.now();
  await new Promise((resolve) => setTimeout(resolve, 30));
  return context.now() > before;
}"""


async def test_a_page_knows_of_each_outage_and_its_clock_stands_still(stack, guest, visit):
    cable = Cable(stack.gateway.ports["http"])
    async with await asyncio.start_server(cable.relay, "127.0.0.1", 0) as server:
        ada = await visit(port=server.sockets[0].getsockname()[1])
        page, banner = ada.page, ada.page.locator(".connection")
        await ada.give_tally_a_page(PROBE)
        await ada.sign_in("Ada")
        link = await ada.create_room("tally", goal=50)
        bob = await guest(stack.gateway.ws_url)
        await bob.join_room(link.rpartition("/")[2])
        await ada.start()
        match = await bob.next_match()
        await expect(ada.stage).to_have_text("0")
        assert await page.evaluate(CLOCK_RUNS)

        # The socket stays open and a command goes unanswered, as when a worker dies.
        cable.flowing.clear()
        await page.evaluate("void context.play({ type: 'add' })")
        await expect(banner).to_have_text("Waiting for the server…")
        assert not await page.evaluate(CLOCK_RUNS)
        cable.flowing.set()
        await expect(banner).to_be_hidden()
        assert await page.evaluate(CLOCK_RUNS)

        cable.cut()
        await expect(banner).to_have_text("Reconnecting…")
        assert not await page.evaluate(CLOCK_RUNS)
        await match.play(Add(49))
        await eventually(lambda: bob.room.last_match, "the match to end")
        await eventually(bob.history, "its result")
        cable.plugged.set()
        await expect(ada.result).to_be_visible()
        await expect(ada.stage).to_have_text("50")
        await expect(banner).to_be_hidden()
        assert not await page.evaluate(CLOCK_RUNS)
        assert await page.evaluate("changes") == [False, True, False]

        await page.evaluate(HOLD_NO_PLACE)
        cable.cut()
        await eventually(lambda: bob.room.member_count == 1, "her place to lapse")
        cable.plugged.set()
        await ada.toast("You were offline too long").get_by_role("button").click()
        await expect(page.locator(".room-link")).to_have_value(link)

        await ada.button("Leave").click()
        await expect(ada.card("tally")).to_be_visible()
        cable.cut()
        await expect(banner).to_be_visible()
        await page.get_by_role("link", name="History").click()
        await expect(page.locator(".problem")).to_contain_text("no connection")
        cable.plugged.set()
        await expect(page.locator(".history li")).to_have_count(1)
        await page.close()
    forgive_cuts(ada)


RARE_PUSHES = """async () => {
  const { Match } = await import("/matchbus.js");
  const first = { match: "m", seats: [0, 2], time: 0, acked: 0, rejected: [], view: "a" };
  const match = new Match(first, () => {}, () => 0);
  const seen = { views: [], live: [] };
  match.follow({ snapshot: (view, time, views) => seen.views.push(views), update() {} });

  const answers = [1, 2, 3].map(() => match.play({}).then(() => "done", (error) => error.code));
  const rejected = [{ n: 2, code: "no", reason: "" }];
  const views = ["a", "b"];
  match.receive({ ...first, type: "snapshot", acked: 3, forgotten: 1, rejected, views });
  seen.answers = await Promise.all(answers);

  match.receive({ type: "stalled" });
  match.linkRestored();
  seen.live.push(match.live);
  match.receive({ type: "update", time: 5, events: [] });
  seen.live.push(match.live);
  return seen;
}"""


async def test_a_match_reads_views_by_seat_forgotten_commands_and_stalls(visit):
    assert await (await visit()).page.evaluate(RARE_PUSHES) == {
        "views": [["a", "a"], ["a", "b"]],
        "answers": ["result_unknown", "no", "done"],
        "live": [False, True],
    }


async def test_a_closed_tab_returns_to_its_seat_and_a_second_tab_is_a_second_player(visit):
    ada = await visit("Ada")
    await ada.create_room("tally")
    await ada.start()
    address, browser = ada.page.url.partition("#")[0], ada.page.context
    second = await browser.new_page()
    await second.goto(address)
    await expect(second.locator(".welcome")).to_be_visible()

    await ada.page.close(run_before_unload=True)
    await eventually(lambda: ada.page.is_closed())
    await second.wait_for_function("() => localStorage.getItem('matchbus.token')")
    await second.reload()
    await expect(second.get_by_label("Command, as JSON")).to_be_visible()


async def test_a_player_who_resumes_elsewhere_is_told_and_can_take_the_seat_back(stack, visit):
    ada = await visit("Ada")
    await ada.create_room("tally")
    token = await ada.page.evaluate("sessionStorage.getItem('matchbus.token')")
    async with Client(stack.gateway.ws_url) as elsewhere:
        await elsewhere.resume(token)
        await expect(ada.page.get_by_role("alert")).to_contain_text("in another tab")
        await ada.button("Connect again").click()
        await expect(ada.button("Start")).to_be_enabled()
