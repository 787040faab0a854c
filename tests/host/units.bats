#!/usr/bin/env bats
# The package's units and the examples, under the guest's systemd. The tests share one boot.

bats_require_minimum_version 1.5.0
load ../spool/daemon.bash
load host.bash

SPOOL=/var/spool/perfvet
EXAMPLES=/usr/share/doc/perfvet/examples

setup_file() {
	make_recordings
	CC=$GUEST_CC make_trouble_plugin
	mv "$MADE/root" "$MADE/images"
	host_boot
	guest_copy "$MADE" /srv
	install_package
}

teardown_file() {
	guest_halt
}

teardown() {
	[[ -n ${BATS_TEST_COMPLETED-} ]] || guest journalctl --no-pager --lines 15
}

property() {
	guest systemctl show --value --property "$1" perfvet
}

# The value is a glob.
property_is() {
	# shellcheck disable=SC2053
	[[ $(property "$1") == $2 ]]
}

configure() {
	guest_write /etc/perfvet/perfvet.yaml "$@"
}

drop_in() {
	guest_write "/etc/systemd/system/$1.d/trial.conf" "${@:2}"
	guest systemctl daemon-reload
}

status_of() {
	guest sed -n "s/^$2:\s*//p" "/proc/$1/status"
}

@test "the package starts it as its own user, and it says that it is ready" {
	guest systemctl is-enabled perfvet
	wait_until property_is StatusText Idle
	[ "$(guest ps -o user= "$(property MainPID)")" = _perfvet ]
	[ "$(status_of "$(property MainPID)" Seccomp)" = 2 ]
	expect_entry PRIORITY=6 "MESSAGE=watching $SPOOL"
	run ! has_entry --priority warning --unit perfvet
}

@test "root's 0600 file becomes a finding that journalctl -x explains" {
	guest install -m600 /srv/bad.data $SPOOL/bad.data
	expect_entry PERFVET_VERDICT=bad PERFVET_FILE=$SPOOL/bad.data
	[[ $(guest journalctl -x PERFVET_CHECK=zero-timestamp) == *"What to do: "* ]]
}

@test "perf record writes in place, as a file and as a directory" {
	guest perf record -q -N -e cpu-clock -o $SPOOL/perf.data -- sh -c 'timeout 3 sha256sum /dev/zero; true'
	expect_entry PERFVET_VERDICT=clean PERFVET_FILE=$SPOOL/perf.data
	guest perf record -q -N -e cpu-clock --threads -o $SPOOL/threads.data -- \
		sh -c 'timeout 3 sha256sum /dev/zero; true'
	expect_entry PERFVET_VERDICT=clean PERFVET_FILE=$SPOOL/threads.data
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
	guest install -Dm644 -t /etc/systemd/system/perfvet.service.d $EXAMPLES/sorting.conf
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
	guest cp -r $EXAMPLES/fleet/{sender,collector}/. /etc/systemd
	guest sed -i s/collector.example/127.0.0.1/ /etc/systemd/journal-upload.conf.d/perfvet.conf
	guest systemctl daemon-reload
	guest systemctl enable --now systemd-journal-remote.socket perfvet-report.timer
	guest systemctl enable --now systemd-journal-upload
	wait_until page_has deadbeef-address

	guest ip address add 10.20.0.1/32 dev lo
	run -124 guest timeout 10 bash -c ': </dev/tcp/10.20.0.1/19532'
	guest_with <(echo IPAddressAllow=10.20.0.0/16) tee -a /etc/systemd/system/systemd-journal-remote.socket.d/perfvet.conf
	guest systemctl daemon-reload
	guest systemctl stop systemd-journal-remote.{socket,service}
	guest systemctl start systemd-journal-remote.socket
	guest timeout 10 bash -c ': </dev/tcp/10.20.0.1/19532'

	guest systemctl stop systemd-journal-remote.{socket,service}
	"$MAKE_RECORDING" from-zero "$BATS_TEST_TMPDIR/late.data"
	guest_with "$BATS_TEST_TMPDIR/late.data" cp /dev/stdin $SPOOL/.late
	guest mv $SPOOL/.late $SPOOL/late.data
	wait_until upload_has_retried
	guest systemctl start systemd-journal-remote.socket
	wait_until page_has branch-from-zero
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
	drop_in perfvet.service '[Service]' WatchdogSec=10 RestartSec=0 TimeoutAbortSec=1 LimitCORE=0
	guest systemctl restart perfvet
	sleep 25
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
	since=$(guest date '+%F %T.%6N UTC' --utc)
	guest systemctl start perfvet
	expect_entry PERFVET_FILE=$SPOOL/clean/after.data --since "$since"
}

@test "the fetch timer moves a recording from unverified/ to clean/" {
	guest cp $EXAMPLES/fetch-images /usr/local/bin
	guest cp $EXAMPLES/debuginfod/perfvet-fetch.{service,timer} /etc/systemd/system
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
