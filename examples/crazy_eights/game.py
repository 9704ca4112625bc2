"""Follow the top card's suit or rank, or draw one. An eight is wild. The first out wins.

Secrets stay in `Deal`. They leave it only through `view`, which is built for one seat, and
through events sent `to` one seat.
"""

from importlib.resources import files
from random import Random
from typing import Annotated, Literal

from msgspec import Meta, Struct

from matchbus import Game, Message, Refused, Table, command, timer

Suit = Literal["C", "D", "H", "S"]
Card = Annotated[str, Meta(pattern="^[2-9TJQKA][CDHS]$")]

HAND = 5
TURN_SECONDS = 30


class PlayCard(Message):
    card: Card
    suit: Suit | None = None
    """What an eight calls for, if not its own suit."""


class Draw(Message):
    """Take a card, if any are left, and end the turn."""


class Dealt(Message):
    """For the seat that drew it alone."""

    card: Card


class Public(Message):
    """What everyone at the table can see, after each turn."""

    top: Card
    suit: str
    turn: int
    counts: list[int]
    stock: int


class View(Struct):
    public: Public
    hand: list[Card]


class Deal(Struct):
    hands: list[list[Card]]
    stock: list[Card]
    top: Card
    suit: str
    playing: list[int]
    turn: int = 0
    passes: int = 0

    def public(self) -> Public:
        return Public(self.top, self.suit, self.turn, [*map(len, self.hands)], len(self.stock))


class CrazyEights(Game[Deal]):
    title = "Crazy Eights"
    seats = (2, 5)
    events = (Dealt, Public)
    bots = ("plain",)
    page = files(__package__) / "page"

    def start(self, table: Table) -> Deal:
        stock = [rank + suit for rank in "23456789TJQKA" for suit in "CDHS"]
        table.random.shuffle(stock)
        hands = [[stock.pop() for _ in range(HAND)] for _ in table.seats]
        top = stock.pop()
        table.set_timer("too_slow", TURN_SECONDS)
        table.ask_bot(0)
        return Deal(hands, stock, top, top[1], playing=list(range(len(hands))))

    def view(self, deal: Deal, table: Table, seat: int | None) -> View:
        return View(deal.public(), [] if seat is None else deal.hands[seat])

    @command
    def play_card(self, deal: Deal, table: Table, seat: int, play: PlayCard) -> None:
        _require_turn(deal, seat)
        if play.card not in deal.hands[seat]:
            raise Refused("not_your_card", "You do not hold that card.")
        if not _fits(play.card, deal.public()):
            raise Refused("no_match", "Follow the suit or the rank, or play an eight.")
        deal.hands[seat].remove(play.card)
        deal.top, deal.passes = play.card, 0
        deal.suit = play.suit if play.suit and play.card[0] == "8" else play.card[1]
        _end_turn(deal, table)

    @command
    def draw(self, deal: Deal, table: Table, seat: int, _: Draw) -> None:
        _require_turn(deal, seat)
        if deal.stock:
            deal.hands[seat].append(deal.stock.pop())
            table.emit(Dealt(deal.hands[seat][-1]), to=seat)
        else:
            deal.passes += 1
        _end_turn(deal, table)

    @timer
    def too_slow(self, deal: Deal, table: Table) -> None:
        self.draw(deal, table, deal.turn, Draw())

    def left(self, deal: Deal, table: Table, seat: int) -> None:
        deal.playing.remove(seat)
        if seat == deal.turn or len(deal.playing) == 1:
            _end_turn(deal, table)

    def think(self, view: View, seat: int, level: str, random: Random) -> PlayCard | Draw:
        fitting = [card for card in view.hand if _fits(card, view.public)]
        return PlayCard(min(fitting, key=lambda card: card[0] == "8")) if fitting else Draw()


def _require_turn(deal: Deal, seat: int) -> None:
    if seat != deal.turn:
        raise Refused("not_your_turn", "It is not your turn.")


def _fits(card: Card, public: Public) -> bool:
    return card[0] in ("8", public.top[0]) or card[1] == public.suit


def _end_turn(deal: Deal, table: Table) -> None:
    deal.turn = next((seat for seat in deal.playing if seat > deal.turn), deal.playing[0])
    table.emit(deal.public())
    if all(deal.hands) and len(deal.playing) > max(1, deal.passes):
        table.set_timer("too_slow", TURN_SECONDS)
        table.ask_bot(deal.turn)
    else:
        # The fewest cards is best, and those who left come last.
        ranks = [len(hand) if n in deal.playing else 99 for n, hand in enumerate(deal.hands)]
        table.finish(ranks=ranks)
