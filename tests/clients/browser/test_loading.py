"""What the hall fetches and when, through a proxy that takes notes."""

from urllib.parse import urlsplit

from playwright.async_api import expect

from tests.cli.test_edit_loop import SOURCE, install
from tests.cli.test_up import up
from tests.clients.browser.cable import forgive_cuts
from tests.clients.browser.proxy import Proxy
from tests.support.stack import ROOT, eventually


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
        await expect(bob.stage.get_by_role("img", name="The board")).to_be_visible()

        cy = await visit("Cy", proxy.url)
        await cy.button("Sign out").click()
        await expect(cy.page.locator(".welcome")).to_be_visible()
        assert cy.page.url == proxy.url
        for visitor in (ada, bob, cy):
            await visitor.page.close()


async def test_a_player_signs_in_while_the_games_load_and_then_follows_their_link(stack, visit):
    link = await (await visit("Ada")).create_room("blokus")
    async with Proxy(stack.gateway.ports["http"], held="/games/") as proxy:
        bob = await visit(url=proxy.url + link[link.index("#") :])
        await bob.page.locator(".welcome .primary").click()
        await expect(bob.page.locator(".loading")).to_be_visible()
        await expect(bob.page.get_by_role("button")).to_have_count(0)
        proxy.released.set()
        await expect(bob.page.locator(".room-link")).to_be_visible()
        await bob.page.close()


async def test_the_covers_arrive_without_disturbing_the_form(stack, visit):
    async with Proxy(stack.gateway.ports["http"], held="/games/") as proxy:
        ada = await visit(url=proxy.url)
        await ada.page.get_by_label("Language").select_option("pl")
        name = ada.page.get_by_label("Twoja nazwa")
        await name.fill("Ad")
        place = await name.bounding_box()
        proxy.released.set()
        await expect(ada.page.locator(".fan .cover")).to_have_count(3)
        await expect(name).to_have_value("Ad")
        await expect(name).to_be_focused()
        assert await name.bounding_box() == place
        await ada.page.close()


async def test_a_saved_page_replaces_the_one_that_the_browser_kept(tmp_path, monkeypatch, visit):
    file = install(tmp_path / "code")
    (page := file.with_suffix("")).mkdir()
    module = file.rename(page / "__init__.py")
    module.write_text(SOURCE.format("Relay", f"import pathlib; page = pathlib.Path('{page}')"))
    (page / "game.js").write_text('export { strings } from "./strings.js";')
    strings = 'export const strings = { en: { tagline: "%s" } };'
    (page / "strings.js").write_text(strings % "Before")
    monkeypatch.setenv("PYTHONPATH", f"{file.parent}:{ROOT}")
    with up(tmp_path / "data", "--reload") as (_, addresses):
        ada = await visit("Ada", port=urlsplit(addresses["Native WebSocket"]).port)
        await expect(ada.card("relay")).to_contain_text("Before")
        (page / "strings.js").write_text(strings % "After")
        await expect(ada.card("relay")).to_contain_text("After")
        await ada.page.close()
    forgive_cuts(ada)
