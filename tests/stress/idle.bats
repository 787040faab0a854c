#!/usr/bin/env bats
# What a large, finished spool costs.

load stress.bash

setup() {
	stress_setup
}

teardown() {
	stress_teardown
}

last_scan() {
	awk '$1 == "perfvet_last_scan_timestamp_seconds" { print $2 }' metrics.prom
}

scanned_since() {
	(($(last_scan) + 0 > $1))
}

# Leaves time for the pass over the ledger that follows.
await_scan() {
	POLL_SECONDS=1 wait_until scanned_since "$(($(last_scan) + 0))"
	sleep 3
}

@test "100,000 finished files and a scan every minute take under 1% of a core" {
	# Judging as many would take minutes. Were one of these opened, it would fail and show below.
	mkdir spool/host-{1..100}
	printf '%s\n' "$PWD"/spool/host-{1..100}/perf-{1..1000}.data >files
	xargs touch <files
	"$STRESS_TOOLS/seed_ledger" state <files
	: >metrics.prom
	daemon_start --sink journal --settle 1s --rescan 1min --metrics-file metrics.prom
	await_scan

	started=$(now_usec) used=$(cpu_usec "$DAEMON_PID")
	await_scan
	elapsed=$(($(now_usec) - started)) used=$(($(cpu_usec "$DAEMON_PID") - used))

	figure "$(awk "BEGIN { printf \"%.2f\", 100 * $used / $elapsed }")% of a core" \
		"over $((elapsed / 1000000)) s with one scan; $(resident_kib) KiB resident"
	[ -z "$(journal_summaries)" ]
	ledger_says 'SELECT count(*) FROM files WHERE state = 2 AND missing_usec = 0' 100000
	((elapsed >= 59000000 && used * 100 < elapsed))
}
