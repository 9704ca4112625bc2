"""What one client shows of its table and its match, and the bytes that bring it up to date."""

from matchbus_games.worms import messages as m
from matchbus_gateway.protocols.worms import wire
from matchbus_gateway.protocols.worms.transcode import Batch, aim, encode
from matchbus_gateway.protocols.worms.wire import Dialect

DEFAULT_HP = 100
"""The client shows a full bar for a worm until told otherwise."""
DEFAULT_BACKGROUND = "sky3.png"
# The editor and the client have different names for the same six textures.
BACKGROUNDS = {
    name: f"text{number}.png"
    for number in range(1, 7)
    for name in (f"text{number}.png", f"tex{number}.jpg", f"tex{number}.png")
}


class ClientState:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._started = False
        self._has_winner = False
        self._seconds = 0
        self._shots: set[int] = set()
        self._gone: set[int] = set()

    def update(self, batch: Batch) -> bytes:
        for event in batch.notable:
            self._note(event)
        return self._with_true_clock(batch) if batch.clocks else batch.data

    def _with_true_clock(self, batch: Batch) -> bytes:
        """A lively clock jumps as its player goes and comes, but the client's can only go down."""
        data = batch.data
        for at, event in batch.clocks:
            steps = self._seconds - event.seconds
            if type(event) is m.Clock and steps != 1:
                at += len(data) - len(batch.data)
                data = data[:at] + wire.SECOND * steps + data[at + len(wire.SECOND) :]
            if type(event) is m.TurnStarted or steps > 0:
                self._seconds = event.seconds
        return data

    def show(self, view: m.View) -> bytes:
        """The start of the match or, from the second call on, a resync."""
        parts = self._clear(view) if self._started else _stage(view)
        for worm in view.worms:
            state = wire.worm_state(worm.worm, wire.STATES[worm.motion])
            if self._started:
                parts.append(wire.worm_pos(worm.worm, worm.x, worm.y, worm.facing, worm.angle))
            if self._started or worm.hp != DEFAULT_HP:
                parts.append(wire.worm_hp(worm.worm, worm.hp))
            if self._started or (view.tick and worm.motion != "airborne"):
                parts.append(state)
        self._started, self._seconds = True, max(view.seconds, 1)
        turn = m.TurnStarted(view.turn, view.seat, view.worm, self._seconds, view.wind)
        parts.append(encode(turn, self.dialect))
        if view.weapon:
            parts += encode(m.Selected(view.weapon), self.dialect), aim(view.aim, self.dialect)
        for event in self._missed(view):
            self._note(event)
            parts.append(encode(event, self.dialect))
        return b"".join(parts)

    def close(self, own_seat: int, ranks: list[int]) -> bytes:
        """The result, unless the events gave it. The protocol has no draw or abort, only losses."""
        if self._has_winner or own_seat in self._gone:
            return b""
        return (
            wire.player_won(ranks.index(1)) if ranks.count(1) == 1 else wire.player_lost(own_seat)
        )

    def _clear(self, view: m.View) -> list[bytes]:
        stale = sorted(self._shots - {shot.shot for shot in view.shots})
        self._shots.clear()
        return [encode(m.TurnEnded(), self.dialect), *map(wire.shot_explode, stale)]

    def _missed(self, view: m.View) -> list[m.Event]:
        events: list[m.Event] = [*view.shots]
        events += (m.AmmoChanged(weapon, 0) for weapon, left in view.ammo.items() if left == 0)
        for seat, player in enumerate(view.players):
            if player.status != "playing" and seat not in self._gone:
                events.append(m.PlayerLost(seat) if player.status == "lost" else m.PlayerLeft(seat))
        if view.phase == "over":
            events.append(m.GameOver(view.winner))
        return events

    def _note(self, event: m.Event) -> None:
        match event:
            case m.Launched():
                self._shots.add(event.shot)
            case m.Exploded():
                self._shots.discard(event.shot)
            case m.PlayerLost() | m.PlayerLeft():
                self._gone.add(event.seat)
            case m.GameOver(winner=int()):
                self._has_winner = True


def _stage(view: m.View) -> list[bytes]:
    return [
        wire.world_size(view.width, view.height),
        wire.background(BACKGROUNDS.get(view.background, DEFAULT_BACKGROUND)),
        *(wire.beam(beam.x, beam.y, beam.angle) for beam in view.beams),
        *(wire.worm_create(w.worm, w.seat, w.x, w.y, w.facing, w.angle) for w in view.worms),
    ]


class SeatIds:
    """The client has colours for ids 0 to 9 only, so in a room a player's id is their seat."""

    def __init__(self) -> None:
        self.own_id = 0
        self.earlier_id = 0
        """What a message may carry that crossed the latest change of id."""
        self._names: dict[int, str] = {}

    def greet(self, player_number: int) -> bytes:
        self.own_id = self.earlier_id = player_number % m.MAX_PLAYERS
        return wire.player_id(self.own_id)

    def seat(self, own_seat: int, names: dict[int, str]) -> bytes:
        """Tell the client what has changed at its table. `names` are by seat."""
        others = {seat: name for seat, name in names.items() if seat != own_seat}
        gone = [seat for seat, name in self._names.items() if others.get(seat) != name]
        parts = [wire.player_left(seat) for seat in gone]
        if others and own_seat != self.own_id:
            self.earlier_id, self.own_id = self.own_id, own_seat
            parts.append(wire.player_id(own_seat))
        parts += (
            wire.room_member(seat, name)
            for seat, name in others.items()
            if self._names.get(seat) != name
        )
        self._names = others
        return b"".join(parts)

    def clear(self) -> None:
        self._names = {}

    def turn_away(self) -> bytes:
        """The only way to end a client's wait: another's win, which opens the loser dialog."""
        return wire.player_won((self.own_id + 1) % m.MAX_PLAYERS)
