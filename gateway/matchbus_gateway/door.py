"""Accepts sockets, and bounds them until they are sessions, which the gateway counts."""

import asyncio
import errno
import logging
import socket
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from picows import WSAutoPingStrategy, picows

from matchbus import metrics
from matchbus.logs import log, warn_once
from matchbus.native.base import MAX_MESSAGE_BYTES
from matchbus_gateway.addresses import client_address
from matchbus_gateway.gateway import Gateway
from matchbus_gateway.listeners import allow_open_files
from matchbus_gateway.proxy_protocol import read_proxy_header
from matchbus_gateway.routes import Router
from matchbus_gateway.wire import Opener, TcpWire, Wire

MAX_ARRIVING = 2048
"""Past this the oldest goes, so that idle sockets cannot keep a prompt client out."""
HANDSHAKE_SECONDS = 5
PAGE_SECONDS = 30
MAX_UNREAD_BYTES_IN_ALL = 256 * 1024 * 1024
_ACCEPTS_PER_TURN = 64
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)

Serve = Callable[[socket.socket, str], Awaitable[None]]
"""Takes a socket and its peer's address. Returns once the socket is a session's, or closed."""

# Given a plain logger, picows would make another for each connection.
_LOGGER = logging.LoggerAdapter(logging.getLogger("picows"))


class _Http(picows.WSProtocol):  # type: ignore[name-defined,misc]
    """picows's protocol. Its own server could neither read a PROXY header nor count sockets."""

    __slots__ = ("settled",)

    def __init__(self, router: Router, host: str) -> None:
        super().__init__(
            host_port=None,
            ws_path=None,
            is_client_side=False,
            ws_listener_factory=partial(router.route, host, self._settle),
            logger=_LOGGER,
            disconnect_on_exception=True,
            websocket_handshake_timeout=HANDSHAKE_SECONDS,
            enable_auto_ping=False,
            auto_ping_idle_timeout=0,
            auto_ping_reply_timeout=0,
            auto_ping_strategy=WSAutoPingStrategy.PING_WHEN_IDLE,
            enable_auto_pong=False,
            max_frame_size=MAX_MESSAGE_BYTES,
            extra_headers=None,
            read_buffer_init_size=2048,
        )
        self.settled: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def _settle(self) -> None:
        if not self.settled.done():
            self.settled.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._settle()
        super().connection_lost(exc)


class Door:
    def __init__(self, gateway: Gateway, router: Router) -> None:
        self._gateway = gateway
        self._router = router
        self._settings = gateway.node.settings
        self._loop = asyncio.get_running_loop()
        self._arriving: dict[asyncio.Task[None], None] = {}
        """Oldest first."""
        self._per_address: Counter[str] = Counter()

    def open(self, listeners: Mapping[str, socket.socket], tcp: Mapping[str, Opener]) -> None:
        """`listeners` and the `tcp` protocols are by the name of their port's setting."""
        allow_open_files(self._settings.max_connections + MAX_ARRIVING + 1024)
        mode = self._settings.proxy_protocol
        self._listen(listeners["http_port"], self._serve_http, mode == "all")
        for name, opener in tcp.items():
            self._listen(listeners[name], partial(self._serve_tcp, opener), mode != "off")
        self._gateway.node.spawn(self._shed_slow_readers())

    def _listen(self, listener: socket.socket, serve: Serve, proxied: bool) -> None:
        listener.setblocking(False)
        self._loop.add_reader(listener, self._accept, listener, serve, proxied)

    def _accept(self, listener: socket.socket, serve: Serve, proxied: bool) -> None:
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
            self._arriving[task] = None
            task.add_done_callback(lambda done: self._arriving.pop(done, None))

    async def _receive(self, sock: socket.socket, host: str, serve: Serve, proxied: bool) -> None:
        proxies = self._router.proxies
        try:
            if proxied and proxies.trusts(host):
                async with asyncio.timeout(HANDSHAKE_SECONDS):
                    host = await read_proxy_header(sock) or host
        except (ValueError, EOFError, OSError, asyncio.CancelledError) as error:
            sock.close()
            if isinstance(error, ValueError | TimeoutError):
                metrics.DISCONNECTS.labels("bad_proxy_header").inc()
                warn_once("a trusted proxy sent no valid PROXY header; see --proxy-protocol")
            return
        # A proxy's sockets belong to many clients, each counted once its request names it.
        address = "" if proxies.trusts(host) else client_address(host)
        if address and self._per_address[address] >= self._settings.max_connections_per_address:
            metrics.DISCONNECTS.labels("too_many").inc()
            sock.close()
            return
        self._per_address[address] += 1
        try:
            await serve(sock, host)
        except OSError:
            sock.close()
        finally:
            self._per_address[address] -= 1
            if not self._per_address[address]:
                del self._per_address[address]

    async def _serve_tcp(self, opener: Opener, sock: socket.socket, host: str) -> None:
        wire = partial(TcpWire, self._gateway, opener, client_address(host))
        await self._loop.connect_accepted_socket(wire, sock)

    async def _serve_http(self, sock: socket.socket, host: str) -> None:
        http = _Http(self._router, host)
        transport, _ = await self._loop.connect_accepted_socket(lambda: http, sock)
        try:
            await asyncio.wait((http.settled,), timeout=PAGE_SECONDS)
        finally:
            if not http.settled.done():
                transport.abort()

    async def _shed_slow_readers(self) -> None:
        """Each socket's backlog has a bound, but all of them together could exhaust memory."""
        while True:
            await asyncio.sleep(1)
            wires = (session.wire for session in self._gateway.sessions.values())
            behind = sorted(filter(Wire.unread, wires), key=Wire.unread)
            unread = sum(map(Wire.unread, behind))
            while unread > MAX_UNREAD_BYTES_IN_ALL:
                slowest = behind.pop()
                unread -= slowest.unread()
                slowest.pause_writing()
