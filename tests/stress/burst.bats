#!/usr/bin/env bats
# Nothing is lost when the daemon and journald are killed in the middle of a burst.

bats_require_minimum_version 1.5.0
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

RECORDINGS=10000
KILLS=20

# The oldest 16 verdicts in the outbox are all that can have been sent and not yet confirmed.
note_in_flight() {
	sqlite3 -cmd '.timeout 10000' "$1/ledger.sqlite" \
		"SELECT entries ->> '\$[0].file' FROM outbox ORDER BY id LIMIT 16" >>in-flight
}

kill_daemon() {
	daemon_kill
	# From a copy, so that recovering the real one is left to the daemon.
	cp -r state state-copy
	note_in_flight state-copy
	rm -r state-copy
	stress_start
}

restart_journald() {
	local stalls

	stalls=$(log_lines 'cannot send findings')
	journald_stop "$1"
	wait_until has_logged 'cannot send findings' $((stalls + 1))
	note_in_flight state
	journald_start
	wait_until has_logged 'takes findings again' $((stalls + 1))
}

@test "a burst of 10,000, with 20 SIGKILLs and two restarts of journald, loses nothing" {
	stage burst $RECORDINGS clean.data trace.data suspect.data bad.data
	stress_start
	drop burst 3>&- &
	dropper=$!
	for ((kill = 1; kill <= KILLS; kill++)); do
		POLL_SECONDS=0.05 wait_until has_judged $((kill * RECORDINGS / (KILLS + 5)))
		kill_daemon
		((kill != 5)) || restart_journald TERM
		((kill != 10)) || restart_journald KILL
	done
	run -1 has_judged $RECORDINGS
	wait "$dropper"
	wait_until has_sent $RECORDINGS

	assert_each_has_a_summary
	journal_summaries >summaries
	[ "$(cut -d' ' -f1,2 summaries | sort -u | cut -d' ' -f2 | sort | uniq -c | xargs)" = \
		"2500 bad 5000 clean 2500 suspect" ]
	[ "$(journal PERFVET_CHECK=deadbeef-address -o cat --output-fields PERFVET_FILE | sort -u | wc -l)" = 2500 ]
	[ -z "$(comm -23 <(cut -d' ' -f1 summaries | sort | uniq -d) <(sort -u in-flight))" ]
	figure "$RECORDINGS recordings, none lost, $(($(wc -l <summaries) - RECORDINGS)) summaries repeated"
}
