"""Test vectors for patch decoders: `python -m matchbus.sync.vectors` prints them as JSON."""

import json
import sys
from collections.abc import Iterator
from itertools import pairwise
from random import Random
from typing import Any
from zlib import crc32

import msgspec

from matchbus.sync.diff import Text, make_patch
from matchbus.sync.format import varint

_WORDS = ("", "a", "id", "type", "x7", "},{", '"],[', "\\", "\0", "\n", "żółw", "🙂", "12 apples")


def random_value(random: Random, depth: int = 3) -> Any:
    match random.randrange(10 if depth else 6):
        case 0:
            return random.choice((None, True, False))
        case 1 | 2:
            return random.randint(-5, 5) * 10 ** random.randrange(5) + random.randrange(10)
        case 3:
            return random.uniform(-1, 1) * 10.0 ** random.randint(-30, 30)
        case 4 | 5:
            return "".join(random.choices(_WORDS, k=random.randrange(4)))
        case 6:
            return [random_value(random, depth - 1) for _ in range(random.randrange(6))]
        case 7:
            ids = sorted(random.sample(range(150), random.randrange(60)))
            return [{"id": id, "x": random.randrange(1100), "y": random.random()} for id in ids]
    return {key: random_value(random, depth - 1) for key in random.sample(_WORDS, 4)}


def changed(value: Any, random: Random) -> Any:
    """`value` as it might be a moment later."""
    if random.random() < 0.03:
        return random_value(random, 1)
    if isinstance(value, dict):
        return {key: changed(item, random) for key, item in value.items() if random.random() > 0.02}
    if isinstance(value, list):
        items = [changed(item, random) for item in value if random.random() > 0.05]
        if random.random() < 0.3:
            items.insert(random.randint(0, len(items)), random_value(random, 1))
        if random.random() < 0.05:
            random.shuffle(items)
        return items
    return value + random.randint(-4, 4) if type(value) is int else value


def _sound(random: Random, chains: int) -> Iterator[dict[str, Any]]:
    # The long row of digits needs a mask under a mask under a mask.
    for value in [list(range(2000)), *(random_value(random) for _ in range(chains))]:
        texts: list[Text | None] = [None]
        for _ in range(6):
            texts.append(Text(msgspec.json.encode(value)))
            value = changed(value, random) or random_value(random)
        for old, new in pairwise(texts):
            assert new is not None
            acked, time = (random.getrandbits(random.choice((1, 7, 14, 40))) for _ in range(2))
            yield {
                "old": old.json.decode() if old else "",
                "message": (varint(acked) + varint(time) + make_patch(old, new)).hex(),
                "new": new.json.decode(),
                "acked": acked,
                "time": time,
            }


def _damaged(sound: list[dict[str, Any]], random: Random) -> Iterator[dict[str, str]]:
    for case in sound:
        old, message = case["old"], bytes.fromhex(case["message"])
        checksum = len(varint(case["acked"]) + varint(case["time"]))
        flipped = bytearray(message)
        flipped[checksum + random.randrange(4)] ^= 1 << random.randrange(8)
        cut = message[: random.randrange(len(message))]
        yield {"old": old, "message": random.choice((cut, message + b"\0", flipped)).hex()}
    head, long = bytes(6), "7" * 100_000
    for old, message in (
        ("", b""),
        ("", b"\xff" * 20),
        ("[1]", head + varint(2**50)),
        ("[1]", head + b"\1" + varint(2**50)),
        ("[1]", head + b"\1" + varint(2**50 + 1) + b"\0"),
        ("[1]", head + b"\1\7" + varint(2**50)),
        ("[1]", head + b"\0" + varint(2**50)),
        ("[1]", bytes(2) + crc32(b"[1]").to_bytes(4) + b"\0\x08\0"),
        (long, head + varint(1000) + (varint(2 * len(long) + 1) + b"\0") * 1000),
    ):
        yield {"old": old, "message": message.hex()}


def vectors(seed: int = 0, chains: int = 40) -> dict[str, list[dict[str, Any]]]:
    """Each `message` is hexadecimal. A sound one makes `new` of `old`; a damaged one is refused."""
    random = Random(seed)
    sound = list(_sound(random, chains))
    return {"sound": sound, "damaged": list(_damaged(sound, random))}


if __name__ == "__main__":
    json.dump(vectors(*map(int, sys.argv[1:])), sys.stdout)
