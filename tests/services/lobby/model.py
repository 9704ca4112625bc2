"""The lobby's rules with no Redis: partitions, the messages between them, and a gateway's view."""

import itertools
from collections import defaultdict, deque
from dataclasses import replace
from functools import partial
from random import Random

import msgspec

from matchbus.bus import keys, lobby
from matchbus.bus.messages import Finished, Start, encode
from matchbus.bus.registry import Process
from matchbus.model import FIRST_GUEST_NUMBER, Player, RoomSettings
from matchbus.native.requests import CreateRoom
from matchbus.runtime.records import Outcome
from matchbus.runtime.rules import Rules
from matchbus.settings import Settings
from matchbus_services.games import Games
from matchbus_services.lobby import indexes, rooms, rules
from matchbus_services.lobby.documents import Member, QueueTicket, Room
from matchbus_services.lobby.messages import AnyMessage, OpenReserved
from matchbus_services.lobby.outages import Outages
from matchbus_services.lobby.placement import Placer
from matchbus_services.lobby.seats import seat_player
from matchbus_services.lobby.shards import shard_partition
from matchbus_services.lobby.transaction import Facts, Partition, Transaction
from tests.support.race import Race

GAMES = Games(None, {"race": Rules("race", Race)})
WORKER = Process(id="w", role="worker", hostname="", pid=0, games={"race": 1}, capacity=1000)
_decode = msgspec.msgpack.Decoder(AnyMessage).decode


class Connection:
    """What a gateway would know of one client."""

    def __init__(self, model, player, address):
        self.model, self.player, self.address = model, player, address
        self.route = lobby.Route("gateway-1", next(model.numbers))
        self.calls = self.generation = self.stay = 0
        self.waiting = self.signed_in = False
        self.room = self.code = self.queue = self.exit = self.dismissed = None
        self.pushes = []
        model.connections[self.route.connection] = self

    def send(self, kind, **fields):
        self.calls += 1
        self.waiting = True
        call = kind(route=self.route, number=self.calls, deadline=self.model.now + 8000, **fields)
        self.model.post(self.player.id, call)
        return call

    def enter(self, began=None, **identity):
        times = {"issued_at": self.model.now, "checked_at": self.model.now} | identity
        identity = lobby.Identity(player=self.player, **times)
        fields = {"token": "hash", "address": self.address, "resumable": True, "traits": ()}
        self.send(lobby.Enter, identity=identity, began=began, **fields)

    def link(self, name):
        """The guest makes an account."""
        self.player = Player(self.player.id, self.player.number - FIRST_GUEST_NUMBER, name)
        self.enter()
        self.model.settle()

    def post(self, request, **fields):
        encoded = msgspec.json.encode(request)
        return self.send(lobby.Ask, player=self.player.id, request=encoded, **fields)

    def ask(self, request):
        """Returns the refusal's code, or None."""
        self.post(request)
        self.model.settle()
        assert not self.waiting
        return self.code

    def drop(self):
        self.model.connections.pop(self.route.connection, None)
        self.model.post(self.player.id, lobby.Dropped(self.route, self.player.id))

    def rejoin(self):
        id, room = self.player.id, self.room and self.room.id
        queue = self.queue if self.queue and self.queue.state == "waiting" else None
        self.model.post(id, lobby.Rejoin(self.route, id, self.generation, room, queue, self.stay))

    def hear(self, notice):
        match notice:
            case lobby.Answer():
                assert (self.waiting, notice.number) == (True, self.calls)
                self.waiting, self.code = False, notice.code
            case lobby.SignedIn():
                self.signed_in, self.generation = not self.dismissed, notice.generation
            case lobby.Dismissed():
                self.signed_in, self.dismissed = False, notice.code
            case lobby.SessionLost():
                self.signed_in, self.dismissed = False, "lost"
            case lobby.RoomEntered() if self.room is None or notice.stay >= self.stay:
                self.room, self.stay = notice.room.view, notice.stay
            case lobby.RoomExit() if self.room and self.room.id == notice.room:
                self.room, self.exit = None, notice.why
            case lobby.QueueChanged():
                self.queue = notice.status
            case lobby.Pushed():
                self.pushes.append(msgspec.json.decode(notice.push))


class Model:
    """Each partition has a writer of its own, and messages between them take a random time."""

    def __init__(self, seed=0, **settings):
        self.random = Random(seed)
        self.now = 1_800_000_000_000
        self.numbers = itertools.count(1)
        self.partitions = {number: Partition(number) for number in range(keys.PARTITIONS)}
        self.together = set()
        """Partitions that have one writer, and share its commits."""
        self.batch = 1
        self.queued = set()
        """The tickets that matchmakers can see."""
        self.connections = {}
        self.posts, self.finished, self.ended = [], [], []
        self.links = defaultdict(deque)
        counts = (partial(self.count, what) for what in ("matches", "rooms"))
        placer = Placer([WORKER], [keys.HOME])
        self.facts = Facts(Settings(**settings), GAMES, 0, placer, Outages(), *counts)
        self.facts.outages.note(1, is_open=True)

    def restart(self, after=0):
        """A new lobby takes over, after so many seconds with none."""
        self.now += int(after * 1000)
        self.facts = replace(self.facts, outages=Outages())
        self.facts.outages.note(self.now, is_open=True)

    def be_closed(self, seconds):
        """The lobby runs its timers, but has no gateway."""
        self.facts.outages.note(self.now, is_open=True)
        self.facts.outages.note(self.now, is_open=False)
        for _ in range(int(seconds)):
            self.wait(1)
        self.facts.outages.note(self.now, is_open=True)

    def host(self, games):
        """The lobby and its one worker have these games."""
        worker = msgspec.structs.replace(WORKER, games=dict.fromkeys(games.rules, 1))
        self.facts = replace(self.facts, games=games, placer=Placer([worker], [keys.HOME]))

    def count(self, what):
        return sum(partition.counts[what] for partition in self.partitions.values())

    def all(self, kind):
        return {
            id: each
            for held in self.partitions.values()
            for id, each in held.documents[kind].items()
        }

    def post(self, to, message):
        self.links["outside", keys.partition_of(to) if isinstance(to, str) else to].append(message)

    def post_to_all(self, message):
        for number in self.partitions:
            self.post(number, message)

    def step(self, link=None):
        """One batch: a link's next message, and up to `batch` in all for the same writer."""
        link, inbox = link or self.random.choice(list(self.links)), []
        held = self._held_with(link[1])
        while True:
            inbox.append((link[1], _decode(encode(self.links[link].popleft()))))
            if not self.links[link]:
                del self.links[link]
            more = [each for each in self.links if each[1] in held]
            if len(inbox) == self.batch or not more:
                return self._apply(inbox)
            link = self.random.choice(more)

    def _held_with(self, number):
        return self.together if number in self.together else [number]

    def _apply(self, inbox):
        number = inbox[0][0]
        facts = replace(self.facts, now=self.now)
        # As in a runner's batch, the timers are taken before the messages are applied.
        inbox += [(number, due) for due in self.partitions[number].take_due(self.now)]
        effects = rules.apply(
            {n: self.partitions[n] for n in self._held_with(number)}, inbox, facts
        )
        for sender, to, sent in effects.messages:
            self.links[sender, to].append(sent)
        for name, key, *words in indexes.update(keys.HOME, effects):
            if key.startswith(keys.queue(keys.HOME, "")):
                (self.queued.add if name == "HSET" else self.queued.discard)(words[0])
        self.posts += effects.posts
        self.finished += effects.finished
        self.ended += effects.ended
        for _, notice in effects.notices:
            self._deliver(notice)

    def _deliver(self, notice):
        for connection in list(self.connections.values()):
            room = connection.room and connection.room.id
            if isinstance(notice, lobby.RoomChanged):
                if room == notice.room.view.id:
                    connection.room = notice.room.view
            elif isinstance(notice, lobby.Pushed):
                if notice.to in (room, connection.route.connection):
                    connection.hear(notice)
            elif notice.connection == connection.route.connection:
                connection.hear(notice)

    def settle(self, but=None):
        while links := [link for link in self.links if link != but]:
            self.step(self.random.choice(links))

    def wait(self, seconds, *, settle=True):
        self.now += int(seconds * 1000)
        for number, partition in self.partitions.items():
            for due in list(partition.take_due(self.now)):
                self._apply([(number, due)])
        if settle:
            self.settle()

    def roll_call(self):
        self.post_to_all(lobby.RollCall("gateway-1", list(self.connections)))

    def repair_without(self, late):
        """Run a repair while the messages on one link are late."""
        self.roll_call()
        for seconds in 0, 1:
            self.wait(seconds, settle=False)
            self.settle(but=late)

    def connect(self, player=None, address="", **identity):
        """A signed-in connection: of a new player of the kind named, or of a known one."""
        if not isinstance(player, Player):
            number, kind = next(self.numbers), player or "guest"
            player = Player(
                f"{kind}:{number}", number + FIRST_GUEST_NUMBER * (kind == "guest"), f"P{number}"
            )
        connection = Connection(self, player, address)
        connection.enter(**identity)
        self.settle()
        self.now += 1
        return connection

    def reserve(self, players, game="race", id="reserved"):
        """Do the API's work, with a hold of one second. Returns the room's id."""
        members = {each.id: Member(player=each, route=None, generation=0) for each in players}
        request = CreateRoom(game, settings=RoomSettings(seat_hold_seconds=1), sit=False)
        tx = Transaction(Partition(0), self.facts)
        room = rooms.draft(tx, id, members[players[0].id], request)
        room.members, room.reserved = members, True
        for player in players:
            seat_player(tx.games, room, player)
        self.post(room.id, OpenReserved(room=room, match=f"m-{id}", attempt="", deadline=self.now))
        self.settle()
        return room.id

    def pair_up(self):
        """Do a matchmaker's work."""
        queues = defaultdict(list)
        for ticket in self.all(QueueTicket).values():
            queues[ticket.ref.queue].append(ticket.id)
        for queue, ids in queues.items():
            self.post(queue, lobby.SeatLineup(queue, [ids[:2]], bots=False))

    def end_matches(self):
        """Do the workers' work."""
        starts = [(shard, post) for shard, post in self.posts if isinstance(post, Start)]
        self.posts = []
        for shard, start in starts:
            outcome = Outcome(ranks=[1] * len(start.players))
            news = Finished(match=start.match, shard=shard, start=start, outcome=outcome)
            self.post(shard_partition(shard), news)

    def room_of(self, player):
        found = [room for room in self.all(Room).values() if player.id in room.members]
        assert len(found) <= 1
        return found[0] if found else None
