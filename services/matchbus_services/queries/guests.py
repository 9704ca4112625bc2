"""Guests. Their tokens are in Redis, so they come and go while the database is down."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from typing import TypeVar

import msgspec
from sqlalchemy import Connection

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.connection import Command
from matchbus.bus.directory import Directory
from matchbus.bus.lobby import Identity
from matchbus.bus.messages import encode
from matchbus.bus.queries import Authenticate
from matchbus.model import FIRST_GUEST_NUMBER, Player
from matchbus.names import check_name, skeletons
from matchbus.node import Node
from matchbus.periodic import sleep_until_next
from matchbus.text_filter import TextFilter
from matchbus_services.rate_limits import hourly
from matchbus_services.storage import accounts, bans
from matchbus_services.storage.database import DAY_MS, Database, DatabaseUnavailable
from matchbus_services.storage.statuses import deletion_times
from matchbus_services.storage.threads import DatabaseHealth, DatabaseThreads

NUMBERS = 2**31 - FIRST_GUEST_NUMBER
TIMEOUT_SECONDS = 1
"""How long a guest waits for a database that has just stopped answering."""
THREADS = 2
ARRIVALS_PER_QUERY = 200

T = TypeVar("T")
Findings = tuple[dict[str, bans.Ban], set[str]]
"""The bans by address, and the names that are taken."""


class Arrivals:
    """Guests who come together, and share one call to the database."""

    answer: asyncio.Task[Findings | None]
    """None if the database is down."""

    def __init__(self) -> None:
        self.addresses: list[str] = []
        self.names: list[str] = []
        self.asked = False

    @property
    def has_room(self) -> bool:
        return not (self.asked or self.answer.done()) and len(self.names) < ARRIVALS_PER_QUERY

    def look_up(self, connection: Connection) -> Findings:
        found = bans.find_bans(connection, list(filter(None, self.addresses)))
        return found, accounts.taken_names(connection, filter(None, self.names))


class Guests:
    def __init__(self, node: Node, database: Database) -> None:
        self._node = node
        self._bus = node.bus
        self._database = DatabaseThreads(database, THREADS)
        self._directory = Directory(node.bus)
        self._turn = asyncio.Semaphore(THREADS)
        self._health = DatabaseHealth()
        self._filter = TextFilter(node.settings)
        self._last_bans: dict[str, bans.Ban] = {}
        self._arrivals: Arrivals | None = None
        # Load the libraries now, and not while the first guest waits.
        check_name(skeletons("Guest")[0])

    @property
    def database_up(self) -> bool:
        return self._health.up

    async def watch_database(self) -> None:
        """Keep the bans at hand for an outage, and notice when one begins and ends."""
        while True:
            try:
                found = await self._database.read(bans.list_address_bans)
                self._last_bans = {ban.subject: ban for ban in found}
                self._health.note(None)
            except DatabaseUnavailable as error:
                self._health.note(error)
            await sleep_until_next(2 if self._health.up else 0.5)

    async def create(self, query: Authenticate, name: str) -> Identity:
        settings, now = self._node.settings, self._node.registry.now()
        try:
            check_name(name)
            await self._filter.check_name(name)
        except Refused:
            if not query.any_name:
                raise
            name = "Guest"
        taken = await self._admit(query.address, name)
        if taken and not query.any_name:
            raise Refused("name_taken", "An account has that name, or one like it.")
        if query.address:
            reason = "Too many guests have come from your address."
            limit = hourly("guests-from", settings.max_guests_per_address, reason)
            await limit.spend(self._bus, query.address)
        reason = "The server takes no more guests for now."
        await hourly("guests", settings.max_guests, reason).spend(self._bus, "")
        name = f"{name[:24].rstrip()} (guest)" if taken else name
        number = await self._new_number()
        while self._tag(id := f"guest:{secrets.token_hex(8)}") != self._number_tag(number):
            pass
        player = Player(id, number, name)
        identity = Identity(player=player, issued_at=now, expires_at=now + DAY_MS)
        if query.token:
            await self._bus.shared(self._tag(query.token)).write(
                [store_token(self._tag(query.token), query.token, identity)]
            )
        return identity

    async def check(self, identity: Identity, address: str) -> Identity:
        """A returning guest, under a new number if theirs has gone to someone else."""
        await self._admit(address)
        if await self._is_deleted(identity.player.id):
            raise Refused("bad_token", "That token is no longer valid. Sign in again.")
        holder = await self._directory.player(identity.player.number)
        if holder is None or holder.id == identity.player.id:
            return identity
        number = await self._new_number(self._tag(identity.player.id))
        player = msgspec.structs.replace(identity.player, number=number)
        return msgspec.structs.replace(identity, player=player)

    async def find(self, token: str) -> Identity | None:
        tag = self._tag(token)
        stored = await self._bus.shared(tag).call("GET", keys.guest_token(tag, token))
        return msgspec.msgpack.decode(stored, type=Identity) if stored else None

    async def revoke(self, token: str) -> None:
        tag = self._tag(token)
        await self._bus.shared(tag).call("DEL", keys.guest_token(tag, token))

    def _tag(self, name: str) -> str:
        return keys.tag_of(self._bus.tags, name)

    def _number_tag(self, number: int) -> str:
        """A guest's id and number have one tag, so that one look shows if a number is in use."""
        return keys.partition_tag(self._bus.tags, number)

    async def _admit(self, address: str, name: str = "") -> bool:
        """Raises Refused if guests may not come from there. Returns whether `name` is taken."""
        if self._node.settings.guests == "off":
            raise Refused("no_guests", "This server takes no guests. Sign in to an account.")
        if not (address or name):
            return False
        arrivals = self._open_arrivals()
        arrivals.addresses.append(address)
        arrivals.names.append(name)
        findings = await asyncio.shield(arrivals.answer)
        banned, taken = findings or (self._last_bans, set())
        if address in banned:
            raise banned[address].refusal
        return name in taken

    def _open_arrivals(self) -> Arrivals:
        """Others can join them while they wait for a thread."""
        if self._arrivals and self._arrivals.has_room:
            return self._arrivals
        new = self._arrivals = Arrivals()

        def look_up() -> Awaitable[Findings]:
            new.asked = True
            return self._database.read(new.look_up)

        new.answer = asyncio.create_task(self._ask_if_up(look_up))
        return new

    async def _is_deleted(self, guest: str) -> bool:
        """Nothing leads from an offline guest's id to their token, so deleting them leaves it."""
        return bool(await self._ask_if_up(lambda: self._database.read(deletion_times, [guest])))

    async def _ask_if_up(self, ask: Callable[[], Awaitable[T]]) -> T | None:
        # Waiting for a turn is not timed, or a crowd would pass for an outage and go unchecked.
        async with self._turn:
            try:
                if self._health.up:
                    async with asyncio.timeout(TIMEOUT_SECONDS):
                        return await ask()
            except DatabaseUnavailable as error:
                self._health.note(error)
            except TimeoutError:
                self._health.note(DatabaseUnavailable(f"no answer in {TIMEOUT_SECONDS} s"))
        return None

    async def _new_number(self, wanted_tag: str | None = None) -> int:
        """Redis may have lost the count, or its latest steps, while their guests stayed online."""
        # A run of numbers that is as long as the list of tags has one under each.
        redis, run = self._bus.shared(), len(self._bus.tags) if wanted_tag else 1
        while True:
            count: int = await redis.call("INCRBY", keys.GUEST_NUMBERS, run)
            if count == run:
                skipped = run + secrets.randbelow(NUMBERS)
                count = await redis.call("INCRBY", keys.GUEST_NUMBERS, skipped)
            for back in range(run):
                tag = self._number_tag(number := FIRST_GUEST_NUMBER + (count - back) % NUMBERS)
                if wanted_tag in (None, tag) and not await self._is_in_use(tag, number):
                    return number

    async def _is_in_use(self, tag: str, number: int) -> bool:
        return bool(await self._bus.shared(tag).call("HEXISTS", keys.online(tag), number))


def store_token(tag: str, token: str, identity: Identity) -> Command:
    return ("SET", keys.guest_token(tag, token), encode(identity), "PXAT", identity.expires_at)
