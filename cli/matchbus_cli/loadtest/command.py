"""The load test's flags, progress and report."""

import asyncio
import json
import time
from typing import IO, Any
from urllib.parse import urlsplit

import click
import msgspec
from rich.console import Console
from rich.markup import escape
from rich.table import Table

from matchbus import Refused
from matchbus.runtime.catalog import installed_games
from matchbus_cli.flags import NumberRange, flag, is_url
from matchbus_cli.loadtest.blokus_protocol import SEATS
from matchbus_cli.loadtest.meter import Plan
from matchbus_cli.loadtest.processes import Generators, run_loop
from matchbus_cli.loadtest.run import TABLES, CannotLoad, check_urls
from matchbus_gateway.net.listeners import allow_open_files

RATES = {"blokus": 2, "bomberman": 10, "worms": 10}
SCHEMES = {"native": ("ws", "wss", "tcp"), "blokus": ("ws", "wss"), "worms": ("tcp",)}
URL_FORMS = {
    "native": "ws://HOST:PORT/v1/ws or tcp://HOST:PORT",
    "blokus": "ws://HOST:PORT/",
    "worms": "tcp://HOST:PORT",
}


@click.command()
@click.argument("game", type=click.Choice(list(RATES)))
@flag(
    "url",
    multiple=True,
    default=["ws://127.0.0.1:8081/v1/ws"],
    help="ws://, wss:// or tcp:// address. Give it again to spread the players over several.",
)
@flag("processes", type=click.IntRange(1, 256), default=1, help="Each uses one core at most.")
@flag("protocol", type=click.Choice(list(TABLES)), default="native", help="Or the game's own.")
@flag("matches", type=click.IntRange(1, 100_000), default=10, help="Matches kept running.")
@flag("seconds", type=NumberRange(0.1, 86_400), default=10, help="From when all are running.")
@flag(
    "rate",
    type=NumberRange(0, 100),
    help="Commands a second from each player who may act; 0 plays Blokus without pauses.",
    show_default="blokus 2, else 10",
)
@flag("options", default="{}", help="The rooms' options, as JSON.")
@flag(
    "credentials",
    type=click.File("r", encoding="utf-8-sig"),
    help="For --protocol blokus: lines from `matchbus accounts add`, four a match. "
    "Without them each match is a demo against bots.",
)
@flag("json", is_flag=True, help="Print the result as JSON.")
def loadtest(
    game: str, rate: float | None, options: str, credentials: IO[str] | None, **given: Any
) -> None:
    """Play real games against a server, and report throughput, latency and errors.

    Latency runs from when a command was due, so a server that stalls cannot hide it.
    The exit status is 1 if there were errors.
    """
    as_json, processes = given.pop("json"), given.pop("processes")
    plan = Plan(
        game=game,
        urls=given.pop("url"),
        rate=RATES[game] if rate is None else rate,
        options=_read_options(game, options),
        credentials=_read_credentials(credentials, given["matches"]) if credentials else [],
        **given,
    )
    if plan.protocol not in ("native", game):
        raise click.UsageError(f"The {plan.protocol} protocol cannot play {game}.")
    if not all(_suits(url, plan.protocol) for url in plan.urls):
        raise click.UsageError(f"--url must be like {URL_FORMS[plan.protocol]}.")
    if not plan.rate and game != "blokus":
        raise click.UsageError("Only Blokus can be played without pauses.")

    allow_open_files(10 * plan.matches // processes + 1024)
    try:
        summary = run_loop(_run_with_progress(plan, processes))
    except CannotLoad as error:
        raise click.ClickException(str(error)) from None
    click.echo(json.dumps(summary)) if as_json else _print_table(summary)
    raise SystemExit(bool(summary["errors"]))


def _suits(url: str, protocol: str) -> bool:
    """A gateway is silent at the other protocol's path. Any third path may be a proxy's own."""
    if not is_url(url, SCHEMES[protocol]):
        return False
    parts = urlsplit(url)
    wrong = ("", "/") if protocol == "native" else ("/v1/ws",)
    return parts.scheme == "tcp" or parts.path not in wrong


def _read_options(game: str, text: str) -> dict[str, Any]:
    try:
        options = msgspec.json.decode(text, type=dict[str, Any])
        installed_games()[game].read_options(options)
    except (msgspec.DecodeError, Refused) as error:
        raise click.BadParameter(str(error), param_hint="--options") from None
    return options


def _read_credentials(file: IO[str], matches: int) -> list[dict[str, Any]]:
    try:
        lines = msgspec.json.Decoder(dict[str, Any]).decode_lines(file.read())
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--credentials") from None
    if len(lines) < SEATS * matches:
        message = f"{matches} matches need {SEATS * matches} lines, and it has {len(lines)}."
        raise click.BadParameter(message, param_hint="--credentials")
    return [{key: value for key, value in line.items() if key != "password"} for line in lines]


async def _run_with_progress(plan: Plan, processes: int) -> dict[str, Any]:
    await check_urls(plan)
    generators, console = Generators(plan, processes), Console(stderr=True)
    marks: list[float] = []
    load = asyncio.create_task(generators.run(lambda: marks.append(time.monotonic())))
    with console.status("") as status:
        while not (await asyncio.wait([load], timeout=0.5 if console.is_terminal else 2))[0]:
            progress = generators.progress()
            line = f"{progress.running}/{plan.matches} matches"
            if marks:
                elapsed = min(plan.seconds, time.monotonic() - marks[0])
                line += f", {elapsed:.0f}/{plan.seconds:g} s, {progress.commands} commands"
            line += f", {progress.errors} errors"
            status.update(line) if console.is_terminal else click.echo(line, err=True)
    return load.result()


def _print_table(summary: dict[str, Any]) -> None:
    table = Table(f"{summary['game']} over {summary['protocol']}", "")
    table.columns[1].justify = "right"
    for name, value in summary.items():
        if isinstance(value, int | float):
            table.add_row(name.replace("_", " "), f"{value:,}")
    for name, value in summary["latency_ms"].items():
        table.add_row(f"latency {name}, ms", "-" if value is None else f"{value:,.1f}")
    for cause, count in summary["error_causes"].items():
        table.add_row(f"error: {escape(cause)}", f"{count:,}")
    Console().print(table)
