"""Turns a lineup into a room whose match is starting."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import msgspec

from matchbus import Lineup
from matchbus.bus.rooms import Room
from matchbus.model import Player, RoomSettings
from matchbus_services.lobby.desk import Desk
from matchbus_services.lobby.documents import Visit, visit_key
from matchbus_services.lobby.matches import start_match
from matchbus_services.lobby.membership import admit, depart, open_room, save_room
from matchbus_services.lobby.seats import seat_bot, seat_player
from matchbus_services.matchmaker.queues import Queue
from matchbus_services.matchmaker.tickets import Party, find_party, party_key, tear_up

Sitter = tuple[Player, dict[str, Any]]


async def load_parties(desk: Desk, lineups: Sequence[Lineup]) -> dict[str, Party]:
    """The lineups' tickets that still stand, with their visits read ahead."""
    tickets = [ticket.id for lineup in lineups for team in lineup.teams for ticket in team]
    await desk.ledger.fetch(map(party_key, tickets))
    parties = {id: party for id in tickets if (party := await find_party(desk, id))}
    members = (member for party in parties.values() for member in party.members)
    await desk.ledger.fetch(visit_key(member.player) for member in members)
    return parties


async def seat_lineup(desk: Desk, queue: Queue, teams: list[list[Party]], *, bots: bool) -> None:
    """Raises Refused if the lineup is no legal table, or no server can take it."""
    parties = [party for team in teams for party in team]
    visits: dict[str, Visit] = {}
    for party in parties:
        for visit in await tear_up(desk, party, "matched"):
            await depart(desk, visit)
            visits[visit.player.id] = visit
    # The server opens this room, so it counts against no player's address.
    master = msgspec.structs.replace(next(iter(visits.values())), address="")
    options = dict(desk.games.find(queue.game).game.modes[queue.mode])
    room = await open_room(desk, master, queue.game, options, RoomSettings())
    room.mode = None if _has_chosen_rivals(room, parties, visits, bots=bots) else queue.mode
    for visit in visits.values():
        admit(desk, room, visit)
        desk.save_visit(visit)
    sitters = [
        [
            (visits[member.player].player, choices)
            for party in team
            for member in party.members
            for choices in member.seats
        ]
        for team in teams
    ]
    _fill_seats(desk, room, sitters, bots=bots)
    await start_match(desk, room)
    save_room(desk, room)


def _has_chosen_rivals(
    room: Room, parties: list[Party], visits: dict[str, Visit], *, bots: bool
) -> bool:
    """A master queues a room unasked, so such a match would let them farm whoever is in it."""
    if len(parties) == 1 and not bots:
        return True
    return not room.seating.teams and any(
        sum(not visits[member.player].player.is_guest for member in party.members) > 1
        for party in parties
    )


def _fill_seats(desk: Desk, room: Room, teams: list[list[Sitter]], *, bots: bool) -> None:
    """Teams sit alternately, as they do when players join a room one by one."""
    for row in zip_longest(*teams):
        for number, sitter in enumerate(row):
            if sitter:
                team = number if room.seating.teams else None
                seat_player(desk, room, sitter[0], team=team, choices=sitter[1], extra=True)
    levels = desk.games.find(room.game).game.bots
    while bots and None in room.seats:
        seat_bot(desk, room, None, levels[len(levels) // 2])
