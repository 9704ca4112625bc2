"""redis-py clients for a URL that names one server, Sentinel or a cluster."""

import ssl
import time
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar, cast
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

import redis
import redis.asyncio
from redis.asyncio.retry import Retry as AsyncRetry
from redis.asyncio.sentinel import SentinelConnectionPool
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

TIMEOUT = 3.0
"""For a reply. A connection that has been idle this long must answer a PING before it is used."""
PROBE_SECONDS = 0.5
"""How long that PING may take before another connection is made."""
SENTINEL_TIMEOUT = 0.5
"""Short, so that one call has the time to get past the Sentinels that are silent."""


def _split(url: str) -> SplitResult:
    """Raises ValueError if part of the password would pass for an address, which errors quote."""
    with suppress(ValueError):
        parts = urlsplit(url)
        for host in parts.netloc.rpartition("@")[2].split(","):
            _ = urlsplit(f"//{host}").port
        path = "" if parts.scheme == "unix" else parts.path
        if parts.scheme.endswith("+sentinel"):
            path = path.rpartition("/")[0]  # The primary's name follows, and may be anything.
        if "@" not in path + parts.query.partition("=")[0] + parts.fragment:
            return parts
    raise ValueError("It cannot be read. Percent-encode any punctuation in its password.")


def is_cluster(url: str) -> bool:
    return _split(url).scheme.endswith("+cluster")


def address_of(url: str) -> str:
    """The hosts or the socket, without the credentials."""
    parts = _split(url)
    return parts.netloc.rpartition("@")[2] or unquote(parts.path)


def is_demotion(error: BaseException) -> bool:
    """Whether the server that gave this error is no longer the primary."""
    return getattr(error, "status_code", None) in ("READONLY", "UNBLOCKED", "MASTERDOWN")


def reconnect_sync_clients() -> None:
    """Have each of this process's pooled connections find the primary anew before its next use."""
    _PooledConnection.failed_over_at = time.monotonic()


class _PooledConnection(redis.connection.AbstractConnection):
    """Replaces itself before a command is sent, if it has died idle or its server was demoted."""

    failed_over_at: ClassVar[float] = 0.0
    _dialled_at = 0.0
    _answered_at = 0.0

    def connect(self) -> None:
        """The pool calls this each time it hands the connection out."""
        if self._dialled_at < self.failed_over_at or not self._still_answers():
            self.disconnect()  # type: ignore[no-untyped-call]
        if not self.is_connected:
            self._dialled_at = time.monotonic()
        super().connect()  # type: ignore[no-untyped-call]

    def _still_answers(self) -> bool:
        try:
            if self.is_connected and time.monotonic() - self._answered_at > TIMEOUT:
                self.send_command("PING")  # type: ignore[no-untyped-call]
                self.read_response(timeout=PROBE_SECONDS)
        except redis.RedisError:
            return False
        return True

    def read_response(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().read_response(*arguments, **options)
        except redis.exceptions.MovedError:
            raise  # A kind of AskError, but the move is over and redis-py can follow it.
        except redis.exceptions.AskError as error:
            # dramatiq's scripts do not name their keys, so following a slot that is being moved
            # would make keys on the new primary that the old one has yet to hand over.
            raise redis.ConnectionError("The keys are moving to another primary.") from error
        except redis.ResponseError as error:
            if not is_demotion(error):
                raise
            reconnect_sync_clients()
            self.disconnect()  # type: ignore[no-untyped-call]
            # The error that callers, dramatiq among them, take for an outage and wait out.
            raise redis.ConnectionError(f"Redis is no longer the primary: {error}") from error
        finally:
            self._answered_at = time.monotonic()


@cache
def _pooled(kind: type) -> type:
    """redis-py has a class each for TCP, TLS, Unix sockets and Sentinel."""
    return type(kind.__name__, (_PooledConnection, kind), {})


def _cluster_node_pool(**options: Any) -> redis.ConnectionPool:
    pool = redis.ConnectionPool(**options)
    pool.connection_class = _pooled(pool.connection_class)
    return pool


def _check_tls_files(url: str) -> None:
    """redis-py reads them as it connects, and its error then names only the server."""
    query, context = dict(parse_qsl(_split(url).query)), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def refusal(error: Exception, *options: str) -> ValueError:
        files = " with ".join(f"{name}={query[name]}" for name in options if name in query)
        return ValueError(f"{files} cannot be used: {error}")

    try:
        if "ssl_ca_certs" in query:
            context.load_verify_locations(query["ssl_ca_certs"])
    except OSError as error:
        raise refusal(error, "ssl_ca_certs") from None
    try:
        if query.keys() & {"ssl_certfile", "ssl_keyfile"}:
            key, password = query.get("ssl_keyfile"), query.get("ssl_password", "")
            context.load_cert_chain(query.get("ssl_certfile", ""), key, password)
    except OSError as error:
        raise refusal(error, "ssl_certfile", "ssl_keyfile") from None


def async_client(url: str) -> redis.asyncio.Redis:
    """Does not connect. Raises ValueError for a bad URL."""
    _check_tls_files(url)
    try:
        client = _client(url, redis.asyncio, AsyncRetry(NoBackoff(), 0))
        if not is_cluster(url):
            client.connection_pool.make_connection()  # Only this reads the URL's options.
    except (TypeError, redis.RedisError, redis.exceptions.RedisClusterException) as error:
        raise ValueError(str(error)) from None
    return cast(redis.asyncio.Redis, client)


async def close_async_client(client: redis.asyncio.Redis) -> None:
    await client.aclose()
    if isinstance(pool := getattr(client, "connection_pool", None), SentinelConnectionPool):
        for sentinel in pool.sentinel_manager.sentinels:
            await sentinel.aclose()


def sync_client(url: str) -> redis.Redis:
    no_retry = Retry(NoBackoff(), 0)
    if is_cluster(url):
        client = _client(url, redis, no_retry, connection_pool_class=_cluster_node_pool)
    else:
        client = _client(url, redis, no_retry)
        client.connection_pool.connection_class = _pooled(client.connection_pool.connection_class)
    return cast(redis.Redis, client)


def _client(url: str, library: Any, no_retry: object, **options: Any) -> Any:
    # redis-py would send a command again after a lost reply. Only callers know when that is safe.
    options |= {
        "protocol": 2,
        "retry": no_retry,
        "socket_timeout": TIMEOUT,
        "socket_connect_timeout": TIMEOUT,
    }
    parts = _split(url)
    scheme, _, topology = parts.scheme.partition("+")
    if topology == "cluster":
        return library.RedisCluster.from_url(parts._replace(scheme=scheme).geturl(), **options)
    if topology != "sentinel":
        return library.Redis.from_url(url, **options)

    login, _, hosts = parts.netloc.rpartition("@")
    sentinels = [urlsplit(f"//{host}") for host in hosts.split(",")]
    given = dict(parse_url(f"redis://{login}@?{parts.query}"))  # type: ignore[no-untyped-call]
    options |= given | {"ssl": scheme == "rediss"}
    sentinel_password = options.pop("sentinel_password", None)
    sentinel_options = options | {
        "db": 0,
        "username": None,
        "password": sentinel_password,
        "socket_timeout": SENTINEL_TIMEOUT,
        "socket_connect_timeout": SENTINEL_TIMEOUT,
    }
    sentinel = library.Sentinel(
        [(address.hostname, address.port or 26379) for address in sentinels],
        sentinel_kwargs=sentinel_options,
    )
    return sentinel.master_for(parts.path.strip("/"), **options)
