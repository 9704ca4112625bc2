"""What gateways ask the query service, which runs in each lobby process and uses the database.

Queries and their answers go by pub/sub, to a process's own channel, which keeps passwords off
Redis's disk.
"""

import hashlib
from typing import ClassVar

from matchbus.bus.lobby import Identity, Route
from matchbus.bus.messages import Tagged
from matchbus.model import Player
from matchbus.settings import Role

HASH_LENGTH = 32
"""In hex digits. The lobby and Redis hold a token's hash for every player online."""


def make_token(player: str, secret: str) -> str:
    """A token names its player, so that a live session is found with no look-up."""
    return f"{player}.{secret}"


def token_player(token: str) -> str:
    """Unchecked, and empty if the token names no one."""
    return token.rpartition(".")[0]


def token_hash(token: str) -> str:
    """Tokens leave a gateway only in this form. A token and its secret hash alike."""
    return hashlib.sha256(token.rpartition(".")[2].encode()).hexdigest()[:HASH_LENGTH]


class Query(Tagged, kw_only=True):
    route: Route = Route("", 0)
    number: int = 0
    address: str = ""
    """Empty for loopback."""
    after: str = ""
    """A match that the player has seen end, whose result the answer should include."""
    repeatable: ClassVar[bool] = False
    """Whether it may be sent again when no answer comes."""
    late_effect: ClassVar[bool] = False
    """Whether a copy that got no answer may yet change something."""
    role: ClassVar[Role] = "lobby"
    """That answers it."""


class Authenticate(Query, kw_only=True):
    """Answered with an identity."""

    greeting: bytes
    """JSON of a `SignInGuest`, `SignIn`, `SignInCredentials` or `SignInToken`."""
    token: str
    """The hash to store for the identity. Empty if the protocol never shows its client a token."""
    any_name: bool = False
    """The client cannot be asked for another name, so a guest's is changed instead of refused."""


class CheckToken(Query, kw_only=True):
    """For a token with no live session. Answered with an identity."""

    repeatable = True
    token: str


class CheckIdentity(Query, kw_only=True):
    """For a connection whose session the lobby has lost. Answered with an identity."""

    repeatable = True
    identity: Identity


class RevokeToken(Query, kw_only=True):
    repeatable = True
    player: Player
    token: str


class ManageAccount(Query, kw_only=True):
    """Answered with a result, or for an `AccountChange` with an identity."""

    late_effect = True
    identity: Identity
    token: str
    request: bytes
    """JSON of an `AccountRequest`."""
    new_token: str = ""
    """The hash that replaces `token` when the password changes."""


class PlayerQuery(Query, kw_only=True):
    """Answered with a result."""

    late_effect = True
    player: Player
    request: bytes
    """JSON of a request about the player's profiles, friends, blocks or reports."""
    party: list[Player] = []
    """With `GetLoadout`, others whose loadouts must be accepted too."""


class LookUp(Query, kw_only=True):
    """Answered with a result."""

    repeatable = True
    player: Player | None
    """Only `list_games` needs none."""
    request: bytes
    """JSON of a request for games, players, a leaderboard, a history or a replay."""


AnyQuery = (
    Authenticate | CheckToken | CheckIdentity | RevokeToken | ManageAccount | PlayerQuery | LookUp
)


class CorrespondenceQuery(Query, kw_only=True):
    """Answered with a result."""

    repeatable = True
    late_effect = True
    role = "jobs"
    player: Player
    request: bytes
    """JSON."""
    starting: str | None = None
    """The match that the player's room has started, which may not be stored yet."""


class QueryAnswer(Tagged):
    connection: int
    number: int
    identity: Identity | None = None
    result: bytes = b"null"
    """JSON."""
    code: str | None = None
    """Set for a refusal."""
    reason: str = ""
