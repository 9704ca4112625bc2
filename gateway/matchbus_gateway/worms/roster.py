"""The player ids and names that one client knows."""

from matchbus_games.worms.messages import MAX_PLAYERS
from matchbus_gateway.worms import wire


class Roster:
    """The client has colours for ids 0 to 9 only, so in a room a player's id is their seat."""

    def __init__(self) -> None:
        self.own_id = 0
        self.earlier_id = 0
        """What a message may carry that crossed the latest change of id."""
        self._names: dict[int, str] = {}

    def greet(self, player_number: int) -> bytes:
        self.own_id = self.earlier_id = player_number % MAX_PLAYERS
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
        return wire.player_won((self.own_id + 1) % MAX_PLAYERS)
