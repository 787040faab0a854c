# shellcheck shell=bash
# What the benchmarks share. They are given the build folder as their first argument.

BUILD=$(realpath "$1")
SCRATCH=$(mktemp -d "${TMPDIR:-/var/tmp}/perfvet-bench.XXXXXX")
trap 'rm -rf "$SCRATCH"' EXIT

ROUNDS=${ROUNDS:-3}
# shellcheck disable=SC2034
CHECK=("$BUILD/perfvet" check --config /dev/null --jobs 1 --format json)

declare -A times seconds mib
cores=$(($(nproc) - 1))
ALL_CORES=0-$cores

need() {
	command -v "$1" >/dev/null || {
		echo "this benchmark needs $1: apt-get install $2" >&2
		exit 2
	}
}

# measure NAME COMMAND...: runs it on one core, and keeps the median time and the most memory.
measure() {
	local name=$1 start end elapsed
	shift

	# Neither is timed: taskset takes a millisecond, and ext4 as long to close a truncated file.
	taskset -pc "$cores" $$ >/dev/null
	rm -f "$SCRATCH"/{memory,errors}
	start=$EPOCHREALTIME
	/usr/bin/time -o "$SCRATCH/memory" -f %M "$@" \
		>/dev/null 2>"$SCRATCH/errors" || {
		echo "failed: $*" >&2
		cat "$SCRATCH/errors" >&2
		exit 1
	}
	end=$EPOCHREALTIME
	taskset -pc "$ALL_CORES" $$ >/dev/null
	elapsed=$(jq -n "$end - $start")
	times[$name]+="$elapsed "
	seconds[$name]=$(jq -s 'sort | .[length / 2 | floor]' <<<"${times[$name]}")
	mib[$name]=$(jq -n "[$(<"$SCRATCH/memory") / 1024, ${mib[$name]:-0}] | max")
}

# measure_split NAME ROOT RECORDING: perfvet check on two cores.
measure_split() {
	local cores=0,$cores

	measure "$1" "${CHECK[@]}" --jobs 2 --symfs "$2" "$3"
}

# show_split WHOLE SPLIT ROOT RECORDING: also makes sure that the two say the same.
show_split() {
	local jobs

	for jobs in 1 2; do
		"${CHECK[@]}" --jobs $jobs --symfs "$3" "$4" | jq -c 'del(.time)' >"$SCRATCH/jobs-$jobs"
	done
	cmp "$SCRATCH"/jobs-{1,2}
	show "$2" 'perfvet check --jobs 2' \
		"$(printf '%.2f' "$(jq -n "${seconds[$1]} / ${seconds[$2]}")") times as fast; $("$BUILD/tests/bench/serial_share" "$4" "$3")"
}

forget() {
	times=()
	seconds=()
	mib=()
}

ratio() {
	printf '%.1f' "$(jq -n "${seconds[$1]} / ${seconds[$2]}")"
}

show() {
	printf '  %-34s %8.3f s %6.0f MiB  %s\n' "$2" "${seconds[$1]}" "${mib[$1]}" "${3:-}"
}

# A fast run proves nothing unless it did the work.
require_verified() {
	"${CHECK[@]}" "$@" | jq -e 'select(.type == "summary") | .verdict == "clean" and .complete' >/dev/null || {
		echo "not clean and complete: $*" >&2
		exit 1
	}
}

title() {
	printf '%s, %s MB\n' "$1" "$(($(stat -c %s "$2") / 1000000))"
}

export LC_ALL=C
need perf linux-perf
need jq jq
need /usr/bin/time time
