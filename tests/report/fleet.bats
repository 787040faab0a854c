#!/usr/bin/env bats
# contrib/fleet and contrib/fetch-images, against real servers on a private loopback network.

bats_require_minimum_version 1.5.0
load report.bash

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	unset DEBUGINFOD_URLS
	STARTED=()
	NAMESPACE_DIRS=()
}

teardown() {
	stop "${STARTED[@]}" ${COLLECTOR_PID:+"$COLLECTOR_PID"} ${NETWORK_PID:+"$NETWORK_PID"}
	journald_teardown
	rm -rf "${NAMESPACE_DIRS[@]}"
	tail -n 20 ./*.log 2>/dev/null || true
}

# Runs the command line of the shipped drop-in on a passed socket, as systemd does.
collector_start() {
	local command

	read -ra command < <(sed -n "s|/var/log/journal/remote/|$PWD/remote/|; s|^ExecStart=/|/|p" \
		"$CONTRIB/fleet/collector/system/systemd-journal-remote.service.d/perfvet.conf")
	mkdir -p remote
	"${NETWORK[@]}" systemd-socket-activate --listen 127.0.0.1:19532 "${command[@]}" \
		>>collector.log 2>&1 3>&- &
	COLLECTOR_PID=$!
	wait_until is_listening 19532
}

# What Restart=always does.
keep_running() {
	trap 'kill $!; wait; exit' TERM
	while true; do
		"$@" &
		wait $! || true
		sleep 0.2 &
		wait $!
	done
}

# A machine with its own journald, daemon and uploader. The last reads the shipped configuration.
sender_start() {
	journald_setup
	mkdir -p "$1/spool"
	in_namespace cp -r "$CONTRIB/fleet/sender/." /run/systemd
	in_namespace sed -i s/collector.example/127.0.0.1/ /run/systemd/journal-upload.conf.d/perfvet.conf
	in_namespace mount -t tmpfs tmpfs /etc/systemd

	"${NAMESPACE[@]}" "$PERFVET" watch --config /dev/null --spool "$1/spool" --state-dir "$1/state" \
		--sink journal --jobs 1 --label "sender=$1" >>"$1.log" 2>&1 3>&- &
	STARTED=($! "$JOURNALD_PID" "$NAMESPACE_PID" "${STARTED[@]}")
	keep_running "${NETWORK[@]}" "${NAMESPACE[@]}" /lib/systemd/systemd-journal-upload \
		--save-state="$PWD/$1/cursor" >>"$1-upload.log" 2>&1 3>&- &
	STARTED=($! "${STARTED[@]}")
	NAMESPACE_DIRS+=("$NAMESPACE_DIR")
	JOURNALD_PID='' NAMESPACE_PID=''
}

# deliver ROUND gives each sender a new recording, and the second one's is defective.
deliver() {
	"$MAKE_RECORDING" sound-samples incoming --host east --seed "$1"
	mv incoming "east/spool/$1.data"
	"$MAKE_RECORDING" deadbeef incoming --host west --seed "$1"
	mv incoming "west/spool/$1.data"
}

has_collected() {
	[[ $(answer .recordings --directory remote 2>/dev/null) == "$1" ]]
}

@test "two senders reach one collector, and its restarts lose nothing" {
	[[ -x $JOURNAL_REMOTE ]] || skip "systemd-journal-remote is not installed"
	network_setup
	collector_start
	sender_start east
	sender_start west
	deliver 1
	wait_until has_collected 2

	round=1
	for signal in TERM KILL; do
		truncate --size 0 east-upload.log west-upload.log
		deliver $((++round))
		kill -s $signal "$COLLECTOR_PID"
		wait "$COLLECTOR_PID" || true
		deliver $((++round))
		wait_until grep -q 'Upload to .* failed' east-upload.log
		wait_until grep -q 'Upload to .* failed' west-upload.log
		collector_start
		wait_until has_collected $((2 * round))
	done

	same "$(answer '.groups | map([.value, .verdicts.clean, .verdicts.suspect])' --by sender --directory remote)" \
		'[["west",0,5],["east",5,0]]'
	same "$(answer '[.entries | .lost, .orphaned, .unreadable]' --directory remote)" '[0,0,0]'
}

@test "systemd accepts the units and drop-ins" {
	[[ -x $JOURNAL_REMOTE ]] || skip "systemd-journal-remote is not installed"
	cp -r "$CONTRIB"/fleet/{sender,collector}/system .
	sed -i "s|/usr/bin/perfvet|$PERFVET|" system/perfvet-report.service
	SYSTEMD_UNIT_PATH=$PWD/system: run -0 systemd-analyze verify --man=no perfvet-report.timer \
		perfvet-report.service systemd-journal-remote.{socket,service} systemd-journal-upload.service
	same "$output" ''
}

@test "shards cover a backlog once, and a finished one is not checked again" {
	for seed in 1 2 3 4; do
		"$MAKE_RECORDING" deadbeef "./-run $seed.data" --seed $seed
	done
	printf '\xef\xbb\xbf' >list
	printf '%s\r\n' -run*.data '' gone.data >>list
	for index in 0 1 2; do
		"$CONTRIB/fleet/check-shard" $index 3 list results --config /dev/null
	done
	same "$(answer '[.verdicts.suspect, .verdicts.failed, .entries.repeated]' results/*.jsonl)" '[4,1,0]'

	PERFVET=false run -0 "$CONTRIB/fleet/check-shard" 0 3 list results
	run -2 "$CONTRIB/fleet/check-shard" 0 3 list others --no-such-option
	same "$(ls -A others)" ''
	run -2 "$CONTRIB/fleet/check-shard" 3 3 list results
	[[ $output == *'must be below 3'* ]]
}

fetch_images() {
	"${NETWORK[@]}" DEBUGINFOD_URLS=http://127.0.0.1:8002 "$CONTRIB/fetch-images" "$@"
}

check_json() {
	HOME=$PWD "$PERFVET" check --config /dev/null --format json "$@"
}

is_served() {
	"${NETWORK[@]}" DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH="$(mktemp -d -p .)" \
		debuginfod-find executable "$1" >/dev/null 2>&1
}

@test "missing binaries are fetched from debuginfod, and the recording is then fully checked" {
	command -v debuginfod >/dev/null || skip "debuginfod is not installed"
	"$MAKE_RECORDING" sound-stacks a.data --root served
	check_json a.data >before.jsonl
	same "$(answer .unchecked.recordings before.jsonl)" 1
	"$PERFVET" report --missing-images before.jsonl >wanted

	network_setup
	"${NETWORK[@]}" debuginfod --port 8002 --database :memory: --concurrency 1 --scan-file-dir served \
		>debuginfod.log 2>&1 3>&- &
	STARTED=($!)
	wait_until is_served "$(cut -f1 wanted)"

	run -1 fetch_images cache < <(cat wanted && printf '00112233\t1\t/bin/unknown\r\n')
	[[ $output == *'00112233 (/bin/unknown): '*'1 fetched, 0 already there, 1 not fetched' ]]
	check_json a.data --buildid-dir cache >after.jsonl
	same "$(answer '[.unchecked.recordings, .missing_images]' before.jsonl after.jsonl)" '[0,[]]'

	run -0 fetch_images cache <wanted
	[[ $output == *'0 fetched, 1 already there'* ]]
	same "$(ls -A cache)" .build-id
	run -2 fetch_images cache <<<../../etc
	[[ $output == *'line 1 does not start with a build-id' ]]
}

@test "fetch-images has no server of its own" {
	run -2 "$CONTRIB/fetch-images" cache <<<00112233
	[[ $output == *'set DEBUGINFOD_URLS'* ]]
}
