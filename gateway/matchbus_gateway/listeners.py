"""Opens the gateway's ports."""

import resource
import socket

from matchbus.node import CannotStart
from matchbus.settings import Settings

PORT_SETTINGS = ("http_port", "native_port", "tcp_port", "published_port")
BACKLOG = 4096


def open_listeners(settings: Settings) -> dict[str, socket.socket]:
    """By the name of each port's setting. Raises CannotStart."""
    if settings.inherited_sockets:
        numbers = settings.inherited_sockets.split(",")
        return {
            name: socket.socket(fileno=int(number))
            for name, number in zip(PORT_SETTINGS, numbers, strict=True)
        }
    return {name: _listen(settings.host, name, getattr(settings, name)) for name in PORT_SETTINGS}


def _listen(host: str, name: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server(
            (host, port), family=family, backlog=BACKLOG, dualstack_ipv6=host == "::"
        )
    except OSError as error:
        flag = "--" + name.replace("_", "-")
        raise CannotStart(f"Cannot listen on {host} for {flag} {port}: {error.strerror}") from None


def allow_open_files(wanted: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < wanted:
        most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
