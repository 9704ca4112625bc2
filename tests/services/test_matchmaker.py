"""A matchmaker's passes, with no lobby."""

from contextlib import closing

import pytest

from matchbus import Seating, Ticket, match_by_rating
from matchbus.bus import keys
from matchbus.bus.lobby import QueueEntry
from matchbus.bus.messages import encode
from matchbus.node import Node
from matchbus.settings import Settings
from matchbus_services.matchmaker import passes
from matchbus_services.matchmaker.blocks import match_apart
from matchbus_services.storage.database import Database, now_ms
from tests.services.lobby.model import GAMES
from tests.support.stack import Stack


def test_a_large_table_forms_however_many_of_its_players_block_another():
    entries = {str(n): QueueEntry(str(n), 0, [f"p{n}"], blocked=[f"p{n ^ 1}"]) for n in range(16)}
    tickets = [Ticket(id, 1, 0, waited=60) for id in entries]
    seating = Seating(fewest=2, most=16)
    (lineup,) = match_apart(tickets, entries, lambda left: match_by_rating(left, seating))
    assert sorted(int(ticket.id) // 2 for ticket in lineup.teams[0]) == list(range(8))


@pytest.fixture
def stack():
    with Stack(gateway=0, lobby=0, worker=0, matchmaker=0, jobs=0) as running:
        yield running


async def test_lineups_do_not_pile_up_while_no_lobby_reads_them(stack, monkeypatch):
    monkeypatch.setattr(passes, "PROPOSED_MS", 0)
    settings = Settings(redis_url=stack.redis_url, database_url=stack.database_url)
    node = Node("matchmaker", settings)
    monkeypatch.setattr(node.registry, "now", now_ms)
    inbox = keys.partition(keys.HOME, keys.partition_of("race:duel")).inbox
    for id in "ab":
        entry = QueueEntry(id, node.registry.now(), [id], guests=[id])
        stack.redis.hset(keys.queue(keys.HOME, "race:duel"), id, encode(entry))
    _, unread = (stack.redis.xadd(inbox, {"messages": b""}, id) for id in ("1-0", "2-0"))
    with closing(Database(settings)) as database:
        matcher = passes.QueueMatcher(node, GAMES, database, "race", "duel")
        assert [await matcher.make_pass(), stack.redis.xlen(inbox)] == [2, 2]
        stack.redis.xtrim(inbox, minid=unread, approximate=False)
        assert [await matcher.make_pass(), stack.redis.xlen(inbox)] == [2, 2]
    await node.bus.close()
