import re

from playwright.async_api import expect

from tests.clients.browser.plain import send, totals
from tests.clients.browser.visitor import HOSTILE_NAME


async def invite(host, guest):
    await host.button("Invite a player").click()
    await host.page.get_by_placeholder("Search by name").fill("invit")
    await host.page.locator("dialog li", has_text="Invitee").get_by_role("button").click()
    await host.button("Close").click()
    await guest.toast("Hostess invites you").get_by_role("button").click()


async def test_a_table_gathers_through_the_list_an_invitation_and_a_link(visit):
    host, bob = await visit("Hostess"), await visit("Invitee")
    assert not await host.page.evaluate("isSecureContext")
    await host.say(HOSTILE_NAME)
    await expect(bob.page.get_by_role("log")).to_contain_text(f"Hostess {HOSTILE_NAME}")

    link = await host.create_room("tally", teams=2, **{"room-name": "<b>Ours</b>"})
    await bob.page.get_by_placeholder("To everyone in the hall").fill("not for rooms")
    await bob.page.keyboard.press("Enter")
    await expect(bob.page.get_by_role("log")).to_contain_text("not for rooms")
    await bob.page.get_by_placeholder("Search").fill("ours")
    listed = bob.page.locator(".room-list li", has_text="<b>Ours</b>")
    await expect(listed).to_contain_text("1/4")
    await host.button("Change").click()
    await host.page.get_by_label("Unlisted").check()
    await host.button("Save").click()
    await expect(listed).to_have_count(0)
    nothing = bob.page.locator(".room-list")
    await expect(nothing).to_have_attribute("data-empty", "No room matches your search.")
    await host.button("Copy link").click()
    await expect(host.page.locator(".toast")).to_have_text("The link is copied.")

    await invite(host, bob)
    await bob.page.get_by_label("Team").select_option("Team A")
    await expect(host.page.locator(".seat").nth(1)).to_contain_text("Team A")
    await host.button("Start").click()
    await expect(host.page.locator(".toast.bad")).to_have_text("The teams must be of one size.")
    await bob.say("sorry")
    await expect(host.page.get_by_role("log")).to_have_text("Invitee sorry")

    await host.button("Remove Invitee").click()
    await expect(bob.page.locator(".toast")).to_have_text("The host removed you from the room.")
    await bob.page.goto(link)
    await expect(bob.page.locator(".toast.bad")).to_have_text("You were removed from that room.")

    # A room is changed in one step, or not at all.
    own = await bob.create_room("tally")
    await bob.page.goto(f"{own}0")
    await expect(bob.toast("That room has closed")).to_be_visible()
    await expect(bob.page.locator(".room-link")).to_have_value(own)
    await invite(host, bob)
    await expect(bob.page.locator(".room-link")).to_have_value(link)
    await expect(host.page.get_by_role("log")).to_have_text("Invitee sorry")


async def test_a_running_match_is_watched_from_the_list(visit):
    host, watcher = await visit("Watched"), await visit("Watcher")
    await host.create_room("tally", goal=5)
    await host.button("Add a local player").first.click()
    await expect(host.page.locator(".seat:not(.free)")).to_have_count(2)
    await expect(host.page.locator(".seat > b")).to_have_text(["Watched", "Watched 2"])
    await host.start()
    await watcher.page.get_by_placeholder("Search").fill("watched")
    row = watcher.page.locator(".room-list li", has_text="Watched")
    await row.get_by_role("button", name="Watch").click()
    await expect(watcher.page.locator(".view")).to_contain_text('"total": 0')
    await expect(watcher.page.get_by_label("Command, as JSON")).to_be_hidden()

    await send(host, type="add", amount=0)
    await expect(host.page.locator(".toast.bad")).to_have_text(re.compile("too small", re.I))
    await watcher.button("Chat").click()
    await watcher.say("go on")
    await expect(host.page.locator(".toast", has_text="Watcher: go on")).to_be_visible()
    await send(host, type="add", amount=5)
    await expect(totals(watcher)).to_have_count(1)
    await expect(watcher.result.locator("h2")).to_have_text("Watched wins")


async def test_a_room_waits_for_its_host_and_a_rematch_for_everyone(visit):
    host = await visit("Starter")
    link = await host.create_room(
        "tally", goal=1, seats=3, starts_when_full=True, **{"room-master-loss": "end"}
    )
    await host.page.locator(".seat").nth(2).get_by_role("button", name="Sit here").click()
    await expect(host.page.locator(".seat").nth(2)).to_contain_text("Starter")
    await host.page.get_by_label("Add a bot").last.select_option("plain")
    await expect(host.page.locator(".seat.free")).to_have_count(1)
    friend = await visit("Friend", link)
    await expect(friend.page.locator(".status")).to_have_text("Waiting for Starter to start")
    await expect(friend.page.locator("dl")).to_contain_text("If the host drops outThe match ends")
    await expect(friend.page.locator(".table .rating-note")).to_contain_text(
        "Not rated: the match ends"
    )

    # The match closes up the free seat, which makes the host's the second.
    await host.button("Remove the bot").click()
    await expect(host.page.locator(".seat.free")).to_have_count(1)
    colour = await host.page.locator(".seat").nth(2).locator(".mark rect").get_attribute("fill")
    await host.start()
    await expect(host.stage.locator(".mark rect").nth(1)).to_have_attribute("fill", colour)
    await send(host, type="add")

    await friend.button("Play again").click()
    await expect(friend.result).to_contain_text("Waiting for Starter to agree")
    await expect(host.result).to_contain_text("Ready to play again: Friend")
    await host.button("Not now").click()
    await expect(friend.toast("The rematch is off.")).to_be_visible()
    await friend.button("Replay").click()
    await host.button("Back to the room").click()
    await host.button("Play again").click()
    await friend.toast("Ready to play again: Starter").get_by_role("button").click()
    for visitor in (host, friend):
        await expect(visitor.page.get_by_label("Command, as JSON")).to_be_visible()
        await expect(visitor.result).to_have_count(0)


async def test_a_host_with_no_seat_can_start_a_room_that_has_played(visit, stack, guest):
    player = await guest(stack.gateway.ws_url)
    room = await player.create_room("tally", {"goal": 1}, start=True)
    await (await player.next_match()).play({"type": "add"})
    await player.until(lambda: player.room.last_match)
    host = await visit("Umpire")
    await host.page.evaluate("room => location.assign(`#/room/${room}`)", room.id)
    await host.button("Give up the seat and watch").click()
    await player.leave_room()
    await player.join_room(room.id)
    await expect(host.page.locator(".seat:not(.free)")).to_have_count(1)
    await expect(host.page.locator(".observers")).to_contain_text("Umpire")
    await host.button("Start").click()
    assert (await player.next_match()).running


async def test_find_opponents_says_what_it_changes_and_seats_no_watcher(visit):
    host = await visit("Leader")
    watcher = await visit("Onlooker", await host.create_room("blokus", turn_seconds=7))
    await watcher.button("Give up the seat and watch").click()
    await expect(host.page.locator(".observers")).to_contain_text("Onlooker")
    await host.button("Find opponents").click()
    dialog = host.page.locator("dialog")
    await expect(dialog.locator("li")).to_have_text(["Seconds per turn: 7 → 120"])
    await dialog.locator(".primary").click()
    await expect(dialog.locator(".problem")).to_contain_text("sit down or leave: Onlooker")
    await watcher.button("Sit here").first.click()
    await expect(host.page.locator(".observers")).to_be_hidden()
    await dialog.locator(".primary").click()
    await expect(watcher.page.locator(".queue")).to_contain_text("Looking for opponents")
    await host.button("Cancel").click()
    await expect(watcher.page.locator(".queue")).to_be_hidden()


EXPLAIN = """async (reason) => {
  const { Refused } = await import("/matchbus.js");
  const { games } = await import("/hall/games.js");
  const { explainOptions } = await import("/hall/options.js");
  return explainOptions(new Refused({ code: "bad_options", reason }), games.get("bomberman"));
}"""


async def test_the_options_form_follows_presets_and_keeps_what_was_typed(visit):
    ada = await visit("Ada")
    await ada.card("bomberman").locator(".create").click()
    dialog = ada.page.locator("dialog")
    await expect(dialog.locator("[name=minutes] option")).to_have_text(["10", "15", "20"])
    await expect(dialog.locator("[name=bomb_cap]")).to_have_count(0)
    await ada.set_field("dialog [name=mode]", "custom")
    await ada.set_field("dialog [name=bomb_cap]", 17)
    await ada.set_field("dialog [name=minutes]", 0)
    await dialog.locator("[name=timed_power_ups]").select_option(label="Choose…")
    await dialog.locator(".subset:visible input").last.check()
    await dialog.locator("button.primary").click()
    await expect(dialog.locator(".problem")).to_contain_text("could never end")
    await expect(dialog.locator(".problem")).not_to_contain_text("_")
    await ada.set_field("dialog [name=minutes]", 2)
    await dialog.locator("button.primary").click()
    await expect(ada.page.locator("dd", has_text="17")).to_be_visible()
    options = await ada.page.evaluate("import('/hall/session.js').then(m => m.client.room.options)")
    assert (options["minutes"], options["timed_power_ups"]) == (2, ["jump"])
    await expect(ada.page.locator("dd", has_text="No limit")).to_have_count(2)

    # For a reason that the game's page has no text for, the hall names the fields.
    unknown = "bomb_cap must be below max_players."
    assert await ada.page.evaluate(EXPLAIN, unknown) == (
        "“Most bombs at a time” must be below “Most players”."
    )
    await ada.page.get_by_label("Language").select_option("pl")
    assert await ada.page.evaluate(EXPLAIN, unknown) == (
        "Z takimi ustawieniami nie da się grać. Sprawdź: „Limit bomb naraz” i „Limit graczy”."
    )
    await ada.button("Zmień").click()
    await ada.set_field("dialog [name=minutes]", 21)
    await dialog.locator("button.primary").click()
    complaint = await dialog.locator("[name=minutes]").evaluate("field => field.validationMessage")
    assert complaint == "Wpisz liczbę całkowitą od 0 do 20."
    await ada.set_field("dialog [name=minutes]", 0)
    await dialog.locator("button.primary").click()
    await expect(dialog.locator(".problem")).to_contain_text("Runda")


UNTRANSLATED = """async () => {
  const sets = { hall: { ...await import("/hall/en.js"), ...await import("/hall/pl.js") } };
  for (const game of ["blokus", "bomberman", "worms"]) {
    sets[game] = (await import(`/games/${game}/game.js`)).strings;
  }
  const values = (text) => `${text?.match(/\\{\\w+\\}/g)?.sort()}`;
  return Object.entries(sets).flatMap(([name, { en, pl }]) =>
    Object.keys(en)
      .filter((key) => en[key] && (!pl[key] || values(en[key]) !== values(pl[key])))
      .map((key) => `${name}: ${key}`));
}"""


async def test_every_english_text_has_a_polish_one(visit):
    assert await (await visit()).page.evaluate(UNTRANSLATED) == []
