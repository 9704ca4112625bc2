import asyncio
import re
import secrets
from functools import partial

from msgspec.structs import replace
from playwright.async_api import expect

from matchbus.runtime.replay import pack, unpack
from tests.clients.browser.plain import totals
from tests.support.database import store_replay, stored_replay
from tests.support.stack import eventually
from tests.support.tally import Add, Remind

MORE_THAN_A_PAGE = 900


async def start_tally(stack, guest, goal):
    player = await guest(stack.gateway.ws_url, "Filmed")
    await player.create_room("tally", {"goal": goal})
    return player, await player.start_match()


async def let_time_pass(match, seconds):
    await match.play(Remind(seconds))
    await anext(event async for event in match.events() if event.get("what") == "reminder")


async def open_replay(visitor, match):
    await visitor.page.evaluate("match => location.hash = `#/replay/${match}`", match)


async def test_a_replay_plays_pauses_seeks_and_changes_speed(stack, guest, visit):
    player, match = await start_tally(stack, guest, MORE_THAN_A_PAGE + 1)
    await let_time_pass(match, 0.5)
    await asyncio.gather(*(match.play(Add()) for _ in range(MORE_THAN_A_PAGE)))
    await let_time_pass(match, 0.5)
    await match.play(Add())
    replay = await player.replay(match.id)
    assert len(replay.pages) > 1

    ada = await visit("Ada")
    await ada.page.clock.install(time=0)
    await ada.page.clock.pause_at(3600)
    await open_replay(ada, match.id)
    slider = ada.page.get_by_label("Position")

    async def after(ms):
        await ada.page.clock.run_for(ms)
        return int(await slider.input_value())

    await eventually(partial(after, 16), "the replay to start")
    await ada.button("Pause").click()
    stopped = await after(16)
    assert await after(200) == stopped
    await ada.page.get_by_label("Speed").select_option("0.5")
    await ada.button("Play").click()
    assert 140 <= await after(320) - stopped <= 180

    await ada.page.get_by_label("Speed").select_option("16")

    async def has_ended():
        return await after(50) == replay.time and await ada.result.is_visible()

    await eventually(has_ended, "the replay to end")
    await expect(ada.result.locator("h2")).to_have_text("Filmed wins")
    await expect(totals(ada).first).to_contain_text(f'"total":{MORE_THAN_A_PAGE + 1}')

    await slider.fill("100")
    assert await after(50) == 100
    await expect(ada.result).to_be_hidden()
    await expect(totals(ada)).to_have_count(0)
    await slider.fill(str(replay.time - 100))
    await after(50)
    await expect(ada.page.locator(".view")).not_to_contain_text('"total": 0')
    await expect(ada.stage).to_contain_text(re.compile(f'"total": ?{MORE_THAN_A_PAGE}'))
    await expect(ada.stage).not_to_contain_text(f'"total":{MORE_THAN_A_PAGE + 1}')


async def test_a_replay_from_another_version_is_explained_and_not_shown(stack, guest, visit):
    _, match = await start_tally(stack, guest, 1)
    await match.play(Add())
    replay = unpack(await eventually(lambda: stored_replay(stack.database, match.id)))
    older = secrets.token_hex(8)
    changed = replace(replay, setup=replace(replay.setup, version=0), recording=[])
    store_replay(stack.database, older, pack(changed))

    ada = await visit("Ada")
    await open_replay(ada, older)
    await expect(ada.page.get_by_role("alert")).to_contain_text("another version of the game")
    await expect(ada.stage).to_have_count(0)


async def test_a_page_that_throws_gets_each_event_of_a_replay_once(stack, guest, visit):
    _, match = await start_tally(stack, guest, 2)
    for _ in range(2):
        await match.play(Add())
    ada = await visit()
    await ada.give_tally_a_page("""export const mount = (root) => ({
      snapshot() {},
      update(events) {
        root.append(...events.map((event) => event.total));
        throw new Error("a slip");
      },
    });""")
    await ada.sign_in("Ada")
    await open_replay(ada, match.id)
    await expect(ada.stage).to_have_text("12")
    await expect(ada.result).to_be_visible()
    assert ["a slip" in error for error in ada.errors] == [True, True]
    ada.errors.clear()
