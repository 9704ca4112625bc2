"""One subcommand per role. Each imports only its own code."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

import click

from matchbus.node import CannotStart, Serve, run_role
from matchbus.settings import Role
from matchbus_cli.flags import read_settings, setting_flags


def _role(role: Role) -> Callable[[Callable[[], Serve]], click.Command]:
    def make(load: Callable[[], Serve]) -> click.Command:
        @click.command(role, help=load.__doc__)
        @setting_flags(roles=(role,))
        def command(**given: Any) -> None:
            settings = read_settings(given)
            if not settings.redis_url:
                raise click.UsageError(
                    "A single role needs --redis-url. `matchbus up` runs it all."
                )
            if role not in ("gateway", "worker") and not settings.database_url:
                raise click.UsageError(
                    f"The {role} role needs --database-url: sqlite:///FILE on one machine, or "
                    "postgresql://USER:PASSWORD@HOST/DATABASE."
                )
            if role == "api" and not settings.api_key:
                raise click.UsageError("The API is off without --api-key.")
            try:
                run_role(role, settings, load())
            except CannotStart as error:
                raise click.ClickException(str(error)) from None

        return command

    return make


@_role("gateway")
def gateway() -> Serve:
    """Hold players' sockets, and serve the browser client."""
    from matchbus_gateway.server import serve

    return lambda node: serve(node, files("matchbus_client") / "web")


@_role("worker")
def worker() -> Serve:
    """Run matches."""
    from matchbus_workers.worker import serve

    return serve


@_role("lobby")
def lobby() -> Serve:
    """Serve sign-ins, rooms and chat."""
    from matchbus_services.lobby_role import serve

    return serve


@_role("matchmaker")
def matchmaker() -> Serve:
    """Form matches from the queues."""
    from matchbus_services.matchmaker.service import serve

    return serve


@_role("jobs")
def jobs() -> Serve:
    """Run bots, results, ratings, replays, webhooks and correspondence matches."""
    from matchbus_cli.result_formats import RESULT_FORMATS
    from matchbus_services.jobs_role import serve
    from matchbus_workers.bots.service import with_bots

    return with_bots(lambda node: serve(node, RESULT_FORMATS))


@_role("api")
def api() -> Serve:
    """Serve the backend API and the console."""
    from matchbus_services.api.service import serve
    from matchbus_workers.exports import fetch_checkpoint

    return lambda node: serve(node, files("matchbus_client") / "web", fetch_checkpoint)
