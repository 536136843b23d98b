# The Helm chart narrows each job="rlserve" to its own server, so every rule must select that.
groups:
  - name: rlserve
    rules:
      - alert: RlserveDown
        expr: up{job="rlserve"} == 0 or absent(up{job="rlserve"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The server cannot be scraped.
          description: It is down, or refuses Prometheus. The Targets page says which.

      # Self-play takes no steps until it has gathered its first games.
      - alert: RlserveLearningStalled
        expr: |
          changes(rlserve_run_steps{job="rlserve"}[5m]) == 0
          and ignoring (state) rlserve_run_state{job="rlserve", state="training"}
          unless (
            rlserve_run_steps{job="rlserve"} == 0
            and changes(rlserve_agent_transitions_total{job="rlserve"}[5m]) > 0
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The run of {{ $labels.agent }} takes no steps.
          description: Look at the server's log and its share of the processors, and at any workers.

      - alert: RlserveDiverged
        expr: rlserve_agent_failed{job="rlserve"} == 1
        labels: {severity: critical}
        annotations:
          summary: The learner of {{ $labels.agent }} has stopped for good.
          description: It still acts. `rlserve show` says why it stopped.

      - alert: RlserveRunFailed
        expr: |
          rlserve_run_state{job="rlserve", state="failed"}
          unless ignoring (state) rlserve_agent_failed{job="rlserve"} == 1
        labels: {severity: warning}
        annotations:
          summary: The run of {{ $labels.agent }} has failed.
          description: The server's log says why.

      # A run can do without workers. It misses them if it has had some, or if a rule records
      # rlserve:workers_expected for its agent. A worker counts for 30 s after it was last heard,
      # so the first minute of a run proves nothing.
      - alert: RlserveNoWorkers
        expr: |
          rlserve_run_seconds{job="rlserve"}
          and ignoring (state) rlserve_run_state{job="rlserve", state="training"}
          unless rlserve_agent_workers{job="rlserve"} > 0
          and (
            max_over_time(timestamp(rlserve_agent_workers{job="rlserve"} > 0)[1d:1m])
              > time() - rlserve_run_seconds{job="rlserve"} + 60
            or rlserve_run_seconds{job="rlserve"}
              and on (agent) rlserve:workers_expected{job="rlserve"}
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The run of {{ $labels.agent }} has no workers.
          description: A worker's log says what it waits for.

      - alert: RlserveSavesFailing
        expr: |
          increase(rlserve_save_failures_total{job="rlserve"}[5m]) > 0
          or increase(rlserve_journal_failures_total{job="rlserve"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The server cannot write its checkpoints or journals.
          description: Experience may be refused, and a crash would undo what runs have learned.

      # Files are found damaged as the server starts, which may be before its first scrape.
      - alert: RlserveDamagedFiles
        expr: rlserve_damaged_files_total{job="rlserve"} > 0
        labels: {severity: warning}
        annotations:
          summary: The server has passed over damaged files since it started.
          description: Its log names them. Check the disk.

      # A code has no series before its first call, so `increase` alone would miss that one.
      - alert: RlserveErrors
        expr: |
          increase(rlserve_grpc_calls_total{job="rlserve", code=~"INTERNAL|UNKNOWN|DATA_LOSS"}[10m]) > 0
          or (
            rlserve_grpc_calls_total{job="rlserve", code=~"INTERNAL|UNKNOWN|DATA_LOSS"}
            unless rlserve_grpc_calls_total{job="rlserve"} offset 10m
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.method }} has failed with {{ $labels.code }}."
          description: The fault is the server's, not the caller's.

      - alert: RlserveRefusingCalls
        expr: |
          sum without (method) (rate(rlserve_grpc_calls_total{
            job="rlserve", code=~"RESOURCE_EXHAUSTED|UNAVAILABLE|UNAUTHENTICATED|PERMISSION_DENIED"
          }[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calls keep being refused with {{ $labels.code }}.
          description: The caller's error names the limit or the role that it lacks.

      - alert: RlserveDiskLow
        expr: rlserve_disk_free_bytes{job="rlserve"} / rlserve_disk_size_bytes{job="rlserve"} < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the server's disk is free."
          description: When it is full, experience is refused. Delete agents, or grow the disk.
