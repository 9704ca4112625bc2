"""Makes up commands from their types, so that any game can be played with no script."""

from random import Random
from typing import Any

from msgspec import inspect as types

SPAN = 10
"""Numbers with no bounds are drawn near 0, where indexes and counts live."""
DEPTH = 6


def improvise(kind: types.Type, random: Random, words: list[str], depth: int = 0) -> Any:
    """Plain data that mostly fits `kind`. Strings come from `words`, such as a hand's cards."""

    def part(of: types.Type) -> Any:
        return improvise(of, random, words, depth + 1) if depth < DEPTH else None

    match kind:
        case types.Metadata():
            return part(kind.type)
        case types.UnionType():
            return part(random.choice(kind.types))
        case types.BoolType():
            return random.random() < 0.5
        case types.IntType():
            return random.randint(*map(int, _bounds(kind, 1)))
        case types.FloatType():
            return random.uniform(*_bounds(kind, 0))
        case types.StrType():
            return random.choice(words or ["a"])
        case types.LiteralType():
            return random.choice(kind.values)
        case types.EnumType():
            return random.choice(list(kind.cls)).value
        case types.CollectionType():
            fewest = kind.min_length or 0
            most = fewest + 3 if kind.max_length is None else min(kind.max_length, fewest + 3)
            return [part(kind.item_type) for _ in range(random.randint(fewest, most))]
        case types.TupleType():
            return [part(item) for item in kind.item_types]
        case types.DictType():
            return {str(part(kind.key_type)): part(kind.value_type)}
        case types.NamedTupleType():
            return [part(field.type) for field in kind.fields]
        case types.StructType() if kind.array_like:
            return [kind.tag] * bool(kind.tag_field) + [part(field.type) for field in kind.fields]
        case types.StructType() | types.DataclassType() | types.TypedDictType():
            fields = {field.encode_name: part(field.type) for field in kind.fields}
            if isinstance(kind, types.StructType) and kind.tag_field:
                fields[kind.tag_field] = kind.tag
            return fields
    return None


def _bounds(kind: types.IntType | types.FloatType, step: int) -> tuple[float, float]:
    low = kind.ge if kind.gt is None else kind.gt + step
    high = kind.le if kind.lt is None else kind.lt - step
    if low is None:
        low = 0 if high is None else min(0, high - SPAN)
    return low, low + SPAN if high is None else high
