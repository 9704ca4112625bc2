"""`promtool test rules`: each alert fires on a sick server, and none does on a healthy one."""

import re
import subprocess

import yaml

from matchbus.settings import ROLES
from tests.deploy.manifests import MONITORING
from tests.support.stack import ROOT

RULES = yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"][0]["rules"]
MINUTES = 30


def steady(value):
    return f"{value}+0x{MINUTES}"


def rising(per_minute):
    return f"0+{per_minute}x{MINUTES}"


def histogram(name, labels, bounds, slow):
    """All observations lie under the first bound, or if `slow`, between the two."""
    rates = zip((*bounds, "+Inf"), (0 if slow else 60, 60, 60), strict=True)
    return {f'matchbus_{name}_seconds_bucket{{{labels}le="{le}"}}': rising(n) for le, n in rates}


def timings(slow):
    return {
        "SlowCommands": histogram("command_latency", 'game="worms",', (0.25, 0.5), slow),
        "LateTicks": histogram("tick_lateness", 'instance="a",', (0.05, 0.1), slow),
        "SlowCommits": histogram("commit", "", (0.05, 0.1), slow),
        "StreamLag": histogram("stream_lag", 'stream="lobby",', (0.5, 1), slow),
        "LongQueues": histogram("queue_wait", 'game="worms",mode="duel",', (60, 120), slow),
    }


READY = 'matchbus_ready{{role="{}",instance="{}"}}'.format
ENDED = 'matchbus_matches_ended_total{{game="worms",how="{}",instance="a"}}'.format
TAKEN = 'matchbus_failover_pause_seconds_count{{cause="{}",instance="a"}}'.format
STARTED = 'process_start_time_seconds{{instance="{}"}}'.format
NEW_PROCESS = {STARTED("new"): "_x25 1490+0x5"}
CPU = 'process_cpu_seconds_total{{job="matchbus",role="{}"}}'.format
FAILED = 'matchbus_jobs_total{task="post_webhook",result="failed"}'
WAITING = 'matchbus_jobs_waiting{queue="replays"}'
ERRORS = 'matchbus_errors_total{{role="jobs",instance="{}"}}'.format
OUTBOUND = 'matchbus_jobs_waiting{queue="outbound"}'
EVERY_TEN_MINUTES = "1+0x9 2+0x9 3+0x9 4"
TICKETS = 'matchbus_tickets{{game="worms",mode="{}"}}'.format
UP = 'up{job="matchbus",role="api"}'
DATABASE = 'matchbus_database_up{{role="{}"}}'.format

HEALTHY = {
    **{READY(role, "a"): steady(1) for role in ROLES},
    **{name: values for series in timings(slow=False).values() for name, values in series.items()},
    READY("worker", "draining"): steady(0),
    STARTED("a"): steady(0),
    UP: steady(1),
    ENDED("finished"): rising(10),
    ENDED("abandoned"): rising(10),
    ENDED("game_error"): steady(3),
    TAKEN("drain"): rising(1),
    TAKEN("death"): steady(2),
    CPU("worker"): rising(48),
    CPU("jobs"): rising(60),
    'matchbus_refusals_total{code="room_full"}': rising(600),
    "matchbus_redis_memory_ratio": steady(0.65),
    FAILED: steady(4),
    ERRORS("a"): steady(5),
    WAITING: steady(900),
    TICKETS("duel"): steady(500),
    'matchbus_queue_wait_seconds_count{game="worms",mode="duel"}': rising(60),
    TICKETS("unpopular"): steady(3),
    DATABASE("lobby"): steady(1),
    DATABASE("jobs"): steady(1),
    "matchbus_results_waiting": steady(90),
    "matchbus_redis_replicas_missing": steady(0),
}
SLOW = timings(slow=True)
SICK = [
    ("RoleDown", {READY("lobby", "a"): steady(0)}, 'role="lobby"'),
    ("RoleDown", {READY("jobs", "a"): "1 1 stale"}, 'role="jobs"'),
    ("SlowCommands", SLOW["SlowCommands"], 'game="worms"'),
    ("LateTicks", SLOW["LateTicks"], 'instance="a"'),
    ("SlowCommits", SLOW["SlowCommits"], ""),
    ("StreamLag", SLOW["StreamLag"], 'stream="lobby"'),
    ("LongQueues", SLOW["LongQueues"], 'game="worms",mode="duel"'),
    ("MatchesCutShort", {ENDED("game_error"): "3+0x25 4+0x4"}, 'game="worms",how="game_error"'),
    ("MatchesCutShort", {ENDED("lost"): "_x25 1+0x5"}, 'game="worms",how="lost"'),
    ("LongQueues", {TICKETS("stuck"): steady(10)}, 'game="worms",mode="stuck"'),
    ("RedisFilling", {"matchbus_redis_memory_ratio": steady(0.75)}, ""),
    ("TurningPlayersAway", {'matchbus_refusals_total{code="server_full"}': rising(30)}, ""),
    ("TurningPlayersAway", {'matchbus_disconnects_total{cause="server_full"}': rising(30)}, ""),
    *(
        ("TurningPlayersAway", {f'matchbus_refusals_total{{code="{code}"}}': rising(30)}, "")
        for code in ("no_worker", "no_version", "game_error")
    ),
    ("DatabaseDown", {DATABASE("jobs"): steady(0)}, 'role="jobs"'),
    ("ProcessDown", {UP: steady(0)}, 'job="matchbus",role="api"'),
    ("ProcessDown", {UP: "0 0 0 1 " * 8}, 'job="matchbus",role="api"'),
    ("NoRedisReplica", {"matchbus_redis_replicas_missing": steady(1)}, ""),
    ("ResultsWaiting", {"matchbus_results_waiting": rising(10)}, ""),
    ("ProcessBusy", {CPU("worker"): rising(57)}, 'job="matchbus",role="worker"'),
    ("Failovers", {TAKEN("death"): "2+0x25 3+0x4"}, ""),
    ("Failovers", NEW_PROCESS | {TAKEN("death").replace('"a"', '"new"'): "_x25 1+0x5"}, ""),
    (
        "MatchesCutShort",
        NEW_PROCESS | {ENDED("lost").replace('"a"', '"new"'): "_x25 1+0x5"},
        'game="worms",how="lost"',
    ),
    ("JobsFailing", {FAILED: rising(2)}, 'task="post_webhook"'),
    ("Errors", {ERRORS("a"): "5+0x25 6+0x4"}, 'role="jobs"'),
    ("Errors", NEW_PROCESS | {ERRORS("new"): "_x25 1+0x5"}, 'role="jobs"'),
    ("JobsFailing", {FAILED: EVERY_TEN_MINUTES, OUTBOUND: steady(1)}, 'task="post_webhook"'),
    (
        "JobsFailing",
        {FAILED.replace("post_webhook", "record_result"): EVERY_TEN_MINUTES},
        'task="record_result"',
    ),
    ("JobsPilingUp", {WAITING: steady(1100)}, 'queue="replays"'),
]
MISSED_SCRAPE = {READY(role, "a"): "1+0x19 stale 1+0x9" for role in ROLES}
HARMLESS = [
    {},
    {UP: "1+0x24 0 0 1+0x3"},  # A restart.
    MISSED_SCRAPE | {ENDED("game_error"): "3+0x19 stale 3+0x9"},
    {FAILED: EVERY_TEN_MINUTES, OUTBOUND: steady(0)},  # Each post gets through when tried again.
    # Two bad minutes, as in a failover of Redis, that ended four minutes ago.
    {'matchbus_refusals_total{code="unavailable"}': "0+0x24 500 1000+0x4"},
    {name: "0+60x24 1440 1440+60x4" for name in SLOW["SlowCommands"] if "0.25" in name},
]


def case(changes, *firing):
    """Whatever is not in `firing` must be quiet, and not even pending."""
    return {
        "interval": "1m",
        "input_series": [{"series": s, "values": v} for s, v in (HEALTHY | changes).items()],
        "promql_expr_test": [
            {
                "expr": "sum without (severity) (ALERTS)",
                "eval_time": f"{MINUTES}m",
                "exp_samples": [{"labels": labels, "value": 1} for labels in firing],
            }
        ],
    }


def test_each_alert_fires_alone_and_is_quiet_otherwise(tmp_path):
    assert {f"Matchbus{name}" for name, _, _ in SICK} == {rule["alert"] for rule in RULES}
    cases = [case(changes) for changes in HARMLESS] + [
        case(changes, f'{{alertname="Matchbus{name}",alertstate="firing",{labels}}}')
        for name, changes, labels in SICK
    ]
    file = tmp_path / "cases.yml"
    file.write_text(
        yaml.safe_dump({"rule_files": [str(MONITORING / "alerts.yml")], "tests": cases})
    )
    for command in (["test", "rules", file], ["check", "config", MONITORING / "prometheus.yml"]):
        done = subprocess.run(["promtool", *command], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_has_a_runbook_entry():
    entries = re.findall(r"^### (Matchbus\w+)$", (ROOT / "docs/monitoring.md").read_text(), re.M)
    assert entries == [rule["alert"] for rule in RULES]
