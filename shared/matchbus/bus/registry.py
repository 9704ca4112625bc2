"""Which processes are alive."""

import asyncio
import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from matchbus.bus import keys
from matchbus.bus.clients import TIMEOUT
from matchbus.bus.connection import REDIS_ERRORS, Argument, Bus, RedisConnection, Script
from matchbus.bus.messages import encode, entry_time
from matchbus.periodic import HEARTBEAT_SECONDS, sleep_until_next
from matchbus.settings import ALL_ROLES, Role

LEASE_SECONDS = 2.0
SETTLING_SECONDS = TIMEOUT + 1
"""After an outage, another process may need this long to find that Redis is back."""
DRIFT_SECONDS = HEARTBEAT_SECONDS / 2000
"""How far two clocks can part between heartbeats. NTP slews one by 500 ppm at most."""
DRAIN = b"drain"
"""Published to a process, it does what SIGTERM does."""
FOLLOWS: dict[Role, tuple[str, ...]] = {
    "gateway": ("worker", "lobby", "jobs"),
    "worker": ("worker:load",),
    "lobby": tuple(f"{role}:load" for role in ALL_ROLES),
    "matchmaker": ("matchmaker",),
    "jobs": ("jobs", "worker"),
    "api": ("worker", "lobby", "jobs"),
}
"""The roles that each role sees. Without `:load`, their `LOAD_FIELDS` may be long out of date."""
LOAD_FIELDS = ("load", "busy", "pressure", "rooms", "players")
REFRESH_SECONDS = 30
"""A heartbeat brings only changes, and Redis can lose one in a failover that no one notices."""

_HEARTBEAT = Script("matchbus.bus", "heartbeat")


class Process(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What a process tells the others about itself."""

    id: str
    role: Role
    hostname: str
    pid: int
    ports: dict[str, int] = {}
    draining: bool = False
    games: dict[str, int] = {}
    """The version of each game it has."""
    migrates: list[str] = []
    """The games whose matches it can take over from an earlier version."""
    queues: list[str] = []
    """Those that a lobby's or a matchmaker's games have."""
    flags: list[str] = []
    """The optional settings that it has."""
    replay_days: float = 0
    replay_megabytes: float = 0
    """What a jobs process keeps of replays. Both are 0 if it keeps none."""
    database: int = 0
    """The id of the one that it uses, once it has reached it."""
    shards: list[str] = []
    declined: list[str] = []
    """The shards in which a worker has lately found a match that it cannot run."""
    load: int = 0
    """A worker's or a lobby's matches, or a gateway's connections."""
    capacity: int = 0
    busy: float = 0
    """The share of a core that a worker or a gateway uses."""
    pressure: float = 0
    """At 1 it can take no more matches without making its others late."""
    partitions: list[int] = []
    """The lobby's partitions that it holds."""
    rooms: int = 0
    players: int = 0
    """In those partitions, as is `rooms`."""

    @property
    def overloaded(self) -> bool:
        return self.pressure >= 1

    @property
    def full(self) -> bool:
        return self.overloaded or self.load >= self.capacity

    @property
    def newness(self) -> int:
        """During a deploy, it is higher in the processes that have the later games."""
        return sum(self.games.values())

    def can_run(self, game: str, version: int) -> bool:
        own = self.games.get(game)
        return own == version or (game in self.migrates and version < self.games[game])


class PeerStatus(msgspec.Struct, frozen=True):
    process: Process
    lease_left: float
    """Seconds; negative once it has run out. A `Registry` counts it down only from then."""
    connected: bool

    @property
    def alive(self) -> bool:
        return self.connected and self.lease_left > 0


_decode_process = msgspec.msgpack.Decoder(Process).decode


async def _heartbeat(redis: RedisConnection, *arguments: Argument) -> Any:
    return await redis.run(
        _HEARTBEAT,
        (keys.PROCESSES, keys.LEASES, keys.PROCESS_STATES),
        *(keys.process_channel(""), keys.PROCESS_CHANGES, int(LEASE_SECONDS * 1000), *arguments),
    )


def _status(record: bytes, lease: int, listeners: int, now: int) -> PeerStatus:
    return PeerStatus(_decode_process(record), (lease - now) / 1000, bool(listeners))


async def survey(redis: RedisConnection) -> list[PeerStatus]:
    """Every process, but for those of a role that only another release has."""
    now, _, _, report = await _heartbeat(redis, "", "", 0, 0)
    return [
        _status(record, lease, listeners, now)
        for id, record, lease, listeners in report
        if id.decode().startswith(ALL_ROLES)
    ]


def chosen_for(work: str, processes: Iterable[str]) -> str:
    """The same choice in every process. Few choices change when one comes or goes."""
    return max(processes, key=lambda id: hashlib.sha256(f"{id}:{work}".encode()).digest())


class Registry:
    """Keeps this process's lease, and its view of those that it follows."""

    def __init__(self, bus: Bus, own: Process) -> None:
        self.own = own
        self.peers: list[PeerStatus] = []
        self.on_message: Callable[[bytes], None] = lambda payload: None
        """Called with what is published to this process."""
        self.on_return: Callable[[], None] = lambda: None
        """Called when the others may have given this process up, or Redis may have lost writes."""
        self.on_drain: Callable[[], None] = lambda: None
        self._bus = bus
        self._redis = bus.connection()
        self._subscription = bus.connection()
        self._lock = asyncio.Lock()
        self._listening = asyncio.Event()
        self._beaten_at = 0.0
        self._steady_since = 0.0
        self._clock_offset = 0.0
        self._clock_error = 0
        """The most that `now` is behind, in ms: up to a heartbeat's round trip, and rounding."""
        self._known: dict[bytes, PeerStatus] = {}
        self._known_at = self._refreshed_at = 0
        """Redis's times."""
        self._announced = b""

    @property
    def joined(self) -> bool:
        return self._beaten_at > 0

    @property
    def connected(self) -> bool:
        return self._beaten_at > max(self._bus.failed_at, time.monotonic() - LEASE_SECONDS)

    @property
    def subscribed(self) -> bool:
        return self._subscription.subscribed

    @property
    def healthy(self) -> bool:
        """For readiness. Under a wrong ACL the heartbeat may pass while other calls fail."""
        return self.connected and not self._bus.failures.denied

    @property
    def after_outage(self) -> bool:
        """Whether it is too soon to take a silent process for dead: in an outage, all are."""
        since = max(self._steady_since, self._bus.failed_at)
        return not self.connected or self._beaten_at - since < SETTLING_SECONDS

    def now(self) -> int:
        """Redis's time in ms, which is the one clock that all processes share."""
        return int((time.monotonic() + self._clock_offset) * 1000)

    def now_between(self) -> tuple[int, int]:
        """The earliest and the latest that Redis's time can be."""
        now = self.now()
        return now, now + self._clock_error

    def age(self, entry_id: bytes) -> float:
        """Seconds since a stream entry was added."""
        return max(0, self.now() - entry_time(entry_id)) / 1000

    def alive(self, role: Role) -> Iterator[Process]:
        return (seen.process for seen in self.peers if seen.alive and seen.process.role == role)

    def find_alive(self, role: Role, id: str) -> Process | None:
        return next((each for each in self.alive(role) if each.id == id), None)

    async def listen(self, *other_channels: str) -> None:
        """Hold the subscription that shows this process is there. Runs for ever."""
        channels = (*other_channels, keys.process_channel(self.own.id))
        async for payload in self._subscription.listen(*channels):
            if payload is None:
                self._listening.set()
            elif payload == DRAIN:
                self.on_drain()
            else:
                self.on_message(payload)

    async def beat(self) -> None:
        """Renew the lease and refresh the view, waiting for Redis if need be."""
        await self._listening.wait()
        async with self._lock:
            while True:
                sent_at = time.monotonic()
                try:
                    now, listed, heard = await self._exchange()
                    break
                except REDIS_ERRORS as error:
                    await self._bus.back_off(error)
            returned = self.joined and not (listed and heard and self.connected)
            if self._bus.failed_at > self._beaten_at:  # It may be another server's clock now.
                self._clock_offset = 0.0
            self._beaten_at = time.monotonic()
            self._set_clock(now / 1000 - self._beaten_at, (now + 1) / 1000 - sent_at)
            self._bus.failures.note_success()
            if self._listening.is_set() and (self._bus.saw_demotion or not heard):
                self._listening.clear()
                self._bus.reconnect()
        if returned:
            self._steady_since = self._beaten_at
            self.on_return()

    def _set_clock(self, least: float, most: float) -> None:
        """The offset is between these. After a slow heartbeat, the earlier reading is closer."""
        earlier = self._clock_offset - DRIFT_SECONDS
        self._clock_offset = earlier if least < earlier < most else least
        self._clock_error = int((most - self._clock_offset) * 1000) + 2

    async def _exchange(self) -> tuple[int, bool, bool]:
        """Returns Redis's time, and whether this process was listed and its channel is heard."""
        own, topics = self.own, FOLLOWS[self.own.role]
        lasting = encode(msgspec.structs.replace(own, **dict.fromkeys(LOAD_FIELDS, 0)))
        fresh = self.connected and self._known_at - self._refreshed_at < REFRESH_SECONDS * 1000
        changed, since = lasting != self._announced, self._known_at if fresh else 0
        now, listed, heard, report = await _heartbeat(
            self._redis, own.id, encode(own), int(changed), since, *topics
        )
        known = self._known if fresh else {}
        for id, seen in known.items():
            if seen.lease_left <= 0:
                left = seen.lease_left - (now - since) / 1000
                known[id] = PeerStatus(seen.process, left, seen.connected)
        roles = tuple(topic.partition(":")[0].encode() for topic in topics)
        for id, record, lease, listeners in report:
            if record and id.startswith(roles):
                known[id] = _status(record, lease, listeners, now)
            else:
                known.pop(id, None)
        self._known, self.peers = known, list(known.values())
        self._known_at, self._announced = now, lasting
        if not (fresh and listed):
            self._refreshed_at = now if listed else 0
        return now, bool(listed), bool(heard)

    async def keep_beating(self) -> None:
        while True:
            await self.beat()
            await sleep_until_next(HEARTBEAT_SECONDS)
