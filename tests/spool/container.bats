#!/usr/bin/env bats
# The daemon as the first process of a container, as docs/install.md describes it.

bats_require_minimum_version 1.5.0
load daemon.bash

setup() {
	unshare --pid --fork --mount --net mount -t tmpfs tmpfs /run 2>/dev/null ||
		skip "namespaces are not allowed here"
	daemon_setup
}

teardown() {
	[[ -z ${DAEMON_PID-} ]] || daemon_kill
	cat log
}

@test "as process 1 with no systemd and no capabilities, it judges, reloads and stops" {
	# shellcheck disable=SC2016,SC2034 # the inner shell expands them; daemon_start reads it
	LAUNCHER=(unshare --pid --kill-child --mount-proc --net sh -ec
		'mount -t tmpfs tmpfs /run; exec setpriv --bounding-set -all --no-new-privs "$@"' -)
	daemon_start
	first=$(pgrep --parent "$DAEMON_PID")
	grep -qE '^NSpid:.*\s1$' "/proc/$first/status"

	echo 'labels: {reloaded: "yes"}' >perfvet.yaml
	kill -HUP "$first"
	wait_until has_logged reloaded
	"$MAKE_RECORDING" deadbeef spool/a.data
	expect_verdicts a.data suspect
	[ "$(summaries a.data .labels.reloaded)" = yes ]

	kill "$first"
	wait "$DAEMON_PID"
	DAEMON_PID=
}
