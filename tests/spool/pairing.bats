#!/usr/bin/env bats
# Keeping each archive with its own recording in a spool that sorts.

load daemon.bash

setup_file() {
	export MADE=$BATS_FILE_TMPDIR
	cd "$MADE" || return
	mkdir root
	"$MAKE_RECORDING" sound-samples clean.data
	"$MAKE_RECORDING" sound-samples pipe.data --pipe
	for seed in 1 2 3; do
		"$MAKE_RECORDING" sound-stacks "old-$seed.data" --seed "$seed" --root old
		"$MAKE_RECORDING" sound-stacks-power "new-$seed.data" --seed "$seed" --root new
	done
	tar -cjf old.tar.bz2 old
	tar -cjf new.tar.bz2 new
	tar -cjf both.tar.bz2 old new
	"${CC:-cc}" -shared -fPIC -o kill_at_move.so "$BATS_TEST_DIRNAME/kill_at_move.c"
}

setup() {
	daemon_setup
	printf '%s\n' spools: "  - {path: $PWD/spool, sort: true}" >perfvet.yaml
}

teardown() {
	daemon_teardown
}

# deliver_at MINUTES FILE NAME: it was written so many minutes after noon.
deliver_at() {
	cp "$MADE/$2" incoming
	touch --date "2030-01-01 12:00 $1 minutes" incoming
	mv incoming "spool/$3"
}

# is_sorted RECORDING FOLDER ARCHIVE|none
is_sorted() {
	local file

	for file in "spool/$2"/perf*.data; do
		cmp -s "$MADE/$1" "$file" || continue
		if [[ $3 == none ]]; then
			[[ ! -e $file.tar.bz2 ]]
		else
			cmp -s "$MADE/$3" "$file.tar.bz2"
		fi
		return
	done
	return 1
}

@test "an early archive of another build waits for its own recording" {
	daemon_start --settle 100ms --rescan 100ms
	deliver old-1.data perf.data
	wait_until is_sorted old-1.data unverified none
	deliver new.tar.bz2 perf.data.tar.bz2
	wait_until has_logged 'perf.data.tar.bz2: its build-ids are not those of .*unverified/perf.data'
	catch_up pipe.data
	catch_up pipe.data
	deliver new-1.data perf.data
	wait_until is_sorted new-1.data clean new.tar.bz2
	is_sorted old-1.data unverified none
	[ "$(log_lines 'its build-ids')" = 1 ]
}

@test "an early archive of the same build ends with the recording that it was written with" {
	daemon_start --settle 100ms
	deliver_at 0 old-1.data perf.data
	wait_until is_sorted old-1.data unverified none
	deliver_at 59 old.tar.bz2 perf.data.tar.bz2
	wait_until is_sorted old-1.data clean old.tar.bz2
	deliver_at 60 old-2.data perf.data
	wait_until is_sorted old-2.data clean old.tar.bz2

	deliver_at 119 old.tar.bz2 perf.data.tar.bz2
	catch_up pipe.data
	catch_up pipe.data
	deliver_at 120 old-3.data perf.data
	wait_until is_sorted old-3.data clean old.tar.bz2
	is_sorted old-2.data clean old.tar.bz2
}

@test "late archives stay with their recordings, and may hold more than was recorded" {
	daemon_start --settle 100ms
	deliver_at 0 old-1.data perf.data
	wait_until is_sorted old-1.data unverified none
	deliver_at 1 old.tar.bz2 perf.data.tar.bz2
	wait_until is_sorted old-1.data clean old.tar.bz2
	deliver_at 60 old-2.data perf.data
	wait_until is_sorted old-2.data unverified none
	deliver_at 61 both.tar.bz2 perf.data.tar.bz2
	wait_until is_sorted old-2.data clean both.tar.bz2
	is_sorted old-1.data clean old.tar.bz2
}

@test "an archive that was left over gives way to the recording's own, and is kept" {
	daemon_start --settle 100ms
	deliver_at 1 old.tar.bz2 perf.data.tar.bz2
	deliver_at 60 new-1.data perf.data
	wait_until is_sorted new-1.data unverified old.tar.bz2
	deliver_at 61 new.tar.bz2 perf.data.tar.bz2
	wait_until is_sorted new-1.data clean new.tar.bz2
	cmp "$MADE/old.tar.bz2" spool/unverified/perf.*.data.tar.bz2
}

@test "a kill between the moves of a sort does not part a recording from its archive" {
	deliver old.tar.bz2 clean/perf.data.tar.bz2
	deliver old-2.data clean/perf.data
	deliver old.tar.bz2 perf.data.tar.bz2
	deliver old-1.data perf.data
	LAUNCHER=(env "LD_PRELOAD=$MADE/kill_at_move.so" KILL_BEFORE_MOVING=perf.data
		"ASAN_OPTIONS=${ASAN_OPTIONS-}:verify_asan_link_order=0")
	daemon_launch
	wait "$DAEMON_PID" || [ $? = 137 ]
	DAEMON_PID=
	[ -e spool/perf.data ]
	[ ! -e spool/perf.data.tar.bz2 ]

	# shellcheck disable=SC2034 # daemon_launch reads it
	LAUNCHER=()
	daemon_start
	wait_until is_sorted old-1.data clean old.tar.bz2
	wait_until grep -q '"type":"summary","file":"[^"]*/clean/perf\.[0-9a-f]*\.data"' out
	[ "$(find spool -name 'perf.*.data*' | wc -l)" = 3 ]
}
