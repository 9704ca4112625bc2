"""Base classes for what a game exchanges with its players."""

import re

import msgspec


def snake_case(class_name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", class_name.rpartition(".")[2]).lower()


class Message(msgspec.Struct, tag=snake_case, tag_field="type"):
    """A command or an event. `PlacePiece(id=3)` travels as `{"type":"place_piece","id":3}`.

    Field types and `msgspec.Meta` constraints are checked before a command reaches the game.
    """


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a room's creator, or a seated player, may choose. Give every field a default."""
