"""The requests that reach a gateway's HTTP port, from browsers, proxies and health checks."""

import asyncio

import pytest

from matchbus_gateway.net.upgrade import MAX_REQUEST_BYTES

UPGRADE = (
    "GET /v1/ws HTTP/1.1\r\nHost: x\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"
)
COOKIE = "Cookie: " + "a" * (MAX_REQUEST_BYTES - 500) + "\r\n"


@pytest.fixture
def ask(stack, dial):
    """Gives the status, the headers, and the body unless the socket has become a WebSocket."""

    async def answer(request, end="\r\n"):
        reader = await dial(stack.gateway.ports["http"], (request + end).encode("latin-1"))
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        status = int(head.split()[1])
        return status, head, b"" if status == 101 else await reader.read()

    return answer


@pytest.mark.parametrize(
    "more",
    [
        "",
        COOKIE,
        "Cookie: a=1\r\nCookie: b=caf\xe9\r\n",
        "Sec-WebSocket-Protocol: \r\n",
        "Sec-WebSocket-Protocol: binary\r\n",
        "Sec-WebSocket-Extensions: permessage-deflate; client_max_window_bits\r\n",
        "Content-Length: 0\r\n",
        "Upgrade: websocket\r\n",
        "Upgrade: h2c\r\n",
        "Connection: \r\n",
        "Host: x\r\nOrigin: http://x\r\nOrigin: http://x\r\n",
    ],
    ids=lambda more: more[:32],
)
async def test_a_handshake_is_accepted_with_no_extension_or_subprotocol(ask, more):
    status, head, _ = await ask(UPGRADE + more)
    assert status == 101
    assert "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n" in head
    assert head.count("Sec-WebSocket") == 1


async def test_a_handshake_may_come_a_byte_at_a_time(stack, dial):
    reader = await dial(stack.gateway.ports["http"])
    for character in UPGRADE + "\r\n":
        reader._transport.write(character.encode())
        await asyncio.sleep(0)
    assert await reader.readline() == b"HTTP/1.1 101 Switching Protocols\r\n"


@pytest.mark.parametrize("rest", [" HTTP/1.0", "?a=%20 HTTP/1.1", "?a=caf\xc3\xa9 HTTP/1.1"])
async def test_a_health_check_needs_no_headers(ask, rest):
    status, _, body = await ask(f"GET /healthz{rest}\r\n")
    assert (status, body) == (200, b"ok\n")


async def test_head_gives_a_pages_headers_alone(ask):
    _, head, body = await ask("GET / HTTP/1.1\r\nHost: x\r\n")
    assert f"Content-Length: {len(body)}\r\n" in head
    assert await ask("HEAD / HTTP/1.1\r\nHost: x\r\n") == (200, head, b"")


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ("POST / HTTP/1.1\r\nHost: x\r\n", 405, "GET and HEAD"),
        ("hello\r\n", 400, "request line"),
        ("GET / HTTP/1.1\r\nno colon\r\n", 400, "header line"),
        ("GET /v1/ws HTTP/1.1\r\nHost: x\r\n", 400, "proxy"),
        (UPGRADE.replace("13", "8"), 400, "Sec-WebSocket-Version"),
        (UPGRADE.replace("dGhl", ""), 400, "Sec-WebSocket-Key"),
        (UPGRADE + "Origin: http://x\r\nOrigin: http://y\r\n", 403, "origin"),
        (UPGRADE + COOKIE + COOKIE[:600] + "\r\n", 431, str(MAX_REQUEST_BYTES)),
    ],
    ids=lambda value: str(value)[:24],
)
async def test_a_refusal_names_its_cause(ask, request_, status, cause):
    answered, _, body = await ask(request_)
    assert answered == status and cause in body.decode()


async def test_a_request_past_the_limit_is_refused_before_its_end(ask):
    assert (await ask("GET /" + "a" * MAX_REQUEST_BYTES, end=""))[0] == 431
