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

@test "a recording whose threads run out of memory is checked again on one core" {
	local tests=$BATS_TEST_DIRNAME/..

	cc -shared -fPIC -I"$tests/../include" -o unruly.so "$tests/plugin/unruly.c"
	printf '%s\n' 'plugins: unruly.so' 'memory_limit: 256M' \
		"checks: {'*': off, unruly: {enabled: on, act: allocate_if_threaded}}" >perfvet.yaml
	"$MAKE_RECORDING" sound-samples large.data --size-mb 7
	daemon_start --jobs 3 --settle 200ms
	mv large.data spool
	expect_verdicts large.data clean
}
