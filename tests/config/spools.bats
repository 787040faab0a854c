#!/usr/bin/env bats
# Each spool's settings govern its own recordings.

load ../spool/daemon

setup() {
	daemon_setup
}

teardown() {
	daemon_teardown
}

@test "one recording is fit for one spool's consumer and not for another's" {
	mkdir spool/{any,bolt,flames,gated}
	printf '%s\n' 'spools:' '  - spool/any' '  - {path: spool/bolt, for: bolt}' \
		'  - {path: spool/flames, for: flamegraph}' \
		'  - {path: spool/gated, symfs: root, targets: other, require: wrong-image}' >perfvet.yaml
	"$MAKE_RECORDING" sound-samples a.data --root root
	daemon_start
	for spool in spool/*; do
		ln a.data "$spool"
	done
	expect_verdicts any/a.data clean
	expect_verdicts flames/a.data clean
	expect_verdicts bolt/a.data suspect
	expect_verdicts gated/a.data bad
	[ "$(summaries bolt/a.data '[.for, .checks["branch-stack-missing"]]')" = '["bolt","failed"]' ]
	[ "$(summaries flames/a.data '[.for, .checks["too-few-samples"]]')" = '["flamegraph","passed"]' ]
	[ "$(summaries any/a.data '[.for, .checks["branch-stack-missing"]]')" = '[null,"not-applicable"]' ]
}
