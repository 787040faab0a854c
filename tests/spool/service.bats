#!/usr/bin/env bats
# Signals, notifications, metrics and the unit. `make host-trial` runs the unit itself.

bats_require_minimum_version 1.5.0
load daemon.bash

setup_file() {
	make_recordings
}

setup() {
	daemon_setup
	CONFIGS=$BATS_TEST_DIRNAME/../../configs
}

teardown() {
	[[ -z ${LISTENER_PID-} ]] || kill "$LISTENER_PID"
	daemon_teardown
}

notified() {
	[[ $(<notices) =~ $1 ]]
}

@test "systemd hears of readiness, status, the watchdog, reloads and the stop" {
	systemd-socket-activate --datagram --inetd --listen "$PWD/notify" \
		sh -c "exec cat >'$PWD/notices'" 2>/dev/null 3>&- &
	LISTENER_PID=$!
	touch notices
	wait_until test -S notify
	NOTIFY_SOCKET=$PWD/notify WATCHDOG_USEC=200000 daemon_start
	wait_until notified 'READY=1.*STATUS=Idle'
	wait_until notified '(WATCHDOG=1.*){3}'
	echo 'jobs: many' >perfvet.yaml
	kill -HUP "$DAEMON_PID"
	wait_until notified 'RELOADING=1.MONOTONIC_USEC=[0-9]+READY=1'
	daemon_stop
	wait_until notified STOPPING=1
}

@test "a reload changes checks and spools, and a wrong one changes nothing" {
	mkdir spool/one spool/two
	printf 'spools: [{path: %s/spool/one}]\n' "$PWD" >perfvet.yaml
	daemon_start --metrics-file metrics.prom

	echo 'spoools: []' >perfvet.yaml
	kill -HUP "$DAEMON_PID"
	wait_until has_logged "rejected and the old one stays: .*perfvet.yaml:1.*spools"
	wait_until has_metric 'perfvet_last_reload_successful 0'
	deliver suspect.data one/a.data
	expect_verdicts one/a.data suspect

	deliver suspect.data two/a.data
	printf 'spools: [{path: %s/spool/two}]\nchecks: {deadbeef-address: {severity: error}}\n' \
		"$PWD" >perfvet.yaml
	kill -HUP "$DAEMON_PID"
	expect_verdicts two/a.data bad
	deliver clean.data one/b.data
	wait_until has_metric 'perfvet_last_reload_successful 1'
	run ! grep spool/one metrics.prom
	verdicts_are one/b.data ""
}

@test "a spool that is a file is refused" {
	run -2 timeout 60 "$PERFVET" watch --config perfvet.yaml --spool out --state-dir state
	[[ $output == *"the spool $PWD/out is not a directory"* ]]
}

@test "a verdict that stdout does not take is kept for later" {
	deliver clean.data a.data
	"$PERFVET" watch --config perfvet.yaml --spool spool --state-dir state --sink json \
		>/dev/full 2>>log 3>&- &
	DAEMON_PID=$!
	wait_until has_logged 'cannot send findings to stdout: No space left on device'
	daemon_stop
	rm spool/a.data
	daemon_start
	expect_verdicts a.data clean
}

@test "metrics show verdicts, backlog and silence, and the last recording outlives a restart" {
	spool="spool=\"$PWD/spool\""
	umask 077
	daemon_start --metrics-file metrics.prom --rescan 100ms
	wait_until has_metric "perfvet_last_recording_timestamp_seconds{$spool} 0"
	started=$(date +%s)
	deliver clean.data a.data
	deliver unverified.data b.data
	cp "$MADE/pipe.data" spool/waits.data

	wait_until has_metric "perfvet_recordings_total{$spool,verdict=\"clean\"} 2"
	wait_until has_metric "perfvet_incomplete_ratio{$spool} 0.5"
	has_metric "perfvet_recordings_total{$spool,verdict=\"bad\"} 0"
	has_metric "perfvet_incomplete_recordings_total{$spool} 1"
	wait_until has_metric "perfvet_waiting_files{$spool} 1"
	wait_until grep -q '^perfvet_oldest_waiting_age_seconds.* [1-9]' metrics.prom
	[ "$(stat -c %a metrics.prom)" = 644 ]

	last=$(grep '^perfvet_last_recording' metrics.prom)
	((${last##* } >= started))
	daemon_stop
	rm metrics.prom
	daemon_start --metrics-file metrics.prom
	wait_until has_metric "$last"
}

@test "the unit scores 1.5 or better, and systemd has no remark on it" {
	systemd-analyze security --offline=true --threshold=15 "$CONFIGS/perfvet.service"
	sed "s|/usr/bin/perfvet|$PERFVET|" "$CONFIGS/perfvet.service" >perfvet.service
	mkdir perfvet.service.d
	cp "$CONFIGS/sorting.conf" perfvet.service.d/
	run -0 systemd-analyze verify --man=no "$PWD/perfvet.service"
	[[ $output != *perfvet* ]]
	systemd-analyze security --offline=true --threshold=15 "$PWD/perfvet.service"
}

@test "the user, the spool and the commented examples are valid" {
	[ "$EUID" = 0 ] || skip "only root can give the spool away"
	mkdir -p root/etc
	systemd-sysusers --root "$PWD/root" - <"$CONFIGS/perfvet.sysusers"
	sed -E 's/^#([eL] )/\1/' "$CONFIGS/perfvet.tmpfiles" |
		systemd-tmpfiles --root "$PWD/root" --create --clean -
	[ "$(stat -c %a:%u root/var/spool/perfvet)" = "2770:$(grep ^_perfvet root/etc/passwd | cut -d: -f3)" ]
}

@test "a recording that names no host is given this one, unless its spool takes uploads" {
	mkdir uploads
	printf '%s\n' spools: "  - $PWD/spool" "  - {path: $PWD/uploads, uploads: true}" >perfvet.yaml
	"$MAKE_RECORDING" killed spool/killed.data
	cp spool/killed.data uploads/
	deliver clean.data named.data
	daemon_start --settle 100ms
	wait_until has_summaries 3
	origins() {
		jq -sc --arg file "$PWD/$1" 'map(select(.file == $file) | [.host, .host_assumed]) | unique' out
	}
	[ "$(origins spool/killed.data)" = "[[\"$(uname -n)\",true]]" ]
	[ "$(origins spool/named.data)" = '[["web-17",null]]' ]
	[ "$(origins uploads/killed.data)" = '[[null,null]]' ]
}

@test "a remedy names a sorted recording where it is now" {
	printf 'spools: [{path: %s/spool, sort: true}]\n' "$PWD" >perfvet.yaml
	daemon_start --for bolt --settle 100ms
	deliver pipe.data "it's.data"
	wait_until has_summaries 1
	command=$(jq -r .remedy out | grep -om1 'repair --for .* -o repaired.data')
	[ ! -e "spool/it's.data" ]
	run -1 eval "\"\$PERFVET\" $command --config /dev/null"
	[ -s repaired.data ]
}
