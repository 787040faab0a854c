#!/usr/bin/env bats
# Full disks, readers that stop reading, and folders that hang or vanish.

load daemon.bash

setup_file() {
	make_recordings
}

setup() {
	daemon_setup
}

teardown() {
	daemon_teardown
}

# Makes each verdict far longer than a pipe's atomic write.
long_labels() {
	echo labels:
	for i in {1..16}; do
		printf '  label%d: %0200d\n' "$i" 0
	done
}

# watch_into FILE: with the log in `log`, or in $LOG.
watch_into() {
	# shellcheck disable=SC2016 # the inner shell expands them
	"${NAMESPACE[@]}" sh -c 'exec "$@" >>"$0"' "$1" "$PERFVET" watch --config perfvet.yaml \
		--spool spool --state-dir state --sink json 2>>"${LOG:-log}" 3>&- &
	DAEMON_PID=$!
}

has_judged() {
	ledger_says 'SELECT count(*) FROM files WHERE state = 2' "$1" 2>/dev/null
}

# A daemon that ignores the signal is killed, so that the teardown does not wait for it.
stop_in_time() {
	local pid=$DAEMON_PID

	kill "$pid"
	wait_until has_stopped || kill -KILL "$pid"
	DAEMON_PID=
	wait "$pid"
}

has_stopped() {
	! grep -q 'State:.[RSD]' "/proc/$DAEMON_PID/status" 2>/dev/null
}

@test "with stdout and stderr unread, the daemon goes on judging and can be stopped" {
	long_labels >perfvet.yaml
	mkfifo pipe
	exec 7<>pipe
	for i in {1..20}; do deliver bad.data "$i.data"; done
	LOG=pipe watch_into pipe
	wait_until test -e state/ledger.sqlite-wal
	wait_until has_judged 20
	# A reload writes to the log.
	kill -HUP "$DAEMON_PID"
	deliver bad.data last.data
	wait_until has_judged 21
	stop_in_time
}

@test "a reader that comes back gets every verdict whole and once" {
	long_labels >perfvet.yaml
	mkfifo pipe
	exec 7<>pipe
	for i in {1..20}; do deliver bad.data "$i.data"; done
	watch_into pipe
	wait_until has_logged watching
	wait_until has_judged 20
	timeout 60 cat pipe >out 3>&- 7<&- &
	exec 7<&-
	wait_until has_summaries 20
	daemon_stop
	[ "$(jq -s 'map(select(.type == "summary") | .file) | unique | length' out)" = 20 ]
	[ "$(summary_count)" = 20 ]
}

# Leaves half a verdict at the end of disk/out.
tear_a_line() {
	long_labels >perfvet.yaml
	namespace_setup
	mkdir disk
	in_namespace mount -t tmpfs -o size=1m tmpfs disk
	in_namespace sh -c 'echo {} >disk/out'
	fill_up disk
	deliver bad.data a.data
	watch_into disk/out
	wait_until has_logged 'cannot send findings to stdout: No space left'
}

has_whole_verdict() {
	in_namespace cat disk/out | jq -Rr 'fromjson? | .type // empty' >types
	[[ $(uniq types | xargs) == 'finding summary' ]] &&
		ledger_says 'SELECT count(*) FROM outbox' 0
}

@test "a line that a full disk tore is finished when there is room" {
	tear_a_line
	in_namespace rm disk/.filler
	wait_until has_whole_verdict
	in_namespace jq -e . disk/out >/dev/null
}

@test "a torn verdict is written again whole after the file is truncated" {
	tear_a_line
	in_namespace truncate -s 0 disk/out
	in_namespace rm disk/.filler
	wait_until has_whole_verdict
}

@test "a torn verdict is written on a line of its own after a restart" {
	tear_a_line
	daemon_stop
	in_namespace rm disk/.filler
	watch_into disk/out
	wait_until has_whole_verdict
	# The first line is the test's, and the second is the torn one.
	in_namespace tail -n +3 disk/out | jq -se 'map(.type) | index("finding") == 0'
}

@test "a scratch disk that is full for a while only delays the verdict" {
	namespace_setup
	mkdir scratch
	in_namespace mount -t tmpfs -o size=4m tmpfs scratch
	fill_up scratch
	gzip <"$MADE/clean.data" >spool/a.data.gz
	# shellcheck disable=SC2034 # daemon_launch reads it
	LAUNCHER=(env "TMPDIR=$PWD/scratch")
	daemon_start --settle 100ms
	wait_until has_logged 'a.data.gz: cannot write the scratch file.*No space.*tried again'
	catch_up pipe.data
	in_namespace rm scratch/.filler
	expect_verdicts a.data.gz clean
}

@test "a ledger that is removed, with or without its folder, is written again and nothing repeats" {
	daemon_start
	deliver clean.data a.data
	expect_verdicts a.data clean
	rm -r state
	wait_until has_logged 'ledger.sqlite was removed, and has been written again'
	deliver clean.data b.data
	expect_verdicts b.data clean
	rm state/ledger.sqlite
	wait_until has_logged 'written again from memory' 2
	run "$PERFVET" watch --config perfvet.yaml --spool spool --state-dir state --sink json
	[[ $output == *'another perfvet is using'* ]]

	daemon_stop
	daemon_start
	catch_up
	[ "$(summary_count)" = 2 ]
}

@test "a state directory that cannot be made again pauses the daemon" {
	daemon_start
	kill -STOP "$DAEMON_PID"
	rm -r state
	touch state
	kill -CONT "$DAEMON_PID"
	wait_until has_logged 'cannot write the ledger .* it has been removed, and cannot be made again'
	deliver clean.data a.data
	rm state
	expect_verdicts a.data clean
}

@test "an image root that hangs holds up only the recordings that need it" {
	[[ -w /dev/fuse ]] || skip "there is no /dev/fuse"
	namespace_setup
	mkdir images other
	printf '%s\n' spools: "  - {path: $PWD/spool, symfs: [$PWD/images]}" "  - $PWD/other" >perfvet.yaml
	MADE='' daemon_start --time-limit 2s
	# Nobody serves this filesystem, so whatever touches it waits, as on a dead NFS server.
	exec 7<>/dev/fuse
	in_namespace mount --internal-only --no-canonicalize -t fuse \
		-o fd=7,rootmode=40000,user_id=0,group_id=0 hung "$PWD/images" || skip "FUSE cannot be mounted"
	deliver trace.data a.data
	wait_until has_workers 1
	cp "$MADE/clean.data" other/b.data
	wait_until has_summaries 1
	wait_until has_logged 'a.data: opening a file under .*/images still hung after 2s (time_limit).*tried again'

	exec 7<&-
	in_namespace umount --lazy --no-canonicalize "$PWD/images"
	expect_verdicts a.data clean
}
