#!/usr/bin/env bats
# What the report counts: repeats, periods, silence, gaps and groups.
# shellcheck disable=SC2016 # the variables in single quotes are jq's

bats_require_minimum_version 1.5.0
load report.bash

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "it sums up what perfvet check wrote" {
	"$MAKE_RECORDING" sound-samples a.data --host web-1
	"$MAKE_RECORDING" deadbeef b.data --host web-2
	"$MAKE_RECORDING" zero-time c.data --host web-2
	run -2 --separate-stderr "$PERFVET" check --config /dev/null --format json a.data b.data c.data gone.data
	same "$(answer '[.hosts, .verdicts, (.checks | map(.check)), .entries.lost]' --input - <<<"$output")" \
		'[2,{"clean":1,"suspect":1,"bad":1,"failed":1},["zero-timestamp","deadbeef-address"],0]'
}

@test "repeats count once, and the order of entries does not matter" {
	simulate --hosts 40 --rounds 8 >once.jsonl
	tac once.jsonl once.jsonl >twice.jsonl
	same "$(answer 'del(.time, .entries)' twice.jsonl)" "$(answer 'del(.time, .entries)' once.jsonl)"
	same "$(answer .entries.repeated twice.jsonl)" "$(wc -l <once.jsonl)"
}

@test "a later verdict withdraws the findings of an earlier one" {
	entries '(summary("a"; 0) | failing("odd")), summary("a"; 5)' >fleet.jsonl
	same "$(answer '[.recordings, .verdicts.clean, .checks, .entries.repeated]' fleet.jsonl)" '[1,1,[],2]'
	same "$(answer .verdicts.bad fleet.jsonl --until '2025-03-01 04:00')" 1
}

@test "a file that could not be read counts no more once it has been" {
	entries '(summary("a"; 0) | del(.recording_id) | .id = "x" | .verdict = "failed"), summary("a"; 1)' >fleet.jsonl
	same "$(answer .verdicts fleet.jsonl)" '{"clean":1,"suspect":0,"bad":0,"failed":0}'
}

@test "status counts unverified apart from clean, and the verdicts keep their meaning" {
	entries 'summary("a"; 0), (summary("b", "c"; 0) | .complete = false | .skipped.odd = "no binary"),
		(summary("d"; 0) | .complete = false | .skipped.other = "no binary" | failing("odd"))' >fleet.jsonl
	same "$(answer '[.statuses, .timeline[0].statuses, .groups[0].statuses] | unique[]' fleet.jsonl)" \
		'{"clean":1,"unverified":2,"suspect":0,"bad":1,"failed":0}'
	same "$(answer '[.verdicts.clean, .timeline[0].clean, .groups[0].verdicts.clean]' fleet.jsonl)" '[3,3,3]'
}

@test "the empty recordings of eight hosts are eight, and a recheck of one is none more" {
	check() { "$PERFVET" check --config /dev/null --format json "$@" || true; }
	counts() { answer '[.statuses.bad, .checks[0].causes[0].recordings, .entries.lost, .entries.orphaned]' "$1"; }
	: >perf.data
	for host in 1 2 3 4 5 6 7 8 8; do
		mkdir -p spool/$host
		: >spool/$host/perf.data
		check spool/$host/perf.data >>by-path.jsonl
		check perf.data --label host=web-$host >>by-label.jsonl
	done
	same "$(counts by-path.jsonl)" '[8,8,0,0]'
	same "$(counts by-label.jsonl)" '[8,8,0,0]'

	# As a collector has them from release 0.1.0: alike but for the machine that judged them.
	check perf.data | jq -c 'range(8) as $i | ._HOSTNAME = "web-\($i)"' >by-judge.jsonl
	same "$(counts by-judge.jsonl)" '[8,8,0,0]'

	"$MAKE_RECORDING" deadbeef whole.data
	head -c -2000 whole.data | tee spool/1/cut.data >spool/2/cut.data
	check spool/[12]/cut.data >copies.jsonl
	same "$(answer '[.recordings, .entries.lost, .entries.orphaned]' copies.jsonl)" '[1,0,0]'

	unshare --uts true 2>/dev/null || skip "a private host name is not allowed here"
	for host in 1 2 3 4 5 6 7 8 8; do
		unshare --uts sh -c 'hostname "$1"; "$PERFVET" check --config /dev/null --format json perf.data' \
			- web-$host >>by-id.jsonl || true
	done
	same "$(counts by-id.jsonl)" '[8,8,0,0]'
}

@test "the report says for how many recordings the host is only assumed" {
	entries 'summary("a"; 0), (summary("b", "c"; 0) | .host_assumed = true),
		(summary("d"; 0) | .host_assumed = true | .labels.host = "db-1")' >fleet.jsonl
	run -0 "$PERFVET" report fleet.jsonl
	[[ $output == *'For 2 recordings with no host name, the host that judged them is assumed.'* ]]
}

@test "--where keeps the recordings that match every key, by any of its globs" {
	simulate --hosts 30 --rounds 6 --shares decay >fleet.jsonl
	while IFS='|' read -r line condition; do
		read -ra conditions <<<"$line"
		expected=$(jq -s "map(select(.verdict and ($condition))) | length" fleet.jsonl)
		((expected > 0))
		same "$(answer .recordings fleet.jsonl "${conditions[@]}")" "$expected"
	done <<-'EOT'
		--where service=checkout|.labels.service == "checkout"
		--where service=web --where zone=e* --where service=mail|(.labels.service | IN("web", "mail")) and .labels.zone == "east"
		--where host=node-00[2-4]|.host | IN("node-002", "node-003", "node-004")
		--where image=web/bin/server|.images[0].path == "/opt/web/bin/server"
		--where image=[kernel.kallsyms]|.images != []
		--where status=unverified|.verdict == "clean" and (.complete | not)
		--where check=deadbeef-*|.checks["deadbeef-address"] == "failed"
		--where check=callchain-broken|.notes > 0
	EOT
	run -0 "$PERFVET" report fleet.jsonl --where service=none
	same "$output" 'No recording was judged, where service=none.'
}

@test "--where misses a host that stopped, but not one that merely stopped matching" {
	entries 'range(48) as $i | (summary("up\($i)"; $i) | .host = "upgraded" | .kernel = if $i < 20 then "old" else "new" end),
		((select($i < 20) | ["stopped", "old"], ["other", "new"]) as [$host, $kernel] |
			summary("\($host)\($i)"; $i) | .host = $host | .kernel = $kernel)' >fleet.jsonl
	same "$(answer '[.recordings, .silent_hosts[].host]' fleet.jsonl --where kernel=old)" '[40,"stopped"]'
}

@test "notes are counted, with their culprit and their trend" {
	entries 'range(60) as $i | summary($i; $i) | .host = "h\($i)" |
		if $i < 40 then .kernel = "old" else .kernel = "new" |
			first(failing("odd"; {severity: "note"})), .notes = 1 end' >fleet.jsonl
	same "$(answer '.notes[] | [.check, .failed, .examined, .culprits[].values[], .trend.changed_at, .causes[].message]' fleet.jsonl)" \
		'["odd",20,60,"new","2025-03-02T16:00:00.000000Z","it is odd"]'
	run -0 "$PERFVET" report fleet.jsonl
	[[ $output == *'No check failed.'*'odd: note in 20 of 60 recordings'*'kernel new: 100% have it'*'rising'* ]]
}

@test "notes fail no check" {
	entries 'summary("a"; 0) | first(failing("odd"; {severity: "note"})), .notes = 1' >fleet.jsonl
	same "$(answer '[.checks, .entries.lost]' fleet.jsonl)" '[[],0]'
}

@test "lost findings and lost summaries are reported" {
	entries '(summary("a"; 0) | first(failing("odd"))), (summary("b", "c"; 0) | last(failing("odd")))' >fleet.jsonl
	run -0 "$PERFVET" report fleet.jsonl
	[[ $output == *'want of their summary: 1;'*'are missing: 2)'*'odd: failed in 2 of 2 recordings'* ]]
}

@test "--since and --until are inclusive, and local unless they have a zone" {
	entries 'range(24) | summary(.; .)' >fleet.jsonl
	same "$(answer .recordings fleet.jsonl --since '2025-03-01 10:00' --until 2025-03-01T12:00:00Z)" 3
	same "$(TZ=XXX-2 answer .recordings fleet.jsonl --since '2025-03-01 10:00')" 16
	run -0 "$PERFVET" report fleet.jsonl --since 2025-06-01
	same "$output" 'No recording was judged since 2025-06-01 00:00 UTC.'
}

@test "each host is silent by its own usual gap" {
	entries '(range(240) | summary("steady\(.)"; .) | .host = "steady"),
		(range(230) | summary("stopped\(.)"; .) | .host = "stopped"),
		(range(9) | summary("daily\(.)"; . * 24) | .host = "daily"),
		(range(9) as $day | range(10) | summary("burst\($day)-\(.)"; $day * 24 + . / 100) | .host = "bursts")' >fleet.jsonl
	same "$(answer '.silent_hosts | map([.host, .silent_seconds, .usual_gap_seconds])' fleet.jsonl)" \
		'[["stopped",36000,3600]]'
	same "$(answer '.silent_hosts | map(.host)' fleet.jsonl --silent-after 1d)" '["daily","bursts"]'
	same "$(answer '[.hosts, .silent_hosts[].host]' fleet.jsonl --since '2025-03-10 20:00')" '[1,"stopped"]'

	entries 'summary("stopped0"; 239) | .host = "stopped"' >recheck.jsonl
	same "$(answer '.silent_hosts[].host' fleet.jsonl recheck.jsonl)" stopped
}

@test "without usual gaps it does not claim that no host is silent" {
	entries 'summary("a"; 0), (summary("b"; 99) | .host = "web-2")' >fleet.jsonl
	run -0 "$PERFVET" report fleet.jsonl
	[[ $output == *'Unknown, since no host has recorded for long enough'* ]]
}

@test "reasons that differ only in a path or a number are one reason" {
	entries '(range(3) as $i | summary($i; 0) | .skipped.odd = "/opt/v\($i) is missing from /srv"),
		summary("whole"; 0), (summary("big"; 0) | .verdict = "failed" | .error = "out of time")' >fleet.jsonl
	run -0 "$PERFVET" report fleet.jsonl
	[[ $output == *'clean             1     20%
  unverified        3     60%'* ]]
	[[ $output == *'4 recordings (80%) were not fully checked.
          3  odd: ... is missing from /srv
          1  not judged: out of time (such as big.data)'* ]]
}

@test "--missing-images lists each build-id once, busiest first" {
	entries 'def image($path; $id; $share): {path: $path, build_id: $id, share: $share, found: false};
		(summary("a"; 0) | .images = [image("/big"; "bbbb"; 60), image("/small"; "aaaa"; 5),
			image("/here"; "cccc"; 30) + {found: true}, image("/evil"; "../../x"; 5)]),
		(summary("b", "c"; 0) | .images = [image("/small too"; "aaaa"; 9), {path: "/no-id", share: 91}])' >fleet.jsonl
	run -0 "$PERFVET" report --missing-images fleet.jsonl
	same "$output" $'bbbb\t1\t/big\naaaa\t3\t/small'
	same "$(answer '.share += 0' --missing-images --top 1 fleet.jsonl)" \
		'{"build_id":"bbbb","path":"/big","recordings":1,"share":20}'
}

@test "--by agrees with a count by jq, for every attribute and a label" {
	simulate --hosts 30 --rounds 6 >fleet.jsonl
	for by in host kernel recorder cpu_model arch labels.service; do
		same "$(answer '.groups | map([.value, .recordings, .verdicts.bad]) | sort' --by "${by#*.}" fleet.jsonl)" \
			"$(jq -sc "map(select(.verdict)) | group_by(.$by) |
				map([.[0].$by, length, (map(select(.verdict == \"bad\")) | length)])" fleet.jsonl)"
	done
	same "$(answer '.groups | map([.value, .recordings]) | sort' --by check fleet.jsonl)" \
		"$(jq -sc 'map(.check // empty) | group_by(.) | map([.[0], length])' fleet.jsonl)"
	run -0 "$PERFVET" report --by host --top 4 fleet.jsonl
	[[ $output == *'By host'*'and 2'[67]' more; --top all shows them'* ]]
}

@test "--by image charges a finding to its own image" {
	entries 'summary("a"; 0) | .images = [{path: "/app"}, {path: "/libc"}] | failing("odd"; {image: "/app"})' >fleet.jsonl
	same "$(answer '.groups | map([.value, .checks.odd.failed])' --by image fleet.jsonl)" '[["/app",1],["/libc",0]]'
}

@test "recorded text cannot act on a terminal" {
	entries 'summary("a"; 0) | .host = "x\u001b[2J\ny" | failing("odd"; {message: "é\u202e\u0007"})' >fleet.jsonl
	run -0 "$PERFVET" report --by host fleet.jsonl
	[[ $output == *'x\x1b[2J\x0ay'*'é\u202e\x07'* ]]
}

@test "mistakes on the command line are named" {
	entries 'summary("a"; 0) | .labels.service = "web"' >fleet.jsonl
	while IFS='|' read -r options complaint; do
		# shellcheck disable=SC2086 # several options
		run -2 "$PERFVET" report fleet.jsonl $options
		[[ $output == *"$complaint"* ]] || same "$output" "$complaint"
	done <<-'EOT'
		--by servce|did you mean 'service'
		--where servce=web|did you mean 'service'
		--where web|'web' is not KEY=GLOB
		--where status=unverifed|did you mean 'unverified'
		--since soon|--since: 'soon' is not a time
		--since today --until yesterday|--since is later than --until
		--silent-after 0|--silent-after: '0' is not a duration
		--top 0|--top: '0' is neither
		--html fleet.jsonl|would overwrite
		--html nowhere/page.html|cannot write nowhere/page.html
		--html - --format json|cannot both
		--missing-images --by host|takes no --html or --by
	EOT
}
