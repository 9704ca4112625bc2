"""CPU and memory of server processes while a load runs against them."""

import socket
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

import psutil

from matchbus_cli.loadtest.meter import Meter, Plan
from matchbus_cli.loadtest.run import run_load

Processes = Iterable[tuple[str, int]]
"""Each process's role and id."""


def cpu_ms(processes: Processes) -> Counter[str]:
    """User plus system time so far, by role, from each process's nanosecond CPU clock."""
    totals: dict[str, Any] = Counter()
    for role, pid in processes:
        totals[role] += 1000 * time.clock_gettime(~pid << 3 | 2)
    return Counter(totals)


def resident_kb(processes: Processes) -> float:
    return sum(psutil.Process(pid).memory_info().rss for _, pid in processes) / 1024


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


async def measure_load(plan: Plan, processes: Processes, warm_up: float) -> dict[str, Any]:
    """CPU is in ms per match-second."""
    marks: list[Counter[str]] = []
    summary = await run_load(
        plan, Meter(), warm_up=warm_up, mark=lambda: marks.append(cpu_ms(processes))
    )
    if summary["errors"]:
        raise RuntimeError(f"the load had errors: {summary['error_causes']}")
    match_seconds = plan.matches * summary["seconds"]
    used = marks[1] - marks[0]
    return {
        "cpu": used.total() / match_seconds,
        **summary["latency_ms"],
        "by_role": {role: round(ms / match_seconds, 4) for role, ms in used.items()},
        "commands_per_match_second": summary["commands"] / match_seconds,
        "updates_per_match_second": summary["updates"] / match_seconds,
    }
