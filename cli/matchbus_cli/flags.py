"""Turns `Settings` into flags and variables."""

import math
import os
from collections.abc import Callable, Collection
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin
from urllib.parse import urlsplit

import click
from click.core import ParameterSource

from matchbus.settings import Role, Settings, flag_name

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

SHARED_SECRETS = ("webhook_secret", "account_api_password")
"""Taken exactly as given, since another program holds the same bytes."""


class NumberRange(click.FloatRange):
    """click lets NaN through, since it is neither above nor below any bound."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


class Trimmed(click.types.StringParamType):
    """A value from a file often brings the end of its line, which would name another database."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = super().convert(value, param, ctx)
        # Like an empty variable, a blank one is not set. An empty host would mean every address.
        return param.default if param and text.isspace() else text.strip()


def variable(name: str) -> str:
    return f"MATCHBUS_{name.upper()}"


def flag(name: str, **details: Any) -> Callable[[FunctionT], FunctionT]:
    """An option that is also a `MATCHBUS_*` variable."""
    return click.option(flag_name(name), envvar=variable(name), show_envvar=True, **details)


def _flag_type(field: Field[Any]) -> click.ParamType[Any]:
    low, high = field.metadata["within"] or (None, None)
    if field.type is int:
        return click.IntRange(low, high)
    if field.type is float:
        return NumberRange(low, high)
    if get_origin(field.type) is Literal:
        return click.Choice(get_args(field.type))
    if field.type is str:
        return click.STRING if field.name in SHARED_SECRETS else Trimmed()
    return click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


def setting_flags(
    *, roles: Collection[Role] = (), names: Collection[str] = (), **defaults: object
) -> Callable[[FunctionT], FunctionT]:
    """Give a command the flags of every setting of `roles`, and those in `names`."""

    def decorate(function: FunctionT) -> FunctionT:
        for field in reversed(fields(Settings)):
            if field.name in names or set(roles) & set(field.metadata["roles"]):
                function = flag(
                    field.name,
                    type=_flag_type(field),
                    default=defaults.get(field.name, field.default),
                    help=field.metadata["help"],
                    hidden=field.metadata["hidden"],
                )(function)
        return function

    return decorate


def is_url(text: str, schemes: Collection[str]) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in schemes and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def read_settings(given: dict[str, Any]) -> Settings:
    settings = Settings(**given)
    for name in ("account_api", "webhook_url", "turn_webhook_url", "jwks_url"):
        if (url := getattr(settings, name)) and not is_url(url, ("http", "https")):
            raise click.UsageError(f"{flag_name(name)} must be an http:// or https:// URL.")
        if url and name.endswith("webhook_url") and not settings.webhook_secret:
            raise click.UsageError(f"{flag_name(name)} needs --webhook-secret, to sign its posts.")
    if bool(settings.jwt_issuer) != bool(settings.jwt_audience):
        raise click.UsageError("--jwt-issuer and --jwt-audience need each other.")
    if settings.jwks_url and not settings.jwt_issuer:
        raise click.UsageError("--jwks-url needs --jwt-issuer.")
    if settings.account_api and (settings.jwt_issuer or settings.sign_in_hook):
        raise click.UsageError("--account-api replaces all other accounts, those of tokens too.")
    return settings


def as_variables(settings: Settings) -> dict[str, str]:
    """Secrets go to child processes this way, since anyone can read a command line."""
    values = {field.name: getattr(settings, field.name) for field in fields(Settings)}
    return {variable(name): str(value) for name, value in values.items() if value is not None}


def _home() -> Path:
    try:
        return Path.home()
    except RuntimeError:  # A service's user may have none.
        return Path("/")


data_dir_flag = flag(
    "data_dir",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=lambda: Path(os.environ.get("XDG_DATA_HOME") or _home() / ".local/share", "matchbus"),
    show_default="~/.local/share/matchbus",
    help="Where `matchbus up` keeps its own Redis and database.",
)


def redis_flags(function: FunctionT) -> FunctionT:
    """`--redis-url` and `--data-dir`, for commands that work on a running server."""
    return setting_flags(names=("redis_url",))(data_dir_flag(function))


def server_flags(function: FunctionT) -> FunctionT:
    """`redis_flags` and `--database-url`."""
    return setting_flags(names=("database_url",))(redis_flags(function))


def database_flags(function: FunctionT) -> FunctionT:
    """For commands that need only the database. They take `--redis-url` too, like the others."""

    def keep(context: click.Context, _: click.Parameter, url: str | None) -> None:
        context.meta["redis_url"] = url

    redis = flag("redis_url", hidden=True, expose_value=False, callback=keep)
    return setting_flags(names=("database_url",))(data_dir_flag(redis(function)))


def redis_named_alone() -> str:
    """The `--redis-url` of the running command, unless it was given a `--data-dir` too."""
    context = click.get_current_context()
    if context.get_parameter_source("data_dir") is not ParameterSource.DEFAULT:
        return ""
    return str(context.params.get("redis_url") or context.meta.get("redis_url") or "").strip()
