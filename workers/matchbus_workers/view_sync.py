"""Keeps each connection's copy of its view up to date, for a game with a `sync_rate`."""

import secrets
from collections.abc import Collection, Mapping

from matchbus.bus.messages import Patches
from matchbus.runtime.cadence import Cadence
from matchbus.runtime.match import Match
from matchbus.runtime.table import MAX_UNTAKEN_BYTES
from matchbus.runtime.values import check_size
from matchbus.sync.diff import Patcher, Text
from matchbus.sync.format import varint
from matchbus.sync.views import view_json, view_time
from matchbus_workers.snapshots import take_snapshot
from matchbus_workers.stored import Link

RECORD_RATE = 2
"""A recording stands in only when a replay cannot be run again, so it may be coarse."""


class ViewSync:
    """None of this is stored. After a failover, each connection's first patch is a whole view."""

    def __init__(self, match: Match) -> None:
        self._match = match
        self._sent: dict[int, Text] = {}
        """By connection: what its last patch made."""
        self._round = 0
        self.patching = Cadence(match, match.rules.game.sync_rate)
        self.recording = Cadence(match, RECORD_RATE)
        self._checking, self._checks = Cadence(match, 1), 0

    @property
    def due(self) -> int:
        """The match time at which it next has work."""
        return min(self.patching.due, self.recording.due)

    def hurry(self) -> None:
        """Have the next round at once, since the match has been cut short."""
        self.patching = Cadence(self._match, self._match.rules.game.sync_rate)

    def take_patches(
        self, links: Mapping[int, Link], gateways: Collection[str], starting: Collection[int]
    ) -> dict[str, Patches]:
        """By gateway. Raises what the game's `view` does.

        The connections in `starting` are about to get a snapshot.
        """
        for connection in starting:
            self._sent.pop(connection, None)
        changes, after = {}, self._round
        if self.patching.take_turn():
            with self._match.nearby.while_nothing_moves():
                changes = self._take_changes(links, starting)
        if changes:
            self._check_one(links)
            # A gateway must not take a new owner's rounds for the last one's.
            self._round = after + 1 if after else secrets.randbits(30) + 1
        patches = {gateway: Patches(after, self._round, []) for gateway in gateways}
        time, patcher = varint(view_time(self._match)), Patcher()
        for (old, new), by_gateway in changes.items():
            patch = time + patcher.make(old, new)
            for gateway, receivers in by_gateway.items():
                patches[gateway].shared.append((patch, receivers))
        return patches

    def _check_one(self, links: Mapping[int, Link]) -> None:
        """A patch carries what a snapshot cannot, and the next snapshot may be days away."""
        if self._checking.take_turn():
            viewers = [*{tuple(link.seats): link for link in links.values()}.values()]
            self._checks += 1
            take_snapshot(self._match, viewers[self._checks % len(viewers)], {})

    def _take_changes(
        self, links: Mapping[int, Link], starting: Collection[int]
    ) -> dict[tuple[Text | None, Text], dict[str, dict[int, int]]]:
        """Whoever goes from the same view to the same view shares a patch."""
        match, was, public = self._match, self._sent, b""
        sent = self._sent = {}
        texts: dict[bytes, Text] = {}
        changes: dict[tuple[Text | None, Text], dict[str, dict[int, int]]] = {}
        for connection, link in links.items():
            if connection in starting:
                continue
            if link.seats:
                json = view_json(match, link.seats)
            elif match.rules.game.observers:
                json = public = public or view_json(match, ())
            else:
                continue
            old = was.get(connection)
            if old is not None and old.json == json:
                sent[connection] = old
                continue
            if (new := texts.get(json)) is None:
                new = texts[json] = Text(json)
            sent[connection] = new
            changes.setdefault((old, new), {}).setdefault(link.gateway, {})[connection] = link.acked
        check_size(sum(map(len, texts)), MAX_UNTAKEN_BYTES, "one round of changed views")
        return changes
