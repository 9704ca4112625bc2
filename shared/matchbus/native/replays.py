"""Messages for watching a finished match again."""

from matchbus.native.base import Request

REQUESTS: tuple[type[Request], ...] = ()
