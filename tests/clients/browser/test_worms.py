import asyncio
import re
from contextlib import asynccontextmanager
from itertools import pairwise

import msgspec
import pytest
from playwright.async_api import expect

from matchbus_client import Client
from matchbus_games.worms import messages as m
from tests.clients.browser.cable import Cable, forgive_cuts
from tests.clients.browser.visitor import HOSTILE_NAME, PHONE
from tests.games.worms.arena import MAPS, Arena
from tests.gateway.worms import strict
from tests.gateway.worms.conftest import dial  # noqa: F401
from tests.support.stack import eventually


def weapon(visitor, name):
    return visitor.stage.locator(f"[data-weapon={name}]")


def health(visitor, seat):
    return visitor.stage.locator(f".teams [data-seat='{seat}'] .hp")


def turn(visitor):
    return visitor.stage.locator(".turn")


def hint(visitor):
    return visitor.stage.locator(".hint")


async def charge(visitor, tens):
    """Hold Fire until the power is at least that many times 10%."""
    await visitor.page.keyboard.down("Space")
    await visitor.page.wait_for_function(
        "tens => parseInt(document.querySelector('.power').textContent) >= 10 * tens", arg=tens
    )


async def charge_partly(visitor):
    """The page's clock stops halfway to full power, at which the weapon would fire by itself."""
    await visitor.page.evaluate("""() => addEventListener("keydown", () => {
      const now = performance.now.bind(performance), halfway = now() + 1000;
      performance.now = () => Math.min(now(), halfway);
    }, { once: true, capture: true })""")
    await charge(visitor, 2)


class Opponent:
    """A native client that passes its turns, and keeps what the server tells it."""

    def __init__(self, match):
        self.match = match
        self.events = []

    async def follow(self):
        await self._pass_if_due(self.match.view(m.View).seat)
        async for event in self.match.events(m.Event):
            self.events.append(event)
            if isinstance(event, m.TurnStarted):
                await self._pass_if_due(event.seat)

    async def _pass_if_due(self, seat):
        async def swung():
            plays = [self.match.play(command) for command in (m.Select("bat"), m.Fire())]
            return not any(await asyncio.gather(*plays, return_exceptions=True))

        if seat in self.match.seats:
            await eventually(swung, "the worm to land")

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


@asynccontextmanager
async def duel(stack, ada):
    """Lively rules on the Duel map, with Ada's worm standing and on turn."""
    link = await ada.create_room("worms", map="duel.yaml", turn_seconds=60)
    async with Client(stack.gateway.ws_url) as client:
        await client.sign_in_guest("Bo")
        await client.join_room(link.rpartition("/")[2])
        await ada.start()
        bo = Opponent(await client.next_match())
        following = asyncio.create_task(bo.follow())
        try:
            await eventually(lambda: m.Selected("bazooka") in bo.events, "Ada's turn")
            bo.events.clear()
            yield bo
        finally:
            following.cancel()
        await ada.page.close()


def on_duel_map(rules="lively", wind=0):
    arena = Arena(MAPS["duel.yaml"], rules=rules)
    arena.rest()
    arena.state.wind, arena.state.current.facing = wind, 1
    return arena


async def staged(visitor, arena):
    """The page alone, for the player on turn. The window gets `camera`, `context` and `hooks`."""
    seat = arena.state.current.seat
    await visitor.page.locator("input[name=name]").blur()
    # The hall loads it in the background, and the canvas takes its size from it.
    await visitor.page.wait_for_function(
        """() => document.querySelector("link[href*='worms/game.css']")?.sheet"""
    )
    await visitor.page.evaluate(
        """async ([view, seat]) => {
      const { mount } = await import("/games/worms/game.js");
      const { Camera } = await import("/games/worms/camera.js");
      const { eachFrame } = await import("/hall/stage.js");
      const { follow } = Camera.prototype;
      Camera.prototype.follow = function (...given) {
        window.camera = this;
        follow.apply(this, given);
      };
      const root = document.body.appendChild(document.createElement("div"));
      Object.assign(root, { className: "stage", style: "position: fixed; inset: 0" });
      root.dataset.game = "worms";
      const { signal } = new AbortController();
      window.context = {
        seats: view.players, mine: [seat], live: true, signal, now: () => 1000, t: (key) => key,
        played: [], play: async (command) => context.played.push(command),
        everyFrame: (draw) => eachFrame(draw, signal),
      };
      window.hooks = mount(root, context);
      hooks.snapshot(view, 0);
    }""",
        [msgspec.to_builtins(arena.view(seat)), seat],
    )
    return visitor


async def test_a_duel_with_a_reload_reaches_the_result(visit):
    ada = await visit("Ada")
    link = await ada.create_room("worms", map="duel.yaml", max_turns=2, rules="classic")
    players = [ada, await visit(HOSTILE_NAME, link)]
    await ada.start()
    await expect(ada.stage.locator(".teams .name")).to_have_text(["Ada", HOSTILE_NAME])
    await expect(ada.stage.locator(".wind")).to_contain_text(re.compile(r"Wind \d+"))
    seat = 0 if "Your turn" in await turn(ada).inner_text() else 1
    first, second = players[seat], players[1 - seat]
    await expect(weapon(second, "bazooka")).to_be_disabled()

    # A drop from the top of the screen hurts, which ends the turn.
    await weapon(first, "teleport").click()
    await first.page.keyboard.press("Space")
    await expect(first.page.get_by_text("Click the map to pick a target first.")).to_be_visible()
    await first.stage.locator(".field canvas").click(position={"x": 640, "y": 100})
    for _ in range(4):
        await first.page.keyboard.press("ArrowUp")
    await first.page.keyboard.press("Space")
    await expect(health(second, seat)).to_have_text(re.compile(r"^\d\d$"))
    hurt = await health(second, seat).inner_text()

    await second.page.reload()
    await expect(health(second, seat)).to_have_text(hurt)
    await expect(turn(second)).to_contain_text("Your turn")
    await weapon(second, "holy_grenade").click()
    await expect(weapon(second, "holy_grenade")).to_have_text("1")
    await second.page.keyboard.press("1")
    await second.page.keyboard.down("ArrowDown")
    await expect(second.stage.locator(".angle")).to_have_text("-84°")
    await second.page.keyboard.up("ArrowDown")
    await charge(second, 2)
    await second.page.keyboard.up("Space")
    await expect(weapon(second, "holy_grenade")).to_have_text("0")

    await expect(first.result).to_contain_text("You win")
    await expect(second.result).to_contain_text(HOSTILE_NAME)
    await expect(turn(first)).to_be_hidden()
    await expect(ada.page.locator("img[src=x]")).to_have_count(0)


async def test_the_page_shares_a_match_with_a_binary_client(visit, dial, stack):  # noqa: F811
    old = await dial(stack.gateway, "Old")
    ada = await visit("Ada")
    await ada.create_room("worms", map="duel.yaml", **{"room-name": "Old and new"})
    await old.join("Old and new")
    await ada.start()
    await old.until(old.is_still)
    await expect(ada.stage.locator(".teams .name")).to_have_text(["Ada", "Old"])
    if old.has_turn():
        old.send(strict.SELECT, 1)
        old.send(strict.AIM, -1, times=15)
        old.send(strict.FIRE)
        await expect(health(ada, 1)).to_have_text(re.compile(r"^\d\d$"))

    await expect(turn(ada)).to_contain_text("Your turn")
    old.log.clear()
    await ada.page.keyboard.press("ArrowUp")
    await old.until(lambda: old.seen("aim_step"))
    await ada.page.keyboard.down("ArrowLeft")
    await old.until(lambda: len({x for _, x, *_ in old.seen("worm_pos")}) > 5)
    await ada.page.keyboard.up("ArrowLeft")
    await ada.page.keyboard.down("Space")  # At full power it fires by itself.
    await old.until(lambda: old.seen("shot_create"))


async def test_play_against_bots_is_lively_and_the_bot_fires(visit):
    ada = await visit("Ada")
    await ada.card("worms").locator(".bots").click()
    await expect(ada.stage.locator(".teams .name")).to_have_text(["Ada", "Bot (medium)"])
    await expect(turn(ada)).to_contain_text(re.compile("Your turn|is playing"))
    assert int(await ada.stage.locator(".clock").inner_text()) <= 30
    if "Your turn" in await turn(ada).inner_text():
        await weapon(ada, "bat").click()
        await ada.page.keyboard.press("Space")
    await expect(turn(ada)).to_contain_text(re.compile(r"^[123]Bot \(medium\) is playing"))


async def test_only_a_held_fire_shoots_and_teleport_leaves_the_worm_its_legs(stack, visit):
    ada = await visit("Ada")
    keyboard = ada.page.keyboard
    async with duel(stack, ada) as bo:
        # Both in one step, since a busy machine would stretch a real click into a hold.
        await ada.page.evaluate("""() => {
          for (const type of ["keydown", "keyup"])
            dispatchEvent(new KeyboardEvent(type, { code: "Space", key: " " }));
        }""")
        await expect(hint(ada)).to_contain_text("Keep holding Fire")

        await weapon(ada, "dynamite").click()
        await ada.button("Chat").focus()
        await keyboard.press("Space")
        await expect(ada.page.locator("input[name=chat]")).to_be_focused()
        await keyboard.press("Escape")
        await ada.page.evaluate("document.activeElement.blur()")

        await weapon(ada, "teleport").click()
        await keyboard.down("ArrowLeft")
        await eventually(lambda: len(bo.seen(m.Moved)) > 5, "a walk")
        await keyboard.up("ArrowLeft")
        await eventually(lambda: bo.seen(m.MotionChanged)[-1].motion == "idle")
        assert not bo.seen(m.Fired | m.Charged)
        before = bo.seen(m.Placed)[-1]
        for key in (*["ArrowUp"] * 3, *["Shift+ArrowRight"] * 3, "Space"):
            await keyboard.press(key)
        await eventually(lambda: bo.seen(m.Fired))
        assert bo.seen(m.Placed)[-1].x - before.x == pytest.approx(3000, abs=1400)


async def test_a_reload_lets_go_of_the_power(stack, visit):
    ada = await visit("Ada")
    async with duel(stack, ada) as bo:
        await charge_partly(ada)
        await eventually(lambda: bo.seen(m.Charged))
        await ada.page.reload()
        await eventually(lambda: bo.seen(m.Selected), "an empty hand")
        await expect(ada.stage.locator(".power")).to_have_text("0%")
        await ada.page.keyboard.up("Space")


async def test_a_retreat_shows_after_a_reload_and_ends_only_when_the_server_says(visit):
    arena = on_duel_map()
    arena.state.worms[0].hp = arena.state.worms[1].hp = 40
    arena.send(m.Select("bat"), m.Fire())
    arena.wait(1.5)
    ada = await staged(await visit(), arena)
    await expect(ada.stage.locator(".clock")).to_have_text("2")
    bars = await ada.stage.locator(".teams i").evaluate_all("all => all.map(i => i.style.width)")
    assert bars == ["40%", "40%"]

    # A killed worker: the socket is open and time passes, but nothing comes.
    await ada.page.evaluate("""async () => {
      hooks.update([{ type: "fired", retreat: 3 }, { type: "clock", seconds: 2, retreat: 3 }], 9);
      context.now = () => 60_000;
    }""")
    await expect(ada.stage.locator(".clock")).to_have_text("3")
    await expect(ada.button("action.jump")).to_be_enabled()

    # A player who holds an arrow through the outage walks away as soon as it is over.
    await ada.page.evaluate("context.live = false; hooks.liveChanged()")
    await ada.page.keyboard.down("ArrowLeft")
    await ada.page.keyboard.press("Enter")
    await expect(hint(ada)).to_have_text("hint.offline")
    assert await ada.page.evaluate("context.played") == []
    await ada.page.evaluate("context.live = true; hooks.liveChanged()")
    await ada.page.wait_for_function("() => context.played.length")
    assert await ada.page.evaluate("context.played[0]") == {"type": "walk", "facing": -1}

    await ada.page.evaluate("hooks.update([{ type: 'clock', seconds: 2, retreat: 0 }], 2000)")
    await expect(turn(ada)).to_have_text("turn.over")
    await expect(ada.button("action.jump")).to_be_disabled()


async def test_a_dropped_connection_calls_off_a_charge_and_keeps_a_shot_let_go(stack, visit):
    cable = Cable(stack.gateway.ports["http"])
    async with await asyncio.start_server(cable.relay, "127.0.0.1", 0) as server:
        ada = await visit("Ada", port=server.sockets[0].getsockname()[1])
        async with duel(stack, ada) as bo:
            await charge_partly(ada)
            cable.cut()
            await expect(hint(ada)).to_contain_text("nothing was fired")
            await ada.page.evaluate("delete performance.now")
            await expect(ada.button("Fire")).to_be_disabled()
            await ada.page.keyboard.up("Space")
            await ada.page.keyboard.press("Enter")
            cable.plugged.set()
            await weapon(ada, "dynamite").click()
            await eventually(lambda: m.Selected("dynamite") in bo.events)
            assert not bo.seen(m.Fired | m.MotionChanged)

            cable.carries["up"] = False
            await ada.page.keyboard.press("Space")
            cable.cut()
            await expect(hint(ada)).to_contain_text("Your shot goes off when")
            cable.plugged.set()
            await eventually(lambda: bo.seen(m.Fired) == [m.Fired("dynamite", 3)])
    forgive_cuts(ada)


async def test_a_small_phone_leaves_most_of_its_screen_to_the_field(stack, visit):
    ada = await visit("Ada", **PHONE | {"viewport": {"width": 360, "height": 560}})
    async with duel(stack, ada):
        await weapon(ada, "banana").tap()
        await expect(ada.stage.locator(".fuses")).to_be_visible()
        hud, fuses = [await ada.stage.locator(part).bounding_box() for part in (".hud", ".fuses")]
        assert fuses["y"] - hud["y"] - hud["height"] > 290
        for button in await ada.stage.locator(".toolbar button").all():
            await expect(button).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize("weapon_name", ["air_strike", "bazooka"])
async def test_the_camera_keeps_a_retreating_worm_in_view(visit, weapon_name):
    arena = on_duel_map()
    aimed = [m.Aim(12), m.Charge(41)] if weapon_name == "bazooka" else [m.Target(100_000, -50_000)]
    arena.send(m.Select(weapon_name), *aimed, m.Fire())
    arena.wait(0.1 if weapon_name == "air_strike" else 2.5)
    visitor, worm = await visit(**PHONE), arena.worm()
    await staged(visitor, arena)
    await visitor.page.wait_for_function("() => window.camera")
    assert await visitor.page.evaluate(f"camera.sees({worm.x / 10}, {-worm.y / 10}, -100)")


async def test_the_guides_show_where_the_server_sends_its_shots(visit):
    page = (await visit()).page

    async def guide(name, arena, *given):
        view = msgspec.to_builtins(arena.view())
        call = f"async (given) => (await import('/games/worms/guides.js')).{name}(...given)"
        return await page.evaluate(call, [view, *given])

    for rules, target in (("classic", 52_000), ("lively", 61_000)):
        arena = on_duel_map(rules, 10)
        paths = await guide("strikePaths", arena, target)
        arena.send(m.Select("air_strike"), m.Target(target, -50_000), m.Fire())
        arena.rest()
        bursts = sorted(event.x for event in arena.seen(m.Exploded))
        assert [path[-1]["x"] for path in paths] == pytest.approx(bursts, abs=250)
        assert bursts[3] - target > 2500

    arena = on_duel_map("lively", 0)
    worm, arc = arena.worm(), await guide("launchArc", arena, 8, 20)
    arena.send(m.Select("bazooka"), m.Aim(8), m.Charge(20), m.Fire())
    arena.wait(0.7)
    (shot,) = arena.view().shots
    assert (shot.x - worm.x, shot.y - worm.y) == pytest.approx(tuple(arc[-1].values()), abs=250)


async def test_a_shot_moves_evenly_though_its_ticks_come_in_pairs(visit):
    page = (await visit()).page
    places = await page.evaluate("""async () => {
      const { DELAY_MS, Timeline } = await import("/games/worms/timeline.js");
      const shot = { shot: 1, x: 0, y: 0, angle: 0 };
      const timeline = new Timeline({ shots: [shot] }, () => {});
      const moved = (tick) => ({ type: "moved", tick, shots: [[1, tick * 100, 0, 0]] });
      const places = [];
      for (let now = 0, tick = 2; now < 500; now += 5) {
        const sent = (tick * 1000) / 60;
        if (now >= sent + (tick % 3) * 10) {
          timeline.received([moved(tick - 1), moved(tick)], sent);
          tick += 2;
        }
        timeline.advance(now - DELAY_MS);
        if (now > DELAY_MS) places.push(timeline.between(shot).x);
      }
      return places;
    }""")
    assert {round(after - before) for before, after in pairwise(places)} == {30}
