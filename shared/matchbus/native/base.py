"""What all messages of the native protocol share."""

from typing import Annotated

from msgspec import Meta

from matchbus.api.message import Message

VERSION = 1
MAX_MESSAGE_BYTES = 16 * 1024

Count = Annotated[int, Meta(ge=0, le=2**53)]


class Request(Message, kw_only=True, forbid_unknown_fields=True):
    """Answered by one `reply` or `refusal` with the same `id`. A connection's run in order."""

    id: Count = 0


class Push(Message):
    """Anything the server sends."""
