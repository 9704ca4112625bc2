"""The API of `matchbus up`. Its process starts with the first connection."""

import secrets
import socket
from pathlib import Path

import click
from click.core import ParameterSource

from matchbus.listening import listen
from matchbus.node import CannotStart
from matchbus.settings import Settings

KEY_FILE = "api-key"


def stored_key(data_dir: Path) -> str:
    """It is made once, and only its owner can read it."""
    file = data_dir / KEY_FILE
    try:
        data_dir.mkdir(0o700, parents=True, exist_ok=True)
        file.touch(0o600)
        if not file.read_text().strip():
            file.write_text(f"{secrets.token_urlsafe(32)}\n")
        return file.read_text().strip()
    except OSError as error:
        raise click.ClickException(
            f"The API's key cannot be kept in {file}: {error.strerror}. "
            "Give another --data-dir, or --api-key."
        ) from None


def hold_api_port(settings: Settings) -> socket.socket:
    """A second server on this machine gets a free port, unless it names one. Raises CannotStart."""
    try:
        return listen(settings.api_host, "api_port", settings.api_port)
    except CannotStart:
        if click.get_current_context().get_parameter_source("api_port") is ParameterSource.DEFAULT:
            return listen(settings.api_host, "api_port", 0)
        raise
