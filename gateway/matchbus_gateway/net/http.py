"""What the HTTP port does with a request."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from websockets.http11 import Request, Response

from matchbus.logs import warn_once
from matchbus.settings import Settings
from matchbus_gateway.net.addresses import Proxies
from matchbus_gateway.net.connection import Opener
from matchbus_gateway.net.pages import Pages
from matchbus_gateway.net.upgrade import header, header_has, text_response
from matchbus_gateway.net.websocket import WebSocketConnection


@dataclass
class Router:
    settings: Settings
    proxies: Proxies
    openers: Mapping[str, Opener]
    """The protocols that are switched on, by name."""
    pages: Pages
    is_ready: Callable[[], bool]

    def respond(self, peer: str, request: Request) -> WebSocketConnection | Response:
        path, _, query = request.path.partition("?")
        if not header_has(request, "Upgrade", "websocket"):
            return self._page(path, query, request)
        if not self._origin_allowed(request):
            return text_response(
                403, "Pages of that origin may not connect; see --allowed-origins."
            )
        if "X-Forwarded-For" in request.headers and not self.proxies.trusts(peer):
            warn_once("X-Forwarded-For is ignored; behind a proxy, see --trusted-proxies")
        try:
            hops = request.headers.get_all(self.settings.forwarded_header)
            peer = self.proxies.forwarded_client(peer, hops)
        except ValueError:
            return text_response(
                400, "The proxy's header holds no address; see --forwarded-header."
            )
        if path == "/v1/ws":
            protocol = "native_ws"
        elif path.startswith("/v1/"):
            return text_response(404, "The native protocol is at /v1/ws.")
        else:
            published = "published" in parse_qs(query).get("dialect", ())
            protocol = "blokus_published" if published else "blokus"
        if protocol not in self.openers:
            return text_response(404, "That protocol is switched off; see --disable.")
        return WebSocketConnection(self.openers[protocol], self.proxies.client(peer))

    def _page(self, path: str, query: str, request: Request) -> Response:
        if path == "/healthz":
            return text_response(200, "ok")
        if path == "/readyz":
            return (
                text_response(200, "ready") if self.is_ready() else text_response(503, "not ready")
            )
        if path == "/v1/ws":
            return text_response(400, "This is a WebSocket. A proxy must pass `Upgrade` on.")
        return self.pages.respond(path, query, request) or text_response(404, "Not found")

    def _origin_allowed(self, request: Request) -> bool:
        origin = header(request, "Origin").lower()
        allowed = self.settings.allowed_origins.replace(",", " ").lower().split()
        if not origin or any(each.rstrip("/") in (origin, "*") for each in allowed):
            return True
        try:
            return urlsplit(origin).netloc == (header(request, "Host") or "-").lower()
        except ValueError:
            return False
