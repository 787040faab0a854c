# shellcheck shell=bash
# Runs program.c, also in namespaces of its own, and records just those processes.
# shellcheck disable=SC2154 # bats sets $output.

# shellcheck source=../support/command.bash
source "$(dirname "${BASH_SOURCE[0]}")/../support/command.bash"
# shellcheck source=../support/journald.bash
source "$(dirname "${BASH_SOURCE[0]}")/../support/journald.bash"

export ALICE=64201

# build FILE FUNCTION [FLAG]...
build() {
	${CC:-cc} -O0 -static -fno-stack-protector -DNAME="$2" -o "$1" "${@:3}" \
		"$BATS_TEST_DIRNAME/program.c"
}

# For setup_file.
make_programs() {
	export MADE=$BATS_FILE_TMPDIR
	build "$MADE/cart" cart
	build "$MADE/search" search
	build "$MADE/bare-cart" cart -Wl,--build-id=none
	build "$MADE/bare-search" search -Wl,--build-id=none
}

collect_setup() {
	local folder

	enter_scratch
	perf record --quiet --no-bpf-event -N -e cpu-clock:u -o probe.data true || skip 'perf may not record here'
	unshare --mount --pid --fork mount -t tmpfs tmpfs /tmp || skip 'namespaces are not allowed here'
	for folder in "$PWD" "$MADE"; do
		for (( ; ${#folder} >= ${#BATS_RUN_TMPDIR}; )); do
			chmod a+x "$folder"
			folder=${folder%/*}
		done
	done
	PIDS=()
	AS=()
}

stop_programs() {
	local pid

	for pid in "${PIDS[@]}"; do
		kill -KILL "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || wait_until test ! -e "/proc/$pid/exe"
	done
	PIDS=()
}

# start PROGRAM [JIT_FUNCTION] sets $PID.
start() {
	rm -f ready
	"${AS[@]}" "$1" ready "${@:2}" 3>&- &
	PID=$!
	PIDS+=("$PID")
	wait_until test -e ready
}

# contain PROGRAM [JIT_FUNCTION] runs it as /app/server and as process 1, in a root that only its own
# mount namespace has. That root starts as a copy of ./image, if there is one. It sets $PID.
contain() {
	mkdir -p image jail
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount --pid --fork --kill-child sh -ec '
		mount -t tmpfs tmpfs "$0"
		mkdir "$0/app" "$0/tmp"
		cp "$1" "$0/app/server"
		cp -a image/. "$0"
		shift
		exec chroot "$0" /app/server /ready "$@"' jail "$@" 2>/dev/null 3>&- &
	wait_until has_started $!
	PIDS+=("$PID")
}

has_started() {
	PID=$(pgrep --parent "$1") && [[ -e /proc/$PID/root/ready ]]
}

# sample [OPTION]... records the programs into perf.data.
sample() {
	"${AS[@]}" perf record --quiet --no-bpf-event -N -e cpu-clock:u -F 2000 -o perf.data "$@" \
		-p "$(IFS=, && echo "${PIDS[*]}")" -- sleep "${SAMPLE_SECONDS:-0.3}"
}

# collect STATUS [OPTION]...
collect() {
	run "-$1" "${AS[@]}" "$PERFVET" collect --config /dev/null perf.data --into cache "${@:2}"
}

# Says how much of perf.data has its file and a name, such as "all", given the cache. A
# short recording may have samples only in code that was made at run time, which has no file.
proof() {
	"$PERFVET" check --config /dev/null --format json --buildid-dir cache "$@" perf.data |
		jq -r 'select(.type == "summary") |
			[.named_percent // 0, (select(any(.images[]; .path != "//anon")) | .verified_percent)] |
			if min > 90 then "all" elif min > 10 then "some" else "none" end'
}

# The cache has a file of that name with these very bytes.
cache_has() {
	find cache -type f -name "$1" -exec cmp -s {} "$2" \; -print | grep -q .
}

cached_count() {
	find cache -type f \( -name elf -o -name debug \) | wc -l
}
