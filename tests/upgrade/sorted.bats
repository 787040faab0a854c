#!/usr/bin/env bats
# What release 0.2.0 sorted opens whole. It wrote release-0.2.0/sorted.tar.xz, a spool and a state
# directory under /srv, as the users of uploaders.bash; never edit it. Alice sent these:
#
#   clean/jit.data               with a map, which went into jit.data.maps
#   clean/served.data            with an archive
#   suspect/alice/private.data   from a private folder, which that release left open

load ../spool/uploaders.bash

setup_file() {
	make_recordings
	make_uploads
}

# Unpacked files have new inodes, so a daemon that does not sort is asked for their stamps.
setup() {
	uploaders_setup
	tar --numeric-owner -xpf "$BATS_TEST_DIRNAME/release-0.2.0/sorted.tar.xz"
	install -d -o "$SERVICE" stamps
	daemon_start --config /dev/null --spool spool --state-dir stamps --settle 100ms
	wait_until has_summaries 3
	daemon_stop
	: >out
	ledger "ATTACH 'stamps/ledger.sqlite' AS new;
		UPDATE files SET path = '$PWD' || substr(path, 5), origin = '$PWD' || substr(origin, 5);
		UPDATE files SET (stamp, archive_stamp) =
			(SELECT stamp, archive_stamp FROM new.files AS now WHERE now.path = main.files.path)"
}

teardown() {
	daemon_teardown
}

listing() {
	find spool/*/ -type f ! -name 'mark-*' -printf '%p %M %U %s %T@\n' | sort
}

@test "nothing is judged again or changed, and its archive serves a new recording" {
	before=$(listing)
	daemon_start
	catch_up
	[ "$(summary_count)" = 0 ]
	[ "$(listing)" = "$before" ]
	wait_until ledger_says "SELECT count(*) FROM archived_builds WHERE build_id = ''" 1
	upload "$BOB" 600 unverified-2.data new.data
	expect_verdicts clean/new.data clean
}

@test "recheck finds its maps and archives, and closes what it left open" {
	can_read "$BOB" suspect/alice/private.data
	recheck
	daemon_start
	wait_until has_summaries 3
	[ "$(summaries clean/jit.data .named_percent)" = 100 ]
	[ "$(summaries clean/served.data .complete)" = true ]
	cannot_read "$BOB" clean/jit.data.perfvet.jsonl
	cannot_read "$BOB" suspect/alice/private.data
	can_read "$ALICE" suspect/alice/private.data
}
