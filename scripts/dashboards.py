"""Writes the Grafana dashboards into k8s/monitoring/dashboards."""

import json
from pathlib import Path
from typing import Any

from matchbus.metrics import OUR_FAULTS

FOLDER = Path(__file__).parents[1] / "k8s/monitoring/dashboards"
SOURCE = {"type": "prometheus", "uid": "prometheus"}
GRID_WIDTH = 24
STAT_SIZE = {"w": 4, "h": 4}
GRAPH_SIZE = {"w": 8, "h": 8}

Panel = dict[str, Any]


def rate(counter: str, by: str = "") -> str:
    return f"sum by ({by}) (rate({counter}[$__rate_interval]))"


def lately(counter: str) -> str:
    """The rise in the last hour, counting from zero a series that began in it and may be gone."""
    older = f"round(increase({counter}[1h]) and {counter} offset 1h)"
    return f"sum({older} or max_over_time({counter}[1h]))"


def quantile(share: float, histogram: str, by: str = "") -> str:
    buckets = rate(f"matchbus_{histogram}_seconds_bucket", f"le, {by}".strip(", "))
    return f"histogram_quantile({share}, {buckets})"


def spread(histogram: str, by: str = "") -> dict[str, str]:
    prefix = "".join(f"{{{{{label}}}}} " for label in by.split(", ") if label)
    return {f"{prefix}p{n}": quantile(n / 100, histogram, by) for n in (50, 99)}


def cpu(roles: str) -> dict[str, str]:
    seconds = f'process_cpu_seconds_total{{role=~"{roles}"}}'
    return {"{{role}} {{instance}} {{process}}": f"rate({seconds}[$__rate_interval])"}


def memory(role: str) -> dict[str, str]:
    return {"{{instance}} {{process}}": f'process_resident_memory_bytes{{role="{role}"}}'}


def graph(title: str, unit: str, queries: dict[str, str], description: str = "") -> Panel:
    """`queries` are by their legend."""
    return {
        "type": "timeseries",
        "title": title,
        "description": description,
        "datasource": SOURCE,
        "gridPos": GRAPH_SIZE,
        "fieldConfig": {"defaults": {"unit": unit, "min": 0}},
        "targets": [
            {"refId": chr(ord("A") + number), "expr": query, "legendFormat": legend}
            for number, (legend, query) in enumerate(queries.items())
        ],
    }


def stat(title: str, unit: str, query: str, *limits: float) -> Panel:
    """One figure: green, then orange and red from each of `limits`."""
    steps = zip(("green", "orange", "red"), (None, *limits), strict=False)
    thresholds = {"mode": "absolute", "steps": [{"color": c, "value": v} for c, v in steps]}
    return graph(title, unit, {title: query}) | {
        "type": "stat",
        "gridPos": STAT_SIZE,
        "fieldConfig": {"defaults": {"unit": unit, "thresholds": thresholds}},
        "options": {"reduceOptions": {"calcs": ["last"]}, "colorMode": "value"},
    }


CUT_SHORT = (
    'matchbus_matches_ended_total{how=~"diverged|game_error|lost|server_stopped|version_retired"}'
)
OUR_REFUSALS = f'matchbus_refusals_total{{code=~"{OUR_FAULTS}"}}'
LATENCY = graph(
    "Command to event",
    "s",
    spread("command_latency", "game"),
    "From a command's arrival at a gateway until its events leave, the wait for a tick included.",
)
QUEUE_WAIT = graph("Wait for a match", "s", spread("queue_wait", "game, mode"))
FAILOVER_PAUSE = graph(
    "Failover pause",
    "s",
    {"{{cause}} p99": quantile(0.99, "failover_pause", "cause")},
    "From a shard's last commit under one worker to its first under the next. "
    "A shard that was idle counts its idle time too.",
)
DATABASE_UP = graph(
    "Database in reach",
    "bool",
    {"{{role}}": 'min by (role) (matchbus_database_up{role=~"lobby|jobs"})'},
    "Without it matches and guests go on, accounts are refused and results wait.",
)
MATCHES = graph("Matches", "short", {"{{game}}": "sum by (game) (matchbus_matches)"})

DASHBOARDS: dict[str, tuple[str, list[Panel]]] = {
    "overview": (
        "Are players having a good time?",
        [
            stat("Players online", "short", "max(matchbus_players)"),
            stat("Matches running", "short", "sum(matchbus_matches)"),
            stat("Command to event, p99", "s", quantile(0.99, "command_latency"), 0.1, 0.25),
            stat("Wait for a match, median", "s", quantile(0.5, "queue_wait"), 30, 60),
            stat("Cut short in the last hour", "short", f"{lately(CUT_SHORT)} or vector(0)", 1, 10),
            stat("Turned away", "reqps", f"{rate(OUR_REFUSALS)} or vector(0)", 0.01, 0.1),
            LATENCY,
            QUEUE_WAIT,
            FAILOVER_PAUSE,
            graph(
                "Players and rooms",
                "short",
                {"players": "max(matchbus_players)", "rooms": "max(matchbus_rooms)"},
            ),
            MATCHES,
            graph(
                "How matches end", "ops", {"{{how}}": rate("matchbus_matches_ended_total", "how")}
            ),
            graph("Ready processes", "short", {"{{role}}": "sum by (role) (matchbus_ready)"}),
            graph(
                "Busiest process of each role",
                "percentunit",
                {"{{role}}": "max by (role) ({})".format(*cpu(".+").values())},
                "A process can use about one core.",
            ),
            graph(
                "Redis memory",
                "percentunit",
                {"of maxmemory": "max(matchbus_redis_memory_ratio)"},
                "At 80% nothing new starts. With no maxmemory it shows 0.",
            ),
            DATABASE_UP,
        ],
    ),
    "gateways": (
        "Gateways",
        [
            graph(
                "Connections", "short", {"{{protocol}}": "sum by (protocol) (matchbus_connections)"}
            ),
            graph(
                "Connections by gateway",
                "short",
                {"{{instance}}": "sum by (instance) (matchbus_connections)"},
            ),
            LATENCY,
            graph(
                "Sockets that a gateway closed",
                "ops",
                {"{{cause}}": rate("matchbus_disconnects_total", "cause")},
            ),
            graph("Refusals", "ops", {"{{code}}": rate("matchbus_refusals_total", "code")}),
            graph("Resyncs", "ops", {"resyncs": rate("matchbus_resyncs_total")}),
            graph("Stream lag", "s", {"{{stream}} p99": quantile(0.99, "stream_lag", "stream")}),
            graph("CPU", "percentunit", cpu("gateway")),
            graph("Memory", "bytes", memory("gateway")),
        ],
    ),
    "workers": (
        "Workers",
        [
            MATCHES,
            graph(
                "Matches by worker",
                "short",
                {"{{instance}} {{process}}": "sum by (instance, process) (matchbus_matches)"},
            ),
            graph("Commands", "ops", {"{{game}}": rate("matchbus_commands_total", "game")}),
            graph("Tick lateness", "s", spread("tick_lateness", "game")),
            graph("Commit time", "s", spread("commit")),
            graph(
                "Busy",
                "percentunit",
                {"{{instance}} {{process}}": 'matchbus_worker_busy_ratio{role="worker"}'},
                "Over 85% a worker counts as overloaded.",
            ),
            graph(
                "Shards taken over",
                "ops",
                {"{{cause}}": rate("matchbus_failover_pause_seconds_count", "cause")},
            ),
            FAILOVER_PAUSE,
            graph("Memory", "bytes", memory("worker")),
        ],
    ),
    "matchmaking": (
        "Matchmaking, lobby, jobs, API and database",
        [
            graph(
                "Waiting tickets",
                "short",
                {"{{game}} {{mode}}": "max by (game, mode) (matchbus_tickets)"},
            ),
            QUEUE_WAIT,
            graph(
                "Tickets matched",
                "ops",
                {"{{game}} {{mode}}": rate("matchbus_queue_wait_seconds_count", "game, mode")},
            ),
            graph("Lobby requests", "ops", {"served": rate("matchbus_requests_total")}),
            graph("CPU", "percentunit", cpu("lobby|matchmaker|jobs|api")),
            graph("Jobs waiting", "short", {"{{queue}}": "max by (queue) (matchbus_jobs_waiting)"}),
            graph(
                "Job runs",
                "ops",
                {"{{task}} {{result}}": rate("matchbus_jobs_total", "task, result")},
            ),
            graph("Job time", "s", {"{{task}} p99": quantile(0.99, "job", "task")}),
            graph(
                "API requests",
                "reqps",
                {"{{status}}": rate("matchbus_api_request_seconds_count", "status")},
            ),
            graph(
                "API time", "s", {"{{operation}} p99": quantile(0.99, "api_request", "operation")}
            ),
            DATABASE_UP,
            graph("Database time", "s", spread("database", "role")),
            graph(
                "Results waiting",
                "short",
                {"matches": "max(matchbus_results_waiting)"},
                "Finished matches that are in Redis and not yet in the database.",
            ),
        ],
    ),
}


def _laid_out(panels: list[Panel]) -> list[Panel]:
    placed, x, y = [], 0, 0
    for number, panel in enumerate(panels, 1):
        size = panel["gridPos"]
        placed.append(panel | {"id": number, "gridPos": size | {"x": x, "y": y}})
        x = (x + size["w"]) % GRID_WIDTH
        y += 0 if x else size["h"]
    return placed


def render(name: str) -> str:
    """One panel a line, which keeps the file short and its changes readable."""
    title, panels = DASHBOARDS[name]
    head = {
        "uid": f"matchbus-{name}",
        "title": title,
        "tags": ["matchbus"],
        "schemaVersion": 39,
        "time": {"from": "now-1h", "to": "now"},
        "refresh": "10s",
        "graphTooltip": 1,
        "links": [{"type": "dashboards", "tags": ["matchbus"], "keepTime": True}],
    }
    lines = ",\n".join(map(json.dumps, _laid_out(panels)))
    return f'{json.dumps(head)[:-1]}, "panels": [\n{lines}\n]}}\n'


if __name__ == "__main__":
    for name in DASHBOARDS:
        (FOLDER / f"{name}.json").write_text(render(name))
