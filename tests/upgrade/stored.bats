#!/usr/bin/env bats
# What earlier releases stored opens whole. Each wrote these files in its release-VERSION/, from five
# recordings of the builder in a spool under /srv; never edit them.
#
#   perfvet.yaml    what `perfvet config` printed, so it has every key, check and option
#   ledger.sqlite   five sorted recordings, whose verdicts still wait for the sink
#   findings.jsonl  those verdicts, from beside the recordings
#   journal.export  the same, from journald
#   report.json     `perfvet report --format json --by service` on them
# shellcheck disable=SC2016 # the variables in single quotes are jq's

bats_require_minimum_version 1.5.0
load ../spool/daemon.bash
load ../report/report.bash

PLUGINS=$BATS_TEST_DIRNAME/../plugin
declare -gA HEADERS=([0.1.0]=frozen-v1 [0.2.0]=frozen-v2)

# Given an old value, the paths at which the input lacks a leaf of it or has another.
CHANGED='def changed($old): . as $new | [$old | paths(type | . != "object" and . != "array") |
	select(. as $path | ($old | getpath($path)) != ($new | getpath($path)))];'

# A test's name starts with its release.
setup() {
	local release=${BATS_TEST_DESCRIPTION%%:*}

	OLD=$BATS_TEST_DIRNAME/release-$release
	daemon_setup
	mkdir state root symbols uploads
	touch vmlinux server
	compile -shared -fPIC -I"$PLUGINS/${HEADERS[$release]}" -o unreleased_code.so \
		"$PLUGINS/frozen-v1/unreleased_code.c"
	sed "s|/srv/|$PWD/|g" "$OLD/perfvet.yaml" >perfvet.yaml
}

teardown() {
	daemon_teardown
}

# Prints each line of YAML with the keys above it, so that lines can be compared in any order.
flatten() {
	awk '/^ *#/ { next } {
		depth = match($0, /[^ ]/); above[depth] = $0; line = ""
		for (i = 1; i <= depth; i += 2) line = line above[i]
		print line
	}' | sort
}

# Every key, check and option of its configuration keeps its value, without a warning.
keeps_configuration() {
	run -0 --separate-stderr "$PERFVET" config --config perfvet.yaml
	# shellcheck disable=SC2154 # run sets it
	same "$stderr" ''
	same "$(comm -23 <(flatten <perfvet.yaml) <(flatten <<<"$output"))" ''
}

# Its plug-in runs with its options, and a summary still has every key that it had.
keeps_plugin_and_keys() {
	"$MAKE_RECORDING" sound-samples clean.data --root root --host web-1
	"$PERFVET" check --config perfvet.yaml --format json --label service=web --label release=1.3 \
		clean.data >new.jsonl
	jq -c 'select(.file | endswith("/clean.data"))' "$OLD/findings.jsonl" >old.jsonl

	found='select(.check == "unreleased-code") | [.severity, .cause, .count, .image]'
	same "$(jq -c "$found" new.jsonl)" "$(jq -c "$found" old.jsonl)"
	same "$(jq -nc --slurpfile old old.jsonl --slurpfile new new.jsonl \
		'def shape: [paths as $path | [$path, (getpath($path) | type)]]; ($old[-1] | shape) - ($new[-1] | shape)')" '[]'
}

# Its ledger keeps its rows, and its waiting verdicts are delivered as they were.
keeps_ledger() {
	cp "$OLD/ledger.sqlite" state/
	rows='SELECT stamp, path, origin, state, complete, arrived_usec FROM files ORDER BY path'
	before=$(ledger "$rows")
	daemon_start
	wait_until has_summaries 5
	daemon_stop

	same "$(sort out)" "$(sort "$OLD/findings.jsonl")"
	same "$(ledger "$rows")" "$before"
	same "$(ledger 'SELECT count(*) FROM outbox')" 0
	run ! grep -i 'ledger' log
}

# Its waiting verdicts get their status in text.
shows_statuses() {
	cp "$OLD/ledger.sqlite" state/
	daemon_start --sink text
	for status in clean unverified suspect bad failed; do
		wait_until grep -q "/$status\.data: ${status}[: ]" out
	done
}

# A report on its findings has all that its own report had, from JSON and from the journal.
keeps_report() {
	make_journal remote/old.journal <"$OLD/journal.export"
	for source in --input="$OLD/findings.jsonl" --directory=remote; do
		answer . --by service "$source" >report.json
		same "$(jq -c --slurpfile old "$OLD/report.json" \
			"$CHANGED"'changed($old[0] | del(.version, .time, .as_of))' report.json)" '[]'
		same "$(jq -c .statuses report.json)" '{"clean":1,"unverified":1,"suspect":1,"bad":1,"failed":1}'
	done
}

@test "0.1.0: its configuration" { keeps_configuration; }
@test "0.1.0: its plug-in, and the keys of its summaries" { keeps_plugin_and_keys; }
@test "0.1.0: its ledger" { keeps_ledger; }
@test "0.1.0: the statuses of its waiting verdicts" { shows_statuses; }
@test "0.1.0: a report on its findings" { keeps_report; }

@test "0.2.0: its configuration" { keeps_configuration; }
@test "0.2.0: its plug-in, and the keys of its summaries" { keeps_plugin_and_keys; }
@test "0.2.0: its ledger" { keeps_ledger; }
@test "0.2.0: the statuses of its waiting verdicts" { shows_statuses; }
@test "0.2.0: a report on its findings" { keeps_report; }
