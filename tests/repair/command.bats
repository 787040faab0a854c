#!/usr/bin/env bats
# `perfvet repair` as a user runs it, with perf as the judge of what it writes.

bats_require_minimum_version 1.5.0

setup() {
	mkdir "$BATS_TEST_TMPDIR/work"
	cd "$BATS_TEST_TMPDIR/work" || return
	export HOME=$BATS_TEST_TMPDIR
}

teardown() {
	[ -z "${repairing:-}" ] || kill -KILL "$repairing" 2>/dev/null || true
}

repair() {
	"$PERFVET" repair --config /dev/null "$@"
}

samples_checked() {
	"$PERFVET" check --config /dev/null --format json --fail-on never "$1" |
		jq 'select(.type == "summary").samples'
}

samples_perf_reads() {
	perf report --stats --input "$1" | awk '/SAMPLE events/ { print $3; exit }'
}

# CHECK SCENARIO [OPTION]...
repairs() {
	"$MAKE_RECORDING" "$2" in.data "${@:3}"
	cp in.data original
	run -1 "$PERFVET" check --config /dev/null --format json in.data
	[[ $(jq --arg id "$1" 'select(.check == $id).remedy' <<<"$output") == *'perfvet repair'* ]]

	run -0 repair in.data -o out.data
	[[ $output == *'  changed: '* ]]
	[ "$(samples_perf_reads out.data)" -eq "$(samples_checked in.data)" ]
	cmp original in.data
}

leaves_no_staged_output() {
	[ -z "$(find . -name '.perfvet*')" ]
}

# With two data.N files, which hold the records of two more recordings.
make_directory() {
	mkdir -p in.data/kcore_dir
	"$MAKE_RECORDING" killed in.data/data
	for part in 0 1; do
		"$MAKE_RECORDING" killed part --seed "$((part + 5))"
		tail --bytes "+$(($(od --address-radix n --format u8 --skip-bytes 40 --read-bytes 8 part) + 1))" \
			part >"in.data/data.$part"
	done
	rm part
	truncate --size -5 in.data/data.0
	: >in.data/data.2
	echo 'ffff800008000000 T _text' >in.data/kcore_dir/kallsyms
}

@test "entries from zero are dropped, in every container" {
	for option in --seed=1 --pipe --compress --big-endian; do
		repairs branch-from-zero from-zero "$option"
	done
	run -0 perf script --input out.data --fields brstack
	[[ $output == *0x* && $output != *' 0x0/'* ]]
}

@test "placeholders become zeros" {
	repairs deadbeef-address deadbeef
	perf report --dump-raw-trace --input in.data | grep --count 'addr: 0xdeadbeefdeadbeef'
	perf report --dump-raw-trace --input out.data >dump
	run -1 grep deadbeef dump
}

@test "mirrored flags come out as the hardware wrote them" {
	repairs branch-flags-endian flags-endian
	"$MAKE_RECORDING" sound-stacks sound.data
	cmp sound.data out.data
}

@test "flags are put in order at the thresholds that the user gave the check" {
	"$MAKE_RECORDING" flags-endian in.data
	echo 'checks: { branch-flags-endian: { min_count: 1000000 } }' >strict.yaml
	run -0 "$PERFVET" repair --config strict.yaml in.data -o out.data
	cmp in.data out.data
}

@test "killed and cut recordings are finished, in every container" {
	for option in --seed=1 --compress --big-endian; do
		repairs truncated-file killed "$option"
		[[ $output == *'cannot repair: '*'feature sections'* ]]
		repairs truncated-file cut "$option"
	done
	repairs truncated-file cut --pipe
}

@test "perf decodes the same trace after the features were cut off" {
	"$MAKE_RECORDING" sound-trace whole.data --root root
	read -r offset size < <(od --address-radix n --format u8 --skip-bytes 40 --read-bytes 16 whole.data)
	head --bytes "$((offset + size))" whole.data >in.data
	run -0 repair in.data -o out.data --fail-on error
	[[ $output == *'rebuilt the index'* ]]
	for name in whole out; do
		perf script --input "$name.data" --symfs root --itrace=b --fields ip,addr >"$name.txt"
	done
	[ "$(wc -l <whole.txt)" -gt 1000 ]
	cmp whole.txt out.txt
}

@test "it exits as check does on the output, and copies what it cannot repair" {
	"$MAKE_RECORDING" malformed in.data
	run -1 repair in.data -o out.data
	[[ $output == *'copied unchanged'*malformed-file* ]]
	cmp in.data out.data
	run -0 repair in.data -o out.data --fail-on never
}

@test "JSON lists changes and losses, then what check says" {
	"$MAKE_RECORDING" cut in.data
	repair in.data -o $'o\xffut.data' --format json >report
	[ "$(jq --raw-output .type report | grep -v finding | sort -u | xargs)" = 'change loss summary' ]
	jq --exit-status --slurp 'any(.type == "loss" and .cause == "missing-records" and .count > 1)' report
}

@test "a compressed file and standard input give what the plain file gives" {
	"$MAKE_RECORDING" from-zero in.data
	repair in.data -o plain.data
	gzip in.data
	repair in.data.gz -o out.data
	cmp plain.data out.data
	zcat in.data.gz | repair - -o piped.data
	cmp plain.data piped.data

	run -2 repair in.data.gz -o out.data.gz
	[[ $output == *'OUT is not compressed'* ]]
}

@test "a directory recording comes out as a directory, with all else that was in it" {
	make_directory
	repair in.data -o out.data/ --fail-on error
	[ "$(samples_perf_reads out.data)" -eq "$(samples_checked in.data)" ]
	cmp in.data/data.1 out.data/data.1
	diff --recursive in.data/kcore_dir out.data/kcore_dir

	repair out.data -o again.data --fail-on error
	diff --recursive out.data again.data
	run -2 repair in.data -o out.data
	[[ $output == *'only an empty directory'* ]]
	run -2 repair in.data -o in.data/kcore_dir/new
	[[ $output == *'never changes'* ]]
}

@test "the input is never the output, under any name" {
	"$MAKE_RECORDING" from-zero in.data
	cp in.data original
	ln in.data hard.data
	ln -s in.data soft.data
	for out in in.data ./in.data hard.data soft.data; do
		run -2 repair in.data -o "$out"
		[[ $output == *'never changes'* ]]
	done
	# shellcheck disable=SC2094
	run -2 repair - -o in.data <in.data
	cmp original in.data
}

@test "only a regular file is replaced" {
	"$MAKE_RECORDING" from-zero in.data
	mkfifo fifo
	mkdir folder
	for out in fifo folder missing/out.data -; do
		run -2 repair in.data -o "$out"
	done
	[ -p fifo ]
	run -2 repair in.data
	[[ $output == *'-o OUT'* ]]
	leaves_no_staged_output
}

@test "a failure leaves the old output and no staged output" {
	echo 'not a recording' >junk.data
	echo old >out.data
	run -2 repair junk.data -o out.data
	[[ $output == *'not a perf.data recording'*'out.data was not written'* ]]

	"$MAKE_RECORDING" sound-stacks in.data --size-mb 2
	run -2 repair in.data -o out.data --scratch-limit 1M
	[[ $output == *scratch_limit* ]]
	[ "$(cat out.data)" = old ]
	leaves_no_staged_output
}

@test "the output is no more public than the input" {
	"$MAKE_RECORDING" from-zero in.data
	chmod 440 in.data
	umask 022
	repair in.data -o out.data
	[ "$(stat --format %a out.data)" = 640 ]
}

@test "a confined worker does the work, and an interruption leaves nothing" {
	mkfifo in.data
	exec {feed}<>in.data
	"$PERFVET" repair --config /dev/null in.data -o out.data 3>&- &
	repairing=$!
	for _ in {1..200}; do
		worker=$(pgrep --parent "$repairing") && grep -q 'Seccomp:.2' "/proc/$worker/status" && break
		sleep 0.05
	done
	grep -q 'Seccomp:.2' "/proc/$worker/status"
	[ -n "$(find "/proc/$worker/fd" -lname '*/.perfvet-repair.*/output')" ]
	[ ! -e out.data ]

	kill -TERM "$repairing"
	wait "$repairing" || status=$?
	repairing=
	exec {feed}>&-
	[ "$status" -eq 143 ]
	[ ! -e out.data ]
	leaves_no_staged_output
}

@test "a compressed file is repaired if it is cut, and refused if it is corrupt" {
	"$MAKE_RECORDING" sound-stacks whole.data --size-mb 1
	xz -0 whole.data
	size=$(stat --format %s whole.data.xz)
	head --bytes "$((size / 2))" whole.data.xz >cut.data.xz
	run -0 repair cut.data.xz -o out.data
	[ "$(samples_perf_reads out.data)" -eq "$(samples_checked cut.data.xz)" ]

	printf 'garbage' | dd of=whole.data.xz bs=1 seek="$((size / 2))" conv=notrunc status=none
	run -2 repair whole.data.xz -o other.data
	[[ $output == *'cannot trust'* ]]
}
