#!/usr/bin/env bats
# What `perfvet check` prints, and how it exits.
# shellcheck disable=SC2154

load ../support/command

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	record sound-stacks clean.data
	record deadbeef suspect.data
	record patched-image bad.data
}

setup() {
	enter_scratch
	cp -r "$BATS_FILE_TMPDIR"/{*.data,root} .
}

@test "a sound recording is one line" {
	perfvet 0 check --symfs root clean.data
	like "$output" 'clean.data: clean (1,000 samples, * branch entries, 100% of samples named, 100% compared with the binaries)'
	[ -z "$stderr" ]
}

@test "a finding says what, how much, where and what to do" {
	perfvet 1 check --symfs root bad.data
	like "$output" 'bad.data: error: *\[wrong-image\]*count: *image: */opt/demo/patched*at: *0x* in *remedy: *bad.data: bad: 1 error*'
}

@test "the manual's example is what is printed" {
	perfvet 1 check --symfs root bad.data suspect.data
	diff <(awk '/^```/ { inside = $0 == "```text" && !seen++; next } inside' "$SOURCE/docs/output.md") - <<<"${output//$PWD//srv}"
}

@test "--verbose describes the recording, and the JSON has the same" {
	perfvet 0 check --verbose --symfs root clean.data
	like "$output" "*origin: host web-17*events: cycles:u (1,000 samples, period 100,003, no call graph)*tasks: *server, pid 4242*images: */opt/demo/server, read from $PWD/root/opt/demo/server"
	perfvet 0 check --symfs root --format json clean.data
	[ "$(query '.[-1] | [.events[0].period, .processes[0].name, .images[0].file]')" = "[100003,\"server\",\"$PWD/root/opt/demo/server\"]" ]
}

@test "one-line verdicts make a list, and longer ones stand apart" {
	perfvet 1 check --symfs root clean.data clean.data suspect.data clean.data
	like "$output" $'clean.data: clean (*)\nclean.data: clean (*)\n\nsuspect.data: warning*\n\nclean.data: clean (*)'
}

@test "a root that lacks the binary is named with the path that was tried" {
	perfvet 0 check --symfs root/opt clean.data
	like "$output" "*not checked: *there is no file $PWD/root/opt/opt/demo/server,*"
}

@test "--for adds that consumer's checks" {
	record sound-samples flat.data
	perfvet 1 check --symfs root --for flamegraph --format json clean.data
	[ "$(query '.[-1] | [.for, .checks["callchain-missing", "branch-stack-missing"]]')" = '["flamegraph","failed","not-applicable"]' ]
	perfvet 1 check --symfs root --for bolt --print-passing clean.data flat.data
	[ "$output" = clean.data ]
	like "$stderr" '*left out flat.data: warning: *\[branch-stack-missing\]*'
}

@test "what was not checked is said, and --require makes it an error" {
	perfvet 0 check clean.data
	like "$output" 'clean.data: unverified*not checked: *--symfs*\[wrong-image\]'

	perfvet 1 check --require wrong-image clean.data
	[ "$(grep --count -- --symfs <<<"$output")" = 1 ]
	perfvet 1 check --require wrong-image --format json clean.data
	[ "$(query 'map([.check, .cause, .severity, .verdict] - [null])')" = '[["wrong-image","required","error"],["bad"]]' ]
	perfvet 0 check --require wrong-image --symfs root clean.data
}

@test "a gate does not pass on other images when its target is absent" {
	perfvet 0 check --symfs root --require wrong-image --target server clean.data
	perfvet 1 check --symfs root --require wrong-image --target servre clean.data
}

@test "--fail-on sets what exits with 1" {
	perfvet 1 check --symfs root suspect.data
	perfvet 1 check --symfs root --fail-on note suspect.data
	perfvet 0 check --symfs root --fail-on error suspect.data
	perfvet 1 check --symfs root --fail-on error bad.data
	perfvet 0 check --symfs root --fail-on never bad.data
	perfvet 2 check --symfs root --fail-on never bad.data missing.data
}

@test "verdicts come in the order of the operands, with a total on stderr" {
	perfvet 1 check --symfs root --jobs 3 bad.data clean.data suspect.data
	like "$output" '*bad.data: bad*clean.data: clean*suspect.data: suspect*'
	[ "$stderr" = 'perfvet: 3 recordings: 1 clean, 1 suspect, 1 bad' ]
}

@test "JSON has the keys that the manual describes, and no others" {
	perfvet 1 check --symfs root --format json --for bolt --label team=db bad.data
	[ "$(query '.[-1].type')" = summary ]
	for key in $(query 'map(keys, (.examples, .images | .[]? | keys)) | flatten | unique | .[]'); do
		like "$(<"$SOURCE/docs/json.md")" "*\`$key\`*" >/dev/null || {
			echo "undocumented: $key"
			false
		}
	done
	query '.[0] | .schema == 1 and .count <= .total and (.examples[0].address | test("^0x"))' |
		grep --quiet true
}

@test "--print-passing prints paths for xargs, and says why it left one out" {
	cp clean.data 'two words.data'
	perfvet 1 check --symfs root --print-passing bad.data clean.data suspect.data 'two words.data'
	[ "$output" = $'clean.data\ntwo words.data' ]
	like "$stderr" '*left out bad.data: error: *left out suspect.data: warning: *'

	perfvet 0 check --symfs root --print-passing --fail-on error suspect.data
	[ "$output" = suspect.data ]
}

@test "a name with a newline is passed on only with --null" {
	cp clean.data $'a\nb.data'
	perfvet 2 check --print-passing $'a\nb.data'
	[ -z "$output" ]
	"$PERFVET" check --config /dev/null --print-passing --null $'a\nb.data' | cmp - <(printf 'a\nb.data\0')
}

@test "strings from a recording and a file's name stay text" {
	local nasty=$'\e[2J\n%s%n"\\\xc2\x9b\xe2\x80\xae\xff'
	record deadbeef "$nasty" --host "$nasty"

	perfvet 1 check "$nasty"
	like "${lines[0]}" '\\x1b\[2J\\x0a%s%n"\\\\u009b\\u202e\\xff: warning: *'
	LC_ALL=C run -1 grep '[^[:print:]]' <<<"$output"

	perfvet 1 check --format json "$nasty"
	[ "$(query '.[0].host')" = "${nasty%?}\\xff" ]
	LC_ALL=C run -1 grep '[^[:print:]]' <<<"$output"
}

on_terminal() {
	TERM=xterm run script --quiet --return --command "stty cols 60; $PERFVET check --config /dev/null $1" /dev/null </dev/null
}

@test "a terminal gets colour unless NO_COLOR is set" {
	NO_COLOR='' on_terminal suspect.data
	like "$output" $'*\e\\[1;33mwarning*'
	NO_COLOR=1 on_terminal suspect.data
	[[ $output == *warning* && $output != *$'\e[1'* ]]
}

@test "a terminal gets lines that fit it" {
	NO_COLOR=1 on_terminal suspect.data
	like "$output" '*remedy: *'
	run -1 grep --extended-regexp '^[^`]{62,}$' <<<"$output"
}

@test "a terminal gets a list of checks that fits it" {
	run -0 script --quiet --return --command "stty cols 80; $PERFVET list --config /dev/null" /dev/null </dev/null
	like "$output" '*wrong-image *'
	run -1 grep --extended-regexp '^.{82,}$' <<<"$output"
}

@test "a terminal is shown the progress of long work" {
	plugin unruly.so "$SOURCE/tests/plugin/unruly.c"
	echo 'checks: {unruly: {act: spin}}' >a.yaml
	on_terminal '--plugin unruly.so --config a.yaml --time-limit 1500ms clean.data'
	like "$output" $'*perfvet: checking clean.data: *%\r\e\\[Kperfvet: clean.data: the worker timed out*'
}

@test "output that cannot be written is a failure" {
	run -2 bash -c "'$PERFVET' check --config /dev/null clean.data >/dev/full"
	[ "$output" = 'perfvet: cannot write to standard output: No space left on device' ]
}

@test "with no operand it reads ./perf.data" {
	record deadbeef perf.data
	perfvet 1 check
	like "$output" 'perf.data: warning: *'
}
