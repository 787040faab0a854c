#!/usr/bin/env bats
# shellcheck disable=SC2154

load ../support/command

setup() {
	enter_scratch
}

same_as_defaults() {
	diff <("$PERFVET" config --config /dev/null) <("$PERFVET" config --config "$1")
}

@test "the shipped file sets nothing, and the values that it shows are the defaults" {
	same_as_defaults "$SOURCE/configs/perfvet.yaml"
	sed -E 's/^#([a-z]|  - |    [a-z])/\1/' "$SOURCE/configs/perfvet.yaml" >shown.yaml
	grep --quiet '^journal_rate' shown.yaml
	same_as_defaults shown.yaml
}

@test "the shipped file and the manual name every key" {
	perfvet 0 config --vmlinux "$PERFVET" --metrics-file m --label a=b
	for key in $(grep --only-matching '^[a-z_]*' <<<"$output") suppressions; do
		grep --quiet "^#$key:" "$SOURCE/configs/perfvet.yaml"
		grep --quiet "^| \`$key\`" "$SOURCE/docs/configuration.md"
	done
}

@test "the examples in the shipped file and in the manual are valid" {
	sed -En 's/^#   (  .*|[a-z]+:)$/\1/p' "$SOURCE/configs/perfvet.yaml" | grep -v 'sort: false' >shipped.yaml
	awk '/^```/ { file = $0 == "```yaml" ? "manual" NR ".yaml" : ""; next } file { print > file }' \
		"$SOURCE/docs/configuration.md"
	for file in shipped.yaml manual*.yaml; do
		[ -s "$file" ]
		perfvet 0 config --verify --config "$file"
	done
}

@test "--verify names the file and line of a mistake" {
	printf 'jobs: 2\r\nchecks:\r\n  wrong-imgae: on\r\n' >a.yaml
	perfvet 2 config --verify --config a.yaml
	[ "$stderr" = "perfvet: a.yaml:3: unknown check 'wrong-imgae'; did you mean 'wrong-image'?" ]
}

@test "silencing a check that this version lacks is a warning, and anything else an error" {
	cat >a.yaml <<-'EOT'
		checks:
		  wrong-imgae: off
		  "next-*": {enabled: false, its_own_option: 3}
		  throttled: off
		suppressions: [{check: newer, reason: known}]
		spools: [one, two]
	EOT
	perfvet 0 config --config a.yaml --disable newest
	like "$stderr" "perfvet: warning: a.yaml:2: ignoring the unknown check 'wrong-imgae'; did you mean 'wrong-image'?
perfvet: warning: a.yaml:3: *'next-\*'*a.yaml:5: *'newer'*--disable: *'newest'*"
	[ "$(wc -l <<<"$stderr")" = 4 ]
	like "$output" $'*  throttled:\n    enabled: false*'

	for setting in 'checks: {newer: error}' 'checks: {newer: {severity: note}}' 'checks: [newer]' \
		'checks: {newer: }' 'require: newer'; do
		echo "$setting" >a.yaml
		perfvet 2 config --verify --config a.yaml
		like "$stderr" "*unknown check 'newer'*"
	done
}

@test "note_severity is printed, and reads back the same in a spool" {
	echo 'spools: [{path: /a, checks: {throttled: {note_severity: error}}}]' >a.yaml
	"$PERFVET" config --config a.yaml >b.yaml
	[ "$(grep -c 'note_severity: error' b.yaml)" = 1 ]
	"$PERFVET" config --config b.yaml | cmp - b.yaml
}

@test "--verify warns of a missing root and an ended suppression" {
	printf '%s\n' 'symfs: gone' 'suppressions: [{host: a, reason: old, until: 2020-01-01}]' >a.yaml
	perfvet 0 config --verify --config a.yaml
	like "$stderr" "*/gone does not exist*'old' ended on 2020-01-01*a.yaml is valid"
}

@test "the file governs a check, with paths from its own folder" {
	mkdir etc
	"$MAKE_RECORDING" deadbeef a.data --root etc/root
	printf '%s\n' 'symfs: root' 'checks: {deadbeef-address: error}' >etc/a.yaml
	perfvet 1 check --config etc/a.yaml --format json a.data
	[ "$(query '.[-1] | [.verdict, .checks["wrong-image"]]')" = '["bad","passed"]' ]

	echo 'suppressions: [{check: deadbeef-address, host: "web-*", reason: old perf}]' >>etc/a.yaml
	perfvet 0 check --config etc/a.yaml a.data
	like "$output" '*a.data: clean: *1 suppressed*'
}
