#!/usr/bin/env bats
# shellcheck disable=SC2154

load ../support/command

setup() {
	enter_scratch
}

programs() {
	cut -d';' -f1 <<<"$output" | sort -u | xargs
}

record_live() {
	perf record --quiet -e cpu-clock:u -o perf.data -- true 2>/dev/null || skip 'perf may not record here'
	perf record --quiet -e cpu-clock:u -F 2000 -o perf.data "$@"
}

# percent REGEX: of the weight in $output.
percent() {
	awk -v wanted="$1" '{ all += $NF } $0 ~ wanted { part += $NF } END { print int(100 * part / all) }' <<<"$output"
}

write_program() {
	cat >app.c <<-'END'
		#define NOINLINE __attribute__((noinline, noclone))
		static volatile long sink;
		NOINLINE void leaf(void) { for (int i = 0; i < 100000; i++) sink += i; }
		NOINLINE void direct(void) { leaf(); sink++; }
		NOINLINE void heir(void) { leaf(); sink--; }
		NOINLINE void jumps(void) { if (sink == 1) leaf(); heir(); }
		int main(void) { for (int i = 0; i < 500; i++) { direct(); jumps(); } return 0; }
	END
}

@test "a host's stacks leave out the idle task, and --workload selects" {
	record broken-service host.data
	perfvet 0 stacks --symfs root host.data
	[ "$(programs)" = 'billing search shop' ]
	like "$output" '*billing;\[cut in billing\];*'
	[ -z "$stderr" ]
	perfvet 0 stacks --symfs root --workload 's*' - <host.data
	[ "$(programs)" = 'search shop' ]
}

@test "a missing binary is named in the stacks, and on standard error" {
	record broken-service host.data
	perfvet 0 stacks host.data
	like "$output" '*shop;\[unverified\];\[shop\];*'
	like "$stderr" '*host.data: some of it could not be verified; *perfvet check host.data*'
}

@test "nothing to print is a failure that names the cause" {
	record broken-service host.data
	perfvet 2 stacks --symfs root --workload nobody host.data
	like "$stderr" '*no sample is left*--workload*'
	perfvet 2 stacks --symfs root --event nothing host.data
	like "$stderr" '*host.data: it has no samples of nothing, only of *'
	echo 'not a recording' >text
	perfvet 2 stacks text
	[ -z "$output" ]
	perfvet 2 stacks host.data host.data
	like "$stderr" '*name one recording*'
}

@test "a damaged recording gives its stacks, and then fails" {
	record cut-stacks shop.data
	truncate -s 20000 shop.data
	perfvet 1 stacks --symfs root shop.data
	like "$output" '*shop;main;*'
	like "$stderr" '*truncated-file*'
}

@test "a real leaf gets its caller back, but not one that may have made a tail call" {
	[ "$(uname -m)" = x86_64 ] || skip 'the link register has the caller'
	write_program
	cc -O2 -fno-omit-frame-pointer -momit-leaf-frame-pointer -o app app.c
	record_live -g ./app
	perfvet 0 stacks perf.data
	[ "$(percent '^app;main;direct;leaf ')" -ge 25 ]
	[ "$(percent '^app;main;.missing caller.;leaf ')" -ge 25 ]
	[ "$(percent 'jumps;leaf')" -eq 0 ]
}

@test "the dumps of a real static program are unwound to main" {
	write_program
	cc -O2 -static -o app app.c
	record_live --call-graph dwarf ./app
	perfvet 0 stacks perf.data
	[ "$(percent '^app;main;(direct|heir);leaf ')" -ge 90 ]
}

@test "the command in a remedy prints the stacks that it promises" {
	[ "$(uname -m)" = x86_64 ] || skip 'the link register has the caller'
	write_program
	cc -O2 -fno-omit-frame-pointer -momit-leaf-frame-pointer -o app app.c
	record_live -g ./app
	mv perf.data "it's.data"
	perfvet 0 check --fail-on never --format json "it's.data"
	command=$(query '.[] | select(.cause == "skipped-caller") | .remedy' | grep -oP '`perfvet stacks \K[^|]*')
	eval "perfvet 0 stacks $command"
	like "$output" '*app;main;direct;leaf *'
}
