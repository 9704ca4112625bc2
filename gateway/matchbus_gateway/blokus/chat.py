"""Chat and invitations, to and from players of any protocol."""

from typing import TYPE_CHECKING, Annotated, Final

import msgspec

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.model import OnlinePlayer
from matchbus.native import pushes, requests
from matchbus_gateway.blokus.envelope import Envelope, frame, to_json
from matchbus_gateway.blokus.objects import GAME, find_lobby, known_as

if TYPE_CHECKING:
    from matchbus_gateway.blokus.session import BlokusSession

_Number = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_SERVER: Final = ("server", -1)


class _Sent(msgspec.Struct):
    """A client's Message. All but the text is relayed to recipients on this protocol."""

    message: str = ""
    id: _Number = 0
    hubid: _Number = 0
    recipientid: _Number = 0
    recipientpseudo: Annotated[str, msgspec.Meta(max_length=64)] = ""


class _Named(msgspec.Struct):
    id: _Number


class _Invitation(msgspec.Struct):
    sender: _Named
    recipient: _Named
    lobby: _Named


_decode_push = msgspec.json.Decoder(pushes.Chat | pushes.Invitation).decode
_decode_chat_relay = msgspec.json.Decoder(tuple[_Sent, tuple[str, int]]).decode
_decode_online = msgspec.msgpack.Decoder(OnlinePlayer).decode


async def broadcast(session: "BlokusSession", request: Envelope) -> None:
    if sent := request.payload(_Sent):
        await _say(session, sent, None)


async def whisper(session: "BlokusSession", request: Envelope) -> None:
    if sent := request.payload(_Sent):
        recipient = await _find_player(session, sent.recipientid)
        if session.room is None or recipient in session.room.members:
            await _say(session, sent, recipient)


async def _say(session: "BlokusSession", sent: _Sent, recipient: str | None) -> None:
    text, sent.message = sent.message, ""
    await session.ask(requests.Say(text, recipient), to_json((sent, _holder(session))).decode())


async def invite(session: "BlokusSession", request: Envelope) -> None:
    sent = request.payload(_Invitation)
    try:
        if sent is None or session.player is None or sent.sender.id != session.player.number:
            raise Refused("bad_message")
        room = await find_lobby(session.gateway, sent.lobby.id)
        recipient = await _find_player(session, sent.recipient.id)
        await session.ask(requests.Invite(recipient, room), to_json(request).decode())
    except Refused:
        session.reply(request, "InvitationFailed", request.data_type, request.content() or None)
        raise


async def _find_player(session: "BlokusSession", number: int) -> str:
    try:
        stored = await session.gateway.read("HGET", keys.ONLINE, number)
    except REDIS_ERRORS:
        raise Refused("unavailable") from None
    if stored is None:
        raise Refused("no_such_player")
    return _decode_online(stored).player.id


def _holder(session: "BlokusSession") -> tuple[str, int]:
    room, state = session.room, session.state
    if room is None or state not in ("lobby", "game"):
        return _SERVER
    return state, room.number if state == "lobby" else room.serial


def show(session: "BlokusSession", push: bytes) -> bytes:
    """The frame for a native push, or nothing if this client has no use for it."""
    is_demo = session.player is None or session.player.is_guest
    holder = _holder(session)
    return session.gateway.once(
        (show, is_demo, holder), lambda: _transcode(session, push, holder, is_demo)
    )


def _transcode(
    session: "BlokusSession", push: bytes, holder: tuple[str, int], is_demo: bool
) -> bytes:
    try:
        news = _decode_push(push)
    except msgspec.ValidationError:
        return b""
    if isinstance(news, pushes.Invitation):
        return _show_invitation(session, news) if news.game == GAME and not is_demo else b""
    if news.scope == "room":
        return b"" if holder == _SERVER else _show_chat(session, news, holder)
    return b"" if is_demo else _show_chat(session, news, _SERVER)


def _show_chat(session: "BlokusSession", chat: pushes.Chat, holder: tuple[str, int]) -> bytes:
    sent, holder = _decode_chat_relay(chat.relay) if chat.relay else (_Sent(), holder)
    if chat.scope == "private":
        sent.recipientid, sent.recipientpseudo = known_as(session.player, None)
    sender, pseudo = known_as(chat.sender, session.room if chat.scope == "room" else None)
    message = {
        "id": sent.id,
        "senderId": sender,
        "senderPseudo": pseudo,
        "hubId": sent.hubid,
        "holderType": holder[0],
        "holderId": holder[1],
        "recipientId": sent.recipientid,
        "recipientPseudo": sent.recipientpseudo,
        "message": chat.text,
        "clientId": sender,
    }
    name = "SendMessage" if chat.scope == "private" else "BroadcastMessage"
    return frame(name, "Message", to_json(message))


def _show_invitation(session: "BlokusSession", invitation: pushes.Invitation) -> bytes:
    if not invitation.number:
        return b""
    ids = (invitation.sender.number, known_as(session.player, None)[0], invitation.number)
    truth = _Invitation(*map(_Named, ids))
    sent = msgspec.json.decode(invitation.relay or "{}", type=Envelope)
    payload = sent.content() or b""
    return frame(
        "Invitation",
        sent.data_type,
        payload if _reads_as(payload, truth) else to_json(truth),
        sent.callback,
    )


def _reads_as(payload: bytes, invitation: _Invitation) -> bool:
    """We match keys in any case and a recipient may not, which must not let a sender be forged."""
    try:
        return msgspec.json.decode(payload, type=_Invitation) == invitation
    except msgspec.DecodeError:
        return False
