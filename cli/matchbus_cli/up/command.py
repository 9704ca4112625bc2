"""`matchbus up`: every role, and a Redis for them, as children of one process."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import psutil

from matchbus.bus.clients import async_client
from matchbus.node import CannotStart
from matchbus.settings import ALL_ROLES, ROLES, Settings
from matchbus_cli.flags import as_variables, data_dir_flag, flag, read_settings, setting_flags
from matchbus_cli.running import Urls, noting, serving
from matchbus_cli.up.merged_metrics import RoleWatcher, serve_merged_metrics
from matchbus_cli.up.private_api import KEY_FILE, hold_api_port, stored_key
from matchbus_cli.up.private_database import private_database
from matchbus_cli.up.private_redis import PrivateRedis, private_redis
from matchbus_cli.up.reloading import Reloader
from matchbus_cli.up.supervisor import Child, signal_socket, stop, wait_for_signal
from matchbus_cli.upgrade import upgrade_if_old
from matchbus_gateway.net.listeners import PORT_SETTINGS, open_listeners, switched_on


@click.command()
@data_dir_flag
@flag(
    "workers",
    type=click.IntRange(1, 64),
    default=1,
    help="Worker processes; each uses a core at most.",
)
@flag("reload", is_flag=True, help="Put running matches on a game's new code when it is saved.")
@setting_flags(roles=ALL_ROLES, log_level="warning", log_format="text")
def up(data_dir: Path, workers: int, reload: bool, **given: Any) -> None:
    """Run everything, with a Redis of its own unless --redis-url is given.

    Running matches are kept when it stops, and go on when it starts again.
    """
    settings = read_settings(given)
    if settings.redis_url:
        try:
            async_client(settings.redis_url)
        except ValueError as error:
            raise click.UsageError(f"--redis-url: {error}") from None
    stopping = threading.Event()
    _on_stop(stopping.set)

    with ExitStack() as stack:
        # We hold the ports, so they stay the same, and connections wait, while a gateway restarts.
        try:
            listeners = open_listeners(settings)
            api_listener = hold_api_port(settings)
        except CannotStart as error:
            raise click.ClickException(str(error)) from None
        ports = {name: listener.getsockname()[1] for name, listener in listeners.items()}
        redis = None if settings.redis_url else stack.enter_context(private_redis(data_dir))
        urls = Urls(redis.url if redis else settings.redis_url, settings.database_url)
        try:
            data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
            stack.enter_context(noting(urls, data_dir))
        except OSError as error:
            # With both URLs given it needs no folder, and the image has none that it can write.
            if os.access(data_dir, os.W_OK) or not (settings.redis_url and settings.database_url):
                raise click.ClickException(f"--data-dir {data_dir}: {error.strerror}") from None
        servers = [_start_redis(redis, stack, stopping)] if redis else []
        database_url = urls.database or private_database(data_dir)
        settings = replace(settings, redis_url=urls.redis, database_url=database_url)
        try:
            _on_stop(sys.exit)  # An upgrade can take long, and is safe to interrupt.
            if stopping.is_set():
                return
            upgrade_if_old(settings)
        finally:
            _on_stop(stopping.set)
        key_file = None if settings.api_key else data_dir / KEY_FILE
        api_settings = replace(
            settings,
            api_key=settings.api_key or stored_key(data_dir),
            api_port=api_listener.getsockname()[1],
        )
        roles: list[Child] = []
        reloader = Reloader(roles) if reload else None
        watched = RoleWatcher(settings.redis_url, roles)
        metrics_port = serve_merged_metrics(settings, watched)
        stack.callback(stop, roles, signal.SIGINT)
        for role in ROLES:
            held = list(listeners.values()) if role == "gateway" else []
            for _ in range(workers if role == "worker" else 1):
                roles.append(_start(role, settings, held))

        while watched.why_unready():
            if stopping.wait(0.1):
                return
            for child in (*servers, *roles):
                if (status := child.process.poll()) is not None and status > 0:
                    raise click.ClickException(f"The {child.name} could not start.")
                child.revive()
        stack.enter_context(serving(urls, data_dir))
        _print_addresses(api_settings, ports, metrics_port, key_file)
        signals, unserved = stack.enter_context(signal_socket()), [api_listener]
        while not stopping.is_set():
            if reloader:
                reloader.poll()
            for child in (*servers, *roles):
                child.revive()
            polling = reloader or any(child.awaits_restart for child in (*servers, *roles))
            if wait_for_signal(signals, unserved, 0.1 if polling else None):
                roles.append(_start("api", api_settings, [unserved.pop()]))


def _on_stop(action: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: action())


def _start_redis(redis: PrivateRedis, stack: ExitStack, stopping: threading.Event) -> Child:
    server = Child("redis", redis.command, dict(os.environ), [redis.lock])
    stack.callback(stop, [server], signal.SIGTERM)
    while not (redis.answers() or stopping.wait(0.01)):
        if server.process.poll() is not None:
            raise click.ClickException(
                f"Redis could not start. {redis.log} ends:\n{redis.log_tail()}"
            )
    return server


def _start(role: str, settings: Settings, listeners: list[socket.socket]) -> Child:
    sockets = [listener.fileno() for listener in listeners]
    theirs = replace(
        settings,
        metrics_host="127.0.0.1",
        metrics_port=0,
        inherited_sockets=",".join(map(str, sockets)),
    )
    command = [sys.executable, "-P", "-m", "matchbus_cli", role]
    return Child(role, command, os.environ | as_variables(theirs), sockets)


def _local(host: str) -> str:
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)


def _lan_addresses() -> list[str]:
    return [
        address.address
        for addresses in psutil.net_if_addrs().values()
        for address in addresses
        if address.family == socket.AF_INET and not address.address.startswith(("127.", "169.254."))
    ]


def _print_addresses(
    settings: Settings, ports: dict[str, int], metrics_port: int, key_file: Path | None
) -> None:
    def at(host: str, port: int) -> str:
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    host, on = _local(settings.host), switched_on(settings)
    port_of = {part: port for name, port in ports.items() for part in PORT_SETTINGS[name]}
    shared = _lan_addresses() if host != settings.host else []
    parts = [
        ("Play", "pages", "http://{}/", host),
        *(("Share", "pages", "http://{}/", address) for address in shared),
        ("Native WebSocket", "native_ws", "ws://{}/v1/ws", host),
        ("Native TCP", "native_tcp", "tcp://{}", host),
        ("Blokus protocol", "blokus", "ws://{}/", host),
        ("Worms client", "worms", "{}", host),
        ("Worms, published", "worms_published", "{}", host),
    ]
    api = at(_local(settings.api_host), settings.api_port)
    lines = [
        *(
            (label, url.format(at(to, port_of[part])))
            for label, part, url, to in parts
            if part in on
        ),
        ("Backend API", f"http://{api}/v1"),
        ("Console", f"http://{api}/console/"),
        *([("API key in", str(key_file))] if key_file else []),
        ("Metrics", f"http://{at(_local(settings.metrics_host), metrics_port)}/metrics"),
    ]
    table = "\n".join(f"  {label:<18}{address}" for label, address in lines)
    click.echo(f"matchbus is ready. Ctrl-C stops it.\n\n{table}\n")
