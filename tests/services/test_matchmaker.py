"""A matchmaker's passes, with no lobby."""

from matchbus import Seating, Ticket, match_by_rating
from matchbus.bus.lobby import QueueEntry
from matchbus_services.matchmaker.blocks import match_apart


def test_a_large_table_forms_however_many_of_its_players_block_another():
    entries = {str(n): QueueEntry(str(n), 0, [f"p{n}"], blocked=[f"p{n ^ 1}"]) for n in range(16)}
    tickets = [Ticket(id, 1, 0, waited=60) for id in entries]
    seating = Seating(fewest=2, most=16)
    (lineup,) = match_apart(tickets, entries, lambda left: match_by_rating(left, seating))
    assert sorted(int(ticket.id) // 2 for ticket in lineup.teams[0]) == list(range(8))
