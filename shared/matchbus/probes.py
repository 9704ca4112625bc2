"""The operator's port: /metrics, /healthz and /readyz."""

import threading
from collections.abc import Callable, Iterable
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

from prometheus_client import REGISTRY, CollectorRegistry, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from matchbus.settings import Settings


class _Quiet(WSGIRequestHandler):
    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def serve_probes(
    settings: Settings, is_ready: Callable[[], bool], registry: CollectorRegistry = REGISTRY
) -> int:
    """Serve from a thread, and return the port."""
    serve_metrics = make_wsgi_app(registry)

    def application(request: dict[str, Any], respond: Any) -> Iterable[bytes]:
        path = request["PATH_INFO"]
        if path not in ("/healthz", "/readyz"):
            body: Iterable[bytes] = serve_metrics(request, respond)
            return body
        status = "200 OK" if path == "/healthz" or is_ready() else "503 Service Unavailable"
        respond(status, [("Content-Type", "text/plain")])
        return [status.encode()]

    server = make_server(
        settings.metrics_host, settings.metrics_port, application, ThreadingWSGIServer, _Quiet
    )
    threading.Thread(target=server.serve_forever, args=(3600,), daemon=True).start()
    return server.server_port
