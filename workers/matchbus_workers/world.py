"""A match that players join and leave while it runs."""

from collections.abc import Iterable

from msgspec.structs import replace

from matchbus import Refused, Seat
from matchbus.bus.messages import Finished, Join, MatchUpdate, PresenceChange, Roster
from matchbus.model import RoomSeat
from matchbus.native.matchmaking import PastSeat
from matchbus.runtime.match import Match
from matchbus.runtime.records import Outcome
from matchbus.runtime.vacancies import find_seats
from matchbus_workers.actor import Actor
from matchbus_workers.budget import Usage
from matchbus_workers.hosted_match import GAME_FAULTS
from matchbus_workers.stored import Link, Record, Stay

LEFT = Outcome(aborted="left", reason="The player left while the match went on.")


class World(Actor):
    """It decides who sits where, and the room follows. Nothing here grows with past players."""

    def __init__(self, record: Record, shard: str, *, recovering: bool = False) -> None:
        if record.stays is None:
            players = enumerate(record.start.players)
            record.stays = {seat: Stay(player, 0, 0) for seat, player in players if player}
        self._stays, self._shard = record.stays, shard
        record.seats = record.seats or self._past_seats(record.start.setup.seats)
        self._news: list[Finished | Roster] = []
        super().__init__(record, recovering=recovering)

    def take_news(self) -> list[Finished | Roster]:
        """For the lobby."""
        news, self._news = self._news, []
        return news

    def _seated(self) -> set[str]:
        return {stay.player.id for stay in self._stays.values()}

    def _rivals(self, own: Link) -> Iterable[Usage]:
        """A newcomer has sent little, which must not hold back those who have long been there."""
        return ()

    def join(self, clock: int, join: Join, updates: dict[str, list[MatchUpdate]]) -> None:
        """If the match is over there is no answer, since the room hears of its end."""
        self.advance(clock)
        if self._owed_snapshots and not self.outcome:
            # A gateway must know that a seat's last holder has none before the next one's events.
            self.run(clock, updates)
        if self.outcome:
            return
        refusal = None
        try:
            self._seat(self._match_time(clock), join)
        except Refused as refused:
            refusal = refused.code, refused.reason
        except GAME_FAULTS:
            self._fail()
            return
        self._report(join.id, refusal)

    def _seat(self, time: int, join: Join) -> None:
        """All of a party or none. Those who have a seat keep it, so a repeat changes nothing."""
        match, record, seated = self.match, self.record, self._seated()
        party = [(player, seat) for player, seat in join.party if player.id not in seated]
        if not party:
            return
        assert match.setup.seating
        numbers, team = find_seats(
            match.setup.seating, match.roster, len(party), number=join.seat, team=join.team
        )
        seats = {n: replace(seat, team=team) for n, (_, seat) in zip(numbers, party, strict=True)}
        if any(seat.bot for number, seat in enumerate(match.roster) if number in numbers[:-1]):
            # Leaving again would not bring a bot back, so the game is asked on a copy first.
            _join_all(match.copy(), time, seats)
        _join_all(match, time, seats)
        record.usage += [Usage() for _ in range(len(match.roster) - len(record.usage))]
        for number, (player, _) in zip(numbers, party, strict=True):
            self._stays[number] = Stay(player, join.id, time)
            record.usage[number] = Usage(since=time)
            record.bot_failures.pop(number, None)
            if (old := record.links.get(player.id)) and old.left_room:
                # Its commands are the last stay's, and the new one counts from 1.
                self._attached.remove(record.links.pop(player.id))
            link = record.links.setdefault(player.id, Link(seats=[]))
            link.seats, link.presence = [*link.seats, number], "here"
            self._owe_snapshot(link)

    def note_presence(self, clock: int, change: PresenceChange, next_start: int) -> None:
        link = self.record.links.get(change.player)
        seats = link.seats if link and change.presence == "left" else []
        if link and change.presence == "left":
            # One who only stood up is still a member, and so has a generation.
            link.left_room = not change.generation
        self.advance(clock)
        part = self._part(seats, clock) if seats and not self.outcome else None
        super().note_presence(clock, change, next_start)
        if link and part:
            for seat in seats:
                del self._stays[seat]
            self.record.quitters.clear()
            self._index_links()
            self._owe_snapshot(link)
            self._news.append(part)
            self._report()

    def _owe_snapshot(self, link: Link) -> None:
        if link.gateway:
            self._owed_snapshots.add(link.connection)

    def _part(self, seats: list[int], clock: int) -> Finished:
        """For the player's history and rewards, since a world may never end."""
        stay, start = self._stays[seats[0]], self.record.start
        earnings = self._earnings_of(seats)
        return Finished(
            match=f"{self.id}.{stay.player.number}.{stay.id:x}",
            shard=self._shard,
            start=replace(start, setup=replace(start.setup, map=b"null")),
            outcome=LEFT,
            time=self._match_time(clock),
            seats=[each for each in self.record.seats if each.player == stay.player.id],
            leaver=stay.player.id,
            earnings=earnings,
            roster=self.match.roster if earnings else None,
        )

    def _past_seats(self, roster: list[Seat]) -> list[PastSeat]:
        seats = []
        for number, seat in enumerate(roster):
            stay = self._stays.get(number)
            player, joined = (stay.player.id, stay.since / 1000) if stay else (None, 0)
            seats.append(
                PastSeat("" if seat.vacant else seat.name, player, seat.team, None, joined)
            )
        return seats

    def _report(self, join: int = 0, refusal: tuple[str, str] | None = None) -> None:
        self.record.seats = self._past_seats(self.match.roster)
        seats: list[RoomSeat | None] = []
        for number, seat in enumerate(self.match.roster):
            player = stay.player if (stay := self._stays.get(number)) else None
            shown = RoomSeat(player=player, bot=seat.bot, team=seat.team, choices=seat.choices)
            seats.append(shown if player or seat.bot else None)
        self._news.append(Roster(self.id, self.record.start.room, seats, join, refusal))


def _join_all(match: Match, time: int, seats: dict[int, Seat]) -> None:
    """If the game refuses one, those before it leave again."""
    for done, (number, seat) in enumerate(seats.items()):
        try:
            match.join(time, number, seat)
        except Refused:
            for taken in list(seats)[:done]:
                match.note_presence(time, taken, "left")
            raise
