#!/usr/bin/env bats
# Capacity, the supervisor's footprint, and the time from a rename to a verdict.

load stress.bash

setup_file() {
	make_recordings
}

setup() {
	stress_setup
}

teardown() {
	stress_teardown
}

ROUNDS=5
ROUND=2500

descriptors() {
	find "/proc/$DAEMON_PID/fd" -mindepth 1 | wc -l
}

# Renames one recording into the spool, and notes when.
deliver_timed() {
	cp "$MADE/trace.data" incoming
	echo "$PWD/spool/$1 $(now_usec)" >>delivered
	mv incoming "spool/$1"
	sleep 0.05
}

assert_prompt() {
	local waits

	mapfile -t waits < <(join <(sort delivered) <(journal_summaries | sort) |
		awk '{ print int(($4 - $2) / 1000) }' | sort -n)
	figure "$1: median ${waits[${#waits[@]} / 2]} ms, worst ${waits[-1]} ms, of ${#waits[@]}"
	[ ${#waits[@]} = "$(wc -l <delivered)" ]
	((${#waits[@]} >= 20 && waits[-1] < 1000))
}

@test "thousands of small recordings reach the journal, and the supervisor does not grow" {
	echo 'journal_rate: 3000' >>perfvet.yaml
	stress_start
	busy_usec=0 memory=() open=()
	for ((round = 1; round <= ROUNDS; round++)); do
		stage "round-$round" $ROUND clean.data trace.data
		sync --file-system .
		started=$(now_usec)
		drop "round-$round"
		wait_until has_sent $((round * ROUND))
		ended=$(journal PERFVET_TYPE=summary --lines 1 -o json | jq -r .__REALTIME_TIMESTAMP)
		busy_usec=$((busy_usec + ended - started))
		memory+=("$(resident_kib)")
		open+=("$(descriptors)")
	done

	total=$((ROUNDS * ROUND))
	rate=$((total * 1000000 / busy_usec))
	figure "$rate recordings a second, over $total"
	figure "CPU for each: worker $(($(cpu_usec "$DAEMON_PID" children) / total)) us," \
		"supervisor $(($(cpu_usec "$DAEMON_PID") / total)) us," \
		"journald $(($(cpu_usec "$JOURNALD_PID") / total)) us"
	figure "supervisor after each $ROUND: ${memory[*]} KiB; ${open[*]} descriptors"
	assert_each_has_a_summary
	[ "$(journal PERFVET_VERDICT=clean PERFVET_COMPLETE=true -o cat | wc -l)" = $total ]
	# The first rounds fill SQLite's cache. This allows 100 bytes a recording after that.
	((memory[-1] - memory[-3] < 2 * ROUND * 100 / 1024))
	# Each of the extra workers needs an opener of its own when it first runs.
	((open[-1] <= open[0] + 3))
}

# All that the daemon, its workers and openers, and journald have used so far.
total_cpu_usec() {
	local pid total

	total=$(cpu_usec "$DAEMON_PID" children)
	for pid in "$DAEMON_PID" "$JOURNALD_PID" $(pgrep --parent "$DAEMON_PID"); do
		total=$((total + $(cpu_usec "$pid")))
	done
	echo "$total"
}

# judge_hosts WHAT RECORDING COUNT
judge_hosts() {
	local before each_usec

	stress_start --symfs /
	stage hosts "$3" "$2"
	before=$(total_cpu_usec)
	drop hosts
	wait_until has_sent "$3"
	each_usec=$((($(total_cpu_usec) - before) / $3))
	journal PERFVET_TYPE=summary -o json --all >summaries
	figure "$1, $(jq -rs '.[0].PERFVET_SAMPLES' summaries) samples in $(($(stat -c %s "$MADE/$2") / 1000)) kB:" \
		"$((each_usec / 1000)) ms each, so one core judges $((3600000000 / each_usec)) hosts' hourly recordings"
	jq -es --argjson count "$3" 'length == $count and
		all(.PERFVET_STATUS != "failed" and (.PERFVET_NAMED_PERCENT | tonumber) > 50 and
			(.PERFVET_STACKS | tonumber) > 0)' summaries
}

@test "hosts for one core, if they are mostly idle and run small services" {
	"$MAKE_RECORDING" sound-host "$MADE/quiet.data" --root "$MADE/root"
	judge_hosts 'a quiet host' quiet.data 500
}

# The timer takes 3,000 samples of each CPU. These few seconds give as many as 8 to 20 busy CPUs do.
@test "hosts for one core, if they are busy with large programs" {
	perf record --quiet -e cpu-clock --freq 10000 -g --all-cgroups --buildid-mmap --no-buildid-cache \
		--output "$MADE/busy.data" -- "$BATS_TEST_DIRNAME/../bench/mixed-workload" "$PWD"
	judge_hosts 'a busy host' busy.data 40
}

@test "a verdict follows a rename within a second" {
	stress_start
	for i in {1..100}; do
		deliver_timed "$i.data"
	done
	wait_until has_sent 100
	assert_prompt "from rename to journal"
}

@test "it does so also while every job is busy with a huge recording" {
	"$MAKE_RECORDING" sound-trace huge --size-mb 256
	stress_start
	for i in 1 2 3 4; do
		ln huge "spool/huge-$i.data"
	done
	wait_until has_workers 2
	# Until two have finished, both jobs are taken.
	for ((i = 0; i < 100; i++)); do
		(($(ledger "SELECT count(*) FROM files WHERE state = 2 AND path GLOB '*/huge-*'") <= 2)) || break
		deliver_timed "$i.data"
	done
	wait_until ledger_says "SELECT count(*) FROM files WHERE state = 2 AND path NOT GLOB '*/huge-*'" $i
	wait_until ledger_says 'SELECT count(*) FROM outbox' 0
	assert_prompt "the same beside two of 256 MiB"
}
