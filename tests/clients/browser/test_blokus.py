import re
from random import Random

import msgspec
from playwright.async_api import expect

from matchbus import Refused
from matchbus_games.blokus.board import Board
from matchbus_games.blokus.bots import easy
from matchbus_games.blokus.messages import PlacePiece
from matchbus_games.blokus.pieces import PIECES, ROTATIONS, SEATS, SIZE
from tests.clients.browser.outage import Outage
from tests.clients.browser.slow_link import SlowLink
from tests.clients.browser.visitor import HOST, HOSTILE_NAME, PHONE, WIDEST_NAME
from tests.support.stack import Stack


async def point_at(visitor, x, y):
    box = await visitor.page.locator(".board").bounding_box()
    cell = box["width"] / SIZE
    return box["x"] + (x + 0.5) * cell, box["y"] + (y + 0.5) * cell


def scores(visitor):
    return visitor.page.locator(".player .score")


async def test_a_mouse_and_a_finger_play_to_the_result_and_again(visit):
    ada = await visit("Ada")
    eve = await visit(HOSTILE_NAME, await ada.create_room("blokus", turn_seconds=600), **PHONE)
    await expect(ada.page.locator(".seat").nth(1)).to_contain_text(HOSTILE_NAME)
    await ada.button("Fill with bots").click()
    await ada.start()
    await expect(ada.page.locator(".player .name").nth(1)).to_have_text(HOSTILE_NAME)
    await expect(ada.page.locator(".turn .clock")).to_have_text(re.compile(r"10:00|9:\d\d"))

    # The L of three cells covers the corner (0, 0) in every position but one.
    verdict, preview = ada.page.locator(".verdict"), ada.page.locator(".preview")
    await ada.page.locator("[data-piece='2']").click()
    await ada.page.mouse.click(*await point_at(ada, 9, 9))
    await expect(verdict).to_have_text("Your first piece must cover your corner.")
    await ada.page.mouse.move(*await point_at(ada, 0, 0))
    await expect(preview).to_have_attribute("data-legal", "true")
    await ada.page.keyboard.type("rr")
    await expect(preview).to_have_attribute("data-legal", "false")
    await ada.page.keyboard.press("f")
    await expect(verdict).to_have_text("It fits here.")
    await ada.page.mouse.click(*await point_at(ada, 0, 0))
    await expect(scores(eve).first).to_have_text("3")

    for part in (".board", ".place", ".tray"):
        await expect(eve.page.locator(part)).to_be_in_viewport(ratio=0.99)
    await eve.page.locator("[data-piece='9']").tap()
    await eve.button("Rotate").tap()
    await eve.page.touchscreen.tap(*await point_at(eve, 9, 9))
    await expect(eve.button("Place")).to_be_disabled()
    await eve.page.touchscreen.tap(*await point_at(eve, 3, 18))  # Near enough to snap.
    await eve.button("Place").tap()
    await expect(scores(ada).nth(1)).to_have_text("5")

    await expect(ada.button("Random move")).to_be_enabled()
    before = await scores(ada).all_text_contents()
    await ada.page.reload()
    await expect(scores(ada)).to_have_text(before)
    await expect(ada.page.locator(".pieces .piece")).to_have_count(SEATS)
    await ada.page.locator("[data-piece='0']").click()
    await ada.page.mouse.move(*await point_at(ada, 1, 1))
    await expect(verdict).to_have_text("It overlaps another piece.")
    await ada.page.keyboard.press("ArrowDown")
    await expect(verdict).to_have_text("It may not share an edge with your colour.")
    await ada.page.keyboard.press("ArrowRight")
    await ada.page.keyboard.press("Enter")
    await expect(scores(eve).first).to_have_text("4")

    for visitor in (ada, eve):
        await visitor.button("Give up").click()
        await visitor.button("Really give up?").click()
    for visitor in (ada, eve):
        last_two = visitor.result.locator("li:nth-child(n+3)")
        await expect(last_two).to_have_text([f"3{HOSTILE_NAME}5", "4Ada4"])
    await eve.button("Play again").click()
    final = await scores(eve).all_text_contents()

    await eve.button("Replay").click()
    await eve.page.get_by_label("Position").press("End")
    await expect(eve.result).to_be_visible()
    await expect(scores(eve)).to_have_text(final)

    await ada.button("Play again").click()
    await expect(eve.page.locator(".tray")).to_be_visible()
    await expect(scores(eve)).to_have_text(["0"] * SEATS)


async def test_one_click_starts_a_game_against_bots_in_either_language(visit):
    zosia = await visit("Zosia", locale="pl-PL")
    await zosia.card("blokus").get_by_role("button", name="Zagraj z botami").click()
    await zosia.button("Losowy ruch").click()
    await expect(zosia.page.locator(".pieces .piece")).to_have_count(SEATS)
    await zosia.page.get_by_label("Język").select_option("en")
    await expect(zosia.page.locator(".player.turn")).to_contain_text("Your turn")
    await zosia.button("Leave").click()
    await zosia.page.locator("dialog button.primary").click()
    await expect(zosia.card("blokus")).to_be_visible()


async def against_bots(visitor, **options):
    await visitor.create_room("blokus", **options)
    await visitor.button("Fill with bots").click()
    await visitor.start()
    await expect(visitor.button("Random move")).to_be_enabled()


async def click_twice(button):
    """By the page's own timers, which keep their order on a busy machine."""
    await expect(button).to_be_enabled()
    await button.evaluate("""button => new Promise((done) => {
      setTimeout(() => done(button.click()), 300);
      button.click();
    })""")


async def test_a_double_click_is_one_press_and_the_keyboard_keeps_its_focus(visit):
    ada = await visit("Ada")
    await against_bots(ada)
    pieces, random = ada.page.locator(".pieces .piece"), ada.button("Random move")
    await ada.page.locator("[data-piece='0']").press("Enter")
    await ada.page.keyboard.press("Enter")
    await expect(pieces).to_have_count(SEATS)
    await expect(ada.page.locator(".tray :focus")).to_be_enabled()

    # The bots can answer between the two clicks.
    await click_twice(random)
    await expect(random).to_be_enabled()
    await expect(pieces).to_have_count(2 * SEATS)
    await click_twice(ada.button("Give up"))
    await random.press("Enter")
    await expect(pieces).to_have_count(3 * SEATS)
    await expect(random).to_be_enabled()
    await expect(random).to_be_focused()


async def test_a_phone_says_whose_turn_it_is_who_is_away_and_what_the_clock_did(visit):
    ada = await visit("Ada")
    link = await ada.create_room("blokus", turn_seconds=3)
    bob = await visit("Bob", link, **PHONE | {"viewport": {"width": 390, "height": 720}})
    await expect(ada.page.locator(".seat").nth(1)).to_contain_text("Bob")
    await ada.button("Fill with bots").click()
    await ada.start()
    await bob.page.locator("[data-piece='9']").tap()
    await expect(ada.page.locator(".whose-turn")).to_have_text(
        re.compile("clock moved.*Bob.s turn")
    )
    await ada.page.close()
    turn = bob.page.locator(".whose-turn")
    await expect(turn).to_have_text(re.compile(r"The clock moved for you\. Ada.s turn \(away\)"))
    await expect(bob.page.locator(".player").first.get_by_text("away")).to_be_visible()
    for part in (".players", ".board", ".whose-turn", ".verdict", ".tray", ".concede"):
        await expect(bob.page.locator(part)).to_be_in_viewport(ratio=0.99)
    await bob.button("Scoring").tap()
    await expect(bob.page.locator(":popover-open")).to_contain_text("all 21 pieces adds 15")


async def test_a_wide_name_leaves_the_buttons_on_a_phone(visit, stack, guest):
    wide = await guest(stack.gateway.ws_url, WIDEST_NAME)
    room = await wide.create_room("blokus", bots=["easy", "easy"])
    bob = await visit(
        "Bob", f"http://{HOST}:{stack.gateway.ports['http']}/#/room/{room.id}", **PHONE
    )
    await expect(bob.page.locator(".seat:not(.free)")).to_have_count(4)
    await wide.start_match()
    await expect(bob.page.locator(".whose-turn")).to_contain_text("WWW")
    await expect(bob.page.locator(".concede")).to_be_in_viewport(ratio=0.99)


async def test_an_unanswered_move_stops_the_clock_and_the_buttons(visit, stack):
    async with SlowLink(stack.gateway.ports["http"], round_trip=0) as link:
        ada = await visit("Ada", port=link.port)
        await against_bots(ada)
        link.flowing.clear()
        await ada.button("Random move").click()
        await expect(ada.page.locator(".whose-turn")).to_have_text("Waiting for the server.")
        await expect(ada.button("Give up")).to_be_disabled()
        clock = ada.page.locator(".turn .clock")
        stopped = await clock.text_content()
        await ada.page.wait_for_timeout(1200)  # A running clock would have changed by now.
        assert await clock.text_content() == stopped
        link.flowing.set()
        await expect(ada.page.locator(".pieces .piece")).to_have_count(SEATS)
        await ada.page.close()


async def test_the_clock_stands_still_while_the_worker_is_dead(visit):
    with Stack(matchmaker=0, jobs=0) as stack:
        ada = await visit("Ada", port=stack.gateway.ports["http"])
        outage = Outage(stack, ada.page)
        await against_bots(ada, turn_seconds=599)
        turn, clock = ada.page.locator(".whose-turn"), ada.page.locator(".turn .clock")
        await outage.begin()
        await expect(turn).to_have_text("Waiting for the server.")
        stopped = await clock.text_content()
        await outage.wait_until_noticeable()
        assert await clock.text_content() == stopped

        await outage.end()
        await expect(turn).to_have_text("Your turn.")
        minutes, seconds = map(int, (await clock.text_content()).split(":"))
        assert 599 - 60 * minutes - seconds <= outage.most_seconds_played()
        await ada.page.close()


JUDGE = """async (cases) => {
  const { Position, cellsOf, PIECES } = await import("/games/blokus/rules.js");
  return cases.map(({ moves, seat, tries }) => {
    const position = new Position(moves, seat);
    return {
      problems: tries.map((move) => position.problem(cellsOf(move))),
      fitting: [...PIECES.keys()].filter((piece) => position.fits(piece)),
    };
  });
}"""


def refusal_of(board, seat, move):
    try:
        msgspec.json.decode(msgspec.json.encode(board), type=Board).place(seat, move)
    except Refused as refusal:
        return refusal.code


async def test_the_preview_judges_moves_as_the_server_does(visit):
    random, board, moves, cases, expected = Random(1), Board.after(), [], [], []
    for seat in [*range(SEATS)] * len(PIECES):
        if not board.can_move(seat):
            continue
        hand, legal = board.hands[seat], board.legal_moves(seat)
        tries = random.choices(legal, k=10) + [
            PlacePiece(random.choice(hand), *random.choices(range(SIZE), k=2), rotation, flipped)
            for rotation in ROTATIONS * 4
            for flipped in (False, True)
        ]
        cases.append(
            {"moves": [*moves], "seat": seat, "tries": [*map(msgspec.structs.asdict, tries)]}
        )
        problems = [refusal_of(board, seat, move) for move in tries]
        expected.append((problems, {move.piece for move in legal}, set(hand)))
        move = easy(board, seat, random)
        board.place(seat, move)
        moves.append(msgspec.structs.asdict(move) | {"seat": seat})

    judged = await (await visit()).page.evaluate(JUDGE, cases)
    for found, (problems, fitting, hand) in zip(judged, expected, strict=True):
        assert found["problems"] == problems
        assert set(found["fitting"]) & hand == fitting
    assert len({code for problems, _, _ in expected for code in problems}) == 5
