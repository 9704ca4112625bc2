# Each alert has an entry in docs/monitoring.md, and a case in tests/deploy/test_alerts.py.
# A window is shorter than its `for`, or a burst of seconds would fire long after it has ended.
groups:
  - name: matchbus
    rules:
      - alert: MatchbusRoleDown
        expr: |
          absent(matchbus_ready{role="gateway"})
          or absent(matchbus_ready{role="worker"})
          or absent(matchbus_ready{role="lobby"})
          or absent(matchbus_ready{role="matchmaker"})
          or absent(matchbus_ready{role="jobs"})
          or max by (role) (matchbus_ready) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.role }} process is ready.
      - alert: MatchbusSlowCommands
        expr: |
          histogram_quantile(0.99,
            sum by (game, le) (rate(matchbus_command_latency_seconds_bucket[3m]))) > 0.25
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: One {{ $labels.game }} command in a hundred takes over 250 ms.
      # increase() misses what came before a process's first scrape, and the rise that begins a
      # series. A series is new only if a scrape of its process lacked it.
      - alert: MatchbusMatchesCutShort
        expr: |
          sum by (game, how) (
            increase(matchbus_matches_ended_total{how=~"diverged|game_error|lost|server_stopped|version_retired"}[10m]) > 0
            or matchbus_matches_ended_total{how=~"diverged|game_error|lost|server_stopped|version_retired"}
              and on (instance, process) time() - process_start_time_seconds < 660
            or matchbus_matches_ended_total{how=~"diverged|game_error|lost|server_stopped|version_retired"}
              and on (instance, process) matchbus_ready offset 10m
              unless matchbus_matches_ended_total offset 10m
          )
        labels: {severity: critical}
        annotations:
          summary: Matches of {{ $labels.game }} were cut short ({{ $labels.how }}).
      - alert: MatchbusRedisFilling
        expr: max(matchbus_redis_memory_ratio) > 0.7
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Redis is over 70% of maxmemory. At 80% nothing new starts.
      - alert: MatchbusTurningPlayersAway
        expr: |
          sum(rate(matchbus_refusals_total{code=~"game_error|no_version|no_worker|server_error|server_full|timeout|unavailable"}[3m])) > 0.1
          or sum(rate(matchbus_disconnects_total{cause=~"server_full|server_error"}[3m])) > 0.1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Requests or connections fail through no fault of the players.
      - alert: MatchbusDatabaseDown
        expr: max by (role) (matchbus_database_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No {{ $labels.role }} process can use the database.
      # One that crashes again and again answers some scrapes.
      - alert: MatchbusProcessDown
        expr: avg_over_time(up{job="matchbus"}[3m]) < 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.role }} on {{ $labels.instance }} is mostly down.
      - alert: MatchbusNoRedisReplica
        expr: max(matchbus_redis_replicas_missing) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Play goes on with no replica of a Redis primary.
      - alert: MatchbusResultsWaiting
        expr: max(matchbus_results_waiting) > 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 100 finished matches wait to be recorded.
      - alert: MatchbusLateTicks
        expr: |
          histogram_quantile(0.99,
            sum by (instance, le) (rate(matchbus_tick_lateness_seconds_bucket[3m]))) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Ticks on {{ $labels.instance }} run over 50 ms late.
      - alert: MatchbusSlowCommits
        expr: histogram_quantile(0.99, sum by (le) (rate(matchbus_commit_seconds_bucket[3m]))) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Commits to Redis take over 50 ms.
      - alert: MatchbusStreamLag
        expr: |
          histogram_quantile(0.9,
            sum by (stream, le) (rate(matchbus_stream_lag_seconds_bucket[3m]))) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Readers of the {{ $labels.stream }} stream are over 500 ms behind.
      - alert: MatchbusProcessBusy
        expr: rate(process_cpu_seconds_total{job="matchbus", role!="jobs"}[3m]) > 0.85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.role }} on {{ $labels.instance }} has nearly filled its core.
      # A worker that replaces a dead one may take its shards before it is first scraped.
      - alert: MatchbusFailovers
        expr: |
          sum(
            increase(matchbus_failover_pause_seconds_count{cause="death"}[10m]) > 0
            or matchbus_failover_pause_seconds_count{cause="death"} > 0
              and on (instance, process) time() - process_start_time_seconds < 660
          )
        labels: {severity: warning}
        annotations:
          summary: Shards were taken over from a worker that did not drain.
      # A wait is measured only when it ends in a match.
      - alert: MatchbusLongQueues
        expr: |
          histogram_quantile(0.5,
            sum by (game, mode, le) (rate(matchbus_queue_wait_seconds_bucket[5m]))) > 60
          or max by (game, mode) (matchbus_tickets) >= 10
            unless sum by (game, mode) (rate(matchbus_queue_wait_seconds_count[3m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Matches of {{ $labels.game }} {{ $labels.mode }} form slowly or not at all.
      # A result or a post that keeps failing is tried only every ten minutes.
      - alert: MatchbusJobsFailing
        expr: |
          sum by (task) (rate(matchbus_jobs_total{result="failed"}[5m])) > 0.01
          or sum by (task) (increase(matchbus_jobs_total{result="failed", task="record_result"}[15m])) > 0
          or sum by (task) (increase(matchbus_jobs_total{result="failed", task=~"post_.+"}[15m])) > 0
            and on () max(matchbus_jobs_waiting{queue="outbound"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The job {{ $labels.task }} keeps failing.
      - alert: MatchbusJobsPilingUp
        expr: max by (queue) (matchbus_jobs_waiting) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1,000 jobs wait in the {{ $labels.queue }} queue.
      - alert: MatchbusErrors
        expr: |
          sum by (role) (
            increase(matchbus_errors_total[10m]) > 0
            or matchbus_errors_total > 0
              and on (instance, process) time() - process_start_time_seconds < 660
          )
        labels: {severity: warning}
        annotations:
          summary: A {{ $labels.role }} process has logged an error.
