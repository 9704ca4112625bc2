"""The gateway's protocols and sessions with no socket and no Redis.

A test plays the client, the lobby, the query service and the shard.
"""

import asyncio
import json
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock

import msgspec

from matchbus import Seating
from matchbus.bus import keys, lobby, queries
from matchbus.bus.lobby import Identity, MatchAddress, RoomState
from matchbus.bus.messages import MatchUpdate, SeatSnapshot, encode
from matchbus.bus.registry import Process
from matchbus.model import MemberView, Player, RoomSeat, RoomSettings, RoomView
from matchbus.settings import Settings
from matchbus_gateway.net.connection import TcpConnection
from matchbus_gateway.net.pool import ConnectionPool
from matchbus_gateway.protocols.native.protocol import NativeWebSocket
from matchbus_gateway.session.services import Services

ADA = Player("account:1", 1, "Ada")
BOB = Player("account:2", 2, "Bob")
MATCH = MatchAddress("m1", "mb.1", 0)


def room(version=1, *, id="r1", game="tally", seats=(ADA,), others=(), match=None, **changes):
    """`seats` holds players, bots' levels and None."""
    players = [*(seat for seat in seats if isinstance(seat, Player)), *others]
    view = RoomView(
        id=id,
        game=game,
        name="A room",
        settings=RoomSettings(),
        options={},
        mode=None,
        seating=Seating(fewest=1, most=len(seats)),
        phase="playing" if match else "waiting",
        master=players[0].id,
        seats=[
            RoomSeat(bot=seat) if isinstance(seat, str) else seat and RoomSeat(player=seat)
            for seat in seats
        ],
        members=[MemberView(player, False) for player in players],
        member_count=len(players),
        match=match and match.id,
        last_match=None,
    )
    return RoomState(msgspec.structs.replace(view, **changes), 7, version, match)


def update(after, *events, match=MATCH.id, **more):
    fields = {"audiences": {}, "acks": {}} | more
    encoded = [msgspec.json.encode(event) for event in events]
    return MatchUpdate(match, after, after + len(events), 0, encoded, **fields)


async def settle():
    for _ in range(10):
        await asyncio.sleep(0)


class Peer:
    """A client. `send` gives the protocol what a socket would, and `read` takes what it wrote."""

    def __init__(self, rig, protocol, *arguments):
        self._written = bytearray()
        self.transport = Mock(
            write=self._written.extend, get_write_buffer_size=self._written.__len__
        )
        self.transport.get_extra_info().dup.side_effect = OSError  # There is no socket to linger.
        opener = partial(rig.pool.admit, partial(protocol, rig.services, *arguments))
        self.connection = TcpConnection(opener, "")
        self.connection.connection_made(self.transport)
        self.id, self.protocol = self.connection.id, self.connection.handler

    async def send(self, data=None, **fields):
        self.connection.data_received(data or json.dumps(fields).encode())
        await settle()

    def read(self):
        data, self._written[:] = bytes(self._written), b""
        return data

    def messages(self):
        """What was written, as the JSON of WebSocket frames."""
        data, found = self.read(), []
        while data:
            start = {126: 4, 127: 10}.get(data[1], 2)
            end = start + (int.from_bytes(data[2:start]) or data[1])
            found.append(json.loads(data[start:end]))
            data = data[end:]
        return found

    def types(self):
        return [message["type"] for message in self.messages()]

    async def close(self):
        self.connection.connection_lost(None)
        await settle()


class Rig:
    tag = keys.HOME

    def __init__(self):
        self.queries = []
        self.stored = {}
        """What Redis holds, by key. An exception is raised once instead."""
        processes = [Process(id="lobby-1", role="lobby", hostname="", pid=0)]
        self.registry = SimpleNamespace(
            own=SimpleNamespace(id="gateway-1"),
            connected=True,
            subscribed=True,
            alive=lambda role: processes,
            now=lambda: 0,
            now_between=lambda: (0, 0),
        )
        bus = SimpleNamespace(tags=(keys.HOME,), shared=lambda *_: self, connection=lambda _: self)
        self.node = SimpleNamespace(
            id="gateway-1",
            settings=Settings(),
            bus=bus,
            registry=self.registry,
            spawn=asyncio.create_task,
        )
        self.services = Services(self.node)
        self.pool = ConnectionPool(Settings())
        self._posts = []

    async def call(self, name, key, *payload):
        if name == "PUBLISH":
            self.queries.append(msgspec.msgpack.decode(*payload, type=queries.AnyQuery))
            return 1
        if isinstance(self.stored.get(key), Exception):
            raise self.stored.pop(key)
        return self.stored.get(key)

    async def run(self, script, names, *arguments):
        return []  # No rooms are listed.

    async def write(self, commands, guards):
        self._posts += (msgspec.msgpack.decode(command[-1]) for command in commands)

    def sent(self):
        """Takes what is bound for the lobby."""
        unsent = self.services.lobby.posters[keys.HOME].unsent
        messages, unsent[:] = [message for _, message in unsent], []
        return messages

    async def posted(self):
        """Takes the plays and the kinds of control that went to shards."""
        await settle()
        posts, self._posts = self._posts, []
        plays = [tuple(play[2:]) for post in posts for play in post[1]]
        return plays, [control["type"] for post in posts for control in post[2]]

    async def notify(self, *notices):
        for notice in notices:
            list(self.services.lobby.receive(notice))
        await settle()

    async def answer(self, *notices, **refusal):
        """Answers the one call that was sent, after `notices`, and returns it."""
        (call,) = self.sent()
        await self.notify(*notices, lobby.Answer(call.route.connection, call.number, **refusal))
        return call

    async def answer_query(self, **fields):
        query = self.queries.pop()
        answer = queries.QueryAnswer(query.route.connection, query.number, **fields)
        self.services.queries.receive(encode(answer))
        await settle()
        return query

    async def let_in(self, peer, player, *notices):
        """Answers both steps of a sign-in."""
        identity = Identity(player=player)
        query = await self.answer_query(identity=identity)
        return query, await self.answer(lobby.SignedIn(peer.id, identity, 5), *notices)

    async def native(self, player=ADA, in_room=None):
        peer = Peer(self, NativeWebSocket)
        await peer.send(type="sign_in_guest", name=player.name)
        await self.let_in(peer, player, *([lobby.RoomEntered(peer.id, in_room)] if in_room else []))
        peer.read()
        return peer

    def show(self, *updates):
        self.services.feeds.receive(list(updates))

    def store_ending(self, match, **fields):
        self.stored[keys.ending(match.shard, match.id)] = encode(
            MatchUpdate(match.id, -1, 9, 0, [], {}, {}, **fields)
        )

    def snapshot(self, peer, view=b"{}", *, seq=0, seats=(0,), acked=0, sync_rate=0):
        snapshot = SeatSnapshot(list(seats), acked, [], view, sync_rate=sync_rate)
        self.show(update(seq, snapshots={peer.id: snapshot}))
