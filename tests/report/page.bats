#!/usr/bin/env bats
# The HTML page, as headless Chromium draws it with scripts turned off.
# shellcheck disable=SC2016 # the variables in single quotes are jq's

bats_require_minimum_version 1.5.0
load report.bash

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# Describes page.html in drawn.json. The browser can resolve no name, so it calls nobody.
draw() {
	local browser=("${CHROMIUM:-chromium}")

	! unshare --net true 2>/dev/null || browser=(unshare --net "${browser[@]}")
	((EUID != 0)) || browser+=(--no-sandbox)
	cp "$BATS_TEST_DIRNAME/probe.html" .
	HOME=$PWD "${browser[@]}" --headless --disable-gpu --no-first-run --user-data-dir=profile \
		--disable-background-networking --disable-component-update --disable-sync \
		--no-proxy-server --host-resolver-rules='MAP * ~NOTFOUND' --disable-dev-shm-usage \
		--allow-file-access-from-files --dump-dom "file://$PWD/probe.html" >dom 3>&-
	sed -n 's/.*<pre>PROBE \([^<]*\)<.*/\1/p' dom | base64 --decode >drawn.json
	[ -s drawn.json ]
}

drawn() {
	jq -cr "$1" drawn.json
}

assert_inert() {
	same "$(drawn '.tags - ("html head meta title style body header main footer section article h1
		h2 h3 p div span b i small code dl dt dd details summary table thead tbody tr th td" |
		[splits("\\s+")])')" '[]'
	same "$(drawn '.attributes - ("lang charset http-equiv content name class id title style role
		aria-label aria-hidden scope" | [splits("\\s+")])')" '[]'
	run ! grep -E 'url\(|@import' page.html
}

@test "the bars and the heat map show the report's figures" {
	simulate --rounds 10 >fleet.jsonl
	answer . fleet.jsonl --by kernel --html page.html >report.json
	draw
	assert_inert

	same "$(drawn '.culprits | sort')" '["kernel 6.1.0-17","recorder 5.10.209"]'
	same "$(drawn '.ceiling as $top | [.bars[] | [.clean, .unverified, .suspect, .bad, .failed | (. // 0) * $top | round]]')" \
		"$(jq -c '[.timeline[].statuses | [.clean, .unverified, .suspect, .bad, .failed]]' report.json)"
	same "$(drawn '[.columns, (.rows | map(.name))]')" \
		"$(jq -c '[(.checks | map(.check)), (.groups | map(.value // "(unknown)"))]' report.json)"
	same "$(drawn '.columns as $checks | [.rows[] | .name as $name | .cells | to_entries[] |
		select(.value.text | endswith("%")) | [.value.lightness, $name, $checks[.key]]] | min[1:]')" \
		'["6.1.0-17","zero-timestamp"]'
	same "$(drawn .overflow)" '[0,0]'
}

@test "a drop is named at the top, and its bars show when it came and how far it went" {
	simulate --rounds 10 --shares decay --defects random >fleet.jsonl
	answer . fleet.jsonl --html page.html >report.json
	draw
	assert_inert

	time=$(jq -r '.quality.rooted_percent.drops[0].changed_at | "\(.[:10]) \(.[11:16])"' report.json)
	[[ $(drawn '.alerts[]') == "service checkout, since release 1.4: the share of stacks rooted fell from 99% to "*", starting $time UTC." ]]
	same "$(drawn '.dropBars | group_by(.tone) | map([.[0].tone, (map(.share) | add / length * 100 | round)])')" \
		'[["dropped",70],["level",99]]'
	same "$(drawn .overflow)" '[0,0]'

	simulate --rounds 10 --shares random | "$PERFVET" report - --html page.html
	grep -q 'no clear drop' page.html
	run ! grep -E 'class="(alert|drop)"' page.html
}

@test "a workload's drop is marked until it recovered, and the heat map is by workload" {
	entries 'range(168) as $i | summary($i; $i) | .workloads = [{name: "search", rooted_percent: 90},
		{name: "billing", rooted_percent: (if $i >= 48 and $i < 96 then 20 else 98 end)}] |
		if .workloads[1].rooted_percent == 20 then failing("odd"; {workload: "billing"}) else . end' |
		"$PERFVET" report - --html page.html
	draw
	assert_inert

	same "$(drawn '.culprits')" '["workload billing","workload billing"]'
	same "$(drawn '.dropBars | group_by(.tone) | map([.[0].tone, length, (.[0].share * 100 | round)])')" \
		'[["dropped",16,20],["level",40,98]]'
	same "$(drawn '[.rows[] | .name, .cells[0].text]')" '["billing","28.6%","search","0%"]'
}

@test "markup in any recorded string stays text, and long strings stay on the page" {
	entries 'def evil($place): "\($place)\"\u0027></style></td><img src=x onerror=alert(1)><script>&amp;%s" + "W" * 200;
		(range(60) as $i | summary($i; $i) | .host = evil("host\($i)") | .file = evil("file") |
			.checks = {(evil("check")): "passed"} | .skipped[evil("skip")] = evil("reason") |
			.labels.release = evil("release\($i / 30 | floor)") |
			.rooted_percent = (if $i < 30 then 99 else 50 end) |
			.workloads = [{name: evil("workload"), rooted_percent}, {name: "other"}] |
			.images = [{path: evil("path"), build_id: "abcd", share: 9}] |
			if $i < 30 then .labels[evil("label")] = evil("value") | .kernel = evil("kernel") |
				failing(evil("check"); {message: evil("message"), remedy: "`\(evil("remedy"))`"})
			else . end),
		(summary("x"; 0) | .verdict = "failed" | .error = evil("error"))' >fleet.jsonl
	run -0 "$PERFVET" report fleet.jsonl --silent-after 1h --html page.html
	same "$output" ''
	draw
	assert_inert

	for place in release1 workload host0 file check skip reason path label value kernel message remedy error; do
		drawn .text | grep -qF "$place\"'></style></td><img src=x onerror=alert(1)><script>&amp;%sWWW"
	done
	same "$(drawn .overflow)" '[0,0]'
}

@test "an empty period makes a page that says so, through a link that stays a link" {
	touch real.html
	ln -s real.html page.html
	"$PERFVET" report /dev/null --html page.html
	[ -L page.html ]
	grep -q 'No recording was judged' real.html

	ln -s /proc/self/fd/1 pipe
	"$PERFVET" report /dev/null --html pipe | grep -c '</html>'
	[ -L pipe ]
}
