"""Every Redis key and channel.

Keys that one script touches share a hash tag. A single server has only the tag `HOME`, and a
cluster has all of `CLUSTER_TAGS`, one for each of the lobby's partitions. The first part of a
shard's id names its tag.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

HOME = "mb"
_SUFFIXES = (
    *(9608, 2725, 141030, 22614, 42966, 12827, 1392, 3977, 621, 16618, 3575, 7902, 27749, 41937),
    *(12686, 16984, 2325, 4195, 13122, 3954, 3489, 19399, 8879, 11425, 1609, 18430, 16608, 3513),
    *(51593, 56780, 4085),
)
CLUSTER_TAGS = (HOME, *(f"mb{number}-{suffix}" for number, suffix in enumerate(_SUFFIXES, 1)))
"""Their slots are 512 apart, so they reach each of up to 32 primaries that split the slots evenly.

The first 2, 4, 8 and 16 are evenly spread too.
"""
RENAMED_TAGS = {f"mb{number}": CLUSTER_TAGS[number] for number in range(1, 9)}
"""Format 1's tags, which stay in the ids of its shards."""
PARTITIONS = 32


def home(name: str) -> str:
    return f"{{{HOME}}}:{name}"


def absent(tag: str) -> str:
    """Never written. A script that names it does not run while the tag's slot is being moved."""
    return f"{{{tag}}}:absent"


def partition_of(name: str) -> int:
    """The lobby's partition that holds a player, a room or a queue."""
    return crc32(name.encode()) % PARTITIONS


def partition_tag(tags: Sequence[str], partition: int) -> str:
    return tags[partition % len(tags)]


def tag_of(tags: Sequence[str], name: str) -> str:
    return partition_tag(tags, partition_of(name))


# Processes

FORMAT = home("format")
PROCESSES = home("processes")
"""Hash of process id to `Process`."""
LEASES = home("leases")
"""Hash of process id to the time until which it counts as alive."""
PROCESS_STATES = home("process-states")
PROCESS_CHANGES = home("process-changes:")
"""See lua/heartbeat.lua for these two. The second is a prefix."""
JOBS = home("jobs")
"""dramatiq's namespace."""


def replica_seen(tag: str) -> str:
    """Set while a replica keeps up with the tag's primary, and for a day afterwards."""
    return f"{{{tag}}}:replica-seen"


def process_channel(process: str) -> str:
    return home(f"process:{process}")


def gateway_stream(tag: str, gateway: str, kind: str = "updates") -> str:
    """A gateway has one stream of `updates` and one of `notices` for each tag."""
    return f"{{{tag}}}:gateway:{gateway}:{kind}"


# The lobby's partitions


class PartitionKeys(NamedTuple):
    owner: str
    head: str
    outbox: str
    documents: str
    inbox: str


@lru_cache(maxsize=1024)
def partition(tag: str, number: int) -> PartitionKeys:
    return PartitionKeys(*(f"{{{tag}}}:lobby:{number}:{name}" for name in PartitionKeys._fields))


def tag_partition(tag: str) -> int:
    """The partition that keeps track of a tag's shards, and shares a server with them."""
    return CLUSTER_TAGS.index(tag)


# What the lobby derives for others to read. Each tag has the part of its own partitions.


def rooms(tag: str) -> str:
    """Hash of room id to `RoomState`."""
    return f"{{{tag}}}:rooms"


def listing(tag: str) -> str:
    """Hash of each listed room's `RoomSummary`. See room_list.py for this and the next two."""
    return f"{{{tag}}}:listing"


def listing_index(tag: str) -> str:
    return f"{{{tag}}}:listing-index"


def listing_version(tag: str) -> str:
    return f"{{{tag}}}:listing-version"


def online(tag: str) -> str:
    """Hash of player number to `OnlineEntry`."""
    return f"{{{tag}}}:online"


def online_names(tag: str) -> str:
    """Sorted set of each online player's search key, a NUL and their number."""
    return f"{{{tag}}}:online-names"


def playing(tag: str) -> str:
    """Set of the ids of the rooms that have a match."""
    return f"{{{tag}}}:playing"


def match_address(tag: str, match: str) -> str:
    """A running match's `MatchAddress`. For two minutes after its end, it is empty."""
    return f"{{{tag}}}:match:{match}"


def queue(tag: str, name: str) -> str:
    """Hash of ticket id to `QueueEntry`."""
    return f"{{{tag}}}:queue:{name}"


HALL_CHAT = home("hall-chat")
"""The channel of `Announcement`."""
QUEUE_ARRIVALS = home("queue-arrivals")
"""The channel on which a new ticket's queue is named."""


def finished(tag: str) -> str:
    """Stream of `Finished`, in the field `finished`, for the jobs role."""
    return f"{{{tag}}}:finished"


# The query service

GUEST_NUMBERS = home("guest-numbers")
"""Counter from which guests are numbered."""


def guest_token(tag: str, hashed: str) -> str:
    """A guest's `Identity`, until the token expires."""
    return f"{{{tag}}}:guest-token:{hashed}"


def chat_log(tag: str, player: str) -> str:
    """List of a player's last `ChatLine`s, for half an hour."""
    return f"{{{tag}}}:chat-log:{player}"


def rate_limit(tag: str, name: str, who: str) -> str:
    """Counter of what a player or an address has used, until its window ends."""
    return f"{{{tag}}}:limit:{name}:{who}"


# Shards

SHARDS = home("shards")
"""Hash of shard id to `ShardEntry`."""
WORKERS_CHANNEL = home("workers")


def shard_tag(shard: str) -> str:
    named = shard.partition(".")[0]
    return RENAMED_TAGS.get(named, named)


def routes(tag: str) -> str:
    """Hash of shard id to the `group_inbox` of its owner, with one more field for its version."""
    return f"{{{tag}}}:routes"


def group_inbox(tag: str, worker: str, game: str) -> str:
    """Stream of gateways' posts to a worker's shards of one game, with a field for each shard."""
    return f"{{{tag}}}:group:{worker}:{game}"


def group_cursors(inbox: str) -> str:
    """Hash of shard id to the last entry of a group's inbox that the shard has committed."""
    return f"{inbox}:cursors"


def export(name: str) -> str:
    """A worker's answer to an operator's command, for a few seconds."""
    return home(f"export:{name}")


def match_log(shard: str, match: str) -> str:
    """List of `LogChunk`: every input of one match."""
    return f"{{{shard_tag(shard)}}}:log:{match}"


def ending(shard: str, match: str) -> str:
    """For a few minutes after a match ends: a `MatchUpdate` with its outcome and final views."""
    return f"{{{shard_tag(shard)}}}:ending:{match}"


class ShardKeys(NamedTuple):
    owner: str
    head: str
    trouble: str
    records: str
    journal: str
    tombstones: str
    inbox: str


@lru_cache(maxsize=4096)
def shard(shard_id: str) -> ShardKeys:
    prefix = f"{{{shard_tag(shard_id)}}}:shard"
    return ShardKeys(*(f"{prefix}:{shard_id}:{name}" for name in ShardKeys._fields))
