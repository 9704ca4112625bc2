"""Requests that join and leave a queue. Lobby replicas serve them."""

from statistics import fmean
from typing import Any

from matchbus import Refused, Seating
from matchbus.bus.rooms import Room
from matchbus.native.matchmaking import JoinQueue, LeaveQueue
from matchbus_services.lobby.allowances import count_opening
from matchbus_services.lobby.desk import Asker, Desk, Handler
from matchbus_services.lobby.documents import Visit
from matchbus_services.matchmaker.queues import Queue, find_queue
from matchbus_services.matchmaker.tickets import Traveller, issue, tell, withdraw
from matchbus_services.results.ratings import FIRST_MU, Ratings, ratings_key


async def join_queue(desk: Desk, asker: Asker, request: JoinQueue) -> None:
    own = asker.visit
    if own.ticket:
        raise Refused("already_queued", "Leave the queue first.")
    queue = find_queue(desk.games, request.game, request.mode)
    seating = queue.plan(desk.games).seating
    desk.need_memory()
    await count_opening(desk, asker)
    room = await desk.room(own.room)
    others = await _others_in(desk, room, own, seating) if room else []
    members = [
        _traveller(desk, queue, own, _asked_seats(request, _room_seats(room, own, queue))),
        *(_traveller(desk, queue, visit, _room_seats(room, visit, queue)) for visit in others),
    ]
    _check_fit(members, seating)
    skills = [await _skill(desk, queue, visit) for visit in (own, *others)]
    rating = fmean(skills, [len(member.seats) for member in members])
    party = issue(desk, queue, members, rating, int(request.timeout_seconds * 1000))
    own.ticket = party.ticket
    for visit in others:
        visit.ticket = party.ticket
        desk.save_visit(visit)
    tell(desk, party, "waiting", await desk.ledger.line.call("HLEN", queue.key) + 1)


async def _others_in(desk: Desk, room: Room, own: Visit, seating: Seating) -> list[Visit]:
    if room.phase != "waiting":
        raise Refused("match_running", "Finish or leave your match first.")
    if room.master != own.player.id:
        raise Refused("not_master", "Only its master can queue a room. Leave it to queue alone.")
    _check_size(len(room.members), seating)
    others = []
    for player, member in room.members.items():
        if player != own.player.id:
            visit = await desk.visit(player)
            if visit is None or visit.route is None:
                raise Refused("member_away", f"{member.player.name} is not connected.")
            others.append(visit)
    return others


def _room_seats(room: Room | None, visit: Visit, queue: Queue) -> list[dict[str, Any]]:
    """A member brings their seats, and their choices if the room is of the same game."""
    if room is None:
        return [{}]
    seats = filter(None, (room.seats[number] for number in room.seats_of(visit.player.id)))
    return [seat.choices if room.game == queue.game else {} for seat in seats] or [{}]


def _asked_seats(request: JoinQueue, held: list[dict[str, Any]]) -> list[dict[str, Any]]:
    count = max(request.local_seats, len(held))
    if len(request.choices) > count:
        raise Refused("bad_choices", "There are more choices than local seats.")
    return [*request.choices, *held[len(request.choices) :], *[{}] * count][:count]


def _traveller(desk: Desk, queue: Queue, visit: Visit, seats: list[dict[str, Any]]) -> Traveller:
    checked = [desk.games.choices(queue.game, choices) for choices in seats]
    return Traveller(visit.player.id, visit.route, checked)


def _check_fit(members: list[Traveller], seating: Seating) -> None:
    if any(len(member.seats) > seating.local_seats for member in members):
        most = seating.local_seats
        raise Refused("too_many_seats", f"One connection may hold {most} of this mode's seats.")
    _check_size(sum(len(member.seats) for member in members), seating)


def _check_size(players: int, seating: Seating) -> None:
    largest = seating.most // (seating.teams or 1)
    if players > largest:
        raise Refused("party_too_large", f"A party in this mode is {largest} at most.")


async def _skill(desk: Desk, queue: Queue, visit: Visit) -> float:
    player = visit.player
    ratings = None if player.is_guest else await desk.ledger.get(ratings_key(player.id), Ratings)
    return ratings.skills[queue.name].mu if ratings and queue.name in ratings.skills else FIRST_MU


async def leave_queue(desk: Desk, asker: Asker, request: LeaveQueue) -> None:
    await withdraw(desk, asker.visit)


HANDLERS: dict[type, Handler] = {JoinQueue: join_queue, LeaveQueue: leave_queue}
