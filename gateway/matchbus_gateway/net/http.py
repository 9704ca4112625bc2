"""What the HTTP port does with a request."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from picows import WSUpgradeRequest, WSUpgradeResponse

from matchbus.logs import warn_once
from matchbus.settings import Settings
from matchbus_gateway.net.addresses import Proxies
from matchbus_gateway.net.connection import Opener, WebSocketConnection
from matchbus_gateway.net.pages import Pages, response
from matchbus_gateway.net.upgrade import header_has


@dataclass
class Router:
    settings: Settings
    proxies: Proxies
    openers: Mapping[str, Opener]
    """The protocols that are switched on, by name."""
    pages: Pages
    is_ready: Callable[[], bool]

    def respond(
        self, peer: str, request: WSUpgradeRequest
    ) -> WebSocketConnection | WSUpgradeResponse:
        path, _, query = request.path.decode("latin-1").partition("?")
        if not header_has(request, "Upgrade", "websocket"):
            return self._page(path, query, request)
        if not self._origin_allowed(request):
            return _text(403, "Pages of that origin may not connect; see --allowed-origins.")
        if "X-Forwarded-For" in request.headers and not self.proxies.trusts(peer):
            warn_once("X-Forwarded-For is ignored; behind a proxy, see --trusted-proxies")
        try:
            hops = request.headers.getall(self.settings.forwarded_header, ())
            peer = self.proxies.forwarded_client(peer, hops)
        except ValueError:
            return _text(400, "The proxy's header holds no address; see --forwarded-header.")
        if path == "/v1/ws":
            protocol = "native_ws"
        elif path.startswith("/v1/"):
            return _text(404, "The native protocol is at /v1/ws.")
        else:
            published = "published" in parse_qs(query).get("dialect", ())
            protocol = "blokus_published" if published else "blokus"
        if protocol not in self.openers:
            return _text(404, "That protocol is switched off; see --disable.")
        return WebSocketConnection(self.openers[protocol], self.proxies.client(peer))

    def _page(self, path: str, query: str, request: WSUpgradeRequest) -> WSUpgradeResponse:
        if path == "/healthz":
            return _text(200, "ok")
        if path == "/readyz":
            return _text(200, "ready") if self.is_ready() else _text(503, "not ready")
        return self.pages.respond(path, query, request) or _text(404, "Not found")

    def _origin_allowed(self, request: WSUpgradeRequest) -> bool:
        origin = request.headers.get("Origin", "").lower()
        allowed = self.settings.allowed_origins.replace(",", " ").lower().split()
        if not origin or any(each.rstrip("/") in (origin, "*") for each in allowed):
            return True
        try:
            return urlsplit(origin).netloc == request.headers.get("Host", "-").lower()
        except ValueError:
            return False


def _text(status: int, text: str) -> WSUpgradeResponse:
    return response(status, f"{text}\n".encode(), {})
