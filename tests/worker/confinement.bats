#!/usr/bin/env bats
# A plug-in stands in for a recording that has taken over its worker.
# shellcheck disable=SC2154

load ../support/command
load ../support/journald

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	plugin unruly.so "$SOURCE/tests/plugin/unruly.c"
	record sound-samples a.data --host victim
	record sound-samples b.data
	record sound-samples large-a.data --host victim --size-mb 7
}

setup() {
	enter_scratch
	cp "$BATS_FILE_TMPDIR"/{a.data,b.data,unruly.so} .
}

teardown() {
	[ -z "${started-}" ] || kill "$started"
}

configure() {
	printf '%s\n' 'plugins: unruly.so' \
		"checks: {'*': off, unruly: {enabled: on, host: victim, act: $1, path: \"${2:-x}\"}}" >act.yaml
}

refused() {
	configure "$@"
	perfvet 0 check --config act.yaml a.data
	like "$output" "*: $1 was refused *"
}

# costs_one_recording ACT PATH CAUSE [OPTION]...
costs_one_recording() {
	configure "$1" "$2"
	perfvet 2 check --config act.yaml --format json --jobs 1 a.data b.data "${@:4}"
	[ "$(query 'map(.verdict)')" = '["failed","clean"]' ]
	like "$(query '.[0].error')" "$3"
	like "$stderr" "*perfvet: a.data: $3*"
}

@test "a worker cannot create, read or remove a file" {
	refused create "$PWD/new"
	refused open "$PWD/b.data"
	refused unlink "$PWD/b.data"
	[ ! -e new ]
	[ -e b.data ]
}

@test "a worker cannot write through a descriptor that the supervisor had" {
	configure scribble
	run -0 "$PERFVET" check --config act.yaml - <>a.data 7>>b.data
	like "$output" "*scribble was refused*"
	cmp a.data "$BATS_FILE_TMPDIR/a.data"
}

@test "a worker cannot connect to a socket" {
	systemd-socket-activate --listen "$PWD/socket" touch connected 3>&- 2>/dev/null &
	started=$!
	wait_until test -S socket
	refused connect "$PWD/socket"
	[ ! -e connected ]
}

@test "a worker cannot start a program or a process, or send a signal" {
	refused exec "$PWD/new"
	refused fork
	refused signal
	[ ! -e new ]
}

@test "a worker cannot get round its limits" {
	refused unlimit
	refused share
}

# The worker of supervisor $1 that has the recording and has entered its sandbox.
confined_worker() {
	worker=$(pgrep --parent "$1") &&
		[[ $(readlink "/proc/$worker/fd"/*) == *a.data* ]] &&
		grep --quiet 'NoNewPrivs:.1' "/proc/$worker/status"
}

is_gone() {
	! grep --quiet 'State:.[RS]' "/proc/$1/status" 2>/dev/null
}

@test "a worker has no capabilities, and dies with its supervisor" {
	configure spin
	"$PERFVET" check --config act.yaml --time-limit 60s a.data 3>&- &
	started=$!
	wait_until confined_worker "$started"
	wait_until grep --quiet 'CapPrm:.0*$' "/proc/$worker/status"
	kill -KILL "$started"
	started=
	wait_until is_gone "$worker"
}

# start_spinning COMMAND...: runs perfvet with three jobs on a large recording.
start_spinning() {
	configure spin
	"$@" check --config act.yaml --time-limit 60s --jobs 3 "$BATS_FILE_TMPDIR/large-a.data" 3>&- &
	started=$!
	wait_until confined_worker "$started"
	wait_until grep --quiet 'Seccomp:.2' "/proc/$worker/status"
}

@test "every thread of a worker is confined, and each has the whole time limit" {
	start_spinning "$PERFVET"
	threads=("/proc/$worker/task"/*)
	[ ${#threads[@]} = 3 ]
	for thread in "${threads[@]}"; do
		grep 'CapPrm:.0*$' "$thread/status"
		grep 'NoNewPrivs:.1' "$thread/status"
		diff <(grep Seccomp "$thread/status") <(grep Seccomp "/proc/$worker/status")
	done
	[ "$(prlimit --pid "$worker" --cpu --output SOFT --noheadings --raw)" = 183 ]
}

@test "a worker has one thread under an outside limit on CPU time" {
	start_spinning prlimit --cpu=100 "$PERFVET"
	grep 'Threads:.1$' "/proc/$worker/status"
}

@test "a recording whose threads run out of memory is checked again on one core" {
	configure allocate_if_threaded
	perfvet 0 check --config act.yaml --jobs 3 --memory-limit 256M "$BATS_FILE_TMPDIR/large-a.data"
	like "$output" '*allocate_if_threaded worked*'
	configure allocate
	perfvet 2 check --config act.yaml --jobs 3 --memory-limit 256M "$BATS_FILE_TMPDIR/large-a.data"
}

@test "a worker that spins is stopped" {
	configure spin
	perfvet 2 check --config act.yaml --time-limit 300ms a.data
	[ "$stderr" = 'perfvet: a.data: the worker timed out after 300ms (time_limit)' ]
}

@test "a worker that eats memory is stopped" {
	costs_one_recording allocate x 'the worker ran out of memory inside the plug-in */unruly.so at 256MiB (memory_limit)' \
		--memory-limit 256M
}

@test "a limit from outside perfvet is named as such" {
	configure allocate
	# A sanitizer needs more address space and data than any such limit leaves.
	if prlimit --as=600000000 "$PERFVET" --version >/dev/null 2>&1; then
		run -2 prlimit --as=$((512 << 20)) "$PERFVET" check --config act.yaml a.data
		like "$output" '* ran out of memory * at 512MiB (ulimit -v)'
		run -2 prlimit --data=$((256 << 20)) "$PERFVET" check --config act.yaml a.data
		like "$output" '* ran out of memory * at 256MiB (ulimit -d)'
	fi
	gzip b.data
	run -2 prlimit --fsize=4096 "$PERFVET" check --config /dev/null b.data.gz
	like "$output" '* write over 4KiB (ulimit -f)'
	configure spin
	run -2 prlimit --cpu=2 "$PERFVET" check --config act.yaml a.data
	like "$output" '* timed out after 1s (ulimit -t)'
}

@test "running out of mappings is not blamed on memory_limit" {
	(($(</proc/sys/vm/max_map_count) < 2000000)) || skip "the limit is too high to reach"
	costs_one_recording map x 'the worker ran out of memory * (vm.max_map_count)'
}

@test "a crash costs one recording, and names the plug-in" {
	costs_one_recording crash x 'the worker crashed inside the plug-in */unruly.so (Aborted)'
}

@test "a worker that leaves without an answer has not passed the recording" {
	costs_one_recording exit x 'the worker ended with exit status 0 and no valid answer'
}

@test "a worker that sends nonsense or too much is stopped" {
	costs_one_recording babble nonsense 'the worker was stopped for what it sent*'
	costs_one_recording babble 'O~~/no/such/root' 'the worker was stopped for what it sent*'
	costs_one_recording flood x 'the worker was stopped for what it sent*'
}

@test "what a worker prints stays out of the findings, and stays text" {
	configure print '\e[2J{}'
	perfvet 0 check --config act.yaml --format json a.data
	[ "$(query 'map(.type)')" = '["finding","summary"]' ]
	[ "$stderr" = 'perfvet: a.data: the worker printed: \x1b[2J{}' ]
}

@test "a plug-in's constructor is confined too, even for list" {
	plugin eager.so "$SOURCE/tests/plugin/unruly.c" -DCREATE_WHEN_LOADED="\"$PWD/new\""
	perfvet 0 list --plugin eager.so
	like "$output" '*unruly *'
	[ ! -e new ]
}
