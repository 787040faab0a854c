#!/usr/bin/env bats
# shellcheck disable=SC2154

load ../support/command

setup() {
	enter_scratch
	record broken-service host.data
}

statuses() {
	query '.[-1].workloads | map("\(.name) \(.status)") | join(", ")'
}

@test "the README's example is what is printed, and the next step records the whole host again" {
	perfvet 1 check --symfs root host.data
	diff <(sed -n '/^host.data: warning/,/ suspect  *billing/p' "$SOURCE/README.md") - <<<"${output%%$'\n'    next:*}"
	like "$output" '*next:   perf record * -a -- sleep *'
}

@test "the text names the broken service, and lists all in a table" {
	perfvet 1 check --symfs root host.data
	like "${lines[0]}" 'host.data: warning: billing.service: 117 of 120 stacks never reach main*'
	like "$output" '*host.data: suspect: 1 warning (5,000 samples, 60% idle, *'
	like "$output" '*
    share  reach main  named  status      workload
      70%        100%   100%  clean       shop.service
      24%        100%   100%  clean       search.service
       6%        2.5%   100%  suspect     billing.service*'
}

@test "--workload judges only those, and keeps the ids of their findings" {
	perfvet 0 check --symfs root --workload 's*' --format json host.data
	[ "$(statuses)" = 'shop.service clean, search.service clean' ]
	perfvet 1 check --symfs root --format json host.data
	id=$(query '.[0].id')
	echo 'workloads: [billing.service]' >a.yaml
	perfvet 1 check --symfs root --config a.yaml --format json host.data
	[ "$(query '.[0].id')" = "$id" ]
}

@test "a required check that was skipped names the workload, also if that alone is chosen" {
	perfvet 1 check --require wrong-image --workload billing.service --format json host.data
	[ "$(query '.[0].workload')" = billing.service ]
}

@test "a suppression matches the workload, also where it is the only one" {
	echo 'suppressions: [{workload: "s*", reason: known}]' >a.yaml
	perfvet 1 check --symfs root --config a.yaml host.data
	echo 'suppressions: [{workload: "bill*", reason: known}, {workload: shop, reason: known}]' >a.yaml
	perfvet 0 check --symfs root --config a.yaml --format json host.data
	[ "$(statuses)" = 'shop.service clean, search.service clean, billing.service clean' ]

	record cut-stacks shop.data
	perfvet 1 check --symfs root --format json shop.data
	[ "$(query '.[0] | has("workload")')" = false ]
	[ "$(statuses)" = '/opt/demo/shop suspect' ]
	perfvet 0 check --symfs root --config a.yaml shop.data
}

@test "a workload whose binary is missing is unverified, or bad if the check is required" {
	rm root/opt/search/bin/search
	perfvet 1 check --symfs root --format json host.data
	[ "$(statuses)" = 'shop.service clean, search.service unverified, billing.service suspect' ]
	[ "$(query '.[-1].workloads[1].skipped | index("wrong-image") != null')" = true ]
	perfvet 1 check --symfs root --require wrong-image --format json host.data
	[ "$(statuses)" = 'shop.service clean, search.service bad, billing.service suspect' ]
	[ "$(query '.[0] | [.cause, .workload]')" = '["required","search.service"]' ]
}

@test "each of 500 broken services among 2,000 gets its own finding" {
	record many-cgroups many.data
	perfvet 1 check --symfs root --format json many.data
	[ "$(query 'map(select(.severity == "warning") | .workload) | unique | length')" = 500 ]
	[ "$(query '.[-1].workloads | length')" = 100 ]
}

@test "a plug-in sees the file unless it asks for each workload" {
	cat >counter.c <<-'EOT'
		#include <perfvet/callstack.h>
		#include <perfvet/workload.h>
		static void sample(struct pv_run *run, void *state, const struct pv_sample *sample)
		{
			++*(uint64_t *)state;
		}
		static void finish(struct pv_run *run, void *state)
		{
			pv_report(run, PV_FINDING(.cause = "seen", .tally = PV_COUNT(*(uint64_t *)state),
						  .total = pv_recording(run)->totals.samples),
				  "%d", (int)pv_call_stacks(run)->by_state[PV_STACK_CUT]);
		}
		static const struct pv_check check = {
			sizeof(check), "counter", "0123456789abcdef0123456789abcdef", PV_NOTE, "counts",
			"It counts.", "None.", .state_size = 8, .start = START, .sample = sample,
			.finish = finish,
		};
		PV_PLUGIN(&check);
	EOT
	seen='map(select(.check == "counter") | [.workload, .count, .total, .message])'
	plugin counter.so counter.c -DSTART=0
	perfvet 1 check --symfs root --plugin counter.so --format json host.data
	[ "$(query "$seen")" = '[[null,5000,5000,"117"]]' ]
	plugin counter.so counter.c -DSTART=pv_run_per_workload
	perfvet 1 check --symfs root --plugin counter.so --format json host.data
	[ "$(query "$seen")" = '[["shop.service",1400,1400,"0"],["search.service",480,480,"0"],["billing.service",120,120,"117"]]' ]
}
