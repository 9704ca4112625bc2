"""Where matches run.

The partition of a tag picks the shards of that tag's matches, and keeps track of them in the same
commits as its posts to the shards. The home partition only lists the shards for the workers.
"""

from typing import Final

from msgspec.structs import replace

from matchbus import Refused
from matchbus.bus import keys
from matchbus.bus.messages import LOST, Abort, Finished, ShardEntry, ShardReport
from matchbus.logs import log
from matchbus_services.lobby.documents import PlacedMatch, ShardListing, ShardMatches
from matchbus_services.lobby.messages import (
    Deliver,
    ListShard,
    MatchEnded,
    MatchPlaced,
    PlaceMatch,
)
from matchbus_services.lobby.placement import most_matches
from matchbus_services.lobby.transaction import HOME, Transaction

EMPTY_SHARD_MS: Final = 60_000
"""Then it gets no more matches, and a worker erases it."""
MISSING_MS: Final = 10_000
"""A match's start or its end may be on its way for this long."""


def shard_partition(shard: str) -> int:
    return keys.tag_partition(keys.shard_tag(shard))


def free_places(tx: Transaction, game: str) -> int:
    """How many more matches the workers and gateways can take. Raises Refused if none."""
    tx.check_memory()
    rules = tx.games.find(game)
    able = tx.facts.placer.hosts(game, rules.version)
    if not able:
        code = "unavailable" if tx.facts.after_outage else "no_worker"
        raise Refused(code, "No server is available for this game. Try again shortly.")
    # Workers report their loads late, so the lobby counts for itself.
    reported, arriving = tx.facts.placer.reported_matches, tx.facts.placer.arriving(able)
    real_time = rules.game.tick_rate > 0
    most = most_matches(able, tx.facts.gateways, reported, real_time=real_time, arriving=arriving)
    free = most - tx.facts.running_matches()
    if free <= 0:
        raise Refused("server_full", "The servers are full. Try again shortly.")
    return free


# In the home partition


def list_shard(tx: Transaction, news: ListShard) -> None:
    listing = tx.add(ShardListing(id=news.entry.id, entry=news.entry))
    if news.entry.retired:
        tx.delete(listing)


# In the partition of the shard's tag


def place(tx: Transaction, order: PlaceMatch) -> None:
    start, setup = order.start, order.start.setup
    entry = tx.facts.placer.choose_shard(
        setup.game, setup.version, order.tag, order.workers, tx.all(ShardMatches)
    )
    if (shard := tx.get(ShardMatches, entry.id)) is None:
        shard = tx.add(ShardMatches(id=entry.id, entry=entry))
        announce(tx, shard)
    shard.matches[start.match], shard.due = PlacedMatch(start.room), 0
    tx.effects.posts.append((shard.id, start))
    news = MatchPlaced(room=start.room, match=start.match, shard=shard.id, expected=start.expected)
    tx.send(start.room, news)


def deliver(tx: Transaction, post: Deliver) -> None:
    tx.effects.posts.append((post.shard, post.control))


def finished(tx: Transaction, news: Finished) -> None:
    if news.leaver:
        tx.effects.finished.append(news)
        return
    shard = tx.get(ShardMatches, news.shard)
    placed = shard.matches.pop(news.match, None) if shard else None
    if room := placed.room if placed else news.start and news.start.room:
        tx.send(room, MatchEnded(room=room, match=news.match, outcome=news.outcome))
    if shard is None or placed is None:
        if news.start and news.outcome.aborted == LOST.aborted:  # Redis has lost its placing.
            tx.effects.ended.append((news.start.setup.game, "lost"))
        return
    if news.start:
        tx.effects.finished.append(news)
    # A worker that cuts matches short may exit before it is next scraped.
    tx.effects.ended.append((shard.entry.game, news.outcome.aborted or "finished"))
    if news.outcome.aborted not in (None, "abandoned", "master_left"):
        log.warning("match cut short", match=news.match, why=news.outcome.aborted)
    if not shard.matches:
        shard.due = tx.now + EMPTY_SHARD_MS


def announce(tx: Transaction, shard: ShardMatches) -> None:
    tx.send(HOME, ListShard(entry=shard.entry))


def retire(tx: Transaction, shard: ShardMatches) -> None:
    tx.delete(shard)
    unlist(tx, shard.entry)


def unlist(tx: Transaction, entry: ShardEntry) -> None:
    tx.send(HOME, ListShard(entry=replace(entry, retired=True)))


def compare(tx: Transaction, report: ShardReport) -> None:
    """Square our list with what the shard runs, since Redis can lose news either way."""
    shard, running = tx.get(ShardMatches, report.shard), set(report.matches)
    placed = shard.matches if shard else {}
    if shard and report.version > shard.entry.version:
        shard.entry = replace(shard.entry, version=report.version)
        announce(tx, shard)
    reason = "The server lost this match's room."
    # If one of these has ended since the report, its abort does nothing.
    tx.effects.posts += [
        (report.shard, Abort(id, "lost", reason)) for id in running - placed.keys()
    ]
    for id, match in list(placed.items()):
        if id in running:
            placed[id] = PlacedMatch(match.room)
            if report.after_outage:
                news = MatchPlaced(room=match.room, match=id, shard=report.shard, expected=None)
                tx.send(match.room, news)
        elif not match.missed_at:
            placed[id] = PlacedMatch(match.room, tx.now)
        elif report.taken_at - match.missed_at > MISSING_MS:
            finished(tx, Finished(match=id, shard=report.shard, start=None, outcome=LOST))
