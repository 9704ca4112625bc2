"""The native protocol, version 1: the same messages as JSON or as MessagePack."""

from typing import Any, Union

from matchbus.native import (
    account,
    correspondence,
    matchmaking,
    profiles,
    pushes,
    replays,
    requests,
    social,
)
from matchbus.native.base import Request

REQUESTS: tuple[type[Request], ...] = (
    requests.SignInGuest,
    requests.SignIn,
    requests.SignInCredentials,
    requests.SignInToken,
    requests.Resume,
    requests.SignOut,
    requests.Ping,
    requests.ListGames,
    requests.ListRooms,
    requests.UnwatchRooms,
    requests.FindPlayers,
    requests.CreateRoom,
    requests.JoinRoom,
    requests.Observe,
    requests.LeaveRoom,
    requests.ConfigureRoom,
    requests.Sit,
    requests.Stand,
    requests.SetBot,
    requests.Kick,
    requests.StartMatch,
    requests.Rematch,
    requests.Say,
    requests.Invite,
    requests.GetFinalView,
    *matchmaking.REQUESTS,
    *replays.REQUESTS,
    *account.REQUESTS,
    *correspondence.REQUESTS,
    *profiles.REQUESTS,
    *social.REQUESTS,
)
PUSHES: tuple[type, ...] = (
    pushes.Reply,
    pushes.Refusal,
    pushes.Room,
    pushes.RoomLeft,
    pushes.Rooms,
    pushes.Chat,
    pushes.Invitation,
    pushes.Snapshot,
    pushes.Update,
    pushes.Patch,
    pushes.Probe,
    pushes.Ack,
    pushes.Rejected,
    pushes.Ended,
    pushes.Stalled,
    pushes.Heartbeat,
    pushes.Large,
    pushes.Goodbye,
    *matchmaking.PUSHES,
    *correspondence.PUSHES,
    *social.PUSHES,
)

ClientMessage: Any = Union[(requests.Play, requests.CaughtUp, *REQUESTS)]
ServerMessage: Any = Union[PUSHES]  # noqa: UP007
