"""Every Prometheus metric. Labels take their values from code, never from players."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

QUICK = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
SLOW = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)
OUR_FAULTS = "game_error|no_version|no_worker|server_error|server_full|timeout|unavailable"
"""The codes that alerts look for."""
MAX_CODES = 200

_codes = set(OUR_FAULTS.split("|"))


def code_label(code: str) -> str:
    """A game or a hook may build a refusal's code from what a player sent."""
    if len(_codes) < MAX_CODES:
        _codes.add(code)
    return code if code in _codes else "other"


READY = Gauge("matchbus_ready", "1 while the process can do its work")
TASKS = Gauge("matchbus_tasks", "Background tasks of the process; a steady rise is a leak")
LOAD = Gauge("matchbus_load_ratio", "Share in use of the nearest limit of a worker or a gateway")
ERRORS = Counter("matchbus_errors", "Errors logged")
SKIPPED = Counter("matchbus_messages_skipped", "Messages of a kind unknown here", ["stream"])

CONNECTIONS = Gauge("matchbus_connections", "Open connections", ["protocol"])
DISCONNECTS = Counter("matchbus_disconnects", "Connections that the gateway closed", ["cause"])
COMMAND_LATENCY = Histogram(
    "matchbus_command_latency_seconds",
    "From a command's arrival to its events' departure, for one command in 16",
    ["game"],
    buckets=QUICK,
)
STREAM_GAPS = Counter("matchbus_stream_gaps", "Times a gateway's stream lost entries", ["stream"])
REPLICAS_MISSING = Gauge("matchbus_redis_replicas_missing", "Tags whose replica has gone")
RESYNCS = Counter("matchbus_resyncs", "Times a gateway missed events and asked for snapshots")

MATCHES = Gauge("matchbus_matches", "Running matches", ["game"])
MATCHES_ENDED = Counter("matchbus_matches_ended", "Ended matches", ["game", "how"])
COMMANDS = Counter("matchbus_commands", "Commands journaled", ["game"])
WORKER_BUSY = Gauge("matchbus_worker_busy_ratio", "Share of a core that the worker uses")
TICK_LATENESS = Histogram(
    "matchbus_tick_lateness_seconds", "How late a shard woke, sampled", ["game"], buckets=QUICK
)
COMMIT_TIME = Histogram("matchbus_commit_seconds", "A commit's round trip, sampled", buckets=QUICK)
STREAM_LAG = Histogram(
    "matchbus_stream_lag_seconds", "An entry's age when read, sampled", ["stream"], buckets=QUICK
)
FAILOVER_PAUSE = Histogram(
    "matchbus_failover_pause_seconds",
    "From a shard's last commit under one worker to its first under the next",
    ["cause"],
    buckets=(0.025, 0.05, *SLOW),
)
# Prometheus misses the first rise of a series that it has not seen at zero.
FAILOVER_PAUSE.labels("death")
FAILOVER_PAUSE.labels("drain")

ROOMS = Gauge("matchbus_rooms", "Rooms in all, as each lobby replica counts them")
PLAYERS = Gauge("matchbus_players", "Players online in all, as each lobby replica counts them")
REQUESTS = Counter("matchbus_requests", "Lobby requests served")
REFUSALS = Counter("matchbus_refusals", "Requests refused", ["code"])
REDIS_MEMORY = Gauge("matchbus_redis_memory_ratio", "Share of maxmemory in use; 0 with no limit")

TICKETS = Gauge("matchbus_tickets", "Waiting tickets", ["game", "mode"])
QUEUE_WAIT = Histogram(
    "matchbus_queue_wait_seconds", "A ticket's wait for its match", ["game", "mode"], buckets=SLOW
)

# Prometheus keeps the label `job` for itself.
JOBS = Counter("matchbus_jobs", "Job runs", ["task", "result"])
JOB_TIME = Histogram("matchbus_job_seconds", "A job's run time", ["task"], buckets=QUICK)
JOBS_WAITING = Gauge("matchbus_jobs_waiting", "Jobs not yet done, retries included", ["queue"])
RESULTS_WAITING = Gauge("matchbus_results_waiting", "Finished matches not yet in the database")
DATABASE_UP = Gauge("matchbus_database_up", "0 while the process's calls to the database fail")
DATABASE_UP.set(1)
DATABASE_TIME = Histogram("matchbus_database_seconds", "A query or transaction", buckets=QUICK)

API_TIME = Histogram(
    "matchbus_api_request_seconds",
    "A request to the backend API",
    ["operation", "status"],
    buckets=QUICK,
)
