"""The `matchbus` command. A subcommand is imported only when it runs, for a quick start."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import Any

import click

from matchbus.output import drop_failed_output
from matchbus.settings import ALL_ROLES, Settings

MODULES: dict[str, str] = {
    "up": "up.command",
    **{str(role): "roles" for role in ALL_ROLES},
    "status": "status",
    "admin": "admin.command",
    "accounts": "accounts",
    "upgrade": "upgrade",
    "maps": "maps",
    "replay": "replay",
    "inspect": "inspect",
    "migrate": "migrate",
    "new-game": "new_game",
    "types": "typegen.command",
    "loadtest": "loadtest.command",
}
"""Each module has a click command named like its subcommand."""
SERVERS = ("up", *ALL_ROLES)


def _prepare_server() -> None:
    """Spares a server's process a fifth of the work of starting."""
    gc.set_threshold(20_000, 20, 20)
    if "rich" not in sys.modules:
        # structlog would import rich, for a style of traceback that our logs do not use.
        sys.modules["rich"] = None  # type: ignore[assignment]
        import_module("structlog")
        del sys.modules["rich"]


class _Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run as the process's own program."""
        command = sys.argv[1] if sys.argv[1:] else None
        if command in SERVERS:
            drop_failed_output()
            # Until the server sets its own handlers, it holds nothing. Without these, a container's
            # first process would ignore SIGTERM, and an import can swallow a KeyboardInterrupt.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda *_: os._exit(0))
            _prepare_server()
        if command not in ALL_ROLES:
            from matchbus.logs import configure_logs

            # By default they go to standard output, which may be on its way into a file.
            configure_logs(Settings(log_format="text"), None)
        return super().__call__(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        module = import_module(f"matchbus_cli.{MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command


@click.group(cls=_Commands, context_settings={"max_content_width": 100, "show_default": True})
@click.version_option(package_name="matchbus")
def main() -> None:
    """A backend for multiplayer games on which a live match survives any crash or deploy."""
