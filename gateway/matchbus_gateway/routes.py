"""What the HTTP port does with a request."""

from collections.abc import Callable
from urllib.parse import parse_qs, urlsplit

from picows import WSListener, WSUpgradeRequest, WSUpgradeResponse, WSUpgradeResponseWithListener

from matchbus.logs import warn_once
from matchbus_gateway import blokus
from matchbus_gateway.addresses import Proxies, client_address
from matchbus_gateway.gateway import Gateway
from matchbus_gateway.native.session import WebSocketSession
from matchbus_gateway.pages import Pages
from matchbus_gateway.wire import WebSocketWire

Outcome = WSListener | WSUpgradeResponseWithListener


class Router:
    def __init__(self, gateway: Gateway, pages: Pages) -> None:
        self._gateway = gateway
        self._pages = pages
        self.proxies = Proxies(gateway.node.settings)
        origins = gateway.node.settings.allowed_origins.split(",")
        self._origins = {origin.strip().rstrip("/").lower() for origin in origins if origin.strip()}

    def route(self, peer: str, on_open: Callable[[], None], request: WSUpgradeRequest) -> Outcome:
        """`on_open` is called if the socket becomes a WebSocket."""
        path, _, query = request.path.decode("latin-1").partition("?")
        if "websocket" not in request.headers.get("Upgrade", "").lower():
            return self._serve_http(path, request)
        if not self._origin_allowed(request):
            return _text(403, "Pages of that origin may not connect; see --allowed-origins.")
        try:
            address = self._client_address(peer, request)
        except ValueError:
            return _text(400, "The proxy's header holds no address; see --forwarded-header.")
        if path == "/v1/ws":
            return WebSocketWire(self._gateway, WebSocketSession, address, on_open)
        if path.startswith("/v1/"):
            return _text(404, "The native protocol is at /v1/ws.")
        return WebSocketWire(self._gateway, blokus.opener(parse_qs(query)), address, on_open)

    def _client_address(self, peer: str, request: WSUpgradeRequest) -> str:
        if "X-Forwarded-For" in request.headers and not self.proxies.trusts(peer):
            warn_once("X-Forwarded-For is ignored; behind a proxy, see --trusted-proxies")
        if header := self._gateway.node.settings.forwarded_header:
            peer = self.proxies.forwarded_client(peer, request.headers.getall(header, ()))
        return client_address(peer)

    def _serve_http(self, path: str, request: WSUpgradeRequest) -> Outcome:
        if path == "/healthz":
            return _text(200, "ok")
        if path == "/readyz":
            return _text(200, "ready") if self._gateway.is_ready() else _text(503, "not ready")
        response = self._pages.respond(path, request)
        return (
            WSUpgradeResponseWithListener(response, None) if response else _text(404, "Not found")
        )

    def _origin_allowed(self, request: WSUpgradeRequest) -> bool:
        origin = request.headers.get("Origin", "").lower()
        if not origin or origin in self._origins or "*" in self._origins:
            return True
        try:
            return urlsplit(origin).netloc == request.headers.get("Host", "-").lower()
        except ValueError:
            return False


def _text(status: int, text: str) -> WSUpgradeResponseWithListener:
    body, headers = f"{text}\n".encode(), {"Connection": "close"}
    if status == 200:
        return WSUpgradeResponseWithListener(
            WSUpgradeResponse.create_ok_response(body, headers), None
        )
    return WSUpgradeResponseWithListener(
        WSUpgradeResponse.create_error_response(status, body, headers), None
    )
