#!/usr/bin/env bats
# The command line itself, and the verbs that read no recording.
# shellcheck disable=SC2154

load ../support/command

setup() {
	enter_scratch
}

# complains GLOB ARGUMENT...
complains() {
	run -2 --separate-stderr "$PERFVET" "${@:2}" </dev/null
	[ -z "$output" ]
	like "$stderr" "$1"
}

@test "every command has help, and the version is printed" {
	run -0 "$PERFVET" --help
	mapfile -t verbs < <(sed -n 's/^  \([a-z]\+\) .*/\1/p' <<<"$output")
	for verb in "${verbs[@]}"; do
		run -0 "$PERFVET" "$verb" --help
		like "$output" "Usage: perfvet $verb *--help*"
	done
	[ "$verb" ]
	run -0 "$PERFVET" --version
	like "$output" 'perfvet [0-9]*.*.*'
}

@test "a mistake gets the nearest valid word" {
	touch perf.data
	complains 'Usage: *'
	complains "*unknown command 'chekc'; did you mean 'check'?" chekc
	complains '*did you mean ?perfvet check perf.data??' perf.data
	complains "*unknown option '--symfss'; did you mean '--symfs'?*" check --symfss=. perf.data
	complains '*--symfs needs a value*' check perf.data --symfs
	complains "*--format: unknown value 'jsno'; did you mean 'json'?*" check --format jsno perf.data
	complains "*did you mean 'wrong-image'?" check --require wrong_image perf.data
	complains "*did you mean 'deadbeef-address'?" explain deadbeef
	rm perf.data
	complains '*name a recording*' check
	complains '*only once*' check - -
	complains '*takes no --format*' check --print-passing --format json perf.data
	complains '*no.yaml: cannot read the configuration: No such file*' check --config no.yaml perf.data
}

@test "list shows the checks as they are configured" {
	echo 'checks: {deadbeef-address: error}' >a.yaml
	perfvet 0 list --config a.yaml --disable 'zero-*'
	like "$output" '*deadbeef-address * error *zero-timestamp * disabled *'
	perfvet 0 list --format json
	[ "$(query length)" = "$(find "$SOURCE/checks" -maxdepth 1 -name '*.c' | wc -l)" ]
}

@test "explain gives the remedy and the options in force" {
	perfvet 0 list --format json
	option=$(query '.[] | select(.check == "wrong-image") | .options | map(select(.type == "percent"))[0].name')
	echo "checks: {wrong-image: {$option: 12.5}}" >a.yaml
	perfvet 0 explain --config a.yaml wrong-image
	like "$output" "wrong-image: *Remedy*$option: 12.5 *the default is*"
}

@test "docs/checks.md is current (make docs/checks.md)" {
	"$PERFVET" list --config /dev/null --format markdown | diff "$SOURCE/docs/checks.md" -
}
