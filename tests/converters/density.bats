#!/usr/bin/env bats
# Holds our estimate of a profile's density to llvm-profgen's own figure.

load converters

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# compare PROGRAM SAMPLES...
compare() {
	local samples ours theirs

	emulate "$1"
	for samples in "${@:2}"; do
		"$RECORD_STACKS" perf.data "$samples" plain "$1" "$1.log"
		ours=$(judge llvm-profgen perf.data "$1" | jq '.images[]? | select(.target) | .density')
		convert llvm-profgen perf.data "$1" >/dev/null
		theirs=$(sed -n 's/^Functions with density >= \([0-9.]*\).*/\1/p' converter.log)
		echo "# $1, $samples samples: ours $ours, llvm-profgen's $theirs" >&3
		awk -v a="$ours" -v b="$theirs" 'BEGIN { exit !(a > 0 && a < 2 * b && b < 2 * a) }'
	done
}

@test "the density of a small program" {
	generate_program 8 3000 1 | gcc -O2 -g -o small -x c -
	compare ./small 100 3000
}

@test "the density of a large program" {
	generate_program 600 40000 1 | gcc -O1 -g -o large -x c -
	compare ./large 3000 30000
}

@test "the density of a program whose C library has no DWARF" {
	gcc -O2 -g -static -o static "$BATS_TEST_DIRNAME/../bench/workload.c" -lm
	compare ./static 1000 10000
}
