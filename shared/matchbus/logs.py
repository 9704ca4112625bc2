"""One log format for our lines and for those of libraries."""

import logging
import re
import sys
from functools import cache
from urllib.parse import parse_qsl, unquote

import structlog

from matchbus import metrics
from matchbus.settings import Settings

MAX_LOG_TEXT = 2000

log: structlog.stdlib.BoundLogger = structlog.get_logger()
game_log: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    None, wrapper_class=structlog.make_filtering_bound_logger("info")
)
"""For `table.log`, whose lines show at any `--log-level`."""


def log_line(text: str, fields: dict[str, object]) -> str:
    """What a call of `table.log` shows."""
    words = [text, *(f"{name}={value!r}" for name, value in fields.items())]
    return " ".join(words).strip()[:MAX_LOG_TEXT]


@cache
def warn_once(event: str) -> None:
    """For what a client could otherwise fill the log with."""
    log.warning(event)


def _secrets(settings: Settings) -> list[str]:
    """What a library's error message might quote. Longest first, since one may hold another."""
    found = {settings.account_api_password, settings.webhook_secret, settings.webhook_url}
    found.add(settings.turn_webhook_url)
    for url in (settings.redis_url, settings.database_url, settings.account_api):
        # `urlsplit` rejects or misreads passwords that SQLAlchemy takes, as with a `[` or a `/`.
        for password in re.findall(r"://[^:/]*:([^/?#]*|[^@]*)@", url):
            found |= {password, unquote(password)}
        options = parse_qsl(url.partition("?")[2])
        found |= {value for name, value in options if name.endswith("password")}
    return sorted(filter(None, found), key=len, reverse=True)


def configure_logs(settings: Settings, role: str | None) -> None:
    secrets = _secrets(settings)

    def finish(_: object, __: str, line: structlog.typing.EventDict) -> structlog.typing.EventDict:
        for name in line.keys() & {"event", "error", "exception"}:
            for secret in secrets:
                line[name] = str(line[name]).replace(secret, "[secret]")
        line["role"] = role
        if line["level"] in ("error", "critical"):
            metrics.ERRORS.inc()
        return {name: value for name, value in line.items() if value is not None}

    shared: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
        finish,
    ]
    renderer: structlog.typing.Processor = (
        structlog.processors.JSONRenderer()
        if settings.log_format == "json"
        else structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(),
            repr_native_str=True,
            exception_formatter=structlog.dev.plain_traceback,
        )
    )
    structlog.configure(
        processors=[*shared, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=shared)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
