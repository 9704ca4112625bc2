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
