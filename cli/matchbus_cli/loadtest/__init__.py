"""`matchbus loadtest`."""

from matchbus_cli.loadtest.command import loadtest

__all__ = ["loadtest"]
