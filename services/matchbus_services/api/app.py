"""The application: its key, its errors and the console's files."""

import hmac
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

from litestar import Litestar, Request, Response, Router
from litestar.connection import ASGIConnection
from litestar.datastructures import ResponseHeader
from litestar.di import Provide
from litestar.exceptions import HTTPException, NotAuthorizedException, ValidationException
from litestar.handlers import BaseRouteHandler
from litestar.static_files import create_static_files_router

from matchbus import Refused
from matchbus.bus.connection import REDIS_ERRORS
from matchbus.logs import log
from matchbus.node import Node
from matchbus_services.admin.context import Admin, InvalidField
from matchbus_services.admin.live import FetchCheckpoint
from matchbus_services.api import matches, moderation, openapi, operations, players
from matchbus_services.api.timing import timed
from matchbus_services.api.types import Problem
from matchbus_services.games import Games
from matchbus_services.storage.database import Database, DatabaseUnavailable
from matchbus_services.storage.threads import DatabaseThreads

MAX_BODY_BYTES = 128 * 1024
THREADS = 4
DATABASE_SECONDS = 30
"""Beyond the database's own limits, since a change that has timed out may still commit."""

_STATUSES = {
    404: (
        "no_such_match",
        "no_such_player",
        "no_such_game",
        "no_such_mode",
        "no_such_report",
        "no_profiles",
        "not_banned",
        "not_muted",
    ),
    409: ("key_reused", "match_over", "version_conflict", "correspondence"),
    413: ("too_long",),
    503: ("timeout", "unavailable", "no_worker", "server_full"),
}
_STATUS_OF = {code: status for status, codes in _STATUSES.items() for code in codes}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def make_app(node: Node, web: Traversable, fetch: FetchCheckpoint) -> Litestar:
    """`web` is the browser client's folder, whose look the console shares."""
    database = DatabaseThreads(Database(node.settings), THREADS, DATABASE_SECONDS)
    games = Games(node.settings.maps_dir)
    console = str(files(__package__) / "console")
    expected = f"bearer {node.settings.api_key}".encode()

    async def require_key(connection: ASGIConnection[Any, Any, Any, Any], _: object) -> None:
        scheme, _, key = connection.headers.get("Authorization", "").partition(" ")
        if not hmac.compare_digest(f"{scheme.lower()} {key}".encode("latin-1"), expected):
            challenge = {"WWW-Authenticate": "Bearer"}
            raise NotAuthorizedException("Send `Authorization: Bearer KEY`.", headers=challenge)

    async def admin(request: Request[Any, Any, Any]) -> Admin:
        return Admin(node.bus, database, f"api@{request.client.host if request.client else ''}")

    routes = [*matches.ROUTES, *players.ROUTES, *moderation.ROUTES, *operations.ROUTES]
    for route in routes:
        route.responses = openapi.ERRORS
    dependencies = {
        "admin": Provide(admin),
        "games": Provide(lambda: games, sync_to_thread=False),
        "fetch": Provide(lambda: fetch, sync_to_thread=False),
        "node": Provide(lambda: node, sync_to_thread=False),
    }
    return Litestar(
        [
            Router(
                "/v1",
                route_handlers=routes,
                guards=[require_key, _refuse_unknown_parameters],
                middleware=[timed],
                dependencies=dependencies,
            ),
            create_static_files_router("/console", [console, str(web)], html_mode=True),
        ],
        exception_handlers={Exception: _problem},
        logging_config=None,
        request_max_body_size=MAX_BODY_BYTES,
        response_headers=[ResponseHeader(name=name, value=v) for name, v in _HEADERS.items()],
        openapi_config=openapi.CONFIG,
    )


async def _refuse_unknown_parameters(
    connection: ASGIConnection[Any, Any, Any, Any], route: BaseRouteHandler
) -> None:
    """A misspelt filter would otherwise be answered with a list that it had not filtered."""
    for name in connection.query_params:
        if name not in route.parsed_fn_signature.parameters:
            raise ValidationException(f"`{name[:64]}`: There is no such parameter.")


def _problem(_: Request[Any, Any, Any], error: Exception) -> Response[Problem]:
    headers = None
    if isinstance(error, Refused):
        status = 422 if isinstance(error, InvalidField) else _STATUS_OF.get(error.code, 422)
        problem = Problem(error.code, error.reason)
    elif isinstance(error, HTTPException) and error.status_code < 500:
        status, headers = error.status_code, error.headers
        problem = Problem("bad_key" if status == 401 else "bad_request", _reason(error))
    elif isinstance(error, RecursionError):
        status, problem = 400, Problem("bad_request", "The body is nested too deeply.")
    elif isinstance(error, (DatabaseUnavailable, *REDIS_ERRORS)):
        status, problem = 503, Problem("unavailable", "The database or Redis is not answering.")
    else:
        log.error("request failed", exc_info=error)
        status, problem = 500, Problem("server_error", "The server failed to do that.")
    return Response(problem, status_code=status, headers=headers)


def _reason(error: HTTPException) -> str:
    if isinstance(error, ValidationException) and isinstance(error.extra, list):
        return "; ".join(f"`{each.get('key')}`: {each['message']}" for each in error.extra)
    return error.detail
