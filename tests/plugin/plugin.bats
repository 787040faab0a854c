#!/usr/bin/env bats
# shellcheck disable=SC2154

load ../support/command

EXAMPLE=$SOURCE/contrib/plugin/unreleased_code.c

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cp "$SOURCE"/contrib/plugin/{Makefile,*.c} .
	MAKEFLAGS='' make --silent CFLAGS='-Wall -Wextra -Werror' PERFVET_CFLAGS="-I$SOURCE/include"
	record sound-samples a.data
}

setup() {
	enter_scratch
	cp "$BATS_FILE_TMPDIR"/{a.data,unreleased_code.so} .
}

# finds_with PLUGIN
finds_with() {
	printf '%s\n' "plugins: [$1]" "checks: {unreleased-code: {paths: '/home/* /opt/demo/*'}}" >a.yaml
	perfvet 1 check --config a.yaml --format json a.data
	[ "$(query '.[0] | [.check, .severity, .count, .total, .image, .examples[0].pid]')" = \
		'["unreleased-code","warning",1000,1000,"/opt/demo/server",4242]' ]
}

# edited SED: the example, changed.
edited() {
	sed "$1" "$EXAMPLE" >edited.c
	plugin edited.so edited.c
}

# is_refused PLUGIN CAUSE [OPTION]...
is_refused() {
	perfvet 2 check "${@:3}" --plugin "$1" a.data
	[ -z "$output" ]
	like "$stderr" "perfvet: --plugin: $1: $2"
}

@test "the example passes a released binary, and finds one where its option points" {
	perfvet 0 check --plugin unreleased_code.so --format json a.data
	[ "$(query '.[-1].checks["unreleased-code"]')" = passed ]
	finds_with unreleased_code.so
}

@test "a plug-in built for the first release still works" {
	plugin frozen.so "$BATS_TEST_DIRNAME/frozen-v1/unreleased_code.c" -I"$BATS_TEST_DIRNAME/frozen-v1"
	finds_with frozen.so
}

@test "a plug-in for 0.2.0 gets the same answers, as it was built and built again" {
	for headers in "$BATS_TEST_DIRNAME/frozen-v2" "$SOURCE/include"; do
		plugin all.so "$BATS_TEST_DIRNAME/frozen-v2/everything.c" -Wall -Werror -I"$headers"
		perfvet 1 check --plugin all.so --format json a.data
		[ "$(query '.[0] | .message, .remedy')" = "\
1,000 of 1,000 samples; 100%; 1,000 stacks; the program; 5; 7 7; 0 0 0 0 0 0 1; perfvet repair
Compile with -fno-omit-frame-pointer." ]
	done
}

# layout HEADERS: the place and size of each member, and each constant, that the release had.
layout() {
	"${CC:-cc}" -I"$1" -o layout layout.c && ./layout
}

# is_kept FROZEN [MEMBERS]: all but the MEMBERS (a regular expression) is as it was in FROZEN.
is_kept() {
	local frozen=$BATS_TEST_DIRNAME/$1

	(cd "$frozen" && printf '#include <%s>\n' perfvet/*.h) >headers.h
	"${CC:-cc}" -E -P -dD -I"$frozen" headers.h >all.h
	awk -f "$BATS_TEST_DIRNAME/layout.awk" all.h | grep -vE "${2:-^$}" >layout.c
	layout "$frozen" >first
	layout "$SOURCE/include" >today
	grep --quiet '^offsetof(struct pv_check, finish) [1-9]' first
	diff first today

	# Indented lines are calls in the bodies of inline functions.
	sed -En '/^(static|\s)/!s/^([^#].*[ *])?(pv_[a-z_]+)\(.*/\2/p' all.h >functions
	grep --quiet pv_report functions
	run -1 grep --invert-match --line-regexp --file <(nm --dynamic --just-symbols "$PERFVET") functions
}

@test "nothing in the first release's headers has moved, changed or gone" {
	is_kept frozen-v1
}

@test "nor has anything in those of 0.2.0, but what they told of libunwind" {
	is_kept frozen-v2 '(unindexed|shadowed)_(image|dumps)'
}

@test "a plug-in built for 0.2.0 reads what those told of libunwind as nothing" {
	sed '/^static void finish/,/^{/s/^{/{ const struct pv_call_stacks *s = pv_call_stacks(run); if (s->unindexed_image || s->unindexed_dumps || s->shadowed_dumps || s->shadowed_image) return;/' \
		"$EXAMPLE" >old.c
	grep -q shadowed_image old.c
	plugin old.so old.c -include perfvet/callstack.h -I"$SOURCE/tests/plugin/frozen-v2"
	finds_with old.so
}

@test "list and explain show it, and its options are validated" {
	perfvet 0 list --plugin unreleased_code.so
	like "$output" '*unreleased-code * warning *(plug-in)*'
	perfvet 0 explain --plugin unreleased_code.so unreleased-code
	like "$output" "*min_percent: 1 *Plug-in: */unreleased_code.so*"

	echo 'checks: {unreleased-code: {min_precent: 2}}' >a.yaml
	perfvet 2 check --config a.yaml --plugin unreleased_code.so a.data
	like "$stderr" "*a.yaml:1: unknown key 'min_precent'; did you mean 'min_percent'?"
}

@test "the check in the manual builds and finds what it says" {
	awk '/^```/ { inside = $0 == "```c"; next } inside' "$SOURCE/docs/dev/writing-a-check.md" >manual.c
	plugin manual.so manual.c -Wall -Wextra -Werror
	echo 'checks: {unknown-host: {prefix: db-}}' >a.yaml
	perfvet 1 check --config a.yaml --plugin manual.so a.data
	like "$output" '*warning: *web-17*\[unknown-host\]*'
}

@test "findings past the sixteenth are counted, even one whose own cause is more" {
	cat >report.c <<-'EOT'
		for (char cause[] = "a"; *cause <= 'r'; ++*cause)
			pv_report(run, PV_FINDING(.cause = cause, .tally = PV_COUNT(1)), "early");
		pv_report(run, PV_FINDING(.cause = "more", .tally = PV_COUNT(9)), "late");
		pv_report(run, PV_FINDING(.cause = "last", .tally = PV_COUNT(1)), "last");
	EOT
	edited '/const uint64_t total =/r report.c'
	perfvet 1 check --plugin edited.so --format json a.data
	[ "$(query 'map(select(.message == "early")) | length')" = 16 ]
	[ "$(query 'map(select(.cause == "more") | .count)')" = '[4]' ]
}

@test "forty checks with many findings each still give a verdict, and each keeps its worst" {
	plugin many.so "$SOURCE/tests/plugin/many_findings.c"
	perfvet 1 check --plugin many.so --format json a.data
	[ "$(query 'map(select(.cause == "last")) | length')" = 40 ]
	[ "$(query 'map(select(.check // "" | startswith("many-")) | .count) | add')" = $((40 * 31)) ]
}

@test "suppressed findings take no room, and do not come back as more" {
	plugin many.so "$SOURCE/tests/plugin/many_findings.c"
	cat >a.yaml <<-EOT
		labels: {team: web}
		suppressions:
		  - {cause: 'cause-*', file: $PWD/a.data, host: web-17, labels: {team: web}, until: 2999-01-01, reason: known}
	EOT
	perfvet 1 check --config a.yaml --plugin many.so --format json a.data
	[ "$(query 'map(select(.check // "" | startswith("many-")) | .cause) | unique')" = '["last"]' ]
	[ "$(query '.[-1].suppressed')" = $((40 * 30)) ]
}

@test "a taken id is refused" {
	edited 's/"unreleased-code"/"wrong-image"/'
	is_refused edited.so "the id 'wrong-image' is already taken by a built-in check"
	cp unreleased_code.so copy.so
	is_refused copy.so '*already taken by */unreleased_code.so' --plugin unreleased_code.so
	edited 's/"unreleased-code"/"other"/'
	is_refused edited.so "*has the message_id of 'unreleased-code'*" --plugin unreleased_code.so
}

@test "another version of the interface is refused" {
	plugin later.so "$EXAMPLE" -Dpv_plugin_v1=pv_plugin_v2
	is_refused later.so 'it is built for version 2 of the plug-in interface*'
	plugin none.so "$EXAMPLE" -Dpv_plugin_v1=other
	is_refused none.so 'it does not export pv_plugin_v1*'
	plugin newer.so "$EXAMPLE" -Dpv_examined=pv_invented_later
	is_refused newer.so 'cannot load it: undefined symbol: pv_invented_later'
	edited '/\.size = /d'
	is_refused edited.so 'a struct pv_check has .size = 0*'
}

@test "a larger descriptor loads only if it leaves the new members unset" {
	cp -r "$SOURCE/include" later
	sed -i 's/void (\*finish).*/& long added;/' later/perfvet/check.h
	plugin unset.so "$EXAMPLE" -Ilater
	finds_with unset.so
	sed 's/\.finish = finish,/& .added = 1,/' "$EXAMPLE" >set.c
	plugin set.so set.c -Ilater
	is_refused set.so '*uses members that perfvet * lacks*'
}

@test "a file that is no plug-in, or a bad descriptor, is refused with the cause" {
	is_refused missing.so 'cannot open: No such file or directory'
	is_refused a.data 'cannot load it: invalid ELF header'
	edited 's/PV_OPTION_PERCENT, "1"/PV_OPTION_PERCENT, "200"/'
	is_refused edited.so "*option 'min_percent': its default '200' is not a percentage*"
	edited 's/PV_OPTION_PERCENT, "1"/PV_OPTION_FLAG, "yes"/'
	is_refused edited.so '*its default must be "true" or "false"'
}
