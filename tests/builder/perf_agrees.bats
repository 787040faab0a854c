#!/usr/bin/env bats
# The builder is the oracle of the other tests. Here perf, which shares no code with it, checks it.

bats_require_minimum_version 1.5.0

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$BATS_TEST_TMPDIR
}

script() {
	perf script --input perf.data --symfs root "$@"
}

# Each CPU's instructions in order, then each CPU's branches. Trace of one thread names no CPU.
by_cpu() {
	sort --stable --key 1,2 | cut -d ' ' -f 1,3-
}

decoded() {
	{
		script --itrace=i1i -F "${CPU_FIELD}ip" |
			awk '{ print "instruction", (NF > 1 ? $1 : 0), $NF }'
		script --itrace=b -F "${CPU_FIELD}ip,addr" |
			awk '$(NF - 2) != "0" && $NF != "0" { print "branch", (NF > 3 ? $1 : 0), $(NF - 2), $NF }'
	} | by_cpu
}

executed() {
	by_cpu <truth
}

decodes_to_what_ran() {
	"$MAKE_RECORDING" "$1" perf.data --root root --truth truth --seed 7
	executed >expected
	[ "$(wc -l <expected)" -gt 50000 ]
	decoded >actual
	cmp expected actual
}

@test "ETMv4 trace of two CPUs in one buffer decodes to what ran" {
	CPU_FIELD='cpu,' decodes_to_what_ran sound-trace
}

@test "unformatted ETE trace decodes to what ran" {
	decodes_to_what_ran sound-ete
}

@test "timeless trace of one thread decodes to what ran" {
	decodes_to_what_ran sound-per-thread
}

@test "trace with the return stack and cycle counts decodes to what ran" {
	decodes_to_what_ran sound-return-stack
}

@test "trace with branch broadcast decodes to what ran" {
	decodes_to_what_ran sound-broadcast
}

@test "speculative trace decodes to what ran" {
	decodes_to_what_ran sound-speculative
}

@test "Intel PT of two CPUs decodes to what ran" {
	CPU_FIELD='cpu,' decodes_to_what_ran sound-pt
}

@test "timeless Intel PT of one thread decodes to what ran" {
	decodes_to_what_ran sound-pt-per-thread
}

@test "Intel PT with deferred TIPs and the rarer packets decodes to what ran" {
	decodes_to_what_ran sound-pt-unusual
}

@test "trace does not decode to what ran once an instruction is patched" {
	"$MAKE_RECORDING" patched-image perf.data --root root --truth truth
	executed >expected
	decoded >actual
	run -1 cmp expected actual
}

@test "perf sees the zero timestamps" {
	"$MAKE_RECORDING" zero-time perf.data --root root
	run script --itrace=b
	[[ $output == *"Zero Coresight timestamp"* ]]
}

@test "every container gives perf the same samples" {
	"$MAKE_RECORDING" sound-stacks perf.data
	script -F pid,cpu,time,ip,sym,brstack >expected
	[ "$(wc -l <expected)" -eq 1000 ]
	for container in --pipe --compress --big-endian; do
		"$MAKE_RECORDING" sound-stacks perf.data "$container"
		script -F pid,cpu,time,ip,sym,brstack >actual
		cmp expected actual
	done
}

@test "perf reads the features" {
	"$MAKE_RECORDING" sound-samples perf.data --host db-3 --kernel 6.1.0-test --recorder 5.10.9
	run -0 perf report --input perf.data --header-only
	[[ $output == *"hostname : db-3"* ]]
	[[ $output == *"os release : 6.1.0-test"* ]]
	[[ $output == *"perf version : 5.10.9"* ]]
	[[ $output == *"name = cycles:u"* ]]
}

@test "perf finds every sample's function in the image" {
	"$MAKE_RECORDING" sound-stacks-x86 perf.data --root root
	script -F ip,sym >samples
	[ "$(grep -cE ' (work_[0-9]+|nest_[0-9]+|main)$' samples)" -eq 1000 ]
}

@test "a seed always gives the same recording, and another seed another" {
	"$MAKE_RECORDING" sound-trace first --seed 1
	"$MAKE_RECORDING" sound-trace again --seed 1
	"$MAKE_RECORDING" sound-trace other --seed 2
	cmp first again
	run -1 cmp first other
}
