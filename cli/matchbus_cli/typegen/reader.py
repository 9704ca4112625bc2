"""Reads Python types into shapes, and names those that need a name."""

import ast
import inspect
import math
import sys
import textwrap
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Flag
from functools import cache
from itertools import pairwise
from typing import Any, Literal, get_args, get_origin

import msgspec
from msgspec import inspect as info

from matchbus_cli.typegen.names import Scope, pascal
from matchbus_cli.typegen.shapes import (
    Choice,
    Field,
    ListOf,
    MapOf,
    Nullable,
    OneOf,
    Plain,
    Record,
    Shape,
    TupleOf,
    Variants,
)

RecordInfo = info.StructType | info.DataclassType | info.TypedDictType | info.NamedTupleType

_PLAIN: dict[type, Plain] = {
    info.AnyType: Plain.ANY,
    info.RawType: Plain.ANY,
    info.CustomType: Plain.ANY,
    info.NoneType: Plain.NULL,
    info.BoolType: Plain.BOOL,
    info.FloatType: Plain.FLOAT,
}
"""msgspec writes every other simple type, such as bytes or a date, as a string."""


class Reader:
    def __init__(
        self, reserved: Iterable[str], name_of: Callable[[type], str] = lambda cls: cls.__name__
    ) -> None:
        self._scope = Scope(reserved)
        self._name_of = name_of
        self._named: dict[object, Any] = {}

    def shape(self, kind: Any, hint: str = "Value") -> Shape:
        """`hint` names an anonymous union or `Literal`."""
        return self._shape(info.type_info(kind), hint, object)

    def records(self, kinds: Iterable[type]) -> tuple[Record, ...]:
        found = info.multi_type_info(list(kinds))
        return tuple(self._record(each) for each in found if isinstance(each, RecordInfo))

    def _shape(self, kind: info.Type, hint: str, owner: type) -> Shape:
        def within(part: info.Type) -> Shape:
            return self._shape(part, hint, owner)

        match kind:
            case info.Metadata():
                return within(kind.type)
            case info.IntType():
                low = next((x for x in (kind.ge, kind.gt) if x is not None), -math.inf)
                high = next((x for x in (kind.le, kind.lt) if x is not None), math.inf)
                return Plain.INT32 if low >= -(2**31) and high < 2**31 else Plain.INT
            case info.CollectionType():
                return ListOf(within(kind.item_type))
            case info.TupleType():
                return TupleOf(tuple(map(within, kind.item_types)))
            case info.DictType():
                return MapOf(within(kind.key_type), within(kind.value_type))
            case info.EnumType() if issubclass(kind.cls, Flag):  # Its members combine.
                return Plain.INT
            case info.EnumType():
                return self._choice(kind.cls.__name__, {each.name: each.value for each in kind.cls})
            case info.LiteralType():
                return self._literal(kind.values, hint, owner)
            case info.UnionType():
                return self._union([*map(within, kind.types)], hint)
            case _ if isinstance(kind, RecordInfo):
                return self._record(kind)
        return _PLAIN.get(type(kind), Plain.STRING)

    def _literal(self, values: tuple[Any, ...], hint: str, owner: type) -> Shape:
        if {*map(type, values)} not in ({str}, {int}):
            return Plain.ANY
        members = {each if type(each) is str else _spelt(each): each for each in values}
        return self._choice(_alias_of(values, owner) or hint, members)

    def _choice(self, name: str, members: dict[str, Any]) -> Choice:
        key = name, *members.items()
        if key not in self._named:
            self._named[key] = Choice(self._scope.claim(pascal(name)), members)
        choice: Choice = self._named[key]
        return choice

    def _union(self, members: list[Shape], hint: str) -> Shape:
        if Plain.NULL in members:
            return Nullable(self._union([each for each in members if each != Plain.NULL], hint))
        if len(members) == 1:
            return members[0]
        cases = tuple(each for each in members if isinstance(each, Record) and each.tag_key)
        if len(cases) < len(members):
            return OneOf(tuple(members))
        if cases not in self._named:
            self._named[cases] = Variants(self._scope.claim(hint), cases)
        variants: Variants = self._named[cases]
        return variants

    def _record(self, kind: RecordInfo) -> Record:
        if kind.cls not in self._named:
            cls: Any = get_origin(kind.cls) or kind.cls
            arguments = "".join(pascal(getattr(a, "__name__", "")) for a in get_args(kind.cls))
            docs = _docs_of(cls)
            name = self._scope.claim(pascal(self._name_of(cls)) + arguments)
            record = self._named[kind.cls] = Record(name, docs.get("", ""))
            record.array_like = isinstance(kind, info.NamedTupleType)
            if isinstance(kind, info.StructType):
                record.tag_key, record.tag = kind.tag_field, kind.tag
                record.array_like = kind.array_like
                record.omits_defaults = cls.__struct_config__.omit_defaults
            record.fields = [self._field(each, cls, docs) for each in kind.fields]
            if record.array_like:
                _require_unskippable(record.fields)
        known: Record = self._named[kind.cls]
        return known

    def _field(self, field: info.Field, owner: type, docs: dict[str, str]) -> Field:
        shape = self._shape(field.type, pascal(owner.__name__) + pascal(field.name), owner)
        extra = getattr(field.type, "extra_json_schema", None) or {}
        doc = docs.get(field.name) or extra.get("description", "")
        return Field(field.name, field.encode_name, shape, field.required, _default_of(field), doc)


def _require_unskippable(fields: list[Field]) -> None:
    """An array can leave out only its end, so a client must give what it has no default for."""
    must_give = False
    for field in reversed(fields[:-1]):
        must_give = must_give or field.default is msgspec.NODEFAULT
        field.required = field.required or must_give


def _spelt(number: int) -> str:
    return f"minus {-number}" if number < 0 else str(number)


def _default_of(field: info.Field) -> Any:
    # Any other factory may give something new each time.
    default = field.default
    if field.default_factory in (list, dict, set):
        default = field.default_factory()
    if default is msgspec.NODEFAULT or default is msgspec.UNSET:
        return msgspec.NODEFAULT
    data = msgspec.json.decode(msgspec.json.encode(default, order="deterministic"))
    return msgspec.NODEFAULT if data is None and default is not None else data  # JSON has no inf.


def _alias_of(values: tuple[Any, ...], owner: type) -> str | None:
    """The name that the struct's module has for this `Literal`."""
    for name, value in vars(sys.modules[owner.__module__]).items():
        if get_origin(value) is Literal and {*get_args(value)} == {*values}:
            return name
    return None


@cache
def _docs_of(cls: type) -> dict[str, str]:
    """The docstring under each field, and the class's own as the field with no name."""
    docs: dict[str, str] = {}
    for base in reversed(cls.__bases__):
        docs |= {name: text for name, text in _docs_of(base).items() if name}
    with suppress(OSError, TypeError, SyntaxError):  # A class that was made at run time.
        definition = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0]
        assert isinstance(definition, ast.ClassDef)
        docs[""] = ast.get_docstring(definition) or ""
        for statement, following in pairwise(definition.body):
            match statement, following:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    docs[name] = inspect.cleandoc(text)
    return docs
