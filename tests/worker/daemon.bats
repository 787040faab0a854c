#!/usr/bin/env bats
# What a worker's death costs the daemon.

load ../spool/daemon

setup() {
	daemon_setup
}

teardown() {
	daemon_teardown
}

@test "trace that crashes OpenCSD is failed with that cause, and the next recording is judged" {
	echo 'max_attempts: 1' >perfvet.yaml
	daemon_start --jobs 1 --settle 200ms
	"$MAKE_RECORDING" crashes-decoder spool/crash.data
	expect_verdicts crash.data failed
	[[ $(summaries crash.data .error) == *'crashed inside OpenCSD'* ]]
	"$MAKE_RECORDING" sound-trace spool/sound.data
	expect_verdicts sound.data clean
}
