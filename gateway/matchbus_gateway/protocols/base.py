"""What the protocols share. Each is given a connection, and reaches the rest through a session."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from matchbus_gateway.net.connection import ClientConnection
from matchbus_gateway.session.listener import Listener
from matchbus_gateway.session.lobby import LobbyClient
from matchbus_gateway.session.services import Services
from matchbus_gateway.session.sign_in import Authenticator
from matchbus_gateway.session.subscription import MatchSubscription

T = TypeVar("T")

HEARTBEAT_SECONDS = 30
"""Many balancers close a TCP socket that is silent for a minute, keep-alives or not."""


class ClientProtocol(Listener):
    __slots__ = ("_anonymous_seconds", "auth", "connection", "lobby", "match", "services")
    sign_in_seconds = 300

    def __init__(self, services: Services, connection: ClientConnection) -> None:
        self.services = services
        self.connection = connection
        self.match = MatchSubscription(services.feeds, self)
        self.lobby = LobbyClient(services.lobby, self, self.match)
        self.auth = Authenticator(services.queries, self.lobby)
        self._anonymous_seconds = 0

    def patience(self) -> tuple[int, int]:
        """A client may stall for ten seconds, and a balancer close a socket that idles for 30."""
        return (5, 18) if self.lobby.room else (20, 50)

    def can_move(self) -> bool:
        room = self.lobby.room
        playing = self.match.feed or (room and room.view.phase != "waiting")
        return self.auth.resumable or not playing

    def on_second(self) -> None:
        self._anonymous_seconds = 0 if self.lobby.identity else self._anonymous_seconds + 1
        if self._anonymous_seconds > self.sign_in_seconds:
            self.connection.dismiss("idle", "You did not sign in in time.")
        elif self.connection.quiet_seconds % HEARTBEAT_SECONDS == HEARTBEAT_SECONDS - 1:
            self.send_heartbeat()

    def send_heartbeat(self) -> None:
        """Write something that changes nothing."""

    def on_sign_in_lost(self) -> None:
        self.connection.in_turn(self.auth.recover, urgent=True)

    def on_close(self) -> None:
        self.services.rooms.unwatch(self)
        self.lobby.drop()


class _Memo:
    def __init__(self) -> None:
        self._event: object = None
        self._made: dict[Hashable, Any] = {}

    def once(self, event: object, key: Hashable, make: Callable[[], T]) -> T:
        """`make()`, shared by all the clients that are told of `event` one after the other."""
        if event is not self._event:
            self._event, self._made = event, {}
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made


once = _Memo().once


def websocket_framer(
    first: bytes, announce: Callable[[int], bytes] = lambda size: b""
) -> Callable[[bytes], bytes]:
    """`announce` gives what goes before a large frame."""
    short, medium, long = first + b"%c%b", first + b"\x7e%b%b", first + b"\x7f%b%b"

    def frame(payload: bytes) -> bytes:
        """Frame once what goes to many sockets, or join frames that go to one."""
        size = len(payload)
        if size < 126:
            return short % (size, payload)
        if size < 32768:
            return medium % (size.to_bytes(2), payload)
        if size < 65536:
            return announce(size) + medium % (size.to_bytes(2), payload)
        return announce(size) + long % (size.to_bytes(8), payload)

    return frame


TEXT, BINARY = b"\x81", b"\x82"
websocket_frame = websocket_framer(TEXT)
