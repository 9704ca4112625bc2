"""The console, in Chromium."""

import re

import pytest
from playwright.async_api import async_playwright, expect

from matchbus.sign_in import VerifiedUser
from matchbus_services.storage import accounts
from tests.clients.browser.test_example_pages import ARABIC, HEBREW, reads_left_to_right
from tests.clients.browser.test_habits import click_again
from tests.clients.browser.visitor import HOSTILE_NAME, WIDEST_NAME, Visitor, launch
from tests.support.backend import KEY, api_url
from tests.support.tally import Add

pytestmark = pytest.mark.tools


@pytest.fixture
async def operator(stack):
    async with async_playwright() as playwright:
        browser = await launch(playwright)
        visitor = await Visitor.open(browser, None, f"{api_url(stack)}/console/")
        visitor.page.on("dialog", lambda question: question.accept())
        yield visitor
        await browser.close()
    assert [error for error in visitor.errors if "Failed to load resource" not in error] == []


async def enter(page, place, key=KEY):
    await page.evaluate("place => { location.hash = place; }", place)
    await page.get_by_label("API key").fill(key)
    await page.keyboard.press("Enter")


async def test_an_operator_watches_a_match_and_deals_with_a_report(
    stack, api, account, guest, key, operator
):
    page, main = operator.page, operator.page.locator("main")

    async def follow(name):
        await page.get_by_role("link", name=name, exact=True).first.click()

    for given, shown in (("wrong", "That is not the key."), (KEY, stack.gateway.id)):
        await page.get_by_label("API key").fill(given)
        await operator.button("Open").click()
        await expect(page.locator("body")).to_contain_text(shown)

    cheat, witness = await account(), await guest(stack.gateway.ws_url, HOSTILE_NAME)
    name = cheat.player.name
    made = await api.create(key, [cheat.player, witness.player])
    match = await cheat.next_match()
    await follow("matches")
    await follow(made["match"])
    await match.play(Add(7))
    await expect(main).to_contain_text('"total": 7')
    await expect(main).to_contain_text(HOSTILE_NAME)
    async with page.context.expect_page() as opened:
        await follow("Watch")
    hall = Visitor(await opened.value)
    await hall.sign_in("Steward")
    await expect(hall.stage).to_be_visible()
    await hall.page.close()
    await operator.button("End").click()
    assert (await match.result()).aborted == "ended_by_operator"
    await expect(main).to_contain_text("Watch the replay")

    await cheat.say("<b>Boo</b>")
    await witness.report(cheat.player.id, "Rude.", match=match.id)
    await follow("reports")
    row = page.get_by_role("row").filter(has_text=name)
    await expect(row).to_contain_text(f"{name}: <b>Boo</b>")
    gone = witness.player.id
    await witness.sign_out()
    await follow(HOSTILE_NAME)
    await expect(page.locator("h2")).to_have_text(gone)
    await expect(main).to_contain_text(made["match"])
    await expect(operator.button("Ban the address")).to_have_count(0)
    await operator.button("Mute").click()
    await expect(main).to_contain_text("for good")
    await operator.button("Delete").click()
    await expect(operator.button("Find")).to_be_visible()
    await follow("reports")
    await expect(row.get_by_role("link")).to_have_text([name, match.id])
    await row.get_by_role("button").click()
    await expect(row).to_have_count(0)

    await follow("players")
    await page.get_by_label("Name or id").fill(name)
    await operator.button("Find").click()
    await follow(name)
    await page.get_by_label("Reason").first.fill("Rude.")
    await operator.button("Ban").click()
    await expect(main).to_contain_text("for good")
    await follow("bans")
    row = page.get_by_role("row").filter(has_text=cheat.player.id)
    await row.get_by_role("button").click()
    await expect(row).to_have_count(0)
    await follow("audit")
    await expect(page.get_by_role("row").nth(1)).to_contain_text("unban")

    # Another operator is quicker.
    for kind in ("bans", "mutes"):
        await api.call("PUT", f"/{kind}/{cheat.player.id}", {})
        await follow(kind)
        await expect(row.get_by_role("button")).to_have_count(1)
        await api.call("DELETE", f"/{kind}/{cheat.player.id}")
        await row.get_by_role("button").click()
        await expect(row).to_have_count(0)


async def test_any_wrong_or_changed_key_is_asked_for_again(operator):
    page = operator.page
    await enter(page, "/bans", "żółw")
    await expect(page.get_by_role("alert")).to_have_text("That is not the key.")
    await enter(page, "/bans")
    await page.get_by_label("Player id or IP address").fill("192.0.2.1")
    await page.evaluate("sessionStorage.setItem('matchbus.api-key', 'an old one')")
    await operator.button("Ban").click()
    await expect(page.get_by_label("API key")).to_be_focused()
    await expect(page.get_by_role("alert")).to_have_text("That is not the key.")


async def test_a_repeated_press_closes_no_other_report(stack, api, guest, operator):
    page, rude = operator.page, await guest(stack.gateway.ws_url, WIDEST_NAME)
    for number in range(4):
        await (await guest(stack.gateway.ws_url)).report(rude.player.id, f"{number}" * 200)
    await enter(page, "/reports")
    close = page.get_by_role("row").filter(has_text=WIDEST_NAME).get_by_role("button")
    await expect(close).to_have_count(4)
    assert await page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")
    await close.first.click()
    await expect(close).to_have_count(3)
    await click_again(operator, close.first)
    await close.last.press("Enter")
    await expect(page.locator("main")).not_to_contain_text("000000000000")
    await expect(page.locator("button:focus")).to_have_count(0)
    left = [each for each in await api.read("/reports") if each["reported"] == rude.player.id]
    assert [each["reason"][0] for each in left] == ["2", "1"]

    # A later page that has emptied must not say that there are none.
    await page.evaluate("location.hash = '/reports/100'")
    await expect(page).to_have_url(re.compile("#/reports$"))
    await expect(close).to_have_count(2)


async def test_a_pasted_id_is_trimmed_and_a_range_is_explained(account, operator):
    page, player = operator.page, (await account()).player
    await enter(page, "/players/100%")
    await expect(page.get_by_label("Name or id")).to_have_value("100%")
    for place, shown in (("match", "matches"), ("player", "players")):
        await page.evaluate("place => { location.hash = place; }", f"/{place}/")
        await expect(page.locator("[aria-current]")).to_have_text(shown)
    await page.get_by_label("Name or id").fill(f" {player.id} ")
    await page.keyboard.press("Enter")
    await expect(page.locator("h2")).to_have_text(player.name)
    await page.get_by_role("link", name="bans").click()
    for who, valid in (("192.0.2.0/24", False), ("Ada L", False), (" 2001:db8::/64", True)):
        await page.get_by_label("Player id or IP address").fill(who)
        await expect(page.locator("input:invalid")).to_have_count(0 if valid else 1)


async def test_an_outage_is_explained_and_a_page_recovers_by_itself(
    stack, api, guest, key, operator
):
    page, alert = operator.page, operator.page.get_by_role("alert")
    players = [(await guest(stack.gateway.ws_url, name)).player for name in (ARABIC, HEBREW)]
    await api.create(key, players)
    await page.clock.install()
    await page.route("**/v1/mutes?*", lambda route: route.abort(), times=1)
    await enter(page, "/mutes")
    await expect(alert).to_have_text("The API is not answering.")
    await page.clock.run_for(2000)
    await expect(operator.button("Mute")).to_be_visible()

    await page.get_by_role("link", name="matches").click()
    row = page.get_by_role("row").filter(has_text=ARABIC)
    assert await reads_left_to_right(row, ARABIC, HEBREW)
    await row.get_by_role("link").click()
    await page.route("**/end", lambda route: route.fulfill(status=502, body="Bad Gateway"))
    await operator.button("End").click()
    await expect(alert).to_have_text("The API is not answering.")

    # A refresh keeps what the operator is reading or copying.
    await page.locator("h2").select_text()
    for _ in range(2):
        async with page.expect_request("**/state"):
            await page.clock.run_for(2000)
    await expect(alert).to_have_text("The API is not answering.")
    assert "running" in await page.evaluate("`${getSelection()}`")

    # As for a correspondence match, which ends only when it is next woken.
    await page.route("**/end", lambda route: route.fulfill(status=204))
    await operator.button("End").click()
    await expect(page.locator("h2")).to_contain_text("ending")
    await expect(operator.button("End")).to_have_count(0)


async def test_banning_a_guest_leads_to_the_bans(stack, guest, operator):
    page, player = operator.page, (await guest(stack.gateway.ws_url)).player
    # Loopback cannot be banned, so the answer is made up.
    await page.route("**/v1/bans/*", lambda route: route.fulfill(json={"subject": "192.0.2.1"}))
    await enter(page, f"/player/{player.id}")
    await operator.button("Ban the address").click()
    await expect(page.locator("[aria-current]")).to_have_text("bans")


async def test_what_is_kept_of_a_deleted_user_has_no_link_and_can_be_lifted(stack, api, operator):
    page = operator.page
    with stack.database.write() as connection:
        id = accounts.add_user(connection, VerifiedUser("issuer", "pest"), "Pest").player.id
    for kind in ("bans", "mutes"):
        await api.call("PUT", f"/{kind}/{id}", {"reason": "Kept."})
    await api.call("DELETE", f"/players/{id}")
    await enter(page, "/audit")
    for kind in ("bans", "mutes"):
        await page.get_by_role("link", name=kind).click()
        row = page.get_by_role("row").filter(has_text="Kept.")
        await expect(row).to_contain_text(accounts.former_id("issuer", "pest"))
        await expect(row.get_by_role("link")).to_have_count(0)
        await row.get_by_role("button").click()
        await expect(row).to_have_count(0)


async def test_players_who_have_no_account_here_do_not_pass_for_accounts(operator):
    page, main = operator.page, operator.page.locator("main")
    ada = {"id": "outside:7", "name": "Ada"}
    seats = [{"player": ada}, {"player": {"id": "account:deleted-1", "name": "Deleted player"}}]
    asleep = {"match": "asleep", "state": "running", "correspondence": {"seats": seats}}
    await page.route("**/v1/matches/asleep", lambda route: route.fulfill(json=asleep))
    await enter(page, "/match/asleep")
    await expect(main).to_contain_text("Deleted player")
    await expect(main.get_by_role("link")).to_have_text(["Ada"])

    known = {"player": ada, "account": {"guest": False, "has_password": False, "issuer": None}}
    await page.route("**/v1/players/outside*", lambda route: route.fulfill(json=known))
    await main.get_by_role("link").click()
    await expect(main.get_by_role("cell").nth(1)).to_have_text("account service")
