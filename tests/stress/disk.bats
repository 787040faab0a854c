#!/usr/bin/env bats
# A state directory that cannot be written, in the middle of a backlog.

bats_require_minimum_version 1.5.0
load stress.bash

setup_file() {
	make_recordings
}

setup() {
	stress_setup
	mkdir state
	in_namespace mount -t tmpfs -o size=32m tmpfs state
	stage backlog $RECORDINGS clean.data suspect.data
}

teardown() {
	stress_teardown
}

RECORDINGS=1000

ledger() {
	in_namespace sqlite3 -cmd '.timeout 10000' state/ledger.sqlite "$1"
}

assert_refuses_to_start() {
	run -2 in_namespace timeout 60 "$PERFVET" watch --config perfvet.yaml --spool spool \
		--state-dir state
	[[ $output == *"$PWD/state"*"$1"* ]]
	figure "${lines[-1]//$PWD/...}"
}

finish() {
	wait_until has_sent $RECORDINGS
	assert_each_has_a_summary
	figure "$RECORDINGS recordings, none lost, $(($(journal_summaries | wc -l) - RECORDINGS)) repeated"
}

@test "a disk that fills pauses the daemon, which carries on when there is room" {
	stress_start
	fill_up state
	drop backlog
	wait_until has_logged 'cannot write the ledger.*No space left on device'
	figure "$(grep 'cannot write' log | sed "s|$PWD|...|")"
	in_namespace rm state/.filler
	finish
	[ "$(journal_summaries | wc -l)" = $RECORDINGS ]
}

@test "verdicts that wait for journald survive a SIGKILL on a full disk" {
	stress_start
	journald_stop
	drop backlog
	POLL_SECONDS=0.02 wait_until has_judged 100
	fill_up state
	wait_until has_logged 'cannot write the ledger.*No space left on device'
	daemon_kill
	journald_start
	in_namespace rm state/.filler
	stress_start
	finish
}

@test "a state directory that has become full or read-only is refused, and nothing is lost" {
	stress_start
	drop backlog
	POLL_SECONDS=0.02 wait_until has_judged 100
	daemon_stop
	fill_up state
	assert_refuses_to_start 'No space left on device'
	in_namespace rm state/.filler
	in_namespace mount -o remount,ro state
	assert_refuses_to_start 'Read-only file system'
	in_namespace mount -o remount,rw state
	stress_start
	finish
}
