"""What a session tells its protocol."""

from abc import abstractmethod
from typing import Self

from matchbus.bus.lobby import RoomState
from matchbus.bus.messages import MatchUpdate, SeatSnapshot
from matchbus.model import ExitCause
from matchbus.native.pushes import Rooms
from matchbus.runtime.records import Outcome
from matchbus_gateway.net.connection import ClientConnection, SocketHandler


class Listener(SocketHandler):
    """Its hooks may write to the connection, and do not wait."""

    __slots__ = ()
    connection: ClientConnection
    resumes = False
    """Whether the client gets a token, and sends unacknowledged commands again after a snapshot."""
    traits: tuple[str, ...] = ()

    @abstractmethod
    def on_room(self, room: RoomState, previous: RoomState | None) -> None:
        """The player has entered `room`, or it has changed."""

    @abstractmethod
    def on_room_exit(self, why: ExitCause) -> None: ...

    @abstractmethod
    def on_snapshot(self, snapshot: SeatSnapshot, update: MatchUpdate, peer: Self | None) -> None:
        """The whole match, at its start and after each gap. `peer` is up to date with it."""

    @classmethod
    @abstractmethod
    def present(cls, audience: dict[int, Self], update: MatchUpdate) -> None:
        """Show the next events to this protocol's listeners, by connection, encoding them once."""

    def on_stall(self) -> None:
        """The match stands still, until the next update or snapshot."""

    @abstractmethod
    def on_match_end(self, match: str, outcome: Outcome) -> None:
        """After the last events. The player is still in the room."""

    def on_push(self, push: bytes, attachment: bytes) -> None:
        """The JSON of a native push: chat, an invitation or a queue's status."""

    def on_list(self, changes: Rooms) -> None:
        """For those given to `RoomDirectory.watch`."""

    @abstractmethod
    def on_sign_in_lost(self) -> None:
        """The lobby no longer knows this sign-in, which is to be made again."""

    def on_signed_out(self, code: str, reason: str) -> None:
        """The lobby has ended this sign-in, as when the player signs in elsewhere."""
        self.connection.dismiss(code, reason)
