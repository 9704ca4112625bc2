"""Accepts sockets, and bounds them until they are connections, which the pool counts."""

import asyncio
import errno
import socket
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from operator import countOf
from typing import cast

from matchbus import metrics
from matchbus.addresses import client_address
from matchbus.logs import log, warn_once
from matchbus.settings import Settings
from matchbus_gateway.net import upgrade
from matchbus_gateway.net.addresses import Proxies
from matchbus_gateway.net.connection import Opener, TcpConnection
from matchbus_gateway.net.listeners import allow_open_files
from matchbus_gateway.net.proxy_protocol import read_proxy_header

MAX_ARRIVING = 2048
"""Past this the oldest goes, so that idle sockets cannot keep a prompt client out."""
_ACCEPTS_PER_TURN = 4
"""Each brings a handshake and a sign-in, and a player's command waits for several turns."""
DEFER_SECONDS = 3
"""The kernel keeps a silent socket this long, or a crowd's late requests would share one turn."""
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)

ServeSocket = Callable[[socket.socket, str], Awaitable[object]]
"""Takes a socket and its peer's address. Returns once the socket is a connection, or closed."""


class Acceptor:
    def __init__(self, settings: Settings, proxies: Proxies) -> None:
        self._settings, self._proxies = settings, proxies
        self._loop = asyncio.get_running_loop()
        self._arriving: dict[asyncio.Task[None], str] = {}
        """Oldest first, each with its client's address once that is known."""
        allow_open_files(settings.max_connections + MAX_ARRIVING + 1024)

    def serve_http(self, listener: socket.socket, respond: upgrade.Respond) -> None:
        if sys.platform == "linux":
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_DEFER_ACCEPT, DEFER_SECONDS)
        serve = partial(upgrade.serve_http, respond)
        self._listen(listener, serve, self._settings.proxy_protocol == "all")

    def serve_tcp(self, listener: socket.socket, opener: Opener) -> None:
        def serve(sock: socket.socket, host: str) -> Awaitable[object]:
            connection = TcpConnection(opener, self._proxies.client(host))
            return self._loop.connect_accepted_socket(lambda: connection, sock)

        self._listen(listener, serve, self._settings.proxy_protocol != "off")

    def _listen(self, listener: socket.socket, serve: ServeSocket, proxied: bool) -> None:
        listener.setblocking(False)
        self._loop.add_reader(listener, self._accept, listener, serve, proxied)

    def _accept(self, listener: socket.socket, serve: ServeSocket, proxied: bool) -> None:
        for _ in range(_ACCEPTS_PER_TURN):
            try:
                sock, peer = listener.accept()
            except OSError as error:
                if error.errno in _EXHAUSTED:
                    log.warning("cannot accept connections for now", error=error.strerror)
                    self._loop.remove_reader(listener)
                    self._loop.call_later(1, self._listen, listener, serve, proxied)
                return
            if len(self._arriving) >= MAX_ARRIVING:
                oldest = next(iter(self._arriving))
                del self._arriving[oldest]
                oldest.cancel()
                metrics.DISCONNECTS.labels("crowded_out").inc()
            sock.setblocking(False)
            task = self._loop.create_task(self._receive(sock, peer[0], serve, proxied))
            self._arriving[task] = ""
            task.add_done_callback(lambda done: self._arriving.pop(done, None))

    async def _receive(
        self, sock: socket.socket, host: str, serve: ServeSocket, proxied: bool
    ) -> None:
        try:
            if proxied and self._proxies.trusts(host):
                async with asyncio.timeout(upgrade.HANDSHAKE_SECONDS):
                    host = await read_proxy_header(sock) or host
        except (ValueError, EOFError, OSError, asyncio.CancelledError) as error:
            sock.close()
            if isinstance(error, ValueError | TimeoutError):
                metrics.DISCONNECTS.labels("bad_proxy_header").inc()
                warn_once("a trusted proxy sent no valid PROXY header; see --proxy-protocol")
            return
        # A proxy's sockets belong to many clients, each counted once its request names it.
        address = "" if self._proxies.trusts(host) else client_address(host)
        held = countOf(self._arriving.values(), address) if address else 0
        if held >= self._settings.max_connections_per_address:
            metrics.DISCONNECTS.labels("too_many").inc()
            sock.close()
            return
        self._arriving[cast("asyncio.Task[None]", asyncio.current_task())] = address
        try:
            await serve(sock, host)
        except OSError:
            sock.close()
