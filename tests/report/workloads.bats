#!/usr/bin/env bats
# Reports on whole hosts, whose workloads each have their own figures and findings.
# shellcheck disable=SC2016 # the variables in single quotes are jq's

bats_require_minimum_version 1.5.0
load report.bash

# `host_with(BILLING)` gives a summary three workloads, of which the first has that share rooted.
HOSTS='
	def workload($name; $rooted): {name: "\($name).service", program: "/opt/\($name)",
		rooted_percent: $rooted, named_percent: 100, status: "clean"};
	def host_with($billing): .rooted_percent = 90 | .images = [{path: "/libc"}] |
		.workloads = [workload("billing"; $billing), workload("search"; 96), workload("mail"; 60)];
	def broken_billing($more): .workloads[0].status = "bad" |
		failing("odd"; {workload: "billing.service"} + $more) | del(select(.check).workloads);
	def broken_billing: broken_billing({});'
ROWS='[.groups[] | [.value, .recordings, (.statuses | with_entries(select(.value > 0)) | keys[]),
	.quality.rooted_percent.percent, .checks.odd.failed] | map(numbers += 0)] | sort'

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "--by workload gives each its own status, shares and failures, and is the default" {
	entries "$HOSTS"'summary("a", "b"; 0) | host_with(0) | broken_billing' >fleet.jsonl
	same "$(answer "$ROWS" --by workload fleet.jsonl)" \
		'[["billing.service",2,"bad",0,2],["mail.service",2,"clean",60,0],["search.service",2,"clean",96,0]]'
	same "$(answer "[.recordings, .profiles, .checks[0].examined], ($ROWS)" --by host fleet.jsonl)" \
		$'[2,6,2]\n[["web-1",2,"bad",90,2]]'
	run -0 "$PERFVET" report fleet.jsonl
	[[ $output == *'By workload'*' 0%    100%  billing.service  [odd 100%]'*'.data, billing.service: it is odd'* ]]
}

@test "a finding about the file counts for every workload, and one about an unlisted workload comes first" {
	entries "$HOSTS"'(summary("a"; 0) | host_with(99) | failing("odd")),
		(summary("b"; 0) | host_with(99) | failing("odd"; {workload: "tiny.service"}))' >fleet.jsonl
	same "$(answer '[.groups[] | [.value, .checks.odd.failed]]' fleet.jsonl)" \
		'[["tiny.service",1],["billing.service",1],["mail.service",1],["search.service",1]]'
	same "$(answer '[.recordings, .statuses.bad]' --where workload=tiny.service fleet.jsonl)" '[1,1]'
}

@test "--where workload leaves only what concerns those workloads" {
	entries "$HOSTS"'summary("old"; 0), (summary("a"; 0) | host_with(0) |
		.checks.names = "skipped" | .skipped.names = "no binary" |
		.workloads[2] += {status: "unverified", skipped: ["names"]} | broken_billing)' >fleet.jsonl
	while IFS='|' read -r line expected; do
		read -ra conditions <<<"$line"
		same "$(answer '[.recordings, (.statuses | with_entries(select(.value > 0)) | keys[]),
			.quality.rooted_percent.percent + 0, .checks[].causes[].workload, .unchecked.reasons[].check]' \
			fleet.jsonl "${conditions[@]}")" "$expected"
	done <<-'EOT'
		--where workload=billing.service|[1,"bad",0,"billing.service"]
		--where workload=search*|[1,"clean",96]
		--where workload=search* --where workload=mail*|[1,"unverified",78,"names"]
		--where status=bad --where workload=search*|[0,0]
		--where check=odd --where workload=search*|[0,0]
	EOT
}

@test "--by image gives a program its own figures, and a library none of another's" {
	entries "$HOSTS"'summary("a"; 0) | host_with(0) | broken_billing' >fleet.jsonl
	same "$(answer "$ROWS" --by image fleet.jsonl)" \
		'[["/libc",1,"clean",null,0],["/opt/billing",1,"bad",0,1],["/opt/mail",1,"clean",60,0],["/opt/search",1,"clean",96,0]]'

	entries "$HOSTS"'summary("a"; 0) | host_with(99) | .images[0].build_id = "abcd"' >missing.jsonl
	same "$(answer "($ROWS)[0]" --by image missing.jsonl)" '["/libc",1,"unverified",null,null]'

	entries "$HOSTS"'summary("a"; 0) | host_with(0) | broken_billing({image: "/libc"})' >library.jsonl
	same "$(answer "($ROWS)[:2]" --by image library.jsonl)" '[["/libc",1,"bad",null,1],["/opt/billing",1,"bad",0,0]]'

	entries "$HOSTS"'summary("a"; 0) | host_with(0) | del(.workloads) | failing("odd")' >0.2.0.jsonl
	same "$(answer "$ROWS" --by image 0.2.0.jsonl)" '[["/libc",1,"bad",null,1]]'
}

@test "a workload is named for a drop and as a culprit, with no labels, also from the journal" {
	options=(--hosts 40 --rounds 12 --workloads 8 --shares decay --defects random)
	simulate "${options[@]}" >fleet.jsonl
	run -0 "$PERFVET" report fleet.jsonl
	[[ $output == *'drop     workload billing.service: fell from 9'[78]*'% to '[12][09]*'%, starting 2025-03-04 12:0'* ]]
	[[ $output == *'callchain-broken: warning'*'culprit  workload billing.service: '*'others   0% fail'* ]]
	same "$(answer '[.quality[].drops[], .checks[].culprits[] | .values[]]' fleet.jsonl)" \
		'["billing.service","billing.service"]'

	simulate "${options[@]}" --export | make_journal remote/fleet.journal
	same "$(answer '[.quality, .checks, .groups]' --directory remote)" "$(answer '[.quality, .checks, .groups]' fleet.jsonl)"
}

@test "a workload that a check skipped is no evidence that it passes" {
	entries "$HOSTS"'range(30) as $i | summary($i; 0) | .host = "h\($i)" | host_with(0) |
		.workloads[1:][].skipped = ["odd"] | broken_billing' >fleet.jsonl
	same "$(answer '.checks[0] | [.culprits, .others.failed, .others.examined]' fleet.jsonl)" '[[],30,30]'
}

@test "on one host, a fall is named though the share was low before, or has recovered" {
	entries "$HOSTS"'range(168) as $i | summary($i; $i) | host_with(if $i >= 48 and $i < 96 then 20 else 98 end)' >dip.jsonl
	run -0 "$PERFVET" report dip.jsonl
	[[ $output == *'workload billing.service: fell from 98% to 20%, starting 2025-03-03 00:00 UTC, and rose again around 2025-03-05 00:00'* ]]

	entries "$HOSTS"'range(168) as $i | summary($i; $i) | host_with(if $i < 48 or $i >= 120 then 20 else 98 end)' >again.jsonl
	run -0 "$PERFVET" report again.jsonl
	[[ $output == *$'workload billing.service: fell from 98% to 20%, starting 2025-03-06 00:00 UTC\n'* ]]
}

@test "one bad recording of many workloads is no drop" {
	entries "$HOSTS"'range(24) as $i | summary($i; $i) |
		.workloads = [range(30) | workload(.; if $i == 23 then 0 else 99 end)]' >fleet.jsonl
	same "$(answer .quality.rooted_percent.drops fleet.jsonl)" '[]'
}

@test "summaries with no workloads mix with new ones, and the upgrade is no drop" {
	entries "$HOSTS"'range(168) as $i | summary($i; $i) | host_with(0) |
		if $i < 84 then del(.workloads) else . end' >fleet.jsonl
	same "$(answer "[.recordings, .quality[].drops[]], ($ROWS)[:2]" fleet.jsonl)" \
		$'[168]\n[[null,84,"clean",90,null],["billing.service",84,"clean",0,null]]'

	jq -c 'select(.recording_id | tonumber | . >= 42 and . < 84).rooted_percent = 30' fleet.jsonl >fell.jsonl
	same "$(answer '[.quality[].drops[].changed_at]' fell.jsonl)" '["2025-03-02T18:00:00.000000Z"]'
}

@test "a label called workload names a recording of one program, and stands beside several" {
	entries "$HOSTS"'(summary("old"; 0), (summary("one"; 0) | .workloads = [workload("billing"; 9)]),
		(summary("host"; 0) | host_with(9))) | .labels.workload = "batch"' >fleet.jsonl
	same "$(answer .recordings --where workload=batch fleet.jsonl)" 2
	same "$(answer .recordings --where label.workload=batch fleet.jsonl)" 1
}

@test "workloads of the wrong shape are named" {
	entries "$HOSTS"'summary("a"; 0) | host_with(0) |
		(.workloads = 1, .workloads[1].name = "", .workloads[1].status = "fine", .workloads[1].skipped = [1])' >bad.jsonl
	run -2 "$PERFVET" report bad.jsonl
	[[ $output == *':1: "workloads" is not'*':2: "workloads" is not'*':3: '*"'fine'"*':4: a check has no name'* ]]
}
