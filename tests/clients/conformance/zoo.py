"""A game with one field of each kind of type, and names that the other languages keep."""

import enum
from dataclasses import dataclass
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypedDict, TypeVar

from msgspec import UNSET, Meta, Struct, UnsetType, field

from matchbus import Game, Message, Options, Table, command

T = TypeVar("T")

HUGE = 3 << 62
"""Too large for a signed 64-bit integer, and exact as a double."""


class Color(enum.Enum):
    RED = "red"
    SKY_BLUE = "sky-blue"


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 10


class Mask(enum.IntFlag):
    WET = 1
    COLD = 2


class Line2D(Struct):
    x: int
    p_x: int


class Point(Struct, array_like=True):
    x: int
    y: float = 0.5


class Shot(Struct, array_like=True):
    """Only the server knows the default of `aim`, and an array cannot skip it."""

    by: int
    aim: Point = field(default_factory=lambda: Point(0))
    power: int = 3


class Circle(Struct, tag=1, tag_field="kind"):
    radius: int


class Square(Struct, tag=2, tag_field="kind"):
    side: int


class Up(Struct, tag=True, array_like=True):
    by: int


class Down(Struct, tag=True, array_like=True):
    pass


class Node(Struct, omit_defaults=True):
    """It holds itself, and a comment's end: */ <b>."""

    node: str
    children: list["Node"] = []
    separator: str = "\u2028,"


class NodeInput(Struct):
    """TypeScript would give this name to a `Node` that is sent."""

    weakref: Literal["rid", "aabb"]


class Box(Struct, Generic[T]):
    item: T


class Pair(NamedTuple):
    left: int
    right: str


class Labels(TypedDict):
    top: int


@dataclass
class Size:
    width: int


class Things(Struct, rename="camel"):
    small_number: Annotated[int, Meta(ge=0, le=9)]
    large: int
    fraction: float
    text: str
    match: bool
    class_: int | None = field(name="class")
    color: Color
    level: Level | None
    facing: Literal[-1, 1]
    sign: Literal["+", "-", "2x"]
    point: Point
    shapes: list[Circle | Square]
    moves: list[Up | Down]
    tree: Node
    boxes: tuple[Box[int], Box[str]]
    pair: Pair
    labels: Labels
    size: Size
    by_number: dict[int, list[int]]
    by_color: dict[Color, int]
    by_text: dict[str, str]
    either: int | str
    data: bytes
    anything: Any
    line: Line2D
    shot: Shot
    input: NodeInput
    mask: Mask = Mask.WET | Mask.COLD
    odd: str = field(name="odd-key", default='"\\')
    origin: Point = field(default_factory=lambda: Point(0))
    corner: tuple[int, int] = (1, 2)
    shade: Color | None = Color.RED
    absent: int | UnsetType = UNSET


class Keep(Message):
    things: Things


class Inflate(Message):
    key: str


class Win(Message):
    pass


class Kept(Message):
    things: Things


class ZooOptions(Options, frozen=True):
    color: Color = Color.SKY_BLUE


class View(Struct):
    things: Things | None = None


class Zoo(Game[View, ZooOptions]):
    seats = 1
    events = (Kept,)

    def start(self, table):
        return View()

    def view(self, state, table, seat) -> View:
        return state

    @command
    def keep(self, state: View, table: Table, seat: int, keep: Keep):
        state.things = keep.things
        table.emit(Kept(keep.things))

    @command
    def inflate(self, state: View, table: Table, seat: int, inflate: Inflate):
        things = state.things
        things.large = things.class_ = things.point.x = things.fraction = things.either = HUGE
        things.by_number = {int(inflate.key): [2**64 - 1, 2**63 - 1, -(2**63)]}
        table.emit(Kept(things))

    @command
    def win(self, state: View, table: Table, seat: int, win: Win):
        table.finish(scores=[HUGE])


THINGS = Things(
    small_number=7,
    large=2**40 + 1,
    fraction=-0.015625,
    text="2027-01-01T00:00:00+02:00",
    match=True,
    class_=None,
    color=Color.SKY_BLUE,
    level=Level.HIGH,
    facing=-1,
    sign="-",
    point=Point(3, 4.25),
    shapes=[Square(2), Circle(1)],
    moves=[Down(), Up(2)],
    tree=Node("a", [Node("b")]),
    boxes=(Box(1), Box("one")),
    pair=Pair(1, "r"),
    labels={"top": 1},
    size=Size(5),
    by_number={-3: [1, 2]},
    by_color={Color.RED: 1},
    by_text={"$ref": 'żółw 🙂 \0\x01\x0b\n"\\', "$type": ""},
    either="x",
    data=b"\0\xff",
    anything={"a": [None, True]},
    line=Line2D(1, 2),
    shot=Shot(1, Point(2), 9),
    input=NodeInput("rid"),
    mask=Mask.COLD,
    origin=Point(9),
    shade=None,
)
