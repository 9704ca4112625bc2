"""GDScript classes, in the part of the language that Godot 3 and Godot 4 share."""

import json
import re
from textwrap import indent
from typing import Any

import msgspec

from matchbus.runtime.rules import Rules
from matchbus_cli.typegen.godot_names import CLASSES, WORDS
from matchbus_cli.typegen.names import Scope, snake
from matchbus_cli.typegen.shapes import (
    Choice,
    Field,
    ListOf,
    MapOf,
    Nullable,
    Plain,
    Record,
    Shape,
    TupleOf,
    Variants,
    reachable,
)
from matchbus_cli.typegen.sources import read_game, read_protocol

PLAIN = {
    Plain.BOOL: "bool",
    Plain.INT32: "int",
    Plain.INT: "int",
    Plain.FLOAT: "float",
    Plain.STRING: "String",
}
OWN_PUSHES = (
    *("reply", "refusal", "snapshot", "update", "ack", "rejected", "ended", "stalled"),
    *("heartbeat", "large", "patch", "probe", "room"),
)
"""The client turns these into its own state and signals."""


def game(rules: Rules) -> str:
    shapes = read_game(rules, CLASSES)
    writer = _Writer(shapes.sent, shapes.received)
    read = {"view": shapes.view, "event": shapes.events, "profile": shapes.profile}
    return _script(
        _comment(shapes.notice) + f"\nconst GAME = {_literal(shapes.name)}",
        *writer.classes(),
        *(
            _function(f"static func read_{name}(data)", [f"return {writer.read(shape)}"])
            for name, shape in read.items()
        ),
        *writer.readers(),
    )


def protocol() -> str:
    """What the server sends."""
    shapes = read_protocol(CLASSES)
    writer = _Writer([], shapes.received)
    results = [(request.tag, [f"return {writer.read(r)}"]) for request, r in shapes.results.items()]
    results = [(tag, body) for tag, body in results if body != ["return data"]]
    return _script(
        _comment(shapes.notice).rstrip(),
        *writer.classes(),
        _function("static func read_push(data)", [f"return {writer.read(shapes.pushes)}"]),
        _function(
            "static func read_result(request_type, data)",
            [*_switch("request_type", results), "return data"],
        ),
        *writer.readers(),
    )


def requests() -> str:
    """The client's base class: a method for each request, and a signal for each plain push."""
    shapes = read_protocol(CLASSES)
    pushes = [push for push in shapes.pushes.cases if push.tag not in OWN_PUSHES]
    signals = "\n".join(f"{_comment(p.doc)}signal {p.tag}_received(push)" for p in pushes)
    abstract = _function("func request(_type: String, _fields: Dictionary = {})", ["pass"])
    return _script(
        f"extends Node\n{_comment(shapes.notice)}\n{signals}",
        _comment("client.gd overrides this.") + abstract,
        *map(_request_method, shapes.results),
    )


def _request_method(request: Record) -> str:
    fields = _named(request)
    required = [(name, field) for name, field in fields if field.required]
    optional = [field.key for _, field in fields if not field.required]
    parameters = [_declared(name, field.shape) for name, field in required]
    body = ["var fields = optional.duplicate()" if optional else "var fields = {}"]
    body += [f"fields[{_literal(field.key)}] = {name}" for name, field in required]
    doc = request.doc
    if optional:
        parameters.append("optional: Dictionary = {}")
        doc = f"{doc}\n`optional` may hold: {', '.join(optional)}.".strip()
    head = f"{_comment(doc)}func {request.tag}({', '.join(parameters)})"
    return _function(head, [*body, f"return request({_literal(request.tag)}, fields)"])


class _Writer:
    """Godot reads every number as a float, so each shape with an integer in it needs a reader."""

    def __init__(self, sent: list[Shape], received: list[Shape]) -> None:
        self._sent, self._received = sent, received
        scope = Scope(suffix="_other")
        self._readers = {
            shape: scope.claim(f"_to_{_label(shape)}") for shape in received if _has_reader(shape)
        }

    def classes(self) -> list[str]:
        every = dict.fromkeys([*self._sent, *self._received])
        choices = [_constants(shape) for shape in every if isinstance(shape, Choice)]
        return choices + [self._class(shape) for shape in every if isinstance(shape, Record)]

    def _class(self, record: Record) -> str:
        fields = _named(record)
        lines = [f"const TYPE = {_literal(record.tag)}"] if record.tag_key else []
        for name, field in fields:
            known = field.default is not msgspec.NODEFAULT
            shape = field.shape if known or field.required else Plain.ANY
            initial = f" = {_literal(field.default)}" if known else ""
            lines.append(f"{_comment(field.doc)}var {_declared(name, shape)}{initial}")
        parts = ["\n".join(lines)] if lines else []
        if record in self._sent:
            parts += [*_constructor(fields), _to_data(record, fields)]
        return _comment(record.doc) + _function(
            f"class {record.name}", ["\n\n".join(parts) or "pass"]
        )

    def read(self, shape: Shape, data: str = "data") -> str:
        if shape in self._readers:
            return f"{self._readers[shape]}({data})"
        return f"int({data})" if _hint(shape) == "int" else data

    def readers(self) -> list[str]:
        return [
            _function(f"static func {name}(data)", self._reader_body(shape))
            for shape, name in self._readers.items()
        ]

    def _reader_body(self, shape: Shape) -> list[str]:
        match shape:
            case Nullable(inner):
                return ["if data == null:", "\treturn null", f"return {self.read(inner)}"]
            case TupleOf(items):
                each = (self.read(item, f"data[{index}]") for index, item in enumerate(items))
                return [f"return [{', '.join(each)}]"]
            case ListOf(item):
                append = f"\tresult.append({self.read(item, 'item')})"
                return ["var result = []", "for item in data:", append, "return result"]
            case MapOf(key, value):
                put = f"\tresult[{self.read(key, 'key')}] = {self.read(value, 'data[key]')}"
                return ["var result = {}", "for key in data:", put, "return result"]
            case Variants(_, cases):
                tag = "data[0]" if cases[0].array_like else f"data[{_literal(cases[0].tag_key)}]"
                branches = [(case.tag, [f"return {self.read(case)}"]) for case in cases]
                subject = tag if isinstance(cases[0].tag, str) else f"int({tag})"
                return [*_switch(subject, branches), "return null"]
        assert isinstance(shape, Record)
        return self._record_reader_body(shape)

    def _record_reader_body(self, record: Record) -> list[str]:
        arguments, lines = [], []
        for index, (name, field) in enumerate(_named(record), bool(record.tag_key)):
            key = str(index) if record.array_like else _literal(field.key)
            value = self.read(field.shape, f"data[{key}]")
            if not field.required:
                has = f"data.size() > {key}" if record.array_like else f"data.has({key})"
                lines += [f"if {has}:", f"\tresult.{name} = {value}"]
                if isinstance(field.default, list | dict) and field.default:
                    typed = self.read(field.shape, _literal(field.default))
                    lines += ["else:", f"\tresult.{name} = {typed}"]
            elif record in self._sent:
                arguments.append(value)
            else:
                lines.append(f"result.{name} = {value}")
        return [f"var result = {record.name}.new({', '.join(arguments)})", *lines, "return result"]


def _has_reader(shape: Shape) -> bool:
    if not isinstance(shape, Nullable | TupleOf | ListOf | MapOf | Variants | Record):
        return False
    return any(isinstance(each, Record) or _hint(each) == "int" for each in reachable(shape))


def _label(shape: Shape) -> str:
    match shape:
        case ListOf(item):
            return f"{_label(item)}_list"
        case MapOf(_, value):
            return f"{_label(value)}_map"
        case Nullable(inner):
            return f"{_label(inner)}_or_null"
        case Plain() | Choice() | Record() | Variants():
            return snake(shape.name)
    return "values"


def _named(record: Record) -> list[tuple[str, Field]]:
    scope = Scope(WORDS, "_")
    return [(scope.claim(snake(field.name)), field) for field in record.fields]


def _hint(shape: Shape) -> str | None:
    match shape:
        case Plain():
            return PLAIN.get(shape)
        case Choice():
            return PLAIN[shape.base]
        case ListOf() | TupleOf():
            return "Array"
        case MapOf():
            return "Dictionary"
    return None


def _declared(name: str, shape: Shape) -> str:
    hint = _hint(shape)
    return f"{name}: {hint}" if hint else name


def _constructor(fields: list[tuple[str, Field]]) -> list[str]:
    required = [(name, field) for name, field in fields if field.required]
    parameters = ", ".join(_declared(f"p_{name}", field.shape) for name, field in required)
    body = [f"self.{name} = p_{name}" for name, _ in required]
    return [_function(f"func _init({parameters})", body)] if required else []


def _to_data(record: Record, fields: list[tuple[str, Field]]) -> str:
    items = {record.tag_key: "TYPE"} if record.tag_key else {}
    lines = []
    for name, field in fields:
        if field.required or field.default is not msgspec.NODEFAULT:
            items[field.key] = f"self.{name}"
        else:
            put = (
                f".append(self.{name})"
                if record.array_like
                else f"[{_literal(field.key)}] = self.{name}"
            )
            lines += [f"if self.{name} != null:", f"\t_data{put}"]
    pairs = ", ".join(f"{_literal(key)}: {value}" for key, value in items.items())
    data = f"[{', '.join(items.values())}]" if record.array_like else f"{{{pairs}}}"
    body = [f"var _data = {data}", *lines, "return _data"] if lines else [f"return {data}"]
    return _function("func to_data()", body)


def _constants(choice: Choice) -> str:
    scope = Scope(WORDS, "_")
    members = choice.members.items()
    lines = [f"const {scope.claim(snake(name).upper())} = {_literal(v)}" for name, v in members]
    return _function(f"class {choice.name}", lines)


def _switch(subject: str, branches: list[tuple[Any, list[str]]]) -> list[str]:
    return [_function(f"match {subject}", [_function(_literal(v), body) for v, body in branches])]


def _function(head: str, body: list[str]) -> str:
    return "\n".join([f"{head}:", *(indent(line, "\t") for line in body)])


def _literal(value: Any) -> str:
    # Godot 3 cannot read an escaped emoji, and `indent` would take these three for line ends.
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x85\u2028\u2029]", lambda found: json.dumps(found[0])[1:-1], text)


def _comment(text: str) -> str:
    return "".join(f"## {line}".rstrip() + "\n" for line in text.splitlines())


def _script(*parts: str) -> str:
    return "\n\n\n".join(parts) + "\n"
