import pytest
from playwright.async_api import expect

from matchbus_services.storage import tables
from tests.clients.browser.plain import send
from tests.clients.browser.slow_link import SlowLink
from tests.clients.browser.test_habits import NOTE_REQUESTS
from tests.support.database import rows_of
from tests.support.meadow import GAMES
from tests.support.stack import Stack, eventually

STAND = "Give up the seat and watch"


@pytest.fixture
def stack():
    with Stack(
        games=GAMES | {"walled": "tests.support.meadow:WalledMeadow"}, matchmaker=0
    ) as running:
        yield running


async def open_history(visitor, stack, results):
    """The page asks once, so the server must have recorded them."""
    await eventually(lambda: len(rows_of(stack.database, tables.results)) == results)
    await visitor.page.get_by_role("link", name="History").click()


async def test_a_running_world_is_joined_from_the_list_left_and_joined_again(visit, stack, guest):
    founder = await guest(stack.gateway.ws_url, "Gardener")
    await founder.create_room("meadow", start=True)
    await founder.next_match()
    visitor = await visit("Rambler")
    row = visitor.page.locator("li", has_text="Gardener")
    for _ in range(2):
        await row.get_by_role("button", name="Join").click()
        await expect(visitor.stage.locator("p.row")).to_contain_text("Rambler")
        await send(visitor, type="pick")
        await expect(visitor.stage.locator(".events")).to_contain_text('"seat":1,"what":"picked"')
        await visitor.button("Leave").click()
    await open_history(visitor, stack, results=2)
    await expect(visitor.page.locator(".history li")).to_have_count(2)
    await expect(visitor.button("Replay")).to_have_count(0)
    await visitor.page.go_back()

    await visitor.page.set_viewport_size({"width": 360, "height": 640})
    await expect(row.locator(".tag")).to_have_text("1/3")
    assert await row.evaluate("row => row.scrollWidth <= row.clientWidth")
    assert await row.locator(".grow").evaluate("name => name.clientWidth") > 70
    await row.get_by_role("button", name="Watch").click()
    await visitor.page.set_viewport_size({"width": 1280, "height": 720})
    await expect(visitor.stage.locator("p.row")).to_contain_text("Gardener")
    await expect(visitor.stage.locator("p.row")).not_to_contain_text("Rambler")
    await visitor.button("Join").click()
    await expect(visitor.stage.locator("p.row")).to_contain_text("Rambler")
    await expect(visitor.button("Join")).to_have_count(0)
    await visitor.button(STAND).click()
    await expect(visitor.stage.locator("p.row")).not_to_contain_text("Rambler")
    await expect(visitor.button(STAND)).to_have_count(0)
    await visitor.button("Join").click()
    await expect(visitor.stage.locator("p.row")).to_contain_text("Rambler")
    await expect(visitor.stage).to_be_focused()
    await founder.leave_room()
    await expect(visitor.stage.locator("p.row")).not_to_contain_text("Gardener")
    await send(visitor, type="close")
    await expect(visitor.result.locator("li")).to_have_count(1)
    await expect(visitor.result).to_contain_text("Not rated: players come and go.")
    await expect(visitor.button(STAND)).to_have_count(0)
    await expect(visitor.button("Replay")).to_be_visible()
    await visitor.button("Leave").click()
    await open_history(visitor, stack, results=5)
    await expect(visitor.page.locator(".history li", has_text="You played a part")).to_have_count(3)
    await expect(visitor.button("Replay")).to_have_count(4)


async def test_no_join_is_sent_before_the_leave_is_answered(visit, stack):
    async with SlowLink(stack.gateway.ports["http"], round_trip=0) as link:
        visitor = await visit("Rambler", port=link.port)
        room = (await visitor.create_room("meadow")).rpartition("/")[2]
        await visitor.start()
        await visitor.page.evaluate(NOTE_REQUESTS)
        link.flowing.clear()
        await visitor.button("Leave").click()
        accept_invitation = "async (room) => (await import('/hall/rooms.js')).enterRoom(room)"
        await visitor.page.evaluate(accept_invitation, room)
        requests = await visitor.page.evaluate("requests")
        assert "leave_room" in requests
        assert "join_room" not in requests
        await visitor.page.close()


async def test_a_game_that_cannot_be_watched_offers_neither_watch_nor_replay(visit, stack, guest):
    for name, seats in (("Gardener", 3), ("Hermit", 1)):
        founder = await guest(stack.gateway.ws_url, name)
        await founder.create_room("walled", {"seats": seats}, start=True)
        await founder.next_match()
    visitor = await visit("Rambler")
    await expect(visitor.page.locator(".room-list li .tag")).to_have_count(2)
    await expect(visitor.page.locator(".room-list button")).to_have_text(["Join"])
    await visitor.button("Join").click()
    await expect(visitor.stage.locator("p.row")).to_contain_text("Rambler")
    await expect(visitor.button(STAND)).to_have_count(0)
    await send(visitor, type="close")
    await expect(visitor.result.locator("li")).to_have_count(2)
    await expect(visitor.button("Replay")).to_have_count(0)
    await visitor.result.get_by_role("button", name="room").click()
    await expect(visitor.page.locator(".last-match li")).to_have_count(2)
    await expect(visitor.button("Replay")).to_have_count(0)
    await visitor.button("Leave").click()
    await open_history(visitor, stack, results=1)
    await expect(visitor.page.locator(".history li")).to_have_count(1)
    await expect(visitor.button("Replay")).to_have_count(0)


async def test_a_room_of_many_seats_shows_its_start_button_without_scrolling(visit):
    visitor = await visit("Gardener")
    await visitor.create_room("meadow", seats=24)
    await expect(visitor.page.locator(".seats > li")).to_have_count(24)
    await expect(visitor.page.locator(".room-actions .primary")).to_be_in_viewport()
