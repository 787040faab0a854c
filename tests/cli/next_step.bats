#!/usr/bin/env bats
# shellcheck disable=SC2154

load ../support/command

setup() {
	enter_scratch
}

@test "the text ends with the command whose options the summary has, unless that is suppressed" {
	record sound-stacks-x86 a.data
	perfvet 1 check --for flamegraph --format json a.data
	options=$(query '.[-1].record_options')
	like "$options" '*--call-graph dwarf,*'
	perfvet 1 check --for flamegraph a.data
	like "${lines[-1]}" "    next:   perf record $options *"

	echo 'suppressions: [{check: callchain-missing, host: web-17, reason: flat will do}]' >a.yaml
	perfvet 0 check --config a.yaml --for flamegraph --format json a.data
	[ "$(query '.[-1] | has("record_options") or has("next_step")')" = false ]
}
