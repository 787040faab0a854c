#!/usr/bin/env bats
# Each recording is sorted by its own verdict, and judged with the maps and archives that fit it.

load uploaders.bash

setup_file() {
	make_recordings
	make_uploads
}

setup() {
	uploaders_setup
}

teardown() {
	daemon_teardown
}

# is_sorted RECORDING FOLDER [ARCHIVE]: under whichever tag.
is_sorted() {
	local file

	for file in "spool/$2"/perf*.data; do
		cmp -s "$MADE/$1" "$file" || continue
		[[ -z ${3-} ]] || cmp -s "$MADE/$3" "$file.tar.bz2"
		return
	done
	return 1
}

die_at_move() {
	upset_moves UPSET_NAME="$1" UPSET_MOVE="$2"
	daemon_launch
	wait_until test ! -e "/proc/$DAEMON_PID/exe"
	wait "$DAEMON_PID" || [ $? = 137 ]
	DAEMON_PID=
	run_as_unit +dac_override
}

@test "a file that takes the name of a judged one at the last moment gets its own verdict" {
	upload "$ALICE" 644 map perf-4242.map
	upload "$ALICE" 644 jit-1.data perf.data
	as "$BOB" cp "$MADE/suspect.data" outgoing/next
	upset_moves UPSET_NAME=perf.data UPSET_WITH="$PWD/outgoing/next"
	daemon_start
	wait_until is_sorted suspect.data suspect
	[ -z "$(ls -A spool/clean)" ]
	[ "$(ls -Am spool/suspect)" = 'perf.data, perf.data.perfvet.jsonl' ]
	expect_verdicts perf.data clean
}

@test "while two uploaders keep renaming onto one name, each folder gets only its own kind" {
	daemon_start
	# shellcheck disable=SC2016 # the inner shell expands them
	send='for i in $(seq 150); do cp "$1" "spool/.$2" && mv -f "spool/.$2" spool/perf.data; done'
	as "$ALICE" sh -c "$send" - "$MADE/clean.data" alice 3>&- &
	as "$BOB" sh -c "$send" - "$MADE/suspect.data" bob
	wait $!
	upload "$ALICE" 644 clean.data last.data
	upload "$BOB" 644 suspect.data last-too.data
	wait_until test ! -e spool/perf.data -a -e spool/clean/last.data -a -e spool/suspect/last-too.data
	for status in clean suspect; do
		for file in "spool/$status"/*.data; do
			cmp "$MADE/$status.data" "$file"
			grep -q "\"status\":\"$status\"" "$file.perfvet.jsonl"
		done
	done
}

@test "a kill between the moves of a sort loses nothing, and parts nothing" {
	upload "$ALICE" 644 unverified-2.data perf.data
	upload "$ALICE" 644 archive perf.data.tar.bz2
	daemon_start
	wait_until is_sorted unverified-2.data clean archive
	daemon_stop

	upload "$ALICE" 644 archive perf.data.tar.bz2
	upload "$ALICE" 644 unverified.data perf.data
	die_at_move perf.data.tar.bz2 2
	die_at_move perf.data 3
	[ "$(find spool/clean -name '*.data' | wc -l)" = 1 ]
	daemon_start
	wait_until is_sorted unverified.data clean archive
	wait_until grep -q '"type":"summary","file":"[^"]*/clean/perf\.[0-9a-f]*\.data"' out
	[ "$(find spool -mindepth 1 ! -name clean | wc -l)" = 6 ]
}

@test "a staged recording whose name was taken during a kill comes back under a tag" {
	upload "$ALICE" 644 clean.data perf.data
	die_at_move perf.data 2
	upload "$BOB" 644 suspect.data perf.data
	daemon_start
	wait_until is_sorted clean.data clean
	wait_until is_sorted suspect.data suspect
}

@test "a map names every piece of its process" {
	daemon_start
	upload "$ALICE" 600 map perf-4242.map
	for piece in 1 2; do
		upload "$ALICE" 600 "jit-$piece.data" "$piece.data"
		expect_verdicts "clean/$piece.data" clean
		[ "$(summaries "clean/$piece.data" .named_percent)" = 100 ]
		cmp "$MADE/map" "spool/clean/$piece.data.maps/perf-4242.map"
	done
}

@test "recheck finds a map that came after its recording was sorted" {
	daemon_start
	as "$ALICE" mkdir spool/web
	upload "$ALICE" 600 jit-1.data web/a.data
	wait_until has_summaries 1
	upload "$ALICE" 600 map web/perf-4242.map
	recheck
	wait_until has_summaries 2
	[ "$(jq -sc 'map(.named_percent // empty)' out)" = '[0,100]' ]
	cmp "$MADE/map" spool/clean/web/a.data.maps/perf-4242.map
}

@test "a sorted recording keeps its names when the map that it came with has been deleted" {
	upload "$ALICE" 600 map perf-4242.map
	upload "$ALICE" 600 jit-1.data a.data
	daemon_start
	expect_verdicts clean/a.data clean
	rm spool/perf-4242.map
	recheck
	wait_until has_summaries 2
	[ "$(summaries clean/a.data .named_percent)" = '100 100' ]
}

@test "a map does not name another host's process of the same id, even after a restart" {
	upload "$ALICE" 644 map perf-4242.map
	upload "$ALICE" 644 jit-1.data a.data
	echo >spool/pending.data
	daemon_start
	expect_verdicts clean/a.data clean
	daemon_stop
	upload "$BOB" 644 jit-elsewhere.data b.data
	daemon_start
	wait_until has_summaries 2
	grep -q 'same id on another host or in another run' spool/unverified/b.data.perfvet.jsonl
	[ ! -e spool/unverified/b.data.maps ]

	upload "$BOB" 644 map perf-4242.map
	recheck --incomplete
	expect_verdicts clean/b.data clean
	[ "$(summaries clean/b.data .named_percent)" = 100 ]
}

@test "a map does not name a later run with the same id on the same host" {
	for run in 1 2; do
		"$MAKE_RECORDING" "jit-code-run-$run" "$MADE/run-$run.data"
	done
	upload "$ALICE" 644 map perf-4242.map
	upload "$ALICE" 644 run-1.data a.data
	echo >spool/pending.data
	daemon_start
	expect_verdicts clean/a.data clean
	upload "$ALICE" 644 run-1.data b.data
	upload "$ALICE" 644 run-2.data c.data
	wait_until has_summaries 3
	[ "$(summaries clean/b.data .named_percent)" = 100 ]
	[ -e spool/unverified/c.data ]
}

@test "an early archive serves the last recording and the next, and lies beside both" {
	run_as_unit ''
	daemon_start --settle 100ms
	upload "$ALICE" 644 unverified.data perf.data
	wait_until is_sorted unverified.data unverified
	upload "$ALICE" 640 archive perf.data.tar.bz2
	wait_until is_sorted unverified.data clean archive
	for next in 2 3; do
		upload "$ALICE" 644 "unverified-$next.data" perf.data
		wait_until has_summaries $((next + 1))
		is_sorted "unverified-$next.data" clean archive
	done
	for file in spool/clean/*.tar.bz2; do
		cannot_read "$BOB" "${file#spool/}"
		can_read "$ALICE" "${file#spool/}"
	done
	catch_up pipe.data
	[ "$(summary_count)" = 4 ]
}

@test "an archive serves recordings of any name and folder, before and after it" {
	daemon_start --settle 100ms
	as "$BOB" mkdir spool/db
	upload "$BOB" 600 unverified.data db/early.data
	expect_verdicts unverified/db/early.data clean
	upload "$ALICE" 644 archive a.data.tar.bz2
	upload "$ALICE" 600 unverified-2.data a.data
	expect_verdicts clean/db/early.data clean
	upload "$BOB" 600 unverified-3.data db/late.data
	expect_verdicts clean/db/late.data clean
	cmp "$MADE/archive" spool/clean/a.data.tar.bz2
	[ -z "$(find spool -path '*/db/*.tar.bz2')" ]
}

@test "an archive of another build waits for its own recording, and repeats no verdict" {
	daemon_start --settle 100ms --rescan 100ms
	upload "$ALICE" 644 unverified.data perf.data
	wait_until is_sorted unverified.data unverified
	upload "$ALICE" 644 other-archive perf.data.tar.bz2
	catch_up pipe.data
	catch_up pipe.data
	[ "$(summary_count)" = 1 ]
	upload "$ALICE" 644 clean.data perf.data
	wait_until is_sorted clean.data clean other-archive
}

@test "a recording that took along a leftover archive is still served by its own" {
	daemon_start --settle 100ms
	upload "$ALICE" 644 other-archive perf.data.tar.bz2
	upload "$ALICE" 644 unverified.data perf.data
	wait_until is_sorted unverified.data unverified other-archive
	upload "$ALICE" 644 archive perf.data.tar.bz2
	wait_until is_sorted unverified.data clean
}

@test "archives that were sorted before the ledger listed them serve too" {
	upload "$ALICE" 644 archive perf.data.tar.bz2
	upload "$ALICE" 644 unverified.data perf.data
	daemon_start
	wait_until is_sorted unverified.data clean archive
	daemon_stop
	ledger 'DROP TABLE IF EXISTS archived_builds; DROP TABLE IF EXISTS map_claims'
	upload "$ALICE" 644 unverified-2.data perf.data
	daemon_start
	wait_until is_sorted unverified-2.data clean
}
