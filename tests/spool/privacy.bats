#!/usr/bin/env bats
# Sorting shows nobody what they could not read before.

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

@test "what comes from a private folder stays private, and its owner can read it" {
	as "$ALICE" mkdir -m 700 spool/alice
	as "$ALICE" mkdir -m 755 spool/alice/web
	upload "$ALICE" 644 map alice/web/perf-4242.map
	upload "$ALICE" 644 archive alice/web/a.data.tar.bz2
	upload "$ALICE" 644 jit-1.data alice/web/a.data
	daemon_start --settle 100ms
	expect_verdicts clean/alice/web/a.data clean
	for file in a.data{,.tar.bz2,.perfvet.jsonl,.maps/perf-4242.map}; do
		cannot_read "$BOB" "clean/alice/web/$file"
		can_read "$ALICE" "clean/alice/web/$file"
	done
}

@test "a folder stays private when its recording moves on to another status" {
	as "$ALICE" mkdir -m 700 spool/alice
	upload "$ALICE" 644 unverified.data alice/a.data
	daemon_start --settle 100ms
	expect_verdicts unverified/alice/a.data clean
	upload "$ALICE" 644 archive alice/a.data.tar.bz2
	expect_verdicts clean/alice/a.data clean
	cannot_read "$BOB" clean/alice/a.data
	can_read "$ALICE" clean/alice/a.data
}

@test "a sorted folder that is more open than its source is closed, and is never opened" {
	install -d -o "$SERVICE" -m 2750 spool/clean spool/clean/alice
	as "$ALICE" mkdir -m 700 spool/alice
	upload "$ALICE" 644 clean.data alice/a.data
	daemon_start
	expect_verdicts clean/alice/a.data clean
	cannot_read "$BOB" clean/alice/a.data
	can_read "$ALICE" clean/alice/a.data

	as "$ALICE" chmod 777 spool/alice
	upload "$BOB" 644 clean.data alice/b.data
	expect_verdicts clean/alice/b.data clean
	cannot_read "$BOB" clean/alice/a.data
}

@test "nothing private is sorted into a folder that another uploader made" {
	as "$BOB" mkdir -p spool/clean/alice
	as "$ALICE" mkdir -m 700 spool/alice
	upload "$ALICE" 644 clean.data alice/a.data
	daemon_start
	expect_verdicts alice/a.data clean
	has_logged 'cannot sort it into .*clean/alice: Operation not permitted'
	[ -z "$(ls -A spool/clean/alice)" ]
}

@test "findings and copies of maps have the readers of their source, by mode, group or ACL" {
	upload "$ALICE" 640 map perf-4242.map
	upload "$ALICE" 640 jit-1.data group.data
	upload "$ALICE" 600 clean.data mode.data
	upload "$ALICE" 600 clean.data granted.data
	upload "$ALICE" 644 clean.data denied.data
	upload "$ALICE" 644 clean.data open.data
	setfacl -m "u:$BOB:r" spool/granted.data
	setfacl -m "u:$BOB:-" spool/denied.data
	daemon_start
	wait_until has_summaries 5
	for file in {group,mode,denied}.data.perfvet.jsonl group.data.maps/perf-4242.map; do
		cannot_read "$BOB" "clean/$file"
		can_read "$ALICE" "clean/$file"
	done
	can_read "$BOB" clean/granted.data.perfvet.jsonl
	can_read "$BOB" clean/open.data.perfvet.jsonl
	setpriv --reuid "$BOB" --regid "$ALICE" --groups "$SERVICE" \
		cat spool/clean/group.data.{perfvet.jsonl,maps/perf-4242.map}
}

@test "a map that the recording's owner cannot read is neither used nor copied" {
	upload "$ALICE" 640 map perf-4242.map
	upload "$BOB" 600 jit-1.data bob.data
	upload "$ALICE" 600 jit-2.data alice.data
	daemon_start --jobs 1
	wait_until has_summaries 2
	[ -z "$(find spool -name bob.data.maps)" ]
	[ -e spool/unverified/bob.data ]
	[ "$(summaries clean/alice.data .named_percent)" = 100 ]
}

@test "a late map is not taken from a folder that has become another's" {
	as "$BOB" mkdir spool/web
	upload "$BOB" 600 jit-1.data web/a.data
	daemon_start
	wait_until has_summaries 1
	as "$BOB" rmdir spool/web
	as "$ALICE" mkdir -m 700 spool/web
	upload "$ALICE" 644 map web/perf-4242.map
	recheck
	wait_until has_summaries 2
	[ "$(jq -s 'any(.named_percent == 100)' out)" = false ]
}

@test "an archive serves only those who could read it, and root" {
	as "$ALICE" mkdir -m 700 spool/alice
	upload "$ALICE" 644 archive alice/x.tar.bz2
	upload "$ALICE" 600 archive bob.data.tar.bz2
	upload "$BOB" 600 unverified.data bob.data
	upload "$ALICE" 600 unverified-2.data alice.data
	upload 0 600 unverified-3.data root.data
	daemon_start --settle 100ms
	expect_verdicts clean/alice.data clean
	expect_verdicts clean/root.data clean
	expect_verdicts unverified/bob.data clean
	catch_up pipe.data
	[ -e spool/unverified/bob.data ]
	[ "$(cd spool && find . -name '*.tar.bz2' | sort | xargs)" = './alice/x.tar.bz2 ./bob.data.tar.bz2' ]
}

@test "a folder that an uploader names like the staging folder is not emptied" {
	as "$ALICE" mkdir -m 700 spool/alice
	upload "$ALICE" 644 map alice/secret
	as "$BOB" mv spool/alice spool/.perfvet.staging
	upload "$BOB" 600 clean.data a.data
	daemon_start
	expect_verdicts a.data clean
	[ -e spool/.perfvet.staging/secret ]
}

@test "nor is a private folder of the daemon's own" {
	install -d -o "$SERVICE" -m 700 spool/private
	install -m 644 "$MADE/map" spool/private/secret
	as "$BOB" mv spool/private spool/.perfvet.staging
	upload "$BOB" 600 clean.data a.data
	daemon_start
	wait_until has_summaries 1
	cannot_read "$BOB" .perfvet.staging/secret
}

@test "a recording does not take along a folder of maps that its owner cannot enter" {
	as "$ALICE" mkdir -m 700 spool/a.data.maps
	upload "$ALICE" 644 map a.data.maps/perf-4242.map
	upload "$BOB" 600 clean.data a.data
	daemon_start
	expect_verdicts clean/a.data clean
	[ ! -e spool/clean/a.data.maps ]
	upload "$ALICE" 600 jit-1.data a.data
	wait_until has_summaries 2
	[ "$(jq -s 'any(.named_percent == 100)' out)" = true ]
	[ ! -e spool/a.data.maps ]
}

@test "the ledger is private in a state directory that is not, also when it is written again" {
	chmod 755 state
	upload "$ALICE" 600 clean.data a.data
	daemon_start
	expect_verdicts clean/a.data clean
	for file in ledger.sqlite{,-wal}; do
		cannot_read "$BOB" "../state/$file"
	done
	rm state/ledger.sqlite
	wait_until has_logged 'written again from memory'
	cannot_read "$BOB" ../state/ledger.sqlite
}
