#!/usr/bin/env bats
# The daemon against a real journald.

bats_require_minimum_version 1.5.0
load daemon.bash

setup_file() {
	make_recordings
}

setup() {
	daemon_setup
	journald_setup
}

teardown() {
	[[ -z ${JOURNALD_PID-} ]] || kill -CONT "$JOURNALD_PID"
	daemon_teardown
}

field() {
	journal -o json --all "${@:2}" | jq -r ".$1"
}

journal_has() {
	(($(journal -o json "${@:2}" | wc -l) >= $1))
}

deliver_many() {
	for ((i = 1; i <= $1; i++)); do
		deliver clean.data "$i.data"
	done
}

@test "the folder, the findings beside the file, the journal and the metrics have the same status" {
	echo 'spools: [{path: spool, sort: true}]' >perfvet.yaml
	for status in clean unverified suspect bad; do
		deliver $status.data $status.data
	done
	echo 'garbage, and more than a header of it' >spool/failed.data
	daemon_start --sink journal --settle 100ms --metrics-file metrics.prom
	wait_until journal_has 5 PERFVET_TYPE=summary

	for status in clean unverified suspect bad failed; do
		file=$PWD/spool/$status/$status.data
		[ "$(field PERFVET_FILE PERFVET_STATUS=$status)" = "$file" ]
		[[ $(field MESSAGE PERFVET_STATUS=$status) == "$file: $status"[:\ ]* ]]
		[ "$(jq -r '.status // empty' "$file.perfvet.jsonl")" = $status ]
		wait_until has_metric \
			"perfvet_recordings_by_status_total{spool=\"$PWD/spool\",status=\"$status\"} 1"
	done
	[ "$(field PERFVET_VERDICT PERFVET_STATUS=unverified)" = clean ]
	has_metric "perfvet_recordings_total{spool=\"$PWD/spool\",verdict=\"clean\"} 2"
}

@test "findings and summaries can be queried by field" {
	echo 'labels: {fleet: test}' >perfvet.yaml
	"$MAKE_RECORDING" zero-time spool/bad.data --host web-17
	deliver suspect.data suspect.data
	deliver clean.data clean.data
	daemon_start --sink auto
	wait_until journal_has 3 PERFVET_TYPE=summary

	[ "$(field PERFVET_FILE PERFVET_VERDICT=bad PERFVET_HOST=web-17)" = "$PWD/spool/bad.data" ]
	[ "$(field PRIORITY PERFVET_CHECK=zero-timestamp)" = 3 ]
	[ "$(field PRIORITY PERFVET_CHECK=deadbeef-address)" = 4 ]
	[ "$(field PRIORITY -t perfvet PERFVET_TYPE=summary PERFVET_LABEL_FLEET=test | xargs)" = "6 6 6" ]
	[[ $(field MESSAGE PERFVET_CHECK=deadbeef-address) == *suspect.data* ]]
	[[ $(field PERFVET_ADDRESS PERFVET_CHECK=deadbeef-address) == 0x40???? ]]
	[ "$(field CODE_FILE PERFVET_VERDICT=bad)" = null ]
	[ ! -s out ]
}

@test "an entry holds every key of the JSON object, with the same value" {
	deliver bad.data a.data
	daemon_start --sink journal
	wait_until journal_has 1 PERFVET_TYPE=summary
	run -1 --separate-stderr "$PERFVET" check --config perfvet.yaml --symfs "$MADE/root" \
		--format json "$PWD/spool/a.data"
	journal -o json --all -t perfvet >entries

	# shellcheck disable=SC2016 # they are jq's variables
	run -0 jq -n --slurpfile entries entries --slurpfile objects <(echo "$output") '
		[$objects, $entries] | transpose[] | . as [$object, $entry]
		| $object | del(.time) | to_entries[] | . as {$key, $value}
		| $entry["PERFVET_" + ($key | ascii_upcase)]
		| (if ($value | type) == "string" then . else fromjson end) == $value or $key'
	((${#lines[@]} > 30))
	[ "$(sort -u <<<"$output")" = true ]
}

@test "text from a recording or a file name stays text" {
	nasty=$'x\nPERFVET_VERDICT=forged\e[2J\xff\x7f\u202e'
	"$MAKE_RECORDING" sound-samples made --host "$nasty"
	mkdir "spool/$nasty"
	mv made "spool/$nasty/a.data"
	printf 'spools:\n  - {path: %s/spool, label_pattern: "{host}/*"}\n' "$PWD" >perfvet.yaml
	daemon_start --sink journal
	wait_until journal_has 1 PERFVET_TYPE=summary

	journal -o json --all -t perfvet >entry
	[ "$(jq -r '[.[] | type] | unique[]' entry)" = string ]
	[ "$(jq -r .PERFVET_VERDICT entry)" = clean ]
	[[ $(jq -r .PERFVET_HOST entry) == 'x\x0aPERFVET_VERDICT=forged\x1b[2J\xff\x7f'* ]]
	[[ $(jq -r '.PERFVET_LABELS | fromjson.host' entry) == $'x\nPERFVET'* ]]
}

@test "journalctl -x explains findings, summaries, failures and a rejected reload" {
	"$PERFVET" list --config perfvet.yaml --format catalog >perfvet.catalog
	journald_install_catalog perfvet.catalog
	deliver suspect.data a.data
	echo 'garbage, and more than a header of it' >spool/b.data
	daemon_start --sink journal --settle 100ms
	echo 'no_such_key: 1' >perfvet.yaml
	kill -HUP "$DAEMON_PID"
	wait_until journal_has 2 PERFVET_TYPE=summary
	wait_until journal_has 1 PERFVET_TYPE=reload-rejected

	remedy=$(field PERFVET_REMEDY PERFVET_CHECK=deadbeef-address)
	[[ $(journal -x PERFVET_CHECK=deadbeef-address) == *"What to do: $remedy"* ]]
	[[ $(journal -x PERFVET_VERDICT=suspect) == *"Subject: A recording was judged"*"A bad recording has an error"* ]]
	[[ $(journal -x PERFVET_VERDICT=failed) == *"Nothing is known of its quality"* ]]
	[[ $(journal -x PERFVET_TYPE=reload-rejected) == *"no_such_key"*"carries on with the old"* ]]
}

@test "findings wait while journald is down, even across a restart of the daemon" {
	daemon_start --sink journal --metrics-file metrics.prom
	journald_stop
	deliver_many 3
	wait_until has_metric 'perfvet_unsent_verdicts 3'
	[ "$(log_lines 'cannot send findings to journald')" = 1 ]
	daemon_kill
	rm spool/*
	daemon_start --sink journal
	journald_start
	wait_until journal_has 3 PERFVET_TYPE=summary
	daemon_stop
	[ "$(field PERFVET_FILE PERFVET_TYPE=summary | wc -l)" = 3 ]
}

@test "what journald accepted but never read is sent again" {
	daemon_start --sink journal --metrics-file metrics.prom
	kill -STOP "$JOURNALD_PID"
	deliver_many 3
	wait_until has_metric 'perfvet_unsent_verdicts 3'
	journald_stop KILL
	journald_start
	wait_until journal_has 3 PERFVET_TYPE=summary
	[ "$(field PERFVET_FILE PERFVET_TYPE=summary | sort -u | wc -l)" = 3 ]
}

@test "a backlog is paced" {
	echo 'journal_rate: 1' >perfvet.yaml
	deliver_many 6
	daemon_start --sink journal
	wait_until journal_has 6 PERFVET_TYPE=summary
	# Three seconds' worth may go at once, so the sixth is due two seconds after the first.
	mapfile -t times < <(field _SOURCE_REALTIME_TIMESTAMP PERFVET_TYPE=summary)
	((times[5] - times[0] >= 1900000))
}

@test "with no socket, sink journal refuses to start and sink auto says that it prints" {
	journald_stop
	in_namespace rm /run/systemd/journal/socket
	run -2 in_namespace timeout 60 "$PERFVET" watch --config perfvet.yaml --spool spool \
		--state-dir state --sink journal
	[[ $output == *"/run/systemd/journal/socket is missing"* ]]

	deliver suspect.data a.data
	daemon_start --sink auto
	wait_until grep -q deadbeef-address out
	grep -q 'findings go to stdout' log
}

@test "a team finds its own service's findings by its name" {
	"$MAKE_RECORDING" broken-service spool/host.data --root root
	daemon_start --sink journal --symfs root
	wait_until journal_has 1 PERFVET_TYPE=summary
	[ "$(field PERFVET_CHECK PERFVET_WORKLOAD=billing.service PRIORITY=4)" = callchain-broken ]
	journal_has 0 PERFVET_WORKLOAD=shop.service
}
