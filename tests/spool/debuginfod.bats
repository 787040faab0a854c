#!/usr/bin/env bats
# The timer that fetches binaries, against a real debuginfod on a private loopback network.

bats_require_minimum_version 1.5.0
load daemon.bash

CONTRIB=$BATS_TEST_DIRNAME/../../contrib

setup_file() {
	command -v debuginfod >/dev/null || skip "debuginfod is not installed"
	unshare --net true 2>/dev/null || skip "a private network is not allowed here"
	export MADE=$BATS_FILE_TMPDIR
	cd "$MADE" || return
	mkdir root bin
	ln -s "$PERFVET" "$CONTRIB/fetch-images" bin/
	"$MAKE_RECORDING" sound-samples clean.data
	"$MAKE_RECORDING" sound-stacks a.data --root served
	"$MAKE_RECORDING" sound-stacks-x86 b.data --root served
	"$MAKE_RECORDING" sound-stacks-power unserved.data
	make_programs
	unset DEBUGINFOD_URLS
	unshare --net sh -ec 'ip link set lo up; exec "$@"' - debuginfod --port 8002 \
		--database :memory: --concurrency 1 --scan-file-dir served >debuginfod.log 2>&1 3>&- &
	export SERVER_PID=$!
	wait_until grep -q 'started http server' debuginfod.log
	wait_until find_on_server "$(build_id_of a.data)" client-cache
	wait_until find_on_server "$(build_id_of b.data)" client-cache
	wait_until find_on_server "$STRIPPED_ID" client-cache
}

# The server has a stripped program, whose debug file is held back.
make_programs() {
	export STRIPPED_ID=00112233445566778899aabbccddeeff00112233
	echo 'int main(void) { for (volatile long i = 0; i < 150000000; i++); }' >spin.c
	compile -g -o spin spin.c "-Wl,--build-id=0x$STRIPPED_ID"
	objcopy --only-keep-debug spin spin.debug
	strip -o served/spin spin
}

teardown_file() {
	[[ -z ${SERVER_PID-} ]] || kill "$SERVER_PID"
}

setup() {
	daemon_setup
	mkdir cache
	printf '%s\n' 'state_dir: state' 'buildid_dirs: [cache]' spools: \
		"  - {path: $PWD/spool, sort: true}" >perfvet.yaml
}

teardown() {
	daemon_teardown
}

on_network() {
	nsenter --target "$SERVER_PID" --net env -u http_proxy -u all_proxy -u ALL_PROXY \
		"PATH=$MADE/bin:$PATH" DEBUGINFOD_URLS=http://127.0.0.1:8002 "$@"
}

build_id_of() {
	"$PERFVET" check --config /dev/null --format json "$MADE/$1" |
		jq -r 'select(.type == "summary") | .images[0].build_id'
}

# The client remembers a miss, so that is cleared away.
find_on_server() {
	rm -rf "${2:?}/$1"
	on_network "DEBUGINFOD_CACHE_PATH=$PWD/$2" debuginfod-find "${3:-executable}" "$1" >/dev/null 2>&1
}

# Runs the command line of the shipped unit, as the timer would.
timer_fires() {
	local command

	command=$(sed -n 's/^ExecStart=fetch-images //p' "$CONTRIB/debuginfod/perfvet-fetch.service")
	on_network "MAX_SIZE=${1:-10G}" "CACHE_DIRECTORY=$PWD/cache" \
		sh -c "fetch-images --config perfvet.yaml $command"
}

@test "a recording whose binary is only on debuginfod moves to clean/, and no other is judged again" {
	daemon_start
	deliver a.data a.data
	deliver unserved.data unserved.data
	expect_verdicts unverified/a.data clean
	expect_verdicts unverified/unserved.data clean

	run -1 timer_fires
	[[ $output == *'1 fetched, 0 already there, 1 not fetched'*'1 recording is queued.' ]]
	expect_verdicts clean/a.data clean
	[ ! -e spool/unverified/a.data ]

	run -1 timer_fires
	[[ $output == *'0 fetched, 0 already there, 1 not fetched' ]]
	catch_up
	[ "$(summary_count)" = 3 ]
}

@test "a file in the cache that does not help is tried once" {
	id=$(build_id_of a.data)
	install -D "$MADE/served/spin" "cache/.build-id/${id:0:2}/${id:2}/elf"
	daemon_start
	deliver a.data a.data
	expect_verdicts unverified/a.data clean
	timer_fires
	expect_verdicts unverified/a.data "clean clean"
	run -0 timer_fires
	[[ $output != *queued* ]]
}

@test "the cache stays under its size, at the cost of its oldest files" {
	largest=$(find "$MADE/served" -type f -printf '%s\n' | sort -n | tail -n 1)
	daemon_start
	deliver a.data a.data
	deliver b.data b.data
	wait_until has_summaries 2

	run -1 timer_fires 100
	[ -z "$(find cache -type f)" ]
	run -1 timer_fires "$largest"
	[[ $output == *'no room for it under --max-size'*'1 fetched'* ]]
	wait_until has_summaries 3
	find cache -type f -exec touch --date yesterday {} +
	timer_fires "$largest"
	expect_verdicts clean/a.data clean
	expect_verdicts clean/b.data clean
	[ "$(find cache -type f | wc -l)" = 1 ]
}

@test "a debug file that is served late is fetched then, and incomplete recordings are judged again" {
	cp "$MADE/served/spin" .
	perf record -q -N -e cpu-clock:u -o spin.data ./spin || skip "perf cannot record here"
	rm spin
	daemon_start
	mv spin.data spool
	wait_until has_summaries 1
	timer_fires || true
	wait_until has_summaries 2
	[ -e "cache/.build-id/00/${STRIPPED_ID:2}/elf" ]
	deliver unserved.data unserved.data
	expect_verdicts unverified/unserved.data clean

	cp "$MADE/spin.debug" "$MADE/served"
	kill -USR1 "$SERVER_PID"
	wait_until find_on_server "$STRIPPED_ID" client-cache debuginfo
	timer_fires || true
	cmp "$MADE/spin.debug" "cache/.build-id/00/${STRIPPED_ID:2}/debug"
	expect_verdicts unverified/unserved.data "clean clean"
	run timer_fires
	[[ $output != *queued* ]]
}

@test "a download that is cut short is not kept" {
	id=$(build_id_of a.data)
	whole=$MADE/client-cache/$id/executable
	mkdir -p "mirror/buildid/$id"
	for size in 4 100 $(($(stat -c %s "$whole") - 1)); do
		head -c "$size" "$whole" >"mirror/buildid/$id/executable"
		DEBUGINFOD_URLS=file://$PWD/mirror run -1 "$CONTRIB/fetch-images" cache <<<"$id"
		[[ $output == *'not a whole ELF file'* ]]
		[ -z "$(find cache -type f)" ]
	done
}

@test "a cut file that is in the cache already is replaced, and its recording is judged again" {
	id=$(build_id_of a.data)
	head -c 100 "$MADE/client-cache/$id/executable" |
		install -D /dev/stdin "cache/.build-id/${id:0:2}/${id:2}/elf"
	daemon_start
	deliver a.data a.data
	expect_verdicts unverified/a.data clean
	"$PERFVET" recheck --config perfvet.yaml --build-id "$id"
	expect_verdicts unverified/a.data "clean clean"
	timer_fires
	expect_verdicts clean/a.data clean
}

@test "no line keeps the later ones from being fetched, and all is readable under any umask" {
	id=$(build_id_of a.data)
	umask 077
	run -2 on_network fetch-images cache < <(printf '%s\n' 01 02 ../etc "$id")
	[[ $output == *'1 fetched, 0 already there, 2 not fetched'*'line 3 does not start'* ]]
	cmp "$MADE/client-cache/$id/executable" "cache/.build-id/${id:0:2}/${id:2}/elf"
	[ -z "$(find cache/.build-id ! -perm -o=r)" ]
}

@test "nothing is fetched into a folder where the daemon does not look" {
	sed -i /buildid_dirs/d perfvet.yaml
	run -2 timer_fires
	[[ $output == *'add it to buildid_dirs'* ]]
}

@test "debuginfod's own cache and a distribution's .debug names are read as they are" {
	complete() {
		HOME=$PWD "$PERFVET" check --config /dev/null --format json --buildid-dir "$1" "$MADE/a.data" |
			jq -e 'select(.type == "summary") | .complete'
	}
	id=$(build_id_of a.data)
	complete "$MADE/client-cache"
	install -D "$MADE/client-cache/$id/executable" "debug/.build-id/${id:0:2}/${id:2}.debug"
	complete debug
}
