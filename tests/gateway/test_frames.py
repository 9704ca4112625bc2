"""Clients' frames, however the network cuts them up, and with one parser shared among sockets."""

from itertools import pairwise
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchbus.native.base import MAX_MESSAGE_BYTES
from matchbus_gateway.net.connection import MAX_BURST
from matchbus_gateway.net.websocket import WebSocketConnection
from tests.gateway.frames import BINARY, CLOSE, CONTINUATION, FIN, PING, PONG, TEXT, frame

SIZES = (0, 1, 125, 126, 127, 511, 512, 4090, MAX_MESSAGE_BYTES)


class Socket:
    def __init__(self):
        self.received, self.written = [], bytearray()
        self.connection = WebSocketConnection(Mock(), "")
        self.connection.handler = Mock(received=self.received.append)
        self.connection.connection_made(Mock(write=self.written.extend))


def cut(draw, data, most):
    places = draw(st.lists(st.integers(0, len(data)), max_size=most))
    return [data[start:end] for start, end in pairwise([0, *sorted(places), len(data)])]


@st.composite
def clients(draw):
    """A client's messages, and the reads that bring them."""
    texts = st.text(max_size=20) | st.sampled_from(SIZES).map("x".__mul__)
    messages = [text.encode() for text in draw(st.lists(texts, max_size=5))]
    reads = [b""]
    for message in messages:
        parts = cut(draw, message, draw(st.sampled_from([0, 0, 2])))
        for number, part in enumerate(parts, 1):
            kind = draw(st.sampled_from([TEXT, TEXT, BINARY])) if number == 1 else CONTINUATION
            first, *rest = cut(
                draw,
                frame(
                    kind | (FIN if number == len(parts) else 0),
                    part,
                    draw(st.binary(min_size=4, max_size=4)),
                    draw(st.sampled_from([0] * 8 + [2, 8])),
                )
                + draw(st.sampled_from([b"", b"", frame(FIN | PONG, b"")])),
                draw(st.sampled_from([0, 0, 2])),
            )
            reads += [reads.pop() + first if draw(st.booleans()) else first, *rest]
    return messages, [read for read in reads if read]


@given(st.lists(clients(), min_size=1, max_size=3), st.randoms(use_true_random=False))
def test_each_socket_gets_its_own_messages_whole(sent, random):
    sockets = [(Socket(), iter(reads)) for _, reads in sent]
    turns = [each for each, (_, reads) in zip(sockets, sent, strict=True) for _ in reads]
    random.shuffle(turns)
    for socket, reads in turns:
        socket.connection.data_received(next(reads))
    assert [socket.received for socket, _ in sockets] == [messages for messages, _ in sent]
    assert not any(socket.written for socket, _ in sockets)


def test_a_payload_that_looks_like_a_frame_is_not_taken_for_one():
    socket, inner = Socket(), frame(FIN | TEXT, b"inner")
    outer = frame(FIN | BINARY, inner, mask=bytes(4))
    socket.connection.data_received(outer.removesuffix(inner))
    socket.connection.data_received(inner)
    assert socket.received == [inner]


@pytest.mark.parametrize("size", SIZES)
def test_a_parser_is_held_only_in_mid_message(size):
    connection, data = Socket().connection, frame(FIN | TEXT, bytes(size))
    connection.data_received(data[:-1])
    assert connection._parser
    connection.data_received(data[-1:])
    assert connection._parser is None


async def test_a_flood_of_short_reads_is_refused():
    socket = Socket()
    for _ in range(MAX_BURST + 10):
        socket.connection.data_received(frame(FIN | TEXT, b"{}"))
    assert len(socket.received) == MAX_BURST and socket.written.endswith(b"too_fast")


def test_a_ping_is_answered_within_the_longest_message():
    socket, start = Socket(), bytes(MAX_MESSAGE_BYTES - 1)
    socket.connection.data_received(frame(TEXT, start) + frame(FIN | PING, b"now"))
    assert socket.written == b"\x8a\x03now"
    socket.connection.data_received(frame(FIN | CONTINUATION, b"b"))
    assert socket.received == [start + b"b"]


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (frame(FIN | CLOSE, (1001).to_bytes(2)), 1001),
        (b"\x81\x01a", 1002),
        (frame(FIN | 3, b""), 1002),
        (frame(FIN | PING, bytes(126)), 1002),
        (frame(FIN | TEXT, b"\xff"), 1007),
        (frame(FIN | TEXT, b"\xff") + frame(FIN | CLOSE, (1001).to_bytes(2)), 1001),
        (frame(TEXT, bytes(MAX_MESSAGE_BYTES)) + frame(CONTINUATION, b"a"), 1009),
        (b"\x81\xff" + (1 << 40).to_bytes(8), 1009),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_a_socket_that_closes_leaves_nothing_to_the_next(data, code):
    first, second = Socket(), Socket()
    first.connection.data_received(frame(FIN | BINARY, b"before") + data)
    first.connection.data_received(frame(FIN | TEXT, b"after"))
    assert first.received == [b"before"] and not first.connection.open
    assert (first.written[0], int.from_bytes(first.written[2:4])) == (FIN | CLOSE, code)
    assert len(first.written) == 2 + first.written[1]
    second.connection.data_received(frame(FIN | BINARY, b"mine"))
    assert (second.received, second.written) == ([b"mine"], b"")
