"""The page's forecast against the game's own rules, and over a slow link."""

import asyncio
import json
from random import Random

from playwright.async_api import expect

from matchbus_games.bomberman.board import TICK_RATE
from tests.clients.browser.cable import Cable, forgive_cuts
from tests.clients.browser.outage import Outage
from tests.clients.browser.slow_link import SlowLink
from tests.games.bomberman.play import Play
from tests.games.bomberman.test_client_mirror import act, position
from tests.support.stack import Stack, eventually

MOST_LEAD = 15
"""How many ticks ahead predictor.js may draw."""

FORECAST_EACH = """async (views) => {
  const { Predictor } = await import("/games/bomberman/predictor.js");
  return JSON.stringify(JSON.parse(views).map((view) => {
    const predictor = new Predictor(view, [0, 1, 2, 3], () => {});
    predictor.lead = 1;
    const { players, flames, crates } = predictor.forecast(view.tick + 1, true);
    return {
      places: players.map(({ x, y }) => [x, y]),
      burning: [...new Set(flames.flatMap(({ cells }) => cells))].sort((a, b) => a - b),
      crates,
    };
  }));
}"""

WATCH_DRAWING = """async () => {
  const { Scene } = await import("/games/bomberman/scene.js");
  const { draw } = Scene.prototype;
  Scene.prototype.draw = function (pen, frame, world) {
    draw.call(this, pen, frame, world);
    window.drawn = {
      places: this.figures.map(({ x, y }) => [Math.round(x / 10), Math.round(y / 10)]),
      bombs: world.bombs.map(({ cell }) => cell),
      flames: world.flames.map(({ cell }) => cell),
    };
    window.drawnTick = world.tick;
    window.burnt = [...new Set([...(window.burnt ?? []), ...drawn.flames])];
  };
}"""


async def test_the_forecast_of_each_tick_is_what_the_game_does(visit):
    random, play = Random(5), Play(4, crates=None, mode="custom", minutes=2)
    before, after = [], []
    for tick in range(2000):
        for seat in (0, 1):
            play[seat].powers.effects["jump"] = tick // 500 * 500 + 400
            play[seat].powers.range = play[seat].powers.bombs = 3
        if tick % 500 == 0:
            for seat in (0, 1):  # A held key is read again only when it changes.
                play.send(seat, "move", direction=None)
        act(play, random, {"players": [{}] * 4})
        before.append(play.view())
        play.run(1)
        after.append(play.view())

    page = (await visit()).page
    forecasts = json.loads(await page.evaluate(FORECAST_EACH, json.dumps(before)))

    for old, new, forecast in zip(before, after, forecasts, strict=True):
        assert forecast["crates"] == new["crates"]
        assert forecast["burning"] == sorted({c for f in new["flames"] for c in f["cells"]})
        for seat, player in enumerate(new["players"]):
            if old["players"][seat]["alive"]:
                assert tuple(forecast["places"][seat]) == position(player, new["tick"]), old["tick"]
    players = [(view["tick"], player) for view in after for player in view["players"]]
    assert any(player["lands"] > tick for tick, player in players), "no one jumped"
    assert any(p["vx"] and p["held"] in ("up", "down") for _, p in players), "no one slid"
    assert len(after[-1]["crates"]) < len(before[0]["crates"])


async def until_drawn(visitor, condition):
    await visitor.page.wait_for_function(f"() => window.drawn && {condition}")


async def frames(visitor, count=20):
    for _ in range(count):
        await visitor.page.evaluate("new Promise(requestAnimationFrame)")


async def test_keys_work_before_the_server_hears_them_and_both_screens_then_agree(visit, stack):
    async with SlowLink(stack.gateway.ports["http"], round_trip=0.3) as link:
        ada = await visit("Ada", port=link.port)
        address = await ada.create_room("bomberman")
        bob = await visit("Bob", address.replace(f":{link.port}", f":{link.target}"))
        await ada.start()
        await expect(bob.stage).to_be_visible()
        for visitor in (ada, bob):
            await visitor.page.evaluate(WATCH_DRAWING)
            await until_drawn(visitor, "drawn.places[0][0] === 0")

        link.flowing.clear()
        await ada.page.keyboard.press("Space")
        await ada.page.keyboard.down("d")
        await until_drawn(ada, "drawn.places[0][0] >= 5 && drawn.bombs[0] === 0")
        unheard = await bob.page.evaluate("drawn")
        link.flowing.set()
        assert (unheard["places"][0], unheard["bombs"]) == ([0, 0], [])

        await until_drawn(bob, "drawn.places[0][0] >= 5")
        await ada.page.keyboard.up("d")

        async def agree():
            return await ada.page.evaluate("drawn") == await bob.page.evaluate("drawn")

        await eventually(agree, "both screens to agree")
        await ada.page.close()


async def test_keys_pressed_while_reconnecting_show_nothing_and_drop_no_bomb(visit, stack):
    cable = Cable(stack.gateway.ports["http"])
    async with await asyncio.start_server(cable.relay, "127.0.0.1", 0) as server:
        ada = await visit("Ada", port=server.sockets[0].getsockname()[1])
        await ada.create_room("bomberman")
        await ada.button("Add a local player").first.click()
        await ada.start()
        await ada.page.evaluate(WATCH_DRAWING)
        cable.cut()
        await expect(ada.stage.locator(".stalled")).to_be_visible()
        stopped = await ada.page.evaluate("drawnTick")
        await ada.page.keyboard.press("Space")
        await ada.page.keyboard.down("d")
        await frames(ada)
        shown = await ada.page.evaluate("[drawnTick, drawn.places[0], drawn.bombs]")
        assert shown == [stopped, [0, 0], []]

        cable.plugged.set()
        await until_drawn(ada, "drawn.places[0][0] >= 10")  # The key is still held.
        assert await ada.page.evaluate("[drawn.bombs, burnt]") == [[], []]
        await ada.page.close()
    forgive_cuts(ada)


async def test_an_idle_player_s_clock_stands_still_while_the_worker_is_dead(visit):
    with Stack(matchmaker=0, jobs=0) as stack:
        ada = await visit("Ada", port=stack.gateway.ports["http"])
        await ada.create_room("bomberman")
        await ada.button("Add a local player").first.click()
        outage = Outage(stack, ada.page)
        await ada.start()
        await ada.page.evaluate(WATCH_DRAWING)
        await until_drawn(ada, "drawnTick > 0")
        await outage.begin()
        await expect(ada.stage.locator(".stalled")).to_be_visible()
        stopped = await ada.page.evaluate("drawnTick")
        await outage.wait_until_noticeable()
        assert await ada.page.evaluate("drawnTick") == stopped

        await outage.end()
        await until_drawn(ada, "!document.querySelector('.stalled')")
        await ada.page.keyboard.down("d")
        await until_drawn(ada, "drawn.places[0][0] >= 10")
        # The step's event has brought the new worker's own time.
        resumed = await ada.page.evaluate("drawnTick")
        assert resumed <= outage.most_seconds_played() * TICK_RATE + MOST_LEAD
        await ada.page.close()
