"""Answers gateways' queries, each in a task of its own."""

from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

import msgspec

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.bus.messages import encode
from matchbus.bus.queries import Query, QueryAnswer
from matchbus.logs import log
from matchbus.node import Node
from matchbus.runtime.values import sendable_refusal
from matchbus_services.storage.database import DatabaseUnavailable

MAX_AT_ONCE = 4096

QueryT = TypeVar("QueryT", bound=Query)


class QueryRunner(Generic[QueryT]):
    def __init__(
        self, node: Node, fill_in: Callable[[QueryT, QueryAnswer], Awaitable[None]]
    ) -> None:
        """Whatever `fill_in` raises becomes a refusal."""
        self.busy = 0
        """Queries not yet answered."""
        self._node = node
        self._fill_in = fill_in

    def take(self, query: QueryT) -> None:
        self.busy += 1
        self._node.spawn(self._reply(query))

    async def _reply(self, query: QueryT) -> None:
        answer = QueryAnswer(query.route.connection, query.number)
        try:
            if self.busy > MAX_AT_ONCE:
                raise Refused("unavailable", "The server is too busy to do that. Try again.")
            await self._fill_in(query, answer)
        except Exception as error:
            refusal = _refusal(error)
            answer.code, answer.reason = refusal.code, refusal.reason
        try:
            channel = keys.process_channel(query.route.gateway)
            await self._node.bus.shared().call("PUBLISH", channel, encode(answer))
        except REDIS_ERRORS as error:
            await self._node.bus.back_off(error)
        finally:
            self.busy -= 1


def _refusal(error: Exception) -> Refused:
    if isinstance(error, Refused):
        return sendable_refusal(error)
    if isinstance(error, msgspec.DecodeError):
        return Refused("bad_message", str(error)[:200])
    if isinstance(error, DatabaseUnavailable):
        reason = "The server's database is unavailable for now. Guests can still play."
        return Refused("unavailable", reason)
    if isinstance(error, REDIS_ERRORS):
        return Refused("unavailable", "The server could not do that just now. Try again.")
    log.exception("query failed")
    return Refused("server_error", "The server failed to do that.")
