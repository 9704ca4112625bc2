"""Calls the operator's own services: the account service, the token issuer and the webhook."""

import base64
import io
import socket
import time
from collections.abc import Mapping
from http.client import HTTPResponse
from typing import Any, NamedTuple
from urllib.parse import unquote

import urllib3

MAX_ANSWER_BYTES = 1024 * 1024
AT_ONCE = 16


class _TimedReader(io.RawIOBase):
    """The socket's timeout covers all reads together, or an answer that drips would never end."""

    def __init__(self, sock: socket.socket, stream: Any) -> None:
        self._socket, self._stream = sock, stream
        self._deadline = time.monotonic() + (sock.gettimeout() or 0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> Any:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(left)
        return self._stream.readinto(buffer)

    def close(self) -> None:
        self._stream.close()
        super().close()


class _TimedAnswer(HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        self.fp = io.BufferedReader(_TimedReader(sock, self.fp.detach()))


def _timed(pool: Any) -> type:
    connection = type("Connection", (pool.ConnectionCls,), {"response_class": _TimedAnswer})
    return type("Pool", (pool,), {"ConnectionCls": connection})


_pool = urllib3.PoolManager(maxsize=AT_ONCE, retries=False)
_pool.pool_classes_by_scheme = {k: _timed(v) for k, v in _pool.pool_classes_by_scheme.items()}


class RequestFailed(Exception):
    """It leaves out the URL, which may hold a credential."""


class Response(NamedTuple):
    status: int
    body: bytes

    def require_success(self) -> bytes:
        if not 200 <= self.status < 300:
            raise RequestFailed(f"it answered {self.status}")
        return self.body


def basic_auth(login: str) -> dict[str, str]:
    """In Latin-1, which most servers expect, or in UTF-8 if that cannot hold it."""
    try:
        encoded = login.encode("latin-1")
    except UnicodeEncodeError:
        encoded = login.encode()
    return {"Authorization": f"Basic {base64.b64encode(encoded).decode()}"}


def post(
    url: str, json: bytes, headers: Mapping[str, str], seconds: float, *, needs_body: bool = True
) -> Response:
    """Blocks. Raises RequestFailed if there is no answer."""
    headers = {"Content-Type": "application/json", **headers}
    return _request("POST", url, json, headers, seconds, needs_body)


def get(url: str, seconds: float) -> Response:
    """Blocks. Raises RequestFailed if there is no answer."""
    return _request("GET", url, None, {}, seconds)


def _request(
    method: str,
    url: str,
    body: bytes | None,
    headers: Mapping[str, str],
    seconds: float,
    needs_body: bool = True,
) -> Response:
    response = None
    try:
        login = urllib3.util.parse_url(url).auth
        sent = basic_auth(unquote(login)) if login else {}
        response = _pool.urlopen(
            method,
            url,
            body=body,
            headers=sent | dict(headers),
            timeout=urllib3.Timeout(total=seconds),
            redirect=False,
            preload_content=False,
        )
        with response:
            return Response(response.status, response.read(MAX_ANSWER_BYTES))
    except urllib3.exceptions.HTTPError as error:
        if response and not needs_body:
            return Response(response.status, b"")
        tls = isinstance(error, urllib3.exceptions.SSLError)  # Its text has no URL.
        raise RequestFailed(str(error) if tls else type(error).__name__) from None
