"""A room's match, from the word to start until the table is free again."""

import secrets
from typing import Any, Final

import msgspec

from matchbus import Refused, Seat, Seating
from matchbus.bus import keys
from matchbus.bus.lobby import MatchAddress
from matchbus.bus.messages import LOST, Abort, Control, Join, PresenceChange, Start
from matchbus.model import LastMatch, RoomSeat, Unrated
from matchbus.native.profiles import NO_LOADOUT
from matchbus.runtime.records import ABANDONED, Outcome, Presence, Setup
from matchbus_services.lobby import correspondence
from matchbus_services.lobby.documents import Member, PendingLoadouts, Receipt, Room
from matchbus_services.lobby.messages import (
    Deliver,
    MatchEnded,
    MatchPlaced,
    PlaceMatch,
)
from matchbus_services.lobby.seats import check_seats, fit_seats
from matchbus_services.lobby.shards import free_places, shard_partition
from matchbus_services.lobby.transaction import Transaction
from matchbus_services.rated_seats import rated_seats

PLACING_MS: Final = 20_000
"""A start that has reached no shard by then was lost with Redis's last writes."""
LOADOUTS_MS: Final = 4000
"""For one attempt at them."""


def check_waiting(room: Room) -> None:
    if room.phase != "waiting":
        raise Refused("match_running", "That room's match has already started.")


def check_table(room: Room) -> None:
    """Raises Refused if those seated cannot play."""
    _check_numbers(room)
    for member in room.seated():
        if member.route is None:
            raise Refused("member_away", f"{member.player.name} is not connected.")


def _check_numbers(room: Room) -> None:
    teams = [seat.team for seat in room.seats if seat]
    fewest, most = room.seating.fewest, room.seating.most
    if not fewest <= len(teams) <= most:
        wanted = f"{fewest}" if fewest == most else f"{fewest} to {most}"
        raise Refused("not_enough_players", f"This match needs {wanted} players.")
    sizes = [teams.count(team) for team in range(room.seating.teams)]
    if room.seating.drop_in:  # Those who join later even them out.
        if any(size > most // len(sizes) for size in sizes):
            raise Refused("uneven_teams", f"A team has {most // len(sizes)} players at most.")
    elif len(set(sizes)) > 1:
        raise Refused("uneven_teams", "The teams must be of one size.")


def start_if_full(tx: Transaction, room: Room) -> None:
    """Only a room's first match starts by itself, and only with everyone there."""
    first = room.seating.starts_when_full and room.phase == "waiting" and not room.last_match
    if first and all(room.seats) and all(member.route for member in room.seated()):
        start(tx, room)


def start(tx: Transaction, room: Room) -> None:
    """Raises Refused, with nothing changed, if the table or the servers are not ready."""
    check_table(room)
    free_places(tx, room.game)
    begin(tx, room)


def _fit_to_game(tx: Transaction, room: Room, seating: Seating) -> None:
    """A deploy may have changed the game since the room was arranged. A refusal changes nothing."""
    check_seats(tx.games, room)
    fitted = msgspec.structs.replace(room, seats=list(room.seats))
    if seating != room.seating:
        fit_seats(fitted, seating)
        _check_numbers(fitted)
    correspondence.check_start(fitted)
    room.seating, room.seats = fitted.seating, fitted.seats


def begin(tx: Transaction, room: Room, id: str = "") -> None:
    plan, rules = tx.games.plan(room.game, room.options), tx.games.find(room.game)
    _fit_to_game(tx, room, plan.seating)
    seats = [seat for seat in room.seats if seat]
    queued = room.from_queue and room.last_match is None
    if room.seating.drop_in or not queued:
        room.unrated = why_unrated(tx, room)
        room.mode = None if room.unrated else tx.games.mode_of(room.game, room.options)
    room.seats = [*seats, *[None] * (len(room.seats) - len(seats))]
    room.started_at, room.rematch = tx.now, []
    room.match = MatchAddress(id or secrets.token_hex(8), "", rules.post_rate)
    setup = Setup(
        game=room.game,
        version=rules.version,
        seed=secrets.token_hex(16),
        options=plan.options,
        seats=[_match_seat(room, seat) for seat in seats],
        map=plan.map,
        seating=room.seating if room.seating.drop_in else None,
        correspondence=room.seating.correspondence,
    )
    order = Start(
        match=room.match.id,
        room=room.id,
        setup=setup,
        players=[seat.player for seat in seats],
        expected=_expected(room),
        mode=room.mode,
        unrated=room.unrated,
        queued=queued and not (room.reserved and room.unrated),  # Or histories would show it.
        listed=room.settings.listed,
        started_at=room.started_at,
    )
    if rules.profiles:
        await_loadouts(tx, room, order)
    else:
        dispatch(tx, room, order)


def dispatch(tx: Transaction, room: Room, order: Start) -> None:
    """To a shard, or to the jobs role, after which the room only tells its members the id."""
    if order.setup.correspondence:
        room.match, room.correspondence = None, order.match
        tx.effects.finished.append(order)
        if receipt := tx.get(Receipt, order.match):
            receipt.handed_over = True
    else:
        assert room.match
        version, real_time = order.setup.version, room.match.post_rate > 0
        tag, workers = tx.facts.placer.choose_tag(room.game, version, real_time=real_time)
        tx.send(keys.tag_partition(tag), PlaceMatch(start=order, tag=tag, workers=workers))


def await_loadouts(tx: Transaction, room: Room, order: Start | Join) -> None:
    # Any match that reached a shard has a result, and a world pays even if it is cut short.
    last = room.last_address if isinstance(order, Start) else None
    pending = PendingLoadouts(
        id=f"{order.match}.{tx.next_serial()}",
        due=tx.now + LOADOUTS_MS,
        room=room.id,
        game=room.game,
        order=order,
        after=last.id if last else "",
    )
    tx.add(pending)


def _match_seat(room: Room, seat: RoomSeat) -> Seat:
    if seat.player is None:
        return Seat(name=seat.name, bot=seat.bot, team=seat.team, choices=seat.choices)
    return player_seat(room.members[seat.player.id], seat.choices, seat.team)


def player_seat(member: Member, choices: dict[str, Any], team: int | None = None) -> Seat:
    player = member.player
    return Seat(
        name=player.name, player=player.id, team=team, choices=choices, traits=member.traits
    )


def _expected(room: Room) -> list[str]:
    """Gateways let a crowd in a few at a time, so the match cannot wait for it."""
    members = room.seated() if room.is_crowded else room.members.values()
    return [each.player.id for each in members if each.route or room.awaits(each.player.id)]


def why_unrated(tx: Transaction, room: Room) -> Unrated | None:
    """For a room's own match. A master could otherwise pick their rivals, or void a loss."""
    if room.seating.drop_in:
        return "drop_in"
    if not room.settings.listed:
        return "unlisted"
    if room.settings.on_master_loss == "end":
        return "ends_with_master"
    if room.has_played:
        return "rematch"
    if tx.games.mode_of(room.game, room.options) is None:
        return "custom_options"
    return why_table_is_unrated(room)


def why_table_is_unrated(room: Room) -> Unrated | None:
    if any(seat and seat.bot for seat in room.seats):
        return "bots"
    players = [seat.player if seat else None for seat in room.seats]
    teams = [seat.team if seat else None for seat in room.seats]
    return None if rated_seats(players, teams) else "guests"


def update_next_match(tx: Transaction, room: Room) -> None:
    """What a waiting room says of its next match."""
    if room.phase == "waiting":
        room.unrated = why_unrated(tx, room)
        room.rematch = [player for player in room.rematch if room.seats_of(player)]


def placed(tx: Transaction, news: MatchPlaced) -> None:
    room = tx.get(Room, news.room)
    if room is None or room.match is None or room.match.id != news.match:
        # If the match has ended meanwhile, this does nothing.
        abort = Abort(news.match, "abandoned", "Everyone has left.")
        if news.expected is None:
            abort = Abort(news.match, "lost", "The server lost this match's room.")
        _deliver(tx, news.shard, abort)
        return
    room.match = msgspec.structs.replace(room.match, shard=news.shard)
    seats = {seat.player.id: seat for seat in room.seats if seat and seat.player}
    for id in seats | dict.fromkeys(news.expected or ()):
        left = seats[id].left if id in seats else room.is_world
        presence = "left" if left else _presence(room, id)
        if presence != "here" or news.expected is None:
            tell_presence(tx, room, id, presence)
    if news.expected is None:
        ask_for_roster(tx, room)


def ask_for_roster(tx: Transaction, room: Room) -> None:
    if room.match and room.is_world:
        tell(tx, room, Join(room.match.id))


def _presence(room: Room, player: str) -> Presence:
    member = room.members.get(player)
    return "left" if member is None else "here" if member.route else "away"


def tell_presence(tx: Transaction, room: Room, player: str, presence: Presence) -> None:
    if room.match:
        generation = room.members[player].generation if player in room.members else 0
        change = PresenceChange(room.match.id, player, presence, generation, tx.next_serial())
        tell(tx, room, change)


def tell(tx: Transaction, room: Room, control: Control) -> None:
    """A match that is still starting is told how things stand once it has been placed."""
    if room.match and room.phase == "playing":
        _deliver(tx, room.match.shard, control)


def _deliver(tx: Transaction, shard: str, control: Control) -> None:
    tx.send(shard_partition(shard), Deliver(shard=shard, control=control))


def ended(tx: Transaction, news: MatchEnded) -> None:
    if room := tx.get(Room, news.room):
        (finish_as_relayed if news.relayed else finish)(room, news.match, news.outcome)


def finish_as_relayed(room: Room, match: str, outcome: Outcome) -> None:
    """A backend's retry may have started a lost match again, under the same id."""
    if not (room.reserved and outcome.aborted == LOST.aborted):
        finish(room, match, outcome)


def finish(room: Room, match: str, outcome: Outcome) -> None:
    if room.match and room.match.id == match:
        names = [seat.name if seat else "" for seat in room.seats]
        names = names[: len(outcome.ranks)] if room.is_world else room.seat_names()
        room.only_failed_starts = outcome.aborted == NO_LOADOUT and not room.has_played
        room.last_match, room.queue = LastMatch(match, outcome, names), None
        room.last_address = room.match if room.match.shard else None
        room.match, room.mode = None, None
        room.seats = [None if seat and seat.left else seat for seat in room.seats]


def abandon(tx: Transaction, room: Room) -> None:
    if room.match and room.phase == "starting":
        finish(room, room.match.id, ABANDONED)
    elif room.match:
        tell(tx, room, Abort(room.match.id, "abandoned", "Everyone has left."))


def give_up_if_overdue(tx: Transaction, room: Room) -> None:
    if room.match and room.phase == "starting" and room.started_at + PLACING_MS <= tx.now:
        finish(room, room.match.id, LOST)
