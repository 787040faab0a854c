# Alerts on the figures that perfvet writes to its metrics_file. Name this file under rule_files in
# prometheus.yml.
groups:
  - name: perfvet-daemon
    rules:
      - alert: PerfvetDown
        expr: max_over_time(perfvet_ledger_up[1d]) unless perfvet_ledger_up
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: perfvet's metrics have gone from {{ $labels.instance }}
          description: See `systemctl status perfvet`.

      # A metrics_file outside /run outlives the daemon. Keep this well above rescan_interval.
      - alert: PerfvetNotScanning
        expr: time() - perfvet_last_scan_timestamp_seconds > 15 * 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: perfvet on {{ $labels.instance }} last finished a scan {{ $value | humanizeDuration }} ago
          description: It has stopped, or a spool's filesystem hangs. See `systemctl status perfvet`.

      - alert: PerfvetLedgerFailing
        expr: perfvet_ledger_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: perfvet on {{ $labels.instance }} is paused, as it cannot write its ledger
          description: Make room in its state directory. `journalctl -t perfvet -p warning` gives the cause.

      - alert: PerfvetVerdictsUnsent
        expr: perfvet_unsent_verdicts > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} verdicts on {{ $labels.instance }} wait for the journal"
          description: journald is down, or findings come faster than journal_rate allows.

      - alert: PerfvetReloadRejected
        expr: perfvet_last_reload_successful == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: perfvet on {{ $labels.instance }} runs on an old configuration
          description: It would not survive a restart. `perfvet config --verify` shows the fault.

  - name: perfvet-spools
    rules:
      - alert: PerfvetSpoolMissing
        expr: perfvet_spool_up == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.spool }} on {{ $labels.instance }} cannot be read"
          description: Look at its mount and its permissions.

      # Set this to a few times the interval at which the fleet records.
      - alert: PerfvetSpoolSilent
        expr: time() - perfvet_last_recording_timestamp_seconds > 4 * 3600
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: No recording has reached {{ $labels.spool }} on {{ $labels.instance }} for hours
          description: Look at the recorders and at whatever uploads their files.

      - alert: PerfvetBacklog
        expr: perfvet_oldest_waiting_age_seconds > 2 * 3600
        labels: {severity: warning}
        annotations:
          summary: A file in {{ $labels.spool }} on {{ $labels.instance }} has waited {{ $value | humanizeDuration }}
          description: Either it never stops growing, or recordings come faster than they are checked; raise jobs.

      - alert: PerfvetBadRecordings
        expr: |
          sum without (verdict) (increase(perfvet_recordings_total{verdict=~"bad|failed"}[6h]))
            / sum without (verdict) (increase(perfvet_recordings_total[6h])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the new recordings in {{ $labels.spool }} on {{ $labels.instance }} are unusable"
          description: See `journalctl -t perfvet -p err` and `journalctl PERFVET_VERDICT=failed`.

      - alert: PerfvetMostlyUnverified
        expr: perfvet_incomplete_ratio > 0.5
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.spool }} on {{ $labels.instance }} was not checked completely"
          description: Supply the binaries that PERFVET_SKIPPED names, then run `perfvet recheck --incomplete`.

      - alert: PerfvetWorkersCrashing
        expr: increase(perfvet_worker_crashes_total[6h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Recordings in {{ $labels.spool }} on {{ $labels.instance }} crash perfvet's workers
          description: "`journalctl PERFVET_VERDICT=failed` names the files and where the crash was."

      - alert: PerfvetCannotSort
        expr: increase(perfvet_sort_failures_total[6h]) > 0
        labels: {severity: warning}
        annotations:
          summary: Recordings in {{ $labels.spool }} on {{ $labels.instance }} cannot be moved to their verdict's folder
          description: "`journalctl -t perfvet -p warning` gives the cause."

  - name: perfvet-workloads
    rules:
      # What "(others)" holds changes from one recording to the next, and it is nobody's.
      - alert: PerfvetWorkloadStacksFell
        expr: >
          max_over_time(avg_over_time(perfvet_workload_rooted_ratio{workload!="(others)"}[2h])[7d:1h])
          - avg_over_time(perfvet_workload_rooted_ratio[2h]) > 0.25
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: far fewer stacks of {{ $labels.workload }} on {{ $labels.instance }} reach main than in the past week
          description: "`journalctl PERFVET_WORKLOAD={{ $labels.workload }}` gives the cause and the remedy."
