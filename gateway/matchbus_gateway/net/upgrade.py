"""Answers a socket's one HTTP request, or makes a WebSocket of it.

The `websockets` package's own server could neither read a PROXY header nor count sockets.
"""

import asyncio
import socket
import string
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import cast
from urllib.parse import quote

from websockets import http11
from websockets.datastructures import Headers
from websockets.http11 import Request, Response
from websockets.server import ServerProtocol

from matchbus_gateway.net.websocket import WebSocketConnection

HANDSHAKE_SECONDS = 5
PAGE_SECONDS = 30
MAX_REQUEST_BYTES = 16 * 1024

Respond = Callable[[str, Request], WebSocketConnection | Response]

# A site's cookies can pass the default of half that. The package has no argument for it.
http11.MAX_LINE_LENGTH = MAX_REQUEST_BYTES


def header(request: Request, name: str) -> str:
    return ", ".join(dict.fromkeys(request.headers.get_all(name)))


def header_has(request: Request, name: str, token: str) -> bool:
    return token in map(str.strip, header(request, name).lower().split(","))


def response(status: int, body: bytes, headers: dict[str, str]) -> Response:
    length = {} if status == HTTPStatus.NOT_MODIFIED else {"Content-Length": str(len(body))}
    all_headers = Headers(headers | length, Connection="close")
    return Response(status, HTTPStatus(status).phrase, all_headers, body)


def text_response(status: int, text: str, **headers: str) -> Response:
    headers["Content-Type"] = "text/plain; charset=utf-8"
    return response(status, f"{text}\n".encode(), headers)


def _accept(handshake: ServerProtocol, request: Request) -> Response:
    """The package reads lists slowly, and refuses some that proxies write, so it gets none."""
    if not header_has(request, "Connection", "upgrade"):
        return text_response(400, "A WebSocket needs `Connection: Upgrade`.")
    own = {name: header(request, name) for name in ("Sec-WebSocket-Key", "Sec-WebSocket-Version")}
    request.headers = Headers(own, Connection="Upgrade", Upgrade="websocket")
    return handshake.accept(request)


class _Http(asyncio.Protocol):
    def __init__(self, respond: Callable[[Request], WebSocketConnection | Response]) -> None:
        self.settled = asyncio.get_running_loop().create_future()
        self._respond = respond
        self._received = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._timer = asyncio.get_running_loop().call_later(HANDSHAKE_SECONDS, transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self.settled.set_result(None)

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, end, frames = self._received.partition(b"\r\n\r\n")
        if not end and len(head) < MAX_REQUEST_BYTES:
            return
        self._timer.cancel()
        answer, connection = self._answer(head + end)
        self._transport.write(answer.serialize())
        if connection is None or answer.status_code != HTTPStatus.SWITCHING_PROTOCOLS:
            self._transport.close()
            return
        self._transport.set_protocol(connection)
        self.settled.set_result(None)
        connection.connection_made(self._transport)
        if frames:
            connection.data_received(frames)

    def _answer(self, head: bytes) -> tuple[Response, WebSocketConnection | None]:
        if len(head) >= MAX_REQUEST_BYTES:
            return text_response(431, f"A request must be under {MAX_REQUEST_BYTES} bytes."), None
        handshake = ServerProtocol()
        line, newline, headers = head.partition(b"\n")
        handshake.receive_data(quote(line, safe=string.printable).encode() + newline + headers)
        if error := handshake.handshake_exc:
            return text_response(400, f"Bad request: {error.__cause__ or error}"), None
        (request,) = cast(list[Request], handshake.events_received())
        if request.method not in ("GET", "HEAD"):
            return text_response(405, "Only GET and HEAD are served.", Allow="GET, HEAD"), None
        answer = self._respond(request)
        if isinstance(answer, Response):
            answer.body = answer.body if request.method == "GET" else b""
            return answer, None
        return _accept(handshake, request), answer


async def serve_http(respond: Respond, sock: socket.socket, host: str) -> None:
    """Returns once the socket is a WebSocket, or closed."""
    http = _Http(partial(respond, host))
    transport, _ = await asyncio.get_running_loop().connect_accepted_socket(lambda: http, sock)
    try:
        await asyncio.wait((http.settled,), timeout=PAGE_SECONDS)
    finally:
        if not http.settled.done():
            transport.abort()
