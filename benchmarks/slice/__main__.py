"""Measures each kind of process at its share of a large deployment, and sums them."""

import json
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median

import click

from benchmarks.slice import stages
from benchmarks.slice.layout import Layout
from benchmarks.slice.stages import Figures

LAYOUTS = {
    "100000": Layout(100_000, gateways=68, workers=32, primaries=16, lobbies=2),
    "10000": Layout(10_000, gateways=8, workers=4, primaries=2, lobbies=1),
}
STAGES = ("baseline", "gateway", "worker", "redis", "lobby")


def _sum(layout: Layout, found: dict[str, Figures]) -> Figures:
    cores = {
        "gateways": found["gateway"]["gateway"] * layout.gateways,
        "workers": found["worker"]["worker"] * layout.workers,
        "redis": found["redis"]["redis"] * layout.primaries + found["redis"]["heartbeats"],
        "lobby": sum(found["lobby"][part] for part in ("all_lobbies", "gateway", "redis")),
    }
    each = 1000 * sum(cores.values()) / layout.matches
    return {
        "cores": {role: round(used, 2) for role, used in cores.items()},
        "cpu_ms_per_match_second": round(each, 2),
        "over_baseline": round(each / found["baseline"]["cpu"], 2),
    }


def _run(name: str, layout: Layout) -> Figures:
    # Simulated processes end with the process that holds them.
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:
        figures = apart.submit(stages.run, name, layout).result()
    click.echo(f"{name:<10}{json.dumps(figures)}")
    return figures


def _medians(runs: list[Figures]) -> Figures:
    numbers = [name for name, value in runs[0].items() if not isinstance(value, dict)]
    return {name: round(median(run[name] for run in runs), 3) for name in numbers}


@click.command(help=__doc__)
@click.option("--players", type=click.Choice(list(LAYOUTS)), default="100000", show_default=True)
@click.option("--runs", type=click.IntRange(1), default=1, help="Sum the medians of so many runs.")
@click.argument("only", nargs=-1, type=click.Choice(STAGES))
def main(players: str, runs: int, only: tuple[str, ...]) -> None:
    layout, names = LAYOUTS[players], only or STAGES
    click.echo(f"{layout}. A role's figure is the share of a core that one process used.")
    rounds = [{name: _run(name, layout) for name in names} for _ in range(runs)]
    found = {name: _medians([each[name] for each in rounds]) for name in names}
    if runs > 1:
        click.echo(f"{'medians':<10}{json.dumps(found)}")
    if not only:
        click.echo(f"{'sum':<10}{json.dumps(_sum(layout, found))}")


if __name__ == "__main__":
    main()
