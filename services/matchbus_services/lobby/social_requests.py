"""Requests that look around and talk."""

import msgspec

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.rooms import Route
from matchbus.model import OnlinePlayer
from matchbus.native import pushes, requests
from matchbus_services.lobby.desk import Asker, Desk, Handler
from matchbus_services.lobby.documents import token_key
from matchbus_services.lobby.presence import end_visit
from matchbus_services.lobby.room_requests import find_room, own_room

CHAT_WINDOW_MS = 10_000
CHAT_PER_WINDOW = 50
MOST_FOUND = 50
MOST_SCANNED = 20_000

_decode_online = msgspec.msgpack.Decoder(OnlinePlayer).decode


def _count_chat(desk: Desk, asker: Asker) -> None:
    visit = asker.visit
    if desk.now - visit.chat_window >= CHAT_WINDOW_MS:
        visit.chat_window, visit.chat_count = desk.now, 0
    visit.chat_count += 1
    if visit.chat_count > CHAT_PER_WINDOW:
        raise Refused("too_fast", "You are sending too many messages. Wait a few seconds.")


async def _route_to(desk: Desk, player: str) -> Route:
    visit = await desk.visit(player)
    if visit is None or visit.route is None:
        raise Refused("no_such_player", "That player is not online.")
    return visit.route


async def say(desk: Desk, asker: Asker, request: requests.Say) -> None:
    _count_chat(desk, asker)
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
    _count_chat(desk, asker)
    room = await (find_room(desk, request.room) if request.room else own_room(desk, asker))
    invitation = pushes.Invitation(
        asker.visit.player, room.id, room.game, room.name, room.number, asker.relay
    )
    desk.ledger.push([await _route_to(desk, request.player)], invitation)


async def find_players(
    desk: Desk, asker: Asker, request: requests.FindPlayers
) -> list[OnlinePlayer]:
    prefix = request.name.casefold()
    # With more players online than this, it searches a random part of them.
    count = MOST_SCANNED if prefix else MOST_FOUND
    fields = await desk.ledger.line.call("HRANDFIELD", keys.ONLINE, count, "WITHVALUES")
    online = map(_decode_online, fields[1::2])
    found = [entry for entry in online if entry.player.name.casefold().startswith(prefix)]
    return sorted(found, key=lambda entry: entry.player.name.casefold())[:MOST_FOUND]


async def sign_out(desk: Desk, asker: Asker, request: requests.SignOut) -> None:
    desk.ledger.delete(token_key(asker.visit.token))
    await end_visit(desk, asker.visit)


HANDLERS: dict[type, Handler] = {
    requests.Say: say,
    requests.Invite: invite,
    requests.FindPlayers: find_players,
    requests.SignOut: sign_out,
}
