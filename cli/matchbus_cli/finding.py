"""Finds the Redis and the database that an operator's command is to work on."""

from pathlib import Path
from urllib.parse import quote

import click

from matchbus_cli.flags import redis_named_alone
from matchbus_cli.running import ELSEWHERE, running_servers

DATABASE_FILE = "matchbus.db"


class NoDatabase(click.ClickException):
    """None was named or found. Some commands can do without one."""

    def after(self, problem: str) -> click.ClickException:
        """Add this to the reason why Redis did not have a match."""
        return click.ClickException(f"{problem}\nThe database was not searched. {self.message}")


def sqlite_url(data_dir: Path) -> str:
    return f"sqlite:///{quote(str(data_dir / DATABASE_FILE))}"


def find_database(database_url: str, data_dir: Path) -> str:
    if database_url:
        return database_url
    servers = running_servers(data_dir)
    if redis_url := redis_named_alone():
        # The default folder's database may be that of another server.
        servers = [each for each in servers if each.redis == redis_url]
        if not servers:
            raise NoDatabase("With --redis-url, give --database-url or --data-dir too.")
    if servers:
        return _only({each.database or sqlite_url(data_dir) for each in servers}, data_dir)
    if (data_dir / ELSEWHERE).exists():
        raise NoDatabase(f"The last `matchbus up` on {data_dir} had a --database-url. Give it too.")
    if (data_dir / DATABASE_FILE).exists():
        return sqlite_url(data_dir)
    raise NoDatabase(
        f"No `matchbus up` has run on {data_dir}. Start one, or give --data-dir or --database-url."
    )


def find_redis(redis_url: str, data_dir: Path) -> str:
    if redis_url:
        return redis_url
    if urls := {each.redis for each in running_servers(data_dir)}:
        return _only(urls, data_dir)
    raise click.ClickException(
        f"No `matchbus up` is running on {data_dir}. Start one, or give --data-dir or --redis-url."
    )


def _only(urls: set[str], data_dir: Path) -> str:
    if len(urls) > 1:
        raise click.ClickException(
            f"Several `matchbus up` are running on {data_dir}. "
            "Start each with its own --data-dir, or give --redis-url and --database-url."
        )
    return urls.pop()
