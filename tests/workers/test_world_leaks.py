"""What a world remembers of those who have gone."""

import msgspec

from matchbus.bus import keys
from matchbus_workers.stored import Record
from tests.support.meadow import GAMES, Pick
from tests.support.stack import Stack, eventually


async def test_a_world_forgets_one_who_left_while_their_gateway_was_dead(guest):
    with Stack(games=GAMES, gateway=2, matchmaker=0, jobs=0) as stack:
        staying, dying = stack.all("gateway")
        ada, bo = await guest(staying.ws_url), await guest(dying.ws_url)
        room = await ada.create_room("meadow", start=True)
        world = await ada.next_match()
        await bo.join_room(room.id)
        await bo.next_match()
        records = keys.shard(stack.room(room.id).match.shard).records

        async def linked():
            await world.play(Pick())  # Only a match that has changed is stored again.
            stored = stack.redis.hget(records, world.id)
            return set(msgspec.msgpack.decode(stored, type=Record).links) if stored else set()

        async def has_links(*players):
            return await linked() == {each.player.id for each in players}

        await eventually(lambda: has_links(ada, bo), "both to be stored")
        dying.kill()
        await ada.kick(bo.player.id)
        await eventually(lambda: has_links(ada), "the world to forget Bo")
