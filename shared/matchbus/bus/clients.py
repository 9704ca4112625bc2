"""redis-py clients for a URL that names one server, Sentinel or a cluster."""

from typing import Any, cast
from urllib.parse import urlsplit

import redis
import redis.asyncio
from redis.asyncio.retry import Retry as AsyncRetry
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

TIMEOUT = 3.0
SENTINEL_TIMEOUT = 0.5
"""Short, so that one call has the time to get past the Sentinels that are silent."""


def is_cluster(url: str) -> bool:
    return urlsplit(url).scheme.endswith("+cluster")


def async_client(url: str) -> redis.asyncio.Redis:
    return cast(redis.asyncio.Redis, _client(url, redis.asyncio, AsyncRetry(NoBackoff(), 0)))


def sync_client(url: str) -> redis.Redis:
    return cast(redis.Redis, _client(url, redis, Retry(NoBackoff(), 0)))


def _client(url: str, library: Any, no_retry: object) -> Any:
    # redis-py would send a command again after a lost reply. Only callers know when that is safe.
    options: dict[str, Any] = {
        "protocol": 2,
        "retry": no_retry,
        "socket_timeout": TIMEOUT,
        "socket_connect_timeout": TIMEOUT,
    }
    parts = urlsplit(url)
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
