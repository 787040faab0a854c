#!/usr/bin/env bats
# What the daemon remembers, and what happens when it cannot.

bats_require_minimum_version 1.5.0
load daemon.bash

setup_file() {
	make_recordings
	make_trouble_plugin
}

setup() {
	daemon_setup
}

teardown() {
	daemon_teardown
}

watch_once() {
	timeout 60 "${NAMESPACE[@]}" "$PERFVET" watch --config perfvet.yaml --spool spool \
		--state-dir state --sink json
}

recheck() {
	"$PERFVET" recheck --config perfvet.yaml --state-dir state "$@"
}

@test "a restart repeats nothing finished, and finds what came or was renamed meanwhile" {
	daemon_start
	deliver clean.data a.data
	deliver bad.data b.data
	wait_until has_summaries 2
	daemon_stop
	mv spool/b.data spool/renamed.data
	deliver suspect.data b.data
	daemon_start
	expect_verdicts b.data "bad suspect"
	catch_up
	[ "$(summary_count)" = 3 ]
}

@test "a copy, a second link and a changed file are judged; a renamed or chmodded one is not" {
	daemon_start
	deliver clean.data a.data
	expect_verdicts a.data clean
	cp -p spool/a.data spool/copy.data
	ln spool/a.data spool/link.data
	expect_verdicts copy.data clean
	expect_verdicts link.data clean
	[ "$(summaries copy.data .id)" = "$(summaries a.data .id)" ]

	mv spool/copy.data spool/renamed.data
	chmod 600 spool/a.data
	catch_up
	[ "$(summary_count)" = 3 ]
	cat "$MADE/bad.data" >spool/renamed.data
	expect_verdicts renamed.data bad
}

@test "a new file with the name, size and time of a deleted one is judged, whatever its inode" {
	cp -p "$MADE/clean.data" spool/a.data
	[ "$(stat -c %W spool/a.data)" != 0 ] || skip "this filesystem has no birth times"
	daemon_start
	expect_verdicts a.data clean
	daemon_stop
	rm spool/a.data
	cp -p "$MADE/clean.data" spool/a.data
	daemon_start
	expect_verdicts a.data "clean clean"
}

@test "a file in flight survives SIGTERM and SIGKILL, and its worker does not" {
	deliver stall.data a.data
	for stop in daemon_stop daemon_kill; do
		daemon_start --plugin "$MADE/trouble.so"
		wait_until ledger_says 'SELECT starts FROM files' 1
		wait_until has_workers 1
		worker=$(workers)
		"$stop"
		wait_until sh -c "! grep -qs '^State:.[^Z]' /proc/$worker/status"
	done
	daemon_start
	expect_verdicts a.data clean
}

@test "a worker has no part of the ledger open or mapped" {
	deliver stall.data a.data
	daemon_start --plugin "$MADE/trouble.so"
	wait_until ledger_says 'SELECT starts FROM files' 1
	wait_until has_workers 1
	worker=/proc/$(workers)
	wait_until grep -q trouble.so "$worker/maps"
	grep -q ledger.sqlite "/proc/$DAEMON_PID/maps"
	run -1 grep "$PWD/state" "$worker/maps" <(ls -l "$worker/fd")
}

@test "a file that the daemon keeps dying over is given up" {
	deliver stall.data a.data
	daemon_start --plugin "$MADE/trouble.so"
	wait_until ledger_says 'SELECT starts FROM files' 1
	daemon_kill
	ledger 'UPDATE files SET starts = 25'
	daemon_start --plugin "$MADE/trouble.so"
	expect_verdicts a.data failed
	[[ $(summaries a.data .error) == *"died 25 times"* ]]
}

@test "a file that keeps killing workers fails after max_attempts, and the others carry on" {
	echo 'max_attempts: 4' >perfvet.yaml
	deliver crash.data a.data
	deliver clean.data b.data
	daemon_start --settle 50ms --plugin "$MADE/trouble.so" --metrics-file metrics.prom
	expect_verdicts a.data failed
	expect_verdicts b.data clean
	[[ $(summaries a.data .error) == *"crashed"*"(tried 4 times)" ]]
	wait_until has_metric "perfvet_worker_crashes_total{spool=\"$PWD/spool\"} 4"
}

@test "a worker that runs out of time fails its file" {
	deliver stall.data a.data
	daemon_start --settle 50ms --time-limit 1s --plugin "$MADE/trouble.so"
	expect_verdicts a.data failed
	[[ $(summaries a.data .error) == *time_limit* ]]
}

@test "the rows of vanished and changed files are pruned" {
	daemon_start --rescan 50ms
	for name in a b c; do
		deliver clean.data "$name.data"
	done
	wait_until has_summaries 3
	rm spool/a.data
	deliver bad.data b.data
	expect_verdicts b.data "clean bad"
	wait_until ledger_says 'SELECT count(*) FROM files' 2
	[ "$(summary_count)" = 4 ]
}

@test "a damaged ledger is set aside, and the repeats carry the same id" {
	deliver clean.data a.data
	daemon_start
	expect_verdicts a.data clean
	daemon_stop
	yes | dd of=state/ledger.sqlite bs=4096 seek=1 count=2 iflag=fullblock conv=notrunc status=none
	daemon_start
	expect_verdicts a.data "clean clean"
	daemon_stop
	yes | head -c 9000 >state/ledger.sqlite
	daemon_start
	expect_verdicts a.data "clean clean clean"

	[ "$(log_lines 'the ledger is damaged')" = 2 ]
	[ "$(find state -name 'ledger.sqlite.damaged-*[0-9]' | wc -l)" = 2 ]
	[ "$(summaries a.data .id | tr ' ' '\n' | sort -u | wc -l)" = 1 ]
}

@test "a ledger that is damaged under a running daemon is rebuilt too" {
	daemon_start
	deliver clean.data a.data
	expect_verdicts a.data clean
	ledger 'DROP TABLE files'
	deliver bad.data b.data
	expect_verdicts b.data bad
	expect_verdicts a.data "clean clean"
	grep -q 'the ledger is damaged' log
}

@test "a ledger from a newer perfvet is refused and left as it is" {
	mkdir state
	ledger 'CREATE TABLE future (x); PRAGMA user_version = 99'
	cp state/ledger.sqlite before
	run -2 watch_once
	[[ $output == *"version 99"*"upgrade perfvet"* ]]
	run -2 recheck
	[[ $output == *"version 99"* ]]
	cmp before state/ledger.sqlite
}

@test "a second daemon on the same state refuses to start" {
	daemon_start
	run -2 watch_once
	[[ $output == *"another perfvet is using the state directory $PWD/state"* ]]
	catch_up
}

@test "a read-only state directory is refused by name" {
	namespace_setup
	mkdir state
	in_namespace mount -t tmpfs -o ro tmpfs state
	run -2 watch_once
	[[ $output == *"$PWD/state: Read-only file system"* ]]
}

@test "a full disk pauses the daemon with one message, and loses nothing" {
	namespace_setup
	mkdir state
	in_namespace mount -t tmpfs -o size=4m tmpfs state
	daemon_start --metrics-file metrics.prom
	fill_up state
	for i in {1..10}; do
		deliver clean.data "$i.data"
	done
	wait_until has_metric 'perfvet_ledger_up 0'
	in_namespace rm state/.filler
	wait_until has_summaries 10
	catch_up

	[ "$(summary_count)" = 10 ]
	[ "$(log_lines 'cannot write the ledger.*No space left on device')" = 1 ]
	grep -q 'the ledger can be written again' log
}

@test "recheck queues the incomplete, those at a path, or all" {
	mkdir images
	daemon_start --symfs images
	deliver unverified.data web/a.data
	deliver pipe.data web-2/pipe.data
	catch_up
	mv spool/web-2/pipe.data spool/web-2/whole.data
	wait_until has_summaries 2
	rm spool/mark-*
	cp -r "$MADE/late-root/." images

	run -0 recheck --incomplete
	[ "$output" = "1 recording is queued." ]
	expect_verdicts web/a.data "clean clean"
	[ "$(summaries web/a.data .complete)" = "false true" ]

	run -0 recheck spool/web/
	[ "$output" = "1 recording is queued." ]
	expect_verdicts web/a.data "clean clean clean"

	daemon_stop
	run -0 recheck
	[[ $output == *"the daemon is not running"* ]]
	daemon_start
	wait_until has_summaries 6
}

@test "recheck says when it has no ledger, or does not know a path" {
	run -2 recheck
	[[ $output == *"no daemon has run with this state directory"* ]]
	[ ! -e state ]
	daemon_start
	run -2 recheck spool/typo.data
	[[ $output == *"spool/typo.data: the daemon has judged no recording there"* ]]
}
