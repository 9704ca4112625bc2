"""Requests that look around and talk."""

import msgspec

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.rooms import Route
from matchbus.model import OnlinePlayer
from matchbus.native import pushes, requests
from matchbus_services.lobby.allowances import CHAT, ROWS
from matchbus_services.lobby.desk import Asker, Desk, Handler
from matchbus_services.lobby.documents import token_key
from matchbus_services.lobby.presence import end_visit
from matchbus_services.lobby.room_requests import find_room, own_room

MOST_FOUND = 50

_decode_online = msgspec.msgpack.Decoder(OnlinePlayer).decode


async def _route_to(desk: Desk, player: str) -> Route:
    visit = await desk.visit(player)
    if visit is None or visit.route is None:
        raise Refused("no_such_player", "That player is not online.")
    return visit.route


async def say(desk: Desk, asker: Asker, request: requests.Say) -> None:
    await desk.spend(CHAT, asker.visit.player.id)
    chat = pushes.Chat(asker.visit.player, "hall", request.text, asker.relay)
    if request.to is not None:
        chat.scope = "private"
        desk.ledger.push([await _route_to(desk, request.to)], chat)
    elif room := await desk.room(asker.visit.room):
        chat.scope = "room"
        desk.ledger.push((member.route for member in room.members.values()), chat)
    else:
        desk.ledger.announce(chat)


async def invite(desk: Desk, asker: Asker, request: requests.Invite) -> None:
    await desk.spend(CHAT, asker.visit.player.id)
    room = await (find_room(desk, request.room) if request.room else own_room(desk, asker))
    invitation = pushes.Invitation(
        asker.visit.player, room.id, room.game, room.name, room.number, asker.relay
    )
    desk.ledger.push([await _route_to(desk, request.player)], invitation)


async def find_players(
    desk: Desk, asker: Asker, request: requests.FindPlayers
) -> list[OnlinePlayer]:
    await desk.spend(ROWS, asker.visit.player.id, MOST_FOUND)
    call, first = desk.ledger.line.call, b"[" + request.name.casefold().encode()
    names = await call(
        "ZRANGEBYLEX", keys.ONLINE_NAMES, first, first + b"\xff", "LIMIT", 0, MOST_FOUND
    )
    numbers = [name.rpartition(b"\0")[2] for name in names]
    stored = await call("HMGET", keys.ONLINE, *numbers) if numbers else []
    return [_decode_online(entry) for entry in stored if entry]


async def sign_out(desk: Desk, asker: Asker, request: requests.SignOut) -> None:
    desk.ledger.delete(token_key(asker.visit.token))
    await end_visit(desk, asker.visit)


HANDLERS: dict[type, Handler] = {
    requests.Say: say,
    requests.Invite: invite,
    requests.FindPlayers: find_players,
    requests.SignOut: sign_out,
}
