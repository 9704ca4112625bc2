"""TypeScript declarations."""

import json
import re

import msgspec

from matchbus.runtime.rules import Rules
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
    reachable,
)
from matchbus_cli.typegen.sources import GameShapes, ProtocolShapes, read_game, read_protocol

RESERVED = ("Array", "Partial", "Record")
PLAIN = {Plain.ANY: "any", Plain.NULL: "null", Plain.BOOL: "boolean", Plain.STRING: "string"}


def game(rules: Rules) -> str:
    name = Scope([*RESERVED, "Command", "Event"]).claim(pascal(rules.name))
    shapes = read_game(rules, [*RESERVED, name])
    writer = _Writer(shapes, name)
    members = [
        f"name: {json.dumps(shapes.name)}",
        "command: Command",
        "event: Event",
        f"view: {writer.type(shapes.view)}",
        f"options: {writer.type(shapes.options, sent=True)}",
        f"choices: {writer.type(shapes.choices, sent=True)}",
    ]
    return writer.module(
        f"export type Command = {writer.type(shapes.commands, sent=True)};",
        f"export type Event = {writer.type(shapes.events)};",
        _comment(f"Give this to the client, as in `new Client<{name}>()`.") + _block(name, members),
    )


def protocol() -> str:
    shapes = read_protocol([*RESERVED, "Requests", "ServerPushes"])
    writer = _Writer(shapes)
    requests = [
        f"{request.tag}: {{ message: {request.name}; result: {writer.type(result)} }}"
        for request, result in shapes.results.items()
    ]
    pushes = [f"{push.tag}: {push.name}" for push in shapes.pushes.cases]
    return writer.module(_block("Requests", requests), _block("ServerPushes", pushes))


class _Writer:
    """A field with a default may be left out of what is sent, but is there in what is received.

    So a record that goes both ways may need a second declaration, whose name ends in `Input`.
    """

    def __init__(self, shapes: GameShapes | ProtocolShapes, *taken: str) -> None:
        self._notice = shapes.notice
        self._sent, self._received = shapes.sent, shapes.received
        self._all = list(dict.fromkeys([*self._received, *self._sent]))
        scope = Scope([*taken, *(s.name for s in self._all if isinstance(s, Choice | Record))])
        self._inputs = {
            shape: scope.claim(f"{shape.name}Input")
            for shape in self._sent
            if isinstance(shape, Record) and shape in self._received and _has_defaults(shape)
        }

    def module(self, *endings: str) -> str:
        parts = [f"// {self._notice}"]
        for shape in self._all:
            if isinstance(shape, Choice):
                values = " | ".join(map(json.dumps, shape.members.values()))
                parts.append(f"export type {shape.name} = {values};")
            elif isinstance(shape, Record):
                parts.append(self._record(shape, sent=shape not in self._received))
                if shape in self._inputs:
                    parts.append(self._record(shape, sent=True))
        return "\n\n".join([*parts, *endings]) + "\n"

    def type(self, shape: Shape, sent: bool = False) -> str:
        match shape:
            case Plain():
                return PLAIN.get(shape, "number")
            case ListOf(item):
                inner = self.type(item, sent)
                return f"({inner})[]" if " | " in inner else f"{inner}[]"
            case TupleOf(items):
                return f"[{', '.join(self.type(item, sent) for item in items)}]"
            case MapOf(Choice(name), value):
                return f"Partial<Record<{name}, {self.type(value, sent)}>>"
            case MapOf(_, value):
                return f"Record<string, {self.type(value, sent)}>"
            case Nullable(inner):
                return f"{self.type(inner, sent)} | null"
            case OneOf(members) | Variants(_, members):
                return " | ".join(dict.fromkeys(self.type(each, sent) for each in members))
            case Record() if sent and shape in self._inputs:
                return self._inputs[shape]
        return shape.name

    def _record(self, record: Record, sent: bool) -> str:
        def member(field: Field) -> str:
            absent = sent or record.omits_defaults or field.default is msgspec.NODEFAULT
            label = f"{field.name}_" if record.array_like else _key(field.key)
            line = f"{label}{'?' * (absent and not field.required)}: {self.type(field.shape, sent)}"
            return _comment(field.doc, "  ").lstrip() + "  " * bool(field.doc) + line

        name, members = self.type(record, sent), [*map(member, record.fields)]
        if record.tag_key:
            key = "tag" if record.array_like else _key(record.tag_key)
            members.insert(0, f"{key}: {json.dumps(record.tag)}")
        if record.array_like:
            declaration = f"export type {name} = [{', '.join(members)}];"
        elif members:
            declaration = _block(name, members)
        else:
            declaration = f"export type {name} = Record<string, never>;"
        return _comment(record.doc) + declaration


def _has_defaults(record: Record) -> bool:
    within = (each for each in reachable(record) if isinstance(each, Record))
    return any(not field.required for each in within for field in each.fields)


def _block(name: str, members: list[str]) -> str:
    """An alias, since an interface would not pass for a `Record<string, unknown>`."""
    return f"export type {name} = {{\n" + "".join(f"  {each};\n" for each in members) + "};"


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z_]\w*", key) else json.dumps(key)


def _comment(text: str, indent: str = "") -> str:
    lines = text.replace("*/", "*\\/").splitlines()
    if len(lines) <= 1:
        return "".join(f"{indent}/** {line} */\n" for line in lines)
    body = "".join(f"{indent} * {line}".rstrip() + "\n" for line in lines)
    return f"{indent}/**\n{body}{indent} */\n"
