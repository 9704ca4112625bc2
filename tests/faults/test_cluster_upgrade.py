"""What format 1 stored on a cluster, under its nine tags, still opens."""

import asyncio
import re

import pytest

from matchbus.bus import keys
from matchbus.bus.clients import sync_client
from tests.faults import stored_data
from tests.faults.games import GAMES
from tests.faults.servers import TwoPrimaries, documented_acl
from tests.faults.test_formats import NO_ROLES, matchbus, plays_on
from tests.support.stack import ROOT, Stack


def on_a_cluster(commands):
    """The sample is of one server. A cluster's differs in its shards' tags, in ids and keys."""
    shards = [words[2] for words in commands if words[:2] == ["HSET", keys.SHARDS.encode()]]
    assert len(shards) > 1
    # The ids keep their length, so that the stored MessagePack stays valid.
    renamed = {id: b"mb%d.%b" % (3 * n % 8 + 1, id[4:]) for n, id in enumerate(shards)}
    logs = {
        words[2]: words[1].rpartition(b":")[2]
        for words in commands
        if words[0] == "ZADD" and words[1].startswith(b"{mb}:placed:")
    }
    for name, key, *values in commands:
        shard = key.split(b":")[2] if b":shard:" in key else logs.get(key.partition(b":log:")[2])
        if shard:
            key = b"{%b}%b" % (renamed[shard][:3], key[4:])
        words = [key, *values]
        for old, new in renamed.items():
            words = [word.replace(old, new) if isinstance(word, bytes) else word for word in words]
        yield [name, *words]


@pytest.mark.tools
async def test_running_matches_go_on_under_their_new_tags():
    sample = stored_data.load(1)
    with TwoPrimaries() as cluster, Stack(games=GAMES, redis_url=cluster.url, **NO_ROLES) as stack:
        with sync_client(cluster.url) as redis:
            for command in on_a_cluster(sample.commands):
                redis.execute_command(*command)

        def old_keys():
            return [key for node in cluster.nodes for key in node.call("KEYS", "{mb?}*")]

        assert old_keys()
        extra = re.findall(r"`ACL SETUSER matchbus (.+?)`", (ROOT / "CHANGELOG.md").read_text())
        for node in cluster.nodes:
            node.call(*documented_acl("secret"), *extra)
        stack.redis_url = cluster.url.replace("://", "://matchbus:secret@")
        upgraded = await matchbus(stack, stack.database_url, "upgrade")
        assert upgraded.exit_code == 0, upgraded.output
        assert old_keys() == []
        await asyncio.gather(*map(stack.add, ("gateway", "worker", "lobby")))
        stack.wait_until_ready(stack.gateway)
        await asyncio.gather(*(plays_on(stack.gateway.ws_url, each) for each in sample.players))
