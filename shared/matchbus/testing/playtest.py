"""One match, driven by a test."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from random import Random
from typing import Any, Generic, TypeVar

import msgspec

from matchbus.api.errors import Refused
from matchbus.api.game import Game
from matchbus.api.message import Message
from matchbus.api.seating import Seat
from matchbus.runtime.correspondence import waiting_for
from matchbus.runtime.records import Outcome, Presence
from matchbus.runtime.rules import Rules
from matchbus.runtime.sample import write_sample
from matchbus.runtime.table import NEVER
from matchbus.runtime.vacancies import find_seats
from matchbus.runtime.values import encode_value
from matchbus.testing.comparing import sorted_json
from matchbus.testing.improviser import improvise
from matchbus.testing.leaks import Leak, Secrets, as_sent, assert_no_leak, values_in
from matchbus.testing.patches import PatchedViews
from matchbus.testing.profiles import SeatProfiles
from matchbus.testing.setups import set_up, take_up
from matchbus.testing.watched import WatchedMatch

StateT = TypeVar("StateT")
Command = Message | Mapping[str, Any]
Player = Callable[[Any, int, Random], Command | None]
"""Chooses a command, or none, from a view, the seat and a generator."""

MAX_SAMPLES = 3
TURNOVER = 0.1
"""The chance that someone joins a drop-in match in a round of `play_out`. Half as many leave."""


class Playtest(Generic[StateT]):
    """A match on the runtime that workers use. Time moves only when the test says so.

    Commands, events and views pass through JSON, as they do on a server. A refused command that
    changed anything fails the test, and so does any of `secrets` that reaches the wrong eyes.
    """

    def __init__(
        self,
        game: type[Game[StateT, Any]],
        seats: int | Sequence[Seat] | None = None,
        *,
        options: Mapping[str, Any] | None = None,
        seed: int | str = 0,
        secrets: Secrets | None = None,
        profiles: Sequence[object] = (),
        requests: Sequence[object] = (),
        rated: bool = False,
        sample: str | PathLike[str] | None = None,
    ) -> None:
        """By default `seats` are the fewest allowed, all human. Raises Refused as a room would.

        `profiles` and the `requests` for loadouts are by seat, and None is the default one.
        With a `sample`, that match goes on, through `migrate` if its version is an earlier one.
        """
        if not (isinstance(game, type) and issubclass(game, Game)):
            raise TypeError(f"pass the game's class, not {game!r}")
        rules = Rules(game.__name__, game)
        if sample is None:
            setup, origin = set_up(rules, seats, options or {}, str(seed)), None
        elif seats or options or requests:
            raise TypeError("a sample has its own seats and options, and its loadouts are made")
        else:
            setup, origin = take_up(rules, Path(sample))
        if max(len(profiles), len(requests)) > len(setup.seats):
            raise ValueError("there are more profiles or requests than seats")
        self._profiles, self._rewarded = SeatProfiles(rules, rated=rated), False
        for number, (seat, profile, request) in enumerate(
            zip_longest(setup.seats, profiles, requests)
        ):
            setup.seats[number] = self._profiles.fill_in(seat, profile, request)
            self._profiles.keep(number, profile)
        self.match = WatchedMatch(rules, setup, origin)
        self.accepted = 0
        """How many commands the game has accepted."""
        self.secrets_checked = 0
        self._secrets = secrets
        self._patched = PatchedViews()
        self._random = Random(f"players:{seed}")
        # What `start` emits reaches no one: players begin with a view.
        self._first_event = self._checked_events = self.match.event_count
        self._joined_at: dict[int | None, int] = {}
        self._presence: dict[int, Presence] = {}
        self._check_secrets()

    @property
    def state(self) -> StateT:
        """The live state. A checkpoint replaces the object, so read it anew after each step."""
        state: StateT = self.match.state
        return state

    @property
    def now(self) -> float:
        return self.match.now

    @property
    def outcome(self) -> Outcome | None:
        return self.match.outcome

    @property
    def waiting_for(self) -> list[int]:
        """The seats whose turn it is, as a correspondence match lists them."""
        return waiting_for(self.match)

    @property
    def events(self) -> list[Message]:
        """All so far, private ones too."""
        return self._decoded(range(self._first_event, self.match.event_count))

    @property
    def seats(self) -> list[Seat]:
        """With their loadouts, so that `check_determinism` and `check_secrets` can use those."""
        return self.match.roster

    def profile(self, seat: int) -> Any:
        """Of the seat's last player, with any rewards that they have had."""
        self._reward_if_over()
        return self._profiles.read(seat)

    def save_sample(self, path: str | PathLike[str]) -> None:
        """Write the match as it stands, for `check_migration` to try a later version on."""
        if self.outcome:
            raise ValueError("the match is over, and only a running one can be migrated")
        Path(path).write_bytes(write_sample(self.match.setup, self.match.saved()))

    def _reward_if_over(self) -> None:
        if self.outcome and not self._rewarded:
            self._rewarded = True
            self._profiles.reward(self.match, range(len(self.seats)))

    def seen_by(self, seat: int | None) -> list[Message]:
        """The events that `seat`, or an observer if None, has received since joining."""
        if seat is not None:
            self._require_seat(seat)
        return self._decoded(self._sent_to(seat, self._joined_at.get(seat, self._first_event)))

    def view(self, seat: int | None = None) -> Any:
        """What `seat` gets on joining or resuming, decoded as `Game.view` is annotated."""
        if seat is not None:
            self._require_seat(seat)
        json = self.match.view(seat)
        return as_sent(self.match.rules.decode_view(json), json, "a view")

    def send(self, seat: int, command: Command) -> list[Message]:
        """Returns the events it caused. Raises Refused if it is malformed or turned down."""
        self._require_seat(seat)
        return self._play(seat, command)

    def _play(self, seat: int, command: Command) -> list[Message]:
        first, body = self.match.event_count, msgspec.json.encode(command)
        try:
            self.match.play((self.match.time, seat, body))
        except Refused as refusal:
            self._check_secrets(seat, refusal)
            raise
        self.accepted += 1
        try:
            return self._news(first)
        except Leak as leak:
            if leak.secret in values_in(msgspec.json.decode(body)):
                leak.add_note(
                    f"Seat {seat} has just sent it in a command. If players may say what they "
                    "like, pass a `player` that keeps its secrets."
                )
            raise

    def signal(self, message: Command) -> list[Message]:
        """A message from your backend. Returns its events, or raises Refused, as `send` does."""
        first = self.match.event_count
        self.match.signal(self.match.time, msgspec.json.encode(message))
        return self._news(first)

    def advance(self, seconds: float) -> list[Message]:
        """Run the timers and ticks of the next `seconds`. Returns their events."""
        if seconds < 0:
            raise ValueError(f"time cannot go back, and seconds is {seconds}")
        match, first = self.match, self.match.event_count
        until = match.time + round(seconds * 1000)
        while self._secrets and match.due <= until:
            match.advance(match.due)
            self._check_secrets()
        match.advance(until)
        return self._news(first)

    def join(
        self,
        who: str | Seat = "Newcomer",
        seat: int | None = None,
        *,
        profile: object = None,
        request: object = None,
    ) -> int:
        """A player joins a drop-in match, in any seat or the one given. Returns their seat.

        Raises:
            Refused: there is no such seat to take, or the game turns them down.
        """
        match, who = self.match, Seat(name=who) if isinstance(who, str) else who
        if match.setup.seating is None:
            raise Refused("match_running", "Only a match with `drop_in` can be joined.")
        choices = msgspec.to_builtins(match.rules.read_choices(who.choices))
        (seat,), team = find_seats(match.setup.seating, match.roster, 1, number=seat, team=who.team)
        who = self._profiles.fill_in(who, profile, request)
        try:
            match.join(match.time, seat, msgspec.structs.replace(who, team=team, choices=choices))
        except Refused as refusal:
            for viewer in [None] if match.rules.game.observers else self._taken():
                assert_no_leak(None, self._hidden_from(viewer), [_as_shown(refusal)])
            raise
        self._profiles.keep(seat, profile)
        self._joined_at[seat], self._presence[seat] = match.event_count, "here"
        self._check_secrets()
        return seat

    def drop(self, seat: int) -> list[Message]:
        """The seat's connection drops."""
        return self._note(seat, "away")

    def resume(self, seat: int) -> list[Message]:
        return self._note(seat, "here")

    def leave(self, seat: int) -> list[Message]:
        """The seat's player is gone for good."""
        self._require_seat(seat)
        if self.match.drop_in and not self.outcome:
            self._profiles.reward(self.match, [seat])
        elif not self.outcome:
            self._profiles.quitters.append(seat)
        before = {viewer: self._hidden_from(viewer) for viewer in self._viewers()}
        first = self.match.event_count
        events = self._note(seat, "left")
        if self.match.seats[seat].vacant:  # `secrets` cannot be asked about it now.
            hidden = before[seat]
            for viewer in self._viewers():
                still = self._hidden_from(viewer)
                hidden = [each for each in hidden if each in still or each not in before[viewer]]
            private = [at for at in self._sent_to(seat, first) if at in self.match.audiences]
            assert_no_leak(seat, hidden, [("an event", self.match.events[at]) for at in private])
        return events

    def play_bots(self) -> list[Message]:
        """Make one move for each bot that the game has asked for. Raises Refused for a bad one."""
        match, first = self.match, self.match.event_count
        for seat in list(match.bot_requests):
            if (level := match.bot_requests.get(seat)) and not match.outcome:
                view = match.rules.decode_view(match.view(seat))
                command = match.rules.game.think(view, seat, level, self._random)
                encode_value(command, "a bot's command")
                self._play(seat, command)
        return self._news(first)

    def play_out(self, player: Player | None = None, *, rounds: int = 500) -> Outcome | None:
        """Play on to the end, or for `rounds`. Returns the outcome, if there is one.

        In a round each player who is here tries one command from `player`, the bots move, and up
        to half a second passes; now and then, enough for the next timer. By default commands are
        made up from their types. Refusals are ignored. In a drop-in match, players come and go.
        """
        player = player or self._improviser()
        for _ in range(rounds):
            if self.outcome:
                break
            if self.match.drop_in:
                self._come_and_go()
            for seat in self._humans():
                if not self.outcome and (command := player(self.view(seat), seat, self._random)):
                    with suppress(Refused):
                        self.send(seat, command)
            with suppress(Refused):
                self.play_bots()
            if self._random.random() < 0.02 and self.match.due != NEVER:
                self.advance((self.match.due - self.match.time) / 1000)
            self.advance(self._random.uniform(0, 0.5))
        return self.outcome

    def _taken(self) -> list[int]:
        return [number for number, seat in enumerate(self.match.seats) if not seat.vacant]

    def _humans(self) -> list[int]:
        """The seats whose players are here, and so can send commands."""
        here = (number for number in self._taken() if self._presence.get(number, "here") == "here")
        return [number for number in here if not self.match.seats[number].bot]

    def _come_and_go(self) -> None:
        roll = self._random.random()
        if roll < TURNOVER:
            with suppress(Refused):
                self.join(f"Newcomer {len(self.match.inputs)}")
        elif roll < TURNOVER * 1.5 and self._humans():
            self.leave(self._random.choice(self._humans()))

    def _improviser(self) -> Player:
        kinds = msgspec.inspect.multi_type_info(list(self.match.rules.commands))

        def player(view: Any, seat: int, random: Random) -> Command:
            values = values_in(msgspec.json.decode(sorted_json(view)))
            words = [value for value in values if isinstance(value, str)]
            command: Command = improvise(random.choice(kinds), random, words)
            return command

        return player

    def _require_seat(self, seat: int) -> None:
        if seat not in range(len(self.match.seats)):
            raise ValueError(f"this match has no seat {seat!r}")
        if self.match.seats[seat].vacant:
            raise ValueError(f"seat {seat} is vacant")

    def _note(self, seat: int, presence: Presence) -> list[Message]:
        first = self.match.event_count
        self._require_seat(seat)
        if presence == "left" or not self.match.setup.correspondence:
            if self._presence.get(seat) != "left":
                self._presence[seat] = presence
            self.match.note_presence(self.match.time, seat, presence)
        return self._news(first)

    def _news(self, first: int) -> list[Message]:
        self._check_secrets()
        self._reward_if_over()
        return self._decoded(range(first, self.match.event_count))

    def _decoded(self, indexes: Iterable[int]) -> list[Message]:
        sent = ((self.match.events[at], self.match.kinds[at]) for at in indexes)
        return [
            as_sent(msgspec.json.decode(json, type=kind), json, f"the event {kind.__name__}")
            for json, kind in sent
        ]

    def _sent_to(self, seat: int | None, first: int) -> list[int]:
        audiences, mask = self.match.audiences, 0 if seat is None else 1 << seat
        indexes = range(first, self.match.event_count)
        return [at for at in indexes if at not in audiences or audiences[at] & mask]

    def _hidden_from(self, viewer: int | None) -> list[object]:
        """As plain data, which later changes of the state do not reach."""
        hidden = list(self._secrets(self.match.state, viewer)) if self._secrets else []
        plain: list[object] = msgspec.json.decode(msgspec.json.encode(hidden))
        return plain

    def _viewers(self) -> Sequence[int | None]:
        return [*self._taken(), None] if self.match.rules.game.observers else self._taken()

    def _check_secrets(self, sender: int | None = None, refusal: Refused | None = None) -> None:
        if self._secrets is None:
            return
        match = self.match
        game = match.rules.game
        for viewer in self._viewers():
            hidden = self._hidden_from(viewer)
            self.secrets_checked += len(hidden)
            shown = [
                ("an event", match.events[at]) for at in self._sent_to(viewer, self._checked_events)
            ]
            if game.sync_rate:
                shown.append(("a patch", self._patched.next(match, viewer)))
            shown.append(("its view", match.view(viewer)))
            if refusal and viewer == sender:
                shown.append(_as_shown(refusal))
            assert_no_leak(viewer, hidden, shown)
        self._checked_events = match.event_count


def _as_shown(refusal: Refused) -> tuple[str, bytes]:
    return "a refusal", msgspec.json.encode([refusal.code, refusal.reason])


def sample_matches(
    game: type[Game[StateT, Any]],
    seats: int | Sequence[Seat] | None,
    options: Mapping[str, Any] | None,
    player: Player | None,
    secrets: Secrets | None = None,
    *,
    seed: int,
    rounds: int,
) -> list[Playtest[StateT]]:
    """Matches of `player`s and, if the game has bots and `seats` names none, of bots.

    A match that ends within its `rounds` is followed by another, since a short one shows little.
    """
    tables = [seats]
    if game.bots and not isinstance(seats, Sequence):
        count = len(Playtest(game, seats, options=options).match.seats)
        tables.append([Seat(name=f"Bot {number}", bot=game.bots[0]) for number in range(count)])
    plays: list[Playtest[StateT]] = []
    for table in tables:
        for _ in range(MAX_SAMPLES):
            name = f"{seed}.{len(plays)}"
            plays.append(Playtest(game, table, options=options, seed=name, secrets=secrets))
            if plays[-1].play_out(player, rounds=rounds) is None:
                break
    if not any(play.accepted for play in plays):
        raise AssertionError(
            f"{game.__name__} accepted no command, so nothing was checked. Pass a `player`."
        )
    return plays
