#!/usr/bin/env bats
# Whom the report names, on simulated fleets of 200 hosts and on small ones.
# shellcheck disable=SC2016 # the variables in single quotes are jq's

bats_require_minimum_version 1.5.0
load report.bash

NAMED='[.checks[] | .check as $check | .culprits[] | "\($check) \(.attribute)=\(.values | join(","))"] | sort | join("; ")'

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "a kernel and a recorder that each cause a defect are both named, with both rates" {
	simulate --rounds 10 >fleet.jsonl
	answer . fleet.jsonl >report.json

	same "$(jq .hosts report.json)" 200
	same "$(jq -r "$NAMED" report.json)" \
		'deadbeef-address recorder=5.10.209; zero-timestamp kernel=6.1.0-17'
	same "$(jq -c '.checks[] | select(.check == "zero-timestamp") | [.culprits[0], .others | .failed, .examined]' report.json)" \
		"$(jq -sc 'map(select(.checks["zero-timestamp"])) | group_by(.kernel != "6.1.0-17") |
			map((map(select(.checks["zero-timestamp"] == "failed")) | length), length)' fleet.jsonl)"
	same "$(jq -r '.checks[] | select(.trend.direction != "steady") | "\(.check) \(.trend.direction)"' report.json)" \
		'zero-timestamp rising'

	run -0 "$PERFVET" report fleet.jsonl
	[[ $output == *'culprit  kernel 6.1.0-17: '[56]?.?'% fail'*'others   '[01].?'% fail'* ]]
	[[ $output == *'culprit  recorder 5.10.209: '[89]?.?'% fail'* ]]
	[[ $output == *'backwards-address: error'*'culprit  none; no attribute separates'* ]]
}

@test "both are named when they cause the same defect" {
	simulate --rounds 10 --defects shared --seed 2 >fleet.jsonl
	same "$(answer "$NAMED" fleet.jsonl)" \
		'deadbeef-address kernel=6.1.0-17; deadbeef-address recorder=5.10.209'
}

@test "nothing is named when defects are spread at random" {
	for seed in 1 2 3; do
		simulate --rounds 10 --defects random --seed $seed >fleet.jsonl
		same "$(answer "(.checks | length), ($NAMED)" fleet.jsonl)" 4
	done
}

@test "one faulty host is named, and not its kernel" {
	simulate --rounds 10 --defects one-host >fleet.jsonl
	same "$(answer "$NAMED" fleet.jsonl)" 'deadbeef-address host=node-017'
}

@test "three hosts that always fail are named, and not an image that forty healthy hosts run" {
	for rounds in 2 6; do
		entries "range(400) as \$host | range($rounds) as \$round |"' summary("\($host)-\($round)"; $round) |
			.host = "h\($host)" | if $host < 43 then .images = [{path: "/app"}] else . end |
			if $host < 3 then failing("odd") else . end' >fleet.jsonl
		same "$(answer "$NAMED" fleet.jsonl)" 'odd host=h0,h1,h2'
	done
}

@test "a service whose rooted stacks fall is named with its release and the time, under no warning" {
	simulate --rounds 10 --shares decay --defects random >fleet.jsonl
	first=$(jq -rs 'map(select(.rooted_percent and .rooted_percent < 80).time) | min' fleet.jsonl)
	same "$(answer '.quality[].drops[] | [.attribute, .values, .since, .changed_at, (.before, .after | .percent | round)]' fleet.jsonl)" \
		'["service",["checkout"],{"attribute":"release","value":"1.4"},"'"$first"'",99,70]'
	same "$(answer '.checks | map(.check) | index("callchain-broken")' fleet.jsonl)" null
	same "$(tac fleet.jsonl | answer .quality -)" "$(answer .quality fleet.jsonl)"

	run -0 "$PERFVET" report fleet.jsonl
	[[ $output == *"drop     service checkout, since release 1.4: fell from 99% to "*", starting ${first:0:10} ${first:11:5} UTC"* ]]
	[[ $output == *'samples named: 99% on average'*'no clear drop'* ]]
}

@test "no drop is named when the shares vary at random" {
	for seed in 1 2 3; do
		simulate --rounds 10 --shares random --seed $seed >fleet.jsonl
		same "$(answer '.quality | map_values(.drops)' fleet.jsonl)" '{"rooted_percent":[],"named_percent":[]}'
	done
}

@test "names that are lost on one host are a drop too, and a missing share is not a share of 0" {
	entries 'range(60) as $i | summary($i; $i) | .named_percent = (if $i < 30 then 100 else 41.5 end) |
		.rooted_percent = (if $i < 30 then 99 else [null, -1, "most"][$i % 3] end)' >fleet.jsonl
	run -0 "$PERFVET" report fleet.jsonl
	[[ $output == *'stacks rooted: 99% on average in 30 recordings; no clear drop'* ]]
	[[ $output == *'all recordings: fell from 100% to 41.5%, starting 2025-03-02 06:00 UTC'* ]]
}

@test "a label can be the culprit, and what always comes with it is shown beside it" {
	entries 'range(60) as $i | summary($i; 0) | .host = "h\($i)" |
		if $i < 20 then .labels.release = "2.0" | .recorder = "5.10" | failing("odd")
		else .labels.release = "1.\($i % 2)" | .recorder = "6.1" end' >fleet.jsonl
	same "$(answer '.checks[0].culprits[] | [.attribute, .values, .alike]' fleet.jsonl)" \
		'["recorder",["5.10"],[{"attribute":"release","value":"2.0"}]]'
}

@test "among a few hosts, the failing ones are named with what only they have" {
	entries 'range(120) as $i | summary($i; $i) | .host = "h\($i % 4)" | .arch = "x86_64" |
		if $i % 4 < 2 then .kernel = "old" | failing("odd") else .kernel = "new" end' >fleet.jsonl
	run -0 "$PERFVET" report fleet.jsonl
	[[ $output == *'culprit  hosts h0, h1: 100% fail (60 of 60 recordings, on 2 of 2 hosts)
             fits as well: kernel old
    others   0% fail (0 of 60 recordings, on 0 of 2 hosts)'* ]]
}

@test "on one host, an upgrade that brought a defect is named" {
	entries 'range(40) as $i | summary($i; $i) |
		if $i < 20 then .recorder = "6.1" else .recorder = "6.6" | failing("odd") end' >fleet.jsonl
	same "$(answer "$NAMED" fleet.jsonl)" 'odd recorder=6.6'
	same "$(answer '.checks[0].trend | [.direction, .changed_at, .before.failed, .after.failed]' fleet.jsonl)" \
		'["rising","2025-03-01T20:00:00.000000Z",0,20]'
}

@test "a recording that a check skipped is no evidence that it passes" {
	entries 'range(60) as $i | summary($i; 0) | .host = "h\($i)" |
		if $i < 30 then .kernel = "a" | failing("odd")
		else .kernel = "b" | .checks.odd = "skipped" | .skipped.odd = "no binary" end' >fleet.jsonl
	run -0 "$PERFVET" report fleet.jsonl
	[[ $output == *'30 of 30 recordings (100%)'*'none, since no recording passed'* ]]
}
