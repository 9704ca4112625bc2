"""One person at the hall, in a browser context of their own."""

import shutil

from playwright.async_api import expect

from tests.support.stack import PATIENCE

# Not localhost, so the page is no secure context, as on a LAN. It resolves to loopback.
HOST = "lan.test"
HOSTILE_NAME = "<img src=x onerror=alert(1)>"
WIDEST_NAME = "W" * 32
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=PATIENCE * 500)


async def launch(playwright):
    chromium = shutil.which("chromium")
    assert chromium, "the browser tests need `chromium` on PATH"
    arguments = [f"--host-resolver-rules=MAP {HOST} 127.0.0.1", "--no-proxy-server"]
    return await playwright.chromium.launch(executable_path=chromium, args=arguments)


class Visitor:
    def __init__(self, page):
        self.page = page
        self.errors = []
        self.stage = page.locator(".stage")
        self.result = page.locator(".result")
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on("pageerror", lambda error: self.errors.append(error.stack))

    @classmethod
    async def open(cls, browser, port, url=None, **context_options):
        context = await browser.new_context(**{"locale": "en-GB"} | context_options)
        visitor = cls(await context.new_page())
        await visitor.page.goto(url or f"http://{HOST}:{port}/")
        return visitor

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def card(self, game):
        return self.page.locator(f".game-card[data-game={game}]")

    async def sign_in(self, name):
        await self.page.locator("input[name=name]").fill(name)
        await self.page.keyboard.press("Enter")
        await expect(self.page.locator(".me")).to_contain_text(name)

    async def create_room(self, game, **options):
        """Fill in the options by their field names. Returns the link that joins the room."""
        await self.card(game).locator(".create").click()
        for name, value in options.items():
            await self.set_field(f"dialog [name='{name}']", value)
        await self.page.locator("dialog button.primary").click()
        return await self.page.locator(".room-link").input_value()

    async def set_field(self, selector, value):
        field = self.page.locator(selector)
        if isinstance(value, bool):
            await field.set_checked(value)
        elif await field.evaluate("field => field.tagName") == "SELECT":
            await field.select_option(str(value))
        else:
            await field.fill(str(value))

    async def start(self):
        await self.page.locator("button.start").click()
        await expect(self.stage).to_be_visible()

    async def register(self, name):
        await self.button("Create an account").click()
        await self.enter_password(name)

    async def enter_password(self, name):
        await self.page.get_by_label("Your name").fill(name)
        await self.page.get_by_label("Password").fill("long enough")
        await self.page.keyboard.press("Enter")
        await expect(self.page.locator(".me")).to_have_text(name)

    async def say(self, text):
        await self.page.locator("[name=chat]").fill(text)
        await self.page.keyboard.press("Enter")

    def toast(self, text):
        return self.page.locator(".toast", has_text=text)

    async def serve(self, module):
        """Make some JavaScript importable as `/example.js`."""
        await self.page.route(
            "**/example.js",
            lambda route: route.fulfill(body=module, content_type="text/javascript"),
        )

    async def give_tally_a_page(self, module):
        """Call before signing in."""
        await self.serve(module)
        await expect(self.page.locator(".welcome")).to_be_visible()
        await self.page.evaluate("""async () => {
          const { games, gamesLoaded, Game } = await import("/hall/games.js");
          await gamesLoaded;
          games.set("tally", new Game(games.get("tally").info, await import("/example.js")));
        }""")
