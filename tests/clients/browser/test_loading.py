"""What the hall fetches and when, through a proxy that takes notes."""

from playwright.async_api import expect

from tests.clients.browser.proxy import Proxy
from tests.support.stack import eventually


async def test_a_second_visit_asks_for_no_file_but_the_page(stack, visit):
    async with Proxy(stack.gateway.ports["http"]) as proxy:
        ada = await visit("Ada", proxy.url)
        await expect(ada.card("worms")).to_be_visible()
        await ada.page.wait_for_function("() => [...document.images].every((i) => i.complete)")
        fetched, proxy.asked = set(proxy.asked), []
        await ada.page.goto("about:blank")
        await ada.page.goto(proxy.url)
        await expect(ada.card("worms")).to_be_visible()
        assert fetched & set(proxy.asked) == {"/", "/build.json", "/v1/ws"}
        await ada.page.close()


async def test_the_modules_are_fetched_before_any_is_read_and_each_once(stack, visit):
    async with Proxy(stack.gateway.ports["http"], held="/hall/main.js") as proxy:
        ada = await visit(url="about:blank")
        await ada.page.goto(proxy.url, wait_until="commit")
        await eventually(lambda: {"/hall/en.js", "/sync.js"} <= set(proxy.asked))
        proxy.released.set()
        await ada.sign_in("Ada")
        await ada.page.evaluate("Promise.all([import('/matchbus.js'), import('/ui.js')])")
        modules = [path for path in proxy.asked if path.endswith(".js")]
        assert len(modules) == len(set(modules))
        await ada.page.close()


async def test_the_hall_works_under_a_path_prefix(stack, visit):
    async with Proxy(stack.gateway.ports["http"], "/play") as proxy:
        ada = await visit("Ada", proxy.url)
        link = await ada.create_room("bomberman")
        assert link.startswith(f"{proxy.url}#/room/")
        bob = await visit("Bob", link)
        await expect(bob.page.locator(".room-link")).to_have_value(link)
        await ada.start()
        await expect(bob.stage.locator("canvas").first).to_be_visible()

        cy = await visit("Cy", proxy.url)
        await cy.button("Sign out").click()
        await expect(cy.page.locator(".welcome")).to_be_visible()
        assert cy.page.url == proxy.url
        for visitor in (ada, bob, cy):
            await visitor.page.close()
