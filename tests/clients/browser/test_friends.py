"""Friends, blocks and reports in the hall, by keyboard on the narrowest screen."""

from playwright.async_api import expect

from matchbus.native.pushes import Invitation
from matchbus.native.social import FriendNews
from matchbus_services.storage import reports
from tests.clients.browser.test_keyboard import NARROW, press, reach
from tests.clients.browser.visitor import HOSTILE_NAME
from tests.support.stack import eventually


async def test_a_friend_is_invited_and_a_pest_is_reported_and_blocked(stack, guest, visit):
    ada, url = await visit("Friendly Ada", **NARROW), stack.gateway.ws_url
    page, friend, pest = ada.page, await guest(url, "Bo"), await guest(url, HOSTILE_NAME)
    (online,) = await friend.find_players("Friendly Ada")

    await friend.add_friend(online.player.id)
    await expect(ada.toast("Bo wants to be your friend.")).to_be_visible()
    await press(ada, ada.button("Friends 1"))
    await press(ada, page.locator("dialog").get_by_role("button", name="Accept"))
    assert (await friend.receive(FriendNews)).relation == "friend"
    await expect(page.locator(".contacts li", has_text="Bo")).to_contain_text("online")
    await reach(ada, page.locator("dialog input"))
    await page.keyboard.type("No such person\n")
    await expect(page.locator("dialog")).to_contain_text("There is no account of that name.")
    await page.keyboard.press("Escape")

    room = (await ada.create_room("tally")).rpartition("/")[2]
    await press(ada, ada.button("Invite a friend"))
    await press(ada, ada.button("Invite"))
    assert (await friend.receive(Invitation)).room == room
    await page.keyboard.press("Escape")

    await pest.observe(room)
    await pest.say("<b>rude</b>")
    await expect(page.locator(".chat-log")).to_contain_text("<b>rude</b>")
    await press(ada, ada.button("Friends"))
    await press(ada, ada.button(f"More about {HOSTILE_NAME}"))
    await press(ada, ada.button("Report"))
    await reach(ada, page.get_by_label("What happened?"))
    await page.keyboard.type("Rude.")
    await press(ada, ada.button("Send the report"))

    def filed():
        with stack.database.read() as connection:
            return [r for r in reports.list_reports(connection) if r.reported == pest.player.id]

    (report,) = await eventually(filed)
    assert (report.reason, [line.text for line in report.chat]) == ("Rude.", ["<b>rude</b>"])
    await expect(ada.button(f"More about {HOSTILE_NAME}")).to_be_focused()
    await page.keyboard.press("Enter")
    await press(ada, ada.button("Block"))
    await expect(page.locator(".contacts")).to_contain_text("Blocked")
    await expect(ada.button(f"More about {HOSTILE_NAME}")).to_be_focused()
    await expect(page.locator(".chat-log li")).to_have_count(0)
