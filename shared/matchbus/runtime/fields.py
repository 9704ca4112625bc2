"""Pairs a decoded value with its JSON data, to find the fields that its type lacks."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import msgspec


def fields_of(value: Any) -> dict[Any, Any] | None:
    """Those of a struct or a dataclass, by their keys or indexes in its JSON."""
    if isinstance(value, msgspec.Struct):
        config, values = value.__struct_config__, msgspec.structs.astuple(value)
        tag = {config.tag_field: config.tag} if config.tag_field else {}
        fields = tag | dict(zip(value.__struct_encode_fields__, values, strict=True))
        return dict(enumerate(fields.values())) if config.array_like else fields
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _items(plain: Any) -> dict[Any, Any]:
    if isinstance(plain, list):
        return dict(enumerate(plain))
    return plain if isinstance(plain, dict) else {}


def unknown_fields(value: Any, plain: Any) -> dict[Any, Any]:
    fields = fields_of(value)
    return {} if fields is None else {k: v for k, v in _items(plain).items() if k not in fields}


def absent_fields(value: Any, plain: Any) -> set[Any]:
    """Those that have taken their defaults."""
    return (fields_of(value) or {}).keys() - _items(plain).keys()


def parts_of(value: Any, plain: Any) -> dict[Any, tuple[Any, Any]]:
    """The containers directly inside `value`, each with its part of the JSON data `plain`."""
    if isinstance(value, dict):
        keys = msgspec.to_builtins(dict.fromkeys(value), str_keys=True)
        inside = dict(zip(keys, value.values(), strict=False))
    else:
        inside = (
            dict(enumerate(value)) if isinstance(value, list | tuple) else fields_of(value) or {}
        )
    items = _items(plain).items()
    return {k: (inside[k], v) for k, v in items if isinstance(v, dict | list) and k in inside}


def walk(value: Any, plain: Any, path: str = "$") -> Iterator[tuple[str, Any, Any]]:
    """`value` and every container in it, each between its path and its part of `plain`."""
    yield path, value, plain
    for key, (part, plain_part) in parts_of(value, plain).items():
        yield from walk(part, plain_part, path_to(path, key))


def unknown_paths(value: Any, plain: Any) -> Iterator[tuple[str, Any]]:
    """Where `plain` has fields that decoding it as `value` has dropped, and what each holds."""
    for path, part, plain_part in walk(value, plain):
        for key, held in unknown_fields(part, plain_part).items():
            yield path_to(path, key), held


def changed_structs(value: Any, plain: Any) -> Iterator[tuple[str, set[Any], set[Any]]]:
    """Each that both lost and gained a field, as in a rename: its path, the lost and the gained."""
    for path, part, plain_part in walk(value, plain):
        if (lost := unknown_fields(part, plain_part)) and (new := absent_fields(part, plain_part)):
            yield path, set(lost), new


def path_to(path: str, key: object) -> str:
    return f"{path}.{key}" if isinstance(key, str) else f"{path}[{key}]"
