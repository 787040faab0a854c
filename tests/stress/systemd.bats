#!/usr/bin/env bats
# The units as shipped, under a real systemd in namespaces of its own. The tests share one boot.

bats_require_minimum_version 1.5.0
load ../spool/daemon.bash

SPOOL=/var/spool/perfvet

lay_out_files() {
	local top=$BATS_TEST_DIRNAME/../.. units=files/usr/lib/systemd/system

	install -D "$PERFVET" files/usr/bin/perfvet
	install -Dm644 -t $units "$top/configs/perfvet.service" "$top"/contrib/{record,debuginfod}/*
	install -D -t files/usr/local/bin "$top/contrib/fetch-images"
	install -Dm644 "$top/configs/perfvet.sysusers" files/usr/lib/sysusers.d/perfvet.conf
	install -Dm644 "$top/configs/perfvet.tmpfiles" files/usr/lib/tmpfiles.d/perfvet.conf
	install -Dm644 -t files/etc/perfvet "$top/configs/perfvet.yaml"
	install -Dm644 -t files/srv "$top/configs/sorting.conf" "$MADE"/*.{data,so}
	cp -r "$MADE/root" files/srv/images
	cp -r "$top/contrib/fleet" files/srv
	cp /usr/lib/sysusers.d/systemd-{journal,remote}.conf files/usr/lib/sysusers.d
	"$PERFVET" list --config /dev/null --format catalog |
		install -Dm644 /dev/stdin files/usr/lib/systemd/catalog/perfvet.catalog
}

has_booted() {
	INIT_PID=$(pgrep --parent "$UNSHARE_PID" --exact systemd) &&
		[[ $(guest systemctl is-system-running) =~ ^(running|degraded)$ ]]
}

setup_file() {
	local hierarchy

	hierarchy=$(findmnt --types cgroup2 --output TARGET --noheadings --first-only) || true
	if ((EUID != 0)) || [[ ! -w $hierarchy ]]; then
		echo "the trial needs root and a writable cgroup2 hierarchy" >&2
		return 1
	fi
	make_recordings
	make_trouble_plugin
	cd "$BATS_FILE_TMPDIR" || return
	lay_out_files

	export CGROUP UNSHARE_PID INIT_PID
	CGROUP=$hierarchy$(sed -n "s/^0:://p" /proc/self/cgroup)/perfvet-trial-$$
	mkdir "$CGROUP"
	(
		echo $BASHPID >"$CGROUP/cgroup.procs"
		exec unshare --pid --mount --cgroup --net --ipc --uts --fork --kill-child \
			"$BATS_TEST_DIRNAME/boot-systemd" "$PWD"
	) </dev/null >boot.log 2>&1 3>&- &
	UNSHARE_PID=$!
	wait_until has_booted 2>/dev/null || { cat boot.log && false; }
}

remove_cgroup() {
	find "$CGROUP" -depth -type d -delete 2>/dev/null
}

teardown_file() {
	[[ -z ${UNSHARE_PID-} ]] || kill -KILL "$UNSHARE_PID" || true
	[[ -z ${CGROUP-} ]] || wait_until remove_cgroup
}

teardown() {
	guest journalctl --no-pager --lines 15
}

guest() {
	nsenter --target "$INIT_PID" --all env -i PATH=/usr/bin:/usr/sbin "$@"
}

property() {
	guest systemctl show --value --property "$1" perfvet
}

# The value is a glob.
property_is() {
	# shellcheck disable=SC2053
	[[ $(property "$1") == $2 ]]
}

has_entry() {
	[[ -n $(guest journalctl --quiet --output cat "$@") ]]
}

expect_entry() {
	wait_until has_entry _SYSTEMD_UNIT=perfvet.service "$@"
}

configure() {
	printf '%s\n' "$@" | guest tee /etc/perfvet/perfvet.yaml >/dev/null
}

drop_in() {
	guest mkdir -p "/etc/systemd/system/$1.d"
	printf '%s\n' "${@:2}" | guest tee "/etc/systemd/system/$1.d/trial.conf" >/dev/null
	guest systemctl daemon-reload
}

status_of() {
	guest sed -n "s/^$2:\s*//p" "/proc/$1/status"
}

need_guest_perf() {
	guest perf record -q -N -e cpu-clock -o /tmp/probe.data -- true || skip "perf cannot record here"
}

@test "it starts as its own user with the shipped configuration, and says that it is ready" {
	guest systemctl enable --now perfvet
	wait_until property_is StatusText Idle
	[ "$(guest ps -o user= "$(property MainPID)")" = _perfvet ]
	[ "$(status_of "$(property MainPID)" Seccomp)" = 2 ]
	expect_entry PRIORITY=6 "MESSAGE=watching $SPOOL"
	run ! has_entry --priority warning --unit perfvet
}

@test "root's 0600 file becomes a finding that journalctl -x explains" {
	guest journalctl --update-catalog
	guest install -m600 /srv/bad.data $SPOOL/bad.data
	expect_entry PERFVET_VERDICT=bad PERFVET_FILE=$SPOOL/bad.data
	[[ $(guest journalctl -x PERFVET_CHECK=zero-timestamp) == *"What to do: "* ]]
}

@test "perf record writes in place, as a file and as a directory" {
	need_guest_perf
	guest perf record -q -N -e cpu-clock -o $SPOOL/perf.data -- sh -c 'timeout 1 sha256sum /dev/zero; true'
	expect_entry PERFVET_VERDICT=clean PERFVET_FILE=$SPOOL/perf.data
	guest perf record -q -N -e cpu-clock --threads -o $SPOOL/threads.data -- \
		sh -c 'timeout 1 sha256sum /dev/zero; true'
	expect_entry PERFVET_VERDICT=clean PERFVET_FILE=$SPOOL/threads.data
}

@test "the timer records into the spool" {
	need_guest_perf
	guest systemd-run --unit busy --service-type exec sha256sum /dev/zero
	drop_in perfvet-record.service '[Service]' Environment=DURATION=1s \
		"Environment=\"OPTIONS=-e cpu-clock -g --pid $(guest systemctl show --value --property MainPID busy)\""
	drop_in perfvet-record.timer '[Timer]' OnActiveSec=1 RandomizedDelaySec=0 AccuracySec=1
	guest systemctl enable --now perfvet-record.timer
	# The verdict depends on whether the distribution builds with frame pointers.
	expect_entry PERFVET_TYPE=summary PERFVET_COMPLETE=true --grep "$SPOOL/trial-[0-9]{8}T[0-9]{6}Z.data"
	guest systemctl disable --now perfvet-record.timer
	guest systemctl stop busy
}

@test "systemctl reload refuses a wrong file and takes a right one; recheck then finds the binary" {
	guest cp /srv/trace.data $SPOOL
	expect_entry PERFVET_FILE=$SPOOL/trace.data PERFVET_COMPLETE=false
	main=$(property MainPID)
	configure 'symsf: /srv/images'
	run ! guest systemctl reload perfvet
	configure 'symfs: /srv/images' 'metrics_file: /run/perfvet/perfvet.prom' 'settle_time: 1s' \
		'plugins: [/srv/trouble.so]'
	guest systemctl reload perfvet
	expect_entry 'MESSAGE=the configuration is reloaded'
	guest perfvet recheck --incomplete
	expect_entry PERFVET_FILE=$SPOOL/trace.data PERFVET_COMPLETE=true
	guest setpriv --reuid 65534 --regid 65534 --clear-groups grep '^perfvet_ledger_up 1' /run/perfvet/perfvet.prom
	property_is MainPID "$main"
}

@test "a worker has no capability and a filter of its own, and its crash costs one recording" {
	main=$(property MainPID)
	guest cp /srv/stall.data /srv/crash.data $SPOOL
	expect_entry PERFVET_FILE=$SPOOL/crash.data PERFVET_VERDICT=failed
	worker=$(guest pgrep --parent "$main" --exact perfvet-worker)
	[ "$(status_of "$main" CapEff)" != 0000000000000000 ]
	[ "$(status_of "$worker" CapPrm)$(status_of "$worker" CapAmb)" = 00000000000000000000000000000000 ]
	(($(status_of "$worker" Seccomp_filters) == $(status_of "$main" Seccomp_filters) + 1))
	guest rm $SPOOL/{stall,crash}.data
	property_is MainPID "$main"
}

@test "a file that root still has open is left to settle" {
	guest sh -c "exec 7>$SPOOL/slow.data; head -c 5000 /srv/clean.data >&7; sleep 4; tail -c +5001 /srv/clean.data >&7"
	expect_entry PERFVET_FILE=$SPOOL/slow.data PERFVET_VERDICT=clean
	run ! has_entry PERFVET_FILE=$SPOOL/slow.data PERFVET_VERDICT=bad
}

@test "sorting moves root's files, and with sorting.conf also those in root's folders" {
	configure "spools: [{path: $SPOOL, sort: true}]" 'symfs: /srv/images' 'settle_time: 1s'
	guest systemctl restart perfvet
	expect_entry PERFVET_FILE=$SPOOL/bad/bad.data
	guest mkdir -m755 $SPOOL/web-1
	guest cp /srv/suspect.data $SPOOL/web-1
	expect_entry PRIORITY=4 --grep 'web-1/suspect.data: cannot sort it.*Permission denied'
	guest install -Dm644 -t /etc/systemd/system/perfvet.service.d /srv/sorting.conf
	guest systemctl daemon-reload
	guest systemctl restart perfvet
	expect_entry PERFVET_FILE=$SPOOL/suspect/web-1/suspect.data
}

page_has() {
	guest systemctl start perfvet-report && guest grep -q "$1" /var/lib/perfvet-report/index.html
}

upload_has_retried() {
	(($(guest systemctl show --value --property NRestarts systemd-journal-upload) > 0))
}

@test "the fleet units carry findings to the collector's page, across an outage" {
	guest systemctl start perfvet
	guest cp /srv/suspect.data $SPOOL/early.data
	# Left to systemd's own tmpfiles, which this system lacks.
	guest chgrp -R systemd-journal /run/log/journal
	guest cp -r /srv/fleet/{sender,collector}/. /etc/systemd
	guest sed -i s/collector.example/127.0.0.1/ /etc/systemd/journal-upload.conf.d/perfvet.conf
	guest systemctl daemon-reload
	guest systemctl enable --now systemd-journal-remote.socket perfvet-report.timer
	guest systemctl enable --now systemd-journal-upload
	POLL_SECONDS=3 wait_until page_has deadbeef-address

	guest ip address add 10.20.0.1/32 dev lo
	run -124 guest timeout 1 bash -c ': </dev/tcp/10.20.0.1/19532'
	guest tee -a /etc/systemd/system/systemd-journal-remote.socket.d/perfvet.conf <<<IPAddressAllow=10.20.0.0/16
	guest systemctl daemon-reload
	guest systemctl stop systemd-journal-remote.{socket,service}
	guest systemctl start systemd-journal-remote.socket
	guest timeout 10 bash -c ': </dev/tcp/10.20.0.1/19532'

	guest systemctl stop systemd-journal-remote.{socket,service}
	"$MAKE_RECORDING" from-zero "$BATS_TEST_TMPDIR/late.data"
	guest tee $SPOOL/.late <"$BATS_TEST_TMPDIR/late.data" >/dev/null
	guest mv $SPOOL/.late $SPOOL/late.data
	wait_until upload_has_retried
	guest systemctl start systemd-journal-remote.socket
	POLL_SECONDS=3 wait_until page_has branch-from-zero
	guest systemctl stop systemd-journal-upload systemd-journal-remote.{socket,service}
}

@test "findings outlast a restart of journald" {
	guest systemctl stop systemd-journald{.socket,-dev-log.socket,.service}
	guest cp /srv/clean.data $SPOOL/meanwhile.data
	wait_until property_is StatusText '0 being checked, 0 waiting, * to be sent when the sink is back'
	guest systemctl start systemd-journald
	expect_entry PERFVET_FILE=$SPOOL/clean/meanwhile.data
}

@test "the watchdog is fed, and restarts a daemon that hangs" {
	drop_in perfvet.service '[Service]' WatchdogSec=2 RestartSec=0 TimeoutAbortSec=1 LimitCORE=0
	guest systemctl restart perfvet
	sleep 5
	property_is NRestarts 0
	guest systemctl kill --kill-whom main --signal STOP perfvet
	wait_until property_is NRestarts 1
	guest cp /srv/clean.data $SPOOL/after.data
	expect_entry PERFVET_FILE=$SPOOL/clean/after.data
}

@test "it stops cleanly" {
	guest systemctl stop perfvet
	property_is Result success
	property_is ExecMainStatus 0
}

@test "root's recheck of a stopped daemon leaves a ledger that the daemon can use" {
	guest perfvet recheck $SPOOL/after.data
	since=$(date '+%F %T.%6N UTC' --utc)
	guest systemctl start perfvet
	expect_entry PERFVET_FILE=$SPOOL/clean/after.data --since "$since"
}

@test "the fetch timer moves a recording from unverified/ to clean/" {
	command -v debuginfod >/dev/null || skip "debuginfod is not installed"
	configure "spools: [{path: $SPOOL, sort: true}]" 'settle_time: 1s' \
		'buildid_dirs: [/var/cache/perfvet-images]'
	guest systemctl restart perfvet
	guest cp /srv/trace.data $SPOOL/served.data
	expect_entry PERFVET_FILE=$SPOOL/unverified/served.data

	guest systemd-run --unit server debuginfod --port 8002 --database :memory: --scan-file-dir /srv/images
	wait_until has_entry --unit server --grep 'started http server'
	drop_in perfvet-fetch.service '[Service]' Environment=DEBUGINFOD_URLS=http://127.0.0.1:8002
	drop_in perfvet-fetch.timer '[Timer]' OnActiveSec=2 OnUnitInactiveSec=2 RandomizedDelaySec=0 AccuracySec=1
	guest systemctl enable --now perfvet-fetch.timer
	expect_entry PERFVET_FILE=$SPOOL/clean/served.data
	guest test ! -e $SPOOL/unverified/served.data
}
