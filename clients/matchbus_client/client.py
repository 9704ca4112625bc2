"""The native protocol's requests, as methods."""

import asyncio
from collections.abc import Mapping, Sequence
from types import NoneType
from typing import Any, Self, TypeVar

import msgspec

from matchbus import Options, Refused
from matchbus.model import GameInfo, OnlinePlayer, Player, RoomSettings, RoomStatus, RoomView
from matchbus.native import account, matchmaking, profiles, pushes, replays, requests, social
from matchbus.native.base import Request
from matchbus.native.correspondence import CorrespondenceSummary, ListCorrespondence
from matchbus.native.pushes import ListedRoom
from matchbus_client.connection import Connection
from matchbus_client.correspondence import CorrespondenceMatch
from matchbus_client.match import Match

T = TypeVar("T")

DEFAULT_SETTINGS = RoomSettings()
RETRY_SECONDS = 0.1
QUEUE_FAILURES = {
    "timed_out": "No match was found in time.",
    "cancelled": "You are no longer in the queue.",
    profiles.NO_LOADOUT: "The match did not start, since a loadout could not be made.",
}


class Client(Connection):
    """Use as `async with Client(url) as client`. Each request may raise Refused or Disconnected."""

    _returned: Match | None = None
    _unreturned: str | None = None
    """A correspondence match whose room is being left, until `next_correspondence` returns it."""

    async def __aenter__(self) -> Self:
        await self.open()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def sign_in_guest(self, name: str) -> Player:
        return await self._greet(requests.SignInGuest(name))

    async def sign_in(self, name: str, password: str, *, register: bool = False) -> Player:
        return await self._greet(requests.SignIn(name, password, register))

    async def sign_in_credentials(self, player_id: int, access_token: str, client: str) -> Player:
        return await self._greet(requests.SignInCredentials(player_id, access_token, client))

    async def sign_in_token(self, token: str, name: str | None = None) -> Player:
        return await self._greet(requests.SignInToken(token, name))

    async def resume(self, token: str) -> Player:
        return await self._greet(requests.Resume(token))

    async def sign_out(self) -> None:
        await self._do(requests.SignOut())

    async def link_password(self, name: str, password: str) -> Player:
        """A guest becomes an account, and keeps their id, seats and history."""
        return await self._greet(account.LinkPassword(name, password))

    async def link_token(self, token: str) -> Player:
        return await self._greet(account.LinkToken(token))

    async def change_password(self, password: str, new_password: str) -> None:
        await self._greet(account.ChangePassword(password, new_password))

    async def account_info(self) -> account.AccountInfo:
        return await self.request(account.GetAccount(), account.AccountInfo)

    async def end_sessions(self, session: str | None = None) -> None:
        """One of `account_info().sessions`, or all but this one."""
        await self._do(account.EndSessions(session))

    async def export_data(self) -> dict[str, Any]:
        page = await self._retrying(account.ExportData(), account.Export, "too_fast")
        data, history = page.data, page.history
        while page.next is not None:
            page = await self._retrying(account.ExportData(page.next), account.Export, "too_fast")
            history += page.history
        return data | {"history": msgspec.to_builtins(history)}

    async def delete_account(self, password: str = "") -> None:
        await self._do(account.DeleteAccount(password))

    async def games(self) -> list[GameInfo]:
        return await self.request(requests.ListGames(), list[GameInfo])

    async def rooms(
        self,
        game: str | None = None,
        *,
        watch: bool = False,
        status: RoomStatus | None = None,
        name: str | None = None,
        limit: int | None = None,
        after: str | None = None,
    ) -> list[ListedRoom]:
        """With `watch`, `Rooms` pushes follow until the connection drops.

        For the next page, give the last room's `cursor` as `after`.
        """
        request = requests.ListRooms(game, watch, status, name, limit, after)
        return await self.request(request, list[ListedRoom])

    async def find_players(self, name: str = "") -> list[OnlinePlayer]:
        return await self.request(requests.FindPlayers(name), list[OnlinePlayer])

    async def create_room(
        self,
        game: str,
        options: Mapping[str, Any] | None = None,
        settings: RoomSettings = DEFAULT_SETTINGS,
        *,
        sit: bool = True,
        bots: Sequence[str] = (),
        start: bool = False,
        auto_start: bool = True,
        leave: bool = False,
    ) -> RoomView:
        """With `leave`, here and below, the present room is left if the request succeeds."""
        fields = (game, dict(options or {}), settings, sit, list(bots), start, auto_start)
        return await self._enter(requests.CreateRoom(*fields, leave=leave))

    async def join_room(self, room: str, *, sit: bool = True, leave: bool = False) -> RoomView:
        return await self._enter(requests.JoinRoom(room, sit, leave=leave))

    async def observe(self, room: str, *, leave: bool = False) -> RoomView:
        return await self._enter(requests.Observe(room, leave=leave))

    async def leave_room(self) -> None:
        await self._do(requests.LeaveRoom())

    async def configure_room(
        self, options: dict[str, Any] | None = None, settings: RoomSettings | None = None
    ) -> None:
        await self._do(requests.ConfigureRoom(options, settings))

    async def sit(
        self,
        seat: int | None = None,
        *,
        team: int | None = None,
        choices: dict[str, Any] | None = None,
        extra: bool = False,
    ) -> None:
        await self._do(requests.Sit(seat, team, choices, extra))

    async def stand(self, seat: int | None = None) -> None:
        await self._do(requests.Stand(seat))

    async def set_bot(self, seat: int, level: str | None) -> None:
        await self._do(requests.SetBot(seat, level))

    async def kick(self, player: str) -> None:
        await self._do(requests.Kick(player))

    async def start_match(self) -> Match:
        await self._start()
        return await self.next_match()

    async def _start(self) -> None:
        """What `next_match` has yet to report is older than the match that this starts."""
        earlier = self.match
        self._queue_state = self._unseen = self._unreturned = None
        await self._do(requests.StartMatch())
        if self.match is earlier:
            self._returned = earlier

    async def rematch(self, *, agree: bool = True) -> None:
        await self._do(requests.Rematch(agree))

    async def next_match(self) -> Match:
        """Wait for a match that this has not returned before.

        Raises:
            Refused: the player's ticket has ended as `timed_out` or `cancelled`, or the match
                has ended before its first view. Or the match is a `correspondence` one.
        """
        await self._next_start()
        if self.match is None or self.match is self._returned:
            raise Refused("correspondence", "This match is played by `next_correspondence`.")
        self._returned = self.match
        return self.match

    async def start_correspondence(self) -> CorrespondenceMatch:
        await self._start()
        return await self.next_correspondence()

    async def next_correspondence(self) -> CorrespondenceMatch:
        """Wait for a room or queue to start one, and leave the room. Raises as `next_match`."""
        match = await self.correspondence(self._unreturned or await self._next_correspondence_id())
        if self.room and self.room.correspondence == match.id:
            self._unreturned = match.id
            await self.leave_room()
        self._unreturned = None
        return match

    async def _next_correspondence_id(self) -> str:
        await self._next_start()
        if not (self.room and self.room.correspondence):
            raise Refused("live_match", "This match is played by `next_match`.")
        return self.room.correspondence

    async def correspondence(self, match: str) -> CorrespondenceMatch:
        found = CorrespondenceMatch(match, self, self._pushes)
        await found.refresh()
        return found

    async def list_correspondence(self) -> list[CorrespondenceSummary]:
        return await self.request(ListCorrespondence(), list[CorrespondenceSummary])

    async def _next_start(self) -> None:
        def started() -> bool:
            return self.match is not self._returned or bool(self.room and self.room.correspondence)

        await self.until(lambda: started() or (not self._resuming and self._failure()))
        if not started() and (failure := self._failure()):
            self._queue_state = self._unseen = None
            raise failure

    def _failure(self) -> Refused | None:
        if self._queue_state in QUEUE_FAILURES:
            return Refused(self._queue_state, QUEUE_FAILURES[self._queue_state])
        last = self.room.last_match if self.room and not self.room.match else None
        if last and last.match == self._unseen:
            outcome = last.outcome
            return Refused(outcome.aborted or "match_over", outcome.reason or "The match is over.")
        return None

    async def say(self, text: str, *, to: str | None = None) -> None:
        await self._do(requests.Say(text, to))

    async def invite(self, player: str, room: str | None = None) -> None:
        await self._do(requests.Invite(player, room))

    async def contacts(self) -> list[social.Contact]:
        """Friends with their status, requests either way, and blocked players."""
        return await self.request(social.ListContacts(), list[social.Contact])

    async def add_friend(self, player: str | None = None, *, name: str | None = None) -> None:
        """Ask a player, or the account with that `name`, or accept their request."""
        await self._do(social.AddFriend(player, name))

    async def remove_friend(self, player: str) -> None:
        await self._do(social.RemoveFriend(player))

    async def block(self, player: str) -> None:
        await self._do(social.Block(player))

    async def unblock(self, player: str) -> None:
        await self._do(social.Unblock(player))

    async def report(self, player: str, reason: str, *, match: str | None = None) -> None:
        await self._do(social.Report(player, reason, match))

    async def profile(self, game: str, kind: type[T]) -> T:
        """`kind` is the game's `profile_type`, or `dict`."""
        return msgspec.convert((await self.profile_info(game)).profile, kind, str_keys=True)

    async def profile_info(self, game: str) -> profiles.ProfileInfo:
        return await self.request(profiles.GetProfile(game), profiles.ProfileInfo)

    async def set_loadout(self, game: str, request: Options | Mapping[str, Any]) -> Any:
        """Keep a request for all later matches. Returns the loadout, as plain JSON data."""
        plain = msgspec.to_builtins(request if isinstance(request, Options) else dict(request))
        return await self.request(profiles.SetLoadout(game, plain), object)

    async def loadout(self, game: str) -> Any:
        return await self.request(profiles.GetLoadout(game), object)

    async def join_queue(
        self,
        game: str,
        mode: str | None = None,
        *,
        local_seats: int = 1,
        choices: Sequence[dict[str, Any]] = (),
        timeout_seconds: float = 120,
    ) -> None:
        await self._do(
            matchmaking.JoinQueue(game, mode, local_seats, list(choices), timeout_seconds)
        )

    async def leave_queue(self) -> None:
        await self._do(matchmaking.LeaveQueue())

    async def leaderboard(
        self, game: str, mode: str | None = None, *, offset: int = 0, limit: int = 50
    ) -> list[matchmaking.Standing]:
        request = matchmaking.GetLeaderboard(game, mode, offset, limit)
        return await self.request(request, list[matchmaking.Standing])

    async def history(
        self, player: str | None = None, *, offset: int = 0, limit: int = 20
    ) -> list[matchmaking.HistoryEntry]:
        request = matchmaking.GetHistory(player, offset, limit)
        return await self.request(request, list[matchmaking.HistoryEntry])

    async def replay(self, match: str, seat: int | None = None) -> replays.ReplayInfo:
        """Waits while the server prepares it, as does `replay_page`."""
        return await self._retrying(replays.GetReplay(match, seat), replays.ReplayInfo)

    async def replay_page(
        self, match: str, page: int, seat: int | None = None
    ) -> replays.ReplayPage:
        return await self._retrying(replays.GetReplayPage(match, page, seat), replays.ReplayPage)

    async def _retrying(
        self, request: Request, result: type[T], while_refused: str = "replay_not_ready"
    ) -> T:
        while True:
            try:
                return await self.request(request, result)
            except Refused as refusal:
                if refusal.code != while_refused:
                    raise
            await asyncio.sleep(RETRY_SECONDS)

    async def _do(self, request: Request) -> None:
        await self.request(request, NoneType)

    async def _greet(self, greeting: Request) -> Player:
        return (await self.request(greeting, pushes.Welcome)).player

    async def _enter(self, request: Request) -> RoomView:
        await self._do(request)
        if self.room is None:  # A `room_left` came right after the reply.
            raise Refused("not_in_room", "You are no longer in the room.")
        return self.room
