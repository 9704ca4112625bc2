"""Pairs a decoded value with its JSON data, to find the fields that its type lacks."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

FindFields = Callable[[Any, Any], dict[Any, Any]]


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


def replaced_fields(value: Any, plain: Any) -> dict[Any, Any]:
    """The unknown fields, if another has taken its default, as after a rename."""
    if isinstance(value, msgspec.Struct) and value.__struct_config__.omit_defaults:
        return {}  # Its JSON does not show which fields it had.
    defaulted = (fields_of(value) or {}).keys() - _items(plain).keys()
    return unknown_fields(value, plain) if defaulted else {}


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


def unknown_paths(
    value: Any, plain: Any, find: FindFields = unknown_fields, path: str = "$"
) -> Iterator[tuple[str, Any]]:
    """Where `plain` has fields that decoding it as `value` has dropped, and what each holds."""
    for key, held in find(value, plain).items():
        yield path_to(path, key), held
    for key, part in parts_of(value, plain).items():
        yield from unknown_paths(*part, find, path_to(path, key))


def path_to(path: str, key: object) -> str:
    return f"{path}.{key}" if isinstance(key, str) else f"{path}[{key}]"
