"""Answers a socket's one HTTP request, or makes a WebSocket of it.

The `websockets` package's own server could neither read a PROXY header nor count sockets.
"""

import asyncio
import socket
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from typing import cast

from websockets import http11
from websockets.datastructures import Headers
from websockets.http11 import Request, Response
from websockets.server import ServerProtocol

from matchbus_gateway.net.websocket import WebSocketConnection

HANDSHAKE_SECONDS = 5
PAGE_SECONDS = 30
MAX_REQUEST_BYTES = 16 * 1024

Respond = Callable[[str, Request], WebSocketConnection | Response]

http11.MAX_LINE_LENGTH = MAX_REQUEST_BYTES  # A site's cookies can pass the default of half that.


def header(request: Request, name: str) -> str:
    return ", ".join(request.headers.get_all(name))


def response(status: int, body: bytes, headers: dict[str, str]) -> Response:
    length = {} if status == HTTPStatus.NOT_MODIFIED else {"Content-Length": str(len(body))}
    all_headers = Headers(headers | length, Connection="close")
    return Response(status, HTTPStatus(status).phrase, all_headers, body)


def text_response(status: int, text: str, **headers: str) -> Response:
    return response(status, f"{text}\n".encode(), {"Content-Type": "text/plain", **headers})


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
            return text_response(431, f"A request is under {MAX_REQUEST_BYTES} bytes."), None
        handshake = ServerProtocol()
        handshake.receive_data(head)
        if error := handshake.handshake_exc:
            return text_response(400, f"Bad request: {error.__cause__ or error}"), None
        (request,) = cast(list[Request], handshake.events_received())
        if request.method not in ("GET", "HEAD"):
            return text_response(405, "Only GET and HEAD are served.", Allow="GET, HEAD"), None
        answer = self._respond(request)
        if isinstance(answer, Response):
            answer.body = answer.body if request.method == "GET" else b""
            return answer, None
        if "Sec-WebSocket-Protocol" in request.headers:  # We choose none, and some send it empty.
            del request.headers["Sec-WebSocket-Protocol"]
        return handshake.accept(request), answer


async def serve_http(respond: Respond, sock: socket.socket, host: str) -> None:
    """Returns once the socket is a WebSocket, or closed."""
    http = _Http(partial(respond, host))
    transport, _ = await asyncio.get_running_loop().connect_accepted_socket(lambda: http, sock)
    try:
        await asyncio.wait((http.settled,), timeout=PAGE_SECONDS)
    finally:
        if not http.settled.done():
            transport.abort()
