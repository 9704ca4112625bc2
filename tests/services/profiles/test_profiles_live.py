"""Profiles, loadouts and rewards over the wire."""

import asyncio

import msgspec
import pytest

from examples.card_duel.game import CARDS, Collection, DeckRequest, PlayCard, View
from matchbus import Refused
from matchbus.model import RoomSettings
from matchbus.runtime.anonymous import players_of
from matchbus.runtime.replay import unpack
from matchbus_services.storage import profiles, tables
from tests.support.database import rows_of, stored_replay
from tests.support.meadow import Baskets, Close, Pick
from tests.support.orchard import Pantry
from tests.support.stack import eventually

pytestmark = pytest.mark.database


async def profile_at(client, game, kind, version):
    async def reached():
        return (await client.profile_info(game)).version >= version

    await eventually(reached, "the rewards")
    return await client.profile(game, kind)


def set_apples(stack, client, apples):
    with stack.database.write() as connection:
        version = profiles.read_profile(connection, client.player.id, "orchard").version
        data = f'{{"apples": {apples}}}'
        profiles.replace_profile(connection, client.player.id, "orchard", data, version)


async def test_a_profile_may_have_numbers_as_keys(guests, stack):
    (ada,) = await guests(1)
    with stack.database.write() as connection:
        profiles.replace_profile(connection, ada.player.id, "orchard", '{"trees": {"1": 3}}', 0)
    assert await ada.profile("orchard", Pantry) == Pantry(trees={1: 3})


async def test_a_deck_is_owned_private_and_paid_for(guests, stack):
    ada, bo, observer = await guests(3)
    for request, refusal in [
        (DeckRequest(("cat", "fox", "bear")), "not_owned"),
        ({"deck": ["cat", "dog"]}, r"\$.deck\[1\].*bad_loadout"),
        ({"coins": 5}, "`coins`.*bad_loadout"),
    ]:
        with pytest.raises(Refused, match=refusal):
            await ada.set_loadout("card_duel", request)
    with pytest.raises(Refused, match="no_profiles"):
        await ada.profile("race", dict)
    assert await ada.loadout("card_duel") == ["mouse", "cat", "fox"]
    await ada.set_loadout("card_duel", DeckRequest(("cat", "fox", "wolf")))

    seen = []
    bo.on_push = observer.on_push = seen.append
    room = await ada.create_room("card_duel")
    await bo.join_room(room.id)
    await observer.observe(room.id)
    first, second = await ada.start_match(), await bo.next_match()
    assert first.view(View).hand == ["cat", "fox", "wolf"]
    for own, other in [("cat", "mouse"), ("fox", "cat")]:
        await first.play(PlayCard(own))
        await second.play(PlayCard(other))
    await bo.leave_room()
    await first.result()
    bo.on_push = None

    assert await profile_at(ada, "card_duel", Collection, 1) == Collection(10, 1, CARDS[:5])
    assert await bo.profile("card_duel", Collection) == Collection(0, 1)
    info = await observer.replay(first.id)
    assert [(s.player, s.loadout) for s in info.seats] == [(c.player.id, b"") for c in (ada, bo)]
    shown = msgspec.json.encode([seen, await observer.replay_page(first.id, 0)])
    assert b"fox" in shown
    assert b"wolf" not in shown
    await ada.set_loadout("card_duel", DeckRequest(("cat", "fox", "bear")))

    await ada.link_password("Collector", "long enough")
    (row,) = [row for row in rows_of(stack.database, tables.profiles) if row[0] == ada.player.id]
    assert row.expires_at is None
    exported = (await ada.export_data())["profiles"]["card_duel"]
    assert (exported["profile"]["coins"], exported["request"]["deck"][2]) == (10, "bear")
    await ada.delete_account("long enough")
    assert row.player not in [other.player for other in rows_of(stack.database, tables.profiles)]
    assert row.player not in repr(unpack(stored_replay(stack.database, first.id)))


async def test_a_loadout_that_is_refused_later_starts_and_joins_nothing(guests, stack):
    ada, bo = await guests(2)
    stack.expect_errors("loadout failed")
    with pytest.raises(Refused, match="game_error"):
        await bo.set_loadout("orchard", {"ladder": "broken"})
    set_apples(stack, bo, 5)
    await bo.set_loadout("orchard", {"ladder": "golden", "price": 5})
    set_apples(stack, bo, 4)
    with pytest.raises(Refused, match="too_dear"):
        await bo.join_queue("orchard")

    room = await ada.create_room("orchard")
    await bo.join_room(room.id)
    await ada.until(lambda: ada.room.member_count == 2)
    with pytest.raises(Refused, match=f"loadout of {bo.player.name} was refused.*no_loadout"):
        await ada.join_queue("orchard")
    for attempt in (ada.start_match, bo.next_match):
        with pytest.raises(Refused, match="no_loadout"):
            await attempt()
    assert ada.room.last_match.outcome.reason == f"The loadout of {bo.player.name} was refused."

    await bo.leave_room()
    await ada.start_match()
    with pytest.raises(Refused, match="cannot afford the golden ladder"):
        await bo.join_room(room.id)
    assert bo.room is None


async def test_each_stay_in_a_world_has_its_loadout_and_its_rewards(guests, stack):
    ada, bo, cy = await guests(3)
    room = await ada.create_room("orchard", start=True)
    world = await ada.next_match()
    await world.play(Pick())
    await bo.set_loadout("orchard", {"ladder": "golden"})
    for visits in (1, 2):
        await bo.join_room(room.id)
        match = await bo.next_match()
        assert match.view(Baskets).picked[1] == 10
        await match.play(Pick())
        await bo.leave_room()
        pantry = await profile_at(bo, "orchard", Pantry, visits)
        assert pantry == Pantry(11 * visits, [("golden", True)] * visits)

    gone = bo.player
    await bo.delete_account()
    await cy.join_room(room.id)
    await (await cy.next_match()).play(Close())
    assert await profile_at(ada, "orchard", Pantry, 1) == Pantry(1, [("short", False)])
    assert await cy.profile("orchard", Pantry) == Pantry(0, [("short", False)])

    replay = unpack(stored_replay(stack.database, world.id))
    assert {ada.player.id, cy.player.id} < players_of(replay.setup, replay.inputs)
    assert gone.id not in repr(replay)
    pages = msgspec.json.encode(await ada.replay_page(world.id, 0)).decode()
    assert ada.player.name in pages
    assert gone.name not in pages + repr(replay)


async def test_a_match_that_is_cut_short_pays_only_if_it_is_a_world(guests):
    ada, bo = await guests(2)
    for game in ("card_duel", "orchard"):
        room = await ada.create_room(game, {}, RoomSettings(on_master_loss="end"))
        await bo.join_room(room.id, leave=True)
        await ada.start_match()
        match = await bo.next_match()
        if game == "orchard":
            await match.play(Pick())
        await ada.leave_room()
        assert (await match.result()).aborted == "master_left"
    assert await profile_at(bo, "orchard", Pantry, 1) == Pantry(1, [("short", False)])
    assert "card_duel" in [past.game for past in await bo.history()]
    assert await bo.profile("card_duel", Collection) == Collection()


@pytest.mark.parametrize("starting", [False, True])
async def test_a_game_whose_loadouts_hang_holds_up_no_other_game(guests, tmp_path, starting):
    *stuck, ada, bo = await guests(4)
    for number, client in enumerate(stuck):
        await client.set_loadout("orchard", {"ladder": str(tmp_path), "price": -number})
        await client.create_room("orchard")
    await bo.join_room((await ada.create_room("card_duel")).id)
    (tmp_path / "shut").touch()
    calls = [each.start_match() if starting else each.loadout("orchard") for each in stuck]
    hanging = asyncio.gather(*calls)
    try:
        await eventually(lambda: len([*tmp_path.iterdir()]) == 3, "both calls")
        assert await ada.contacts() == []
        assert await ada.loadout("card_duel")
        await ada.start_match()
    finally:
        (tmp_path / "shut").unlink()
    await hanging  # They would have been stopped, had the others waited for them.


async def test_a_game_that_aborts_in_its_loadouts_ends_no_lobby(guests, stack):
    (ada,) = await guests(1)
    stack.expect_errors("loadout failed")
    with pytest.raises(Refused, match="game_error"):
        await ada.set_loadout("blighted", {"ladder": "fatal"})
    assert await ada.loadout("blighted") == "short"


async def test_a_game_that_aborts_in_its_rewards_holds_up_no_result(guests, stack):
    (ada,) = await guests(1)
    stack.expect_errors("rewards failed")
    for game in ("blighted", "orchard"):
        await ada.create_room(game, start=True)
        await ada.next_match()
        await ada.leave_room()
    await profile_at(ada, "orchard", Pantry, 1)
    (owed,) = await eventually(lambda: rows_of(stack.database, tables.owed_rewards))
    assert (owed.game, owed.player) == ("blighted", ada.player.id)
    with stack.database.write() as connection:
        connection.execute(tables.owed_rewards.delete())


def store(stack, client, **fields):
    """As another version of the game would have."""
    with stack.database.write() as connection:
        stored = profiles.StoredProfile(**fields)
        profiles.write_profile(connection, client.player.id, "orchard", stored)


async def test_a_saved_request_outlives_a_field_that_the_game_has_dropped(guests, stack):
    (ada,) = await guests(1)
    store(stack, ada, request='{"ladder": "golden", "hat": "straw"}')
    assert await ada.loadout("orchard") == "golden"
    await ada.create_room("orchard")
    await ada.start_match()


async def test_a_profile_that_no_longer_fits_is_the_games_error(guests, stack):
    (ada,) = await guests(1)
    stack.expect_errors("profile unreadable")
    store(stack, ada, data='{"apples": "many"}')
    with pytest.raises(Refused, match="game_error"):
        await ada.profile_info("orchard")
