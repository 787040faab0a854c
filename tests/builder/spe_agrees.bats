#!/usr/bin/env bats
# perf has to find in the builder's SPE records exactly the instructions that were sampled.

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$BATS_TEST_TMPDIR
}

# perf merges the CPUs by time, which is the order in which the builder wrote them.
decodes_to_what_was_sampled() {
	"$MAKE_RECORDING" "$1" perf.data --root root --truth truth --seed 7
	awk '{ print 4242, $3, "(/opt/demo/server)" }' truth >expected
	[ "$(wc -l <expected)" -ge 4000 ]
	perf script --input perf.data --symfs root --itrace=i1i -F pid,ip,dso 2>errors |
		awk '$2 != "0" { print $1, $2, $3 }' >actual
	cmp expected actual
}

@test "SPE of two CPUs with contexts decodes to what was sampled" {
	decodes_to_what_was_sampled sound-spe
}

@test "SPE with switch records decodes to what was sampled" {
	decodes_to_what_was_sampled sound-spe-switches
}

@test "timeless SPE of one thread decodes to what was sampled" {
	decodes_to_what_was_sampled sound-spe-thread
}

@test "SPE with a version 2 header and previous targets decodes to what was sampled" {
	printf '%s\n' 6.13 "$(perf --version | cut -d ' ' -f 3)" | sort --check=quiet --version-sort ||
		skip 'perf reads this header from 6.13 on'
	decodes_to_what_was_sampled sound-spe-branches
}
