"""Chat and invitations from players of any protocol. A Blokus sender's extras come attached."""

from typing import Annotated, Final, NamedTuple

import msgspec

from matchbus.bus.lobby import RoomState
from matchbus.model import Player
from matchbus.native import pushes
from matchbus.runtime.values import UNREADABLE
from matchbus_gateway.protocols.blokus.envelope import Envelope, frame, to_json
from matchbus_gateway.protocols.blokus.objects import GAME, known_as

SERVER: Final = ("server", -1)

_Number = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


class Said(msgspec.Struct):
    """A client's Message."""

    message: str = ""
    id: _Number = 0
    hubid: _Number = 0
    recipientid: _Number = 0
    recipientpseudo: Annotated[str, msgspec.Meta(max_length=64)] = ""


class _Named(msgspec.Struct):
    id: _Number


class Invited(msgspec.Struct):
    """A client's Invitation."""

    sender: _Named
    recipient: _Named
    lobby: _Named


class Recipient(NamedTuple):
    player: Player | None
    room: RoomState | None
    holder: tuple[str, int]


_decode_push = msgspec.json.Decoder(pushes.Chat | pushes.Invitation).decode
_decode_attachment = msgspec.json.Decoder(tuple[Said, tuple[str, int]]).decode


def show(to: Recipient, push: bytes, attachment: bytes) -> bytes:
    """The frame for a native push, or nothing if this client has no use for it."""
    try:
        news = _decode_push(push)
    except msgspec.ValidationError:
        return b""
    if isinstance(news, pushes.Chat) and news.scope == "room":
        return b"" if to.holder == SERVER else _chat(to, news, attachment)
    if to.player is None or to.player.is_guest:
        return b""
    if isinstance(news, pushes.Chat):
        return _chat(Recipient(to.player, None, SERVER), news, attachment)
    return _invitation(to.player, news, attachment) if news.game == GAME and news.number else b""


def _chat(to: Recipient, chat: pushes.Chat, attachment: bytes) -> bytes:
    said, holder = _decode_attachment(attachment) if attachment else (Said(), to.holder)
    if chat.scope == "private":
        said.recipientid, said.recipientpseudo = known_as(to.player)
    sender, pseudo = known_as(chat.sender, to.room)
    message = {
        "id": said.id,
        "senderId": sender,
        "senderPseudo": pseudo,
        "hubId": said.hubid,
        "holderType": holder[0],
        "holderId": holder[1],
        "recipientId": said.recipientid,
        "recipientPseudo": said.recipientpseudo,
        "message": chat.text,
        "clientId": sender,
    }
    name = "SendMessage" if chat.scope == "private" else "BroadcastMessage"
    return frame(name, "Message", to_json(message))


def _invitation(to: Player, invitation: pushes.Invitation, attachment: bytes) -> bytes:
    truth = Invited(*map(_Named, (invitation.sender.number, to.number, invitation.number)))
    sent = msgspec.json.decode(attachment or b"{}", type=Envelope)
    payload = sent.content() or b""
    try:
        # We match keys in any case and a recipient may not, which must not let a sender be forged.
        honest = msgspec.json.decode(payload, type=Invited) == truth
    except UNREADABLE:
        honest = False
    return frame("Invitation", sent.data_type, payload if honest else to_json(truth), sent.callback)
