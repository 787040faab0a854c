#!/usr/bin/env bats
# contrib/prometheus/perfvet.rules.yml, against what a daemon in trouble really writes.

bats_require_minimum_version 1.5.0
load daemon.bash

setup_file() {
	make_recordings
	make_trouble_plugin
}

setup() {
	daemon_setup
	RULES=$BATS_TEST_DIRNAME/../../contrib/prometheus/perfvet.rules.yml
	SPOOL="spool=\"$PWD/spool\""
}

teardown() {
	daemon_teardown
}

need_promtool() {
	command -v promtool >/dev/null || skip "promtool is not installed"
}

start_and_note_metrics() {
	daemon_start --metrics-file metrics.prom --rescan 100ms "$@"
	wait_until grep -qs '^perfvet_incomplete_ratio' metrics.prom
	cp metrics.prom before.prom
}

# Series of a sample a minute: before.prom twice, then metrics.prom for eight hours. Time starts at
# 0, ages grow, and so does the time of the last scan unless $HUNG is set.
series() {
	awk -v now="$(date +%s)" -v hung="${HUNG-}" '
		/^#/ { next }
		{ value = $NF; sub(/ [^ ]*$/, ""); names[$0] }
		/_timestamp_seconds/ { value -= now }
		FILENAME == ARGV[1] { before[$0] = value "x1"; next }
		{ grows = (/_age_seconds/ && value > 0) || (/last_scan/ && !hung) }
		{ after[$0] = value "+" (grows ? 60 : 0) "x480" }
		END {
			for (name in names)
				printf "      - {series: \047%s\047, values: %s %s}\n", name,
					name in before ? before[name] : "_ _", name in after ? after[name] : "stale"
		}' before.prom metrics.prom
}

# assert_firing TIME ALERT...: exactly these fire that long after the change.
assert_firing() {
	local alert samples=

	for alert in "${@:2}"; do
		samples+="{labels: '{alertname=\"$alert\"}', value: 1},"
	done
	cat >test.yml <<-EOT
		rule_files: ['$RULES']
		tests:
		  - interval: 1m
		    input_series:
		$(series)
		    promql_expr_test:
		      - expr: count by (alertname) (ALERTS{alertstate="firing"})
		        eval_time: $1
		        exp_samples: [$samples]
	EOT
	promtool test rules test.yml
}

@test "every metric that a rule names is one that the daemon writes" {
	start_and_note_metrics
	run -0 grep -o 'perfvet_[a-z_]*' "$RULES"
	for metric in "${lines[@]}"; do
		grep -q "^# TYPE $metric " before.prom
	done
}

@test "promtool accepts the rules and the metrics; a sound daemon raises nothing until it is silent or gone" {
	need_promtool
	promtool check rules "$RULES"
	start_and_note_metrics
	deliver suspect.data a.data
	wait_until has_metric "perfvet_recordings_total{$SPOOL,verdict=\"suspect\"} 1"
	deliver clean.data b.data
	deliver clean.data c.data
	wait_until has_metric "perfvet_recordings_total{$SPOOL,verdict=\"clean\"} 2"
	wait_until grep -q '^perfvet_incomplete_ratio.* 0\(\.3.*\)\?$' metrics.prom
	wait_until has_metric 'perfvet_unsent_verdicts 0'
	daemon_stop
	promtool check metrics <metrics.prom

	assert_firing 5h
	assert_firing 7h PerfvetSpoolSilent
	HUNG=1 assert_firing 30m PerfvetNotScanning
	: >metrics.prom
	assert_firing 30m PerfvetDown
}

@test "bad, unverified, unsortable, crashing and waiting files raise their alerts" {
	need_promtool
	printf 'max_attempts: 1\nspools: [{path: %s/spool, sort: true}]\n' "$PWD" >perfvet.yaml
	start_and_note_metrics --plugin "$MADE/trouble.so" --settle 100ms
	touch spool/failed
	deliver crash.data a.data
	deliver stall.data b.data
	wait_until has_metric "perfvet_sort_failures_total{$SPOOL} 1"
	wait_until has_metric "perfvet_incomplete_ratio{$SPOOL} 1"
	wait_until grep -q '^perfvet_oldest_waiting_age_seconds.* [1-9]' metrics.prom
	daemon_stop
	assert_firing 3h PerfvetBacklog PerfvetBadRecordings PerfvetCannotSort \
		PerfvetMostlyUnverified PerfvetWorkersCrashing
}

@test "a service whose stacks fell raises its alert" {
	need_promtool
	for scenario in sound-host broken-service; do
		"$MAKE_RECORDING" $scenario $scenario.data --root root
	done
	start_and_note_metrics --symfs root
	mv sound-host.data spool
	wait_until has_metric "perfvet_workload_rooted_ratio{$SPOOL,workload=\"billing.service\"} 1"
	cp metrics.prom before.prom
	mv broken-service.data spool
	wait_until has_metric "perfvet_workload_status{$SPOOL,workload=\"billing.service\"} 2"
	wait_until has_metric 'perfvet_unsent_verdicts 0'
	promtool check metrics <metrics.prom
	assert_firing 50m
	assert_firing 3h PerfvetWorkloadStacksFell
}

@test "a lost journal, a full disk, a lost spool and a rejected reload raise theirs" {
	need_promtool
	journald_setup
	mkdir state
	in_namespace mount -t tmpfs -o size=4m tmpfs state
	start_and_note_metrics --sink journal
	journald_stop
	deliver clean.data a.data
	wait_until has_metric 'perfvet_unsent_verdicts 1'
	fill_up state
	deliver clean.data b.data
	wait_until has_metric 'perfvet_ledger_up 0'
	rm -r spool
	echo 'jobs: many' >perfvet.yaml
	kill -HUP "$DAEMON_PID"
	wait_until has_metric 'perfvet_last_reload_successful 0'
	wait_until has_metric "perfvet_spool_up{$SPOOL} 0"
	daemon_stop
	assert_firing 1h PerfvetLedgerFailing PerfvetReloadRejected PerfvetSpoolMissing \
		PerfvetVerdictsUnsent
}
