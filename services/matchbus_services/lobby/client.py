"""The lobby from outside its partitions: reading their documents, and sending them messages."""

import asyncio
from collections.abc import Iterable
from itertools import chain
from typing import Any

import msgspec

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import Bus
from matchbus.bus.lobby import Evict, Route, to_every_partition
from matchbus.bus.messages import to_partition
from matchbus.bus.server import server_microseconds
from matchbus_services.lobby.documents import Document, PlayerSession
from matchbus_services.lobby.store import assemble, field_name, grouped
from matchbus_services.lobby.transaction import DocumentT

DELETED = Refused("bad_token", "Your account has been deleted.")


async def _read(bus: Bus, partition: int, command: str, *fields: str) -> Any:
    tag = keys.partition_tag(bus.tags, partition)
    return await bus.shared(tag).call(command, keys.partition(tag, partition).documents, *fields)


async def read_documents(bus: Bus) -> list[Document]:
    """Everything that the lobby holds, for an operator."""
    documents = []
    for number in range(keys.PARTITIONS):
        documents += assemble(await _read(bus, number, "HVALS"))
    return documents


async def read_sessions(bus: Bus) -> list[PlayerSession]:
    """Of the players who are connected or hold a place."""
    sessions = (each for each in await read_documents(bus) if isinstance(each, PlayerSession))
    return [session for session in sessions if session.route or session.claim]


async def find_sessions(bus: Bus, players: Iterable[str]) -> list[PlayerSession]:
    wanted = grouped((keys.partition_of(id), field_name(PlayerSession, id)) for id in players)
    found = await asyncio.gather(*(_read(bus, number, "HMGET", *names) for number, names in wanted))
    return [
        each for each in assemble(filter(None, chain(*found))) if isinstance(each, PlayerSession)
    ]


async def read_document(
    bus: Bus, partition: int, kind: type[DocumentT], id: str
) -> DocumentT | None:
    """A room comes without its members."""
    stored = await _read(bus, partition, "HGET", field_name(kind, id))
    return msgspec.msgpack.decode(stored, type=kind) if stored else None


async def tell_partition(bus: Bus, id: str, message: object) -> None:
    """The one that holds that player or room."""
    tag = keys.tag_of(bus.tags, id)
    await bus.shared(tag).write([to_partition(tag, keys.partition_of(id), [message])])


async def evict(bus: Bus, subject: str, refusal: Refused, asked_by: Route | None = None) -> None:
    """Put players out. Call it once the database has been changed."""
    now = await server_microseconds(bus) // 1000
    order = Evict(
        subject=subject, code=refusal.code, reason=refusal.reason, at=now, asked_by=asked_by
    )
    if refusal is DELETED:
        tag = keys.tag_of(bus.tags, subject)
        await bus.shared(tag).call("UNLINK", keys.chat_log(tag, subject))
    for tag, commands in to_every_partition(bus.tags, order).items():
        await bus.shared(tag).write(commands)
