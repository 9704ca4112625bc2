"""What the Worms and Blokus protocols share: their clients cannot say all that a room asks."""

from abc import abstractmethod
from contextlib import suppress

from matchbus import Refused
from matchbus.native.base import Request
from matchbus_gateway.protocols.base import ClientProtocol

ASK_AGAIN_SECONDS = 2


class LegacyProtocol(ClientProtocol):
    @abstractmethod
    def start_request(self) -> Request | None:
        """What the room's start awaits from this player, if the client has no message for it."""

    def ask_to_start(self) -> None:
        """Make that request in the client's place."""
        if self.start_request():
            self.connection.in_turn(self._ask_if_still_awaited)

    async def _ask_if_still_awaited(self) -> None:
        if request := self.start_request():
            with suppress(Refused):
                await self.lobby.ask(request)

    def on_second(self) -> None:
        """A refusal such as `server_full` can pass with no change to the room."""
        super().on_second()
        if self.connection.age % ASK_AGAIN_SECONDS == 0 and not self.connection.queue:
            self.ask_to_start()
